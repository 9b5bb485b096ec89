"""What every file format is read into, before any column has a role."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import polars as pl

from steermap.validation.matrix import Matrix
from steermap.validation.parameters import nearest_match


@dataclass(frozen=True)
class Table:
    """The rows of a file, or one batch of them. Numbers may still be text."""

    frame: pl.DataFrame
    # Array formats hold their features here, and in `frame` only what describes the rows.
    matrix: Matrix | None = None
    matrix_names: list[str] | None = None
    # False where the file has no header, and the names are made from the positions.
    named: bool = True
    # The decimal mark of the numbers that are still text; None if none has been seen.
    decimal: str | None = None
    # How many rows of the file come before this batch.
    first_row: int = 0
    # About how many come after it, where a text file's size tells.
    rows_to_come: int = 0
    default_label: str | None = None
    # The part of an AnnData file that `matrix` is.
    representation: str | None = None
    # How the file was read, in sentences for the user.
    notes: list[str] = field(default_factory=list)

    @property
    def n_rows(self) -> int:
        return self.frame.height if self.matrix is None else int(self.matrix.shape[0])


def positional_name(position: int) -> str:
    return f"column_{position}"


def literal_name(name: str) -> str:
    """Polars takes * and ^...$ for patterns wherever they name a column."""
    return f"({name})" if re.fullmatch(r"\*|\^.*\$", name) else name


def distinct_names(header: Iterable[str]) -> list[str]:
    """Tidy column names: an empty one is named by its position, and a repeat is numbered."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header):
        name = stem = literal_name(" ".join(cell.split())) or positional_name(position)
        copy = 1
        while name in names:
            copy += 1
            name = f"{stem}_{copy}"
        names[name] = None
    return list(names)


def folded(name: str) -> str:
    """The form in which names that differ only in case, padding or accent encoding are equal."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def match_column(typed: str, names: Sequence[str]) -> str | None:
    """The column that `typed` means: by name, then by name in any case, then by position."""
    if typed in names:
        return typed
    alike = [name for name in names if folded(name) == folded(typed)]
    if len(alike) == 1:
        return alike[0]
    if re.fullmatch(r"-?\d+", typed) and -len(names) <= int(typed) < len(names):
        return names[int(typed)]
    return None


def find_column(typed: str, names: Sequence[str], flag: str) -> str:
    if (name := match_column(typed, names)) is None:
        raise ValueError(
            f"{flag}: there is no column {typed!r}.{nearest_match(typed, names)} "
            f"The {len(names):,} columns, numbered from 0, are: {listed(names)}."
        )
    return name


def listed(names: Sequence[str], most: int = 12) -> str:
    if len(names) <= most:
        return ", ".join(names)
    return ", ".join([*names[: most - 2], "...", *names[-2:]])


def first_line(error: BaseException) -> str:
    return str(error).partition("\n")[0]


def counted(count: int, noun: str, plural: str = "s") -> str:
    return f"{count:,} {noun}{'' if count == 1 else plural}"


def select_columns(typed: Sequence[str], names: Sequence[str], flag: str) -> list[str]:
    """The columns that a flag lists. An item may hold several, with commas, or a pattern: PC*."""
    found: list[str] = []
    for item in typed:
        parts = [item] if match_column(item, names) else item.split(",")
        for part in filter(None, map(str.strip, parts)):
            pattern = ".*".join(map(re.escape, folded(part).split("*")))
            alike = (
                [name for name in names if re.fullmatch(pattern, folded(name))]
                if "*" in part
                else []
            )
            found += alike if alike and part not in names else [find_column(part, names, flag)]
    return list(dict.fromkeys(found))
