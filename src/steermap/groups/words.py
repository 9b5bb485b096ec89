"""The words that set a group of texts apart."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from steermap.validation.matrix import Array

_WORD = r"[\p{L}\p{M}][\p{L}\p{M}\d]+(?:['’]\p{L}+)?"
_MAX_CHARACTERS = 5000  # Of one text. Its start says what it is about.
_MIN_TEXTS = 2
# English words that name nothing. The usual lists also drop words such as "top" and "amount".
FUNCTION_WORDS = """
    about after all also am an and any are as at be because been before being but by can can't
    could did didn't do does doesn't don't for from had has have he her here him his how i'd i'm
    i've if in into is isn't it it's its just me my of on or our she should so some than that the
    their them then there these they this those to us was we were what what's when where which
    who why will with would you your
"""


@dataclass(frozen=True)
class WordCounts:
    """`counts[group, word]` is the number of the group's texts that hold the word."""

    words: Array
    counts: sparse.csr_array
    sizes: Array

    @classmethod
    def of(cls, texts: pl.Series, groups: Array, n_groups: int) -> "WordCounts":
        words = texts.str.head(_MAX_CHARACTERS).str.to_lowercase().str.extract_all(_WORD)
        found = (
            pl.DataFrame({"group": groups, "word": words.list.unique()})
            .filter(pl.col("word").list.len() > 0)
            .explode("word")
            .filter(~pl.col("word").str.replace("’", "'").is_in(FUNCTION_WORDS.split()))
        )
        vocabulary = found["word"].unique().sort().to_numpy()
        cells = found["group"].to_numpy(), found["word"].rank("dense").to_numpy() - 1
        counts = sparse.csr_array((np.ones(len(found)), cells), (n_groups, len(vocabulary)))
        return cls(vocabulary, counts, np.bincount(groups, minlength=n_groups))

    def against_rest(self, group: int) -> pl.DataFrame:
        """Return the words, the most telling first. A positive score marks this group.

        The score is a word's share of the texts on the side where it is commoner, times the log
        of the ratio of the two shares. So a telling word is both common and particular.
        """
        own, size = self.counts[[group]].toarray()[0], self.sizes[group]
        rest, rest_size = self.counts.sum(axis=0) - own, max(self.sizes.sum() - size, 1)
        share_a, share_b = own / max(size, 1), rest / rest_size
        smoothing = 1 / max(min(size, rest_size), 1)
        scores = np.maximum(share_a, share_b) * np.log(
            (share_a + smoothing) / (share_b + smoothing)
        )
        order = np.argsort(-np.abs(scores), kind="stable")
        order = order[np.where(scores > 0, own, rest)[order] >= _MIN_TEXTS]
        numbers = {"score": scores[order], "share_a": share_a[order], "share_b": share_b[order]}
        return pl.DataFrame(
            {"word": pl.Series(self.words[order].tolist(), dtype=pl.String)} | numbers
        )
