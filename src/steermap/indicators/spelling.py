"""Texts that differ only in case, spacing and punctuation, by one typo, or by one added word.

No two texts are compared. Each has a polynomial hash, from which that of every edit of it follows
in one step, and is looked up among the others.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from steermap.validation.matrix import Array

# In a shorter text, one letter or one word is much of the meaning: "card lost", "card cost".
_MIN_LETTERS, _MIN_WORDS = 10, 3
_POINT, _MINUS = "∙", "−"  # They stand for the punctuation in a number: -1.5 is not 15.
_BASE = 0x9E3779B97F4A7C15  # It is odd, so it has an inverse modulo 2⁶⁴.
_INVERSE = pow(_BASE, -1, 2**64)


def plain(texts: pl.Series) -> pl.Series:
    """Return the words of each text, in lower case and with single spaces between them."""
    lower = texts.fill_null("").str.normalize("NFKC").str.to_uppercase().str.to_lowercase()
    kept = lower.str.replace_all(r"(\d)\p{P}(\d)", f"${{1}}{_POINT}${{2}}")
    kept = kept.str.replace_all(r"(^|\s)-(\d)", f"${{1}}{_MINUS}${{2}}").str.replace_all("['’]", "")
    return kept.str.replace_all(r"[\p{P}\s]+", " ").str.strip_chars()


def n_letters(texts: pl.Series) -> pl.Series:
    return texts.str.replace_all(" ", "", literal=True).str.len_chars().cast(pl.Int64)


def respellings(texts: pl.Series) -> Array:
    """Return the pairs (i, j), with i < j, of distinct plain texts that are one edit apart."""
    table = pl.DataFrame({"text": texts}).with_row_index("row").filter(pl.col("text") != "")
    groups = table.with_columns(length=n_letters(table["text"])).partition_by("length")
    if not groups:
        return np.zeros((0, 2), int)
    whole = pl.concat(_SameLength(group).whole() for group in groups)
    known = np.sort(whole["hash"].to_numpy())
    pairs, edited = [whole.join(whole, on="hash")], []
    for group in map(_SameLength, groups):
        for rows, hashes in group.edits():
            is_known = known[np.searchsorted(known, hashes) % len(known)] == hashes
            edited.append(pl.DataFrame({"row": rows[is_known], "hash": hashes[is_known]}))
        masked = group.masked().filter(pl.col("hash").is_duplicated())
        pairs.append(masked.join(masked, on="hash"))
    pairs.append(pl.concat(edited).join(whole, on="hash"))
    found = np.sort(pl.concat(pairs).select("row", "row_right").to_numpy().astype(int), axis=1)
    return np.unique(found[found[:, 0] < found[:, 1]], axis=0)


def resemblance(first: pl.Series, second: pl.Series) -> Array:
    """For each pair of plain texts, the share of their runs of three letters that both have."""

    def share(a: str, b: str) -> float:
        ours, theirs = ({t[at : at + 3] for at in range(max(1, len(t) - 2))} for t in (a, b))
        return len(ours & theirs) / len(ours | theirs)

    return np.array([1.0 if a == b else share(a, b) for a, b in zip(first, second, strict=True)])


class _SameLength:
    """Texts of one length, as a matrix of their letters. Another digit is not a typo."""

    def __init__(self, group: pl.DataFrame) -> None:
        self._rows, length = group["row"].to_numpy(), group["length"][0]
        codes = np.frombuffer((" ".join(group["text"]) + " ").encode("utf-32-le"), "<u4")
        is_letter = codes != ord(" ")
        letters = codes[is_letter].reshape(-1, length)
        self._ends_word = ~np.roll(is_letter, -1)[is_letter].reshape(-1, length)
        self._is_editable = ~np.strings.isnumeric(letters.view("<U1"))
        self._is_editable &= (letters != ord(_POINT)) & (letters != ord(_MINUS))
        self._letters = letters.astype(np.uint64)
        self._powers = _powers(_BASE, length)
        self._prefixes = np.pad(np.cumsum(self._letters * self._powers, axis=1), [(0, 0), (1, 0)])
        self._length, self._hashes = length, self._prefixes[:, -1]

    def whole(self) -> pl.DataFrame:
        return pl.DataFrame({"row": self._rows, "hash": self._hashes.copy()})

    def masked(self) -> pl.DataFrame:
        """Hashes with one letter blanked, which texts share if only that letter differs."""
        row, at = np.nonzero(self._is_editable & (self._length >= _MIN_LETTERS))
        hashes = self._hashes[row] - self._letters[row, at] * self._powers[at]
        return pl.DataFrame({"row": self._rows[row], "hash": hashes})

    def edits(self) -> Iterator[tuple[Array, Array]]:
        """Rows and their hashes without a letter, with two letters swapped, and without a word."""
        is_editable = self._is_editable & (self._length >= _MIN_LETTERS)
        row, at = np.nonzero(is_editable)
        yield self._rows[row], self._without(row, at, at + 1)

        row, at = np.nonzero(is_editable[:, 1:] & is_editable[:, :-1])
        change = (self._letters[row, at + 1] - self._letters[row, at]) * -np.diff(self._powers)[at]
        yield self._rows[row], self._hashes[row] + change

        has_words = self._ends_word.sum(axis=1, keepdims=True) > _MIN_WORDS
        row, last = np.nonzero(self._ends_word & has_words)
        stop = last + 1
        yield self._rows[row], self._without(row, np.roll(stop, 1) % self._length, stop)

    def _without(self, row: Array, start: Array, stop: Array) -> Array:
        tail = self._hashes[row] - self._prefixes[row, stop]
        return self._prefixes[row, start] + tail * _powers(_INVERSE, self._length + 1)[stop - start]


def _powers(base: int, count: int) -> Array:
    factors = np.full(count, base, np.uint64)
    factors[0] = 1
    return np.cumprod(factors)
