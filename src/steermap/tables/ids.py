"""Match the rows of two tables by their ids, or by their values."""

import polars as pl

from steermap.neighbors.copies import RowFinder
from steermap.runtime.arguments import argument
from steermap.tables.columns.numbers import as_text
from steermap.tables.csv_writer import escape_formulas
from steermap.validation.matrix import Array, Matrix, stacked_rows

# What the ids are called where several files have none.
ROW_IN_FILE = "file:row"


def ids_in_files(origin: pl.DataFrame, ids: pl.Series | None) -> pl.Series:
    """Put each row's file before its id, or else before its number in that file."""
    numbers = as_text(origin["row"])
    own = numbers if ids is None else as_text(ids).str.strip_chars().fill_null(numbers)
    return (origin["file"] + ":" + own).alias("id")


def comparable(ids: pl.Series) -> pl.Series:
    """Return ids as steermap's own files write them."""
    return escape_formulas(as_text(ids).fill_null("").str.strip_chars())


def positions_in(ids: pl.Series, among: pl.Series) -> pl.Series:
    """Return the position of each id `among` distinct ones, or null if it is not there."""
    return ids.replace_strict(among, pl.int_range(len(among), eager=True), default=None)


def row_numbers(count: int, first: int = 0) -> pl.Series:
    return pl.int_range(first, first + count, eager=True).cast(pl.String).alias("id")


def respelled(texts: pl.Series, originals: pl.Series) -> pl.Series:
    """Undo what a spreadsheet does to whole numbers: 50 is 050, if no other original is 50."""
    originals = originals.drop_nulls().unique()
    numbers, bare = (each.str.replace(r"^0*(\d+)(\.0*)?$", "${1}") for each in (originals, texts))
    is_clear = numbers.is_unique()
    found = bare.replace_strict(
        numbers.filter(is_clear), originals.filter(is_clear), default=None, return_dtype=pl.String
    )
    return found.fill_null(texts)


def paired(keys: pl.Series, among: pl.Series) -> Array:
    """Return the position of each key `among` others, or -1. Repeated keys pair off in order."""

    def distinct(column: pl.Series) -> pl.Series:
        repeat = pl.int_range(pl.len()).over("key")
        return pl.DataFrame({"key": column}).select(pl.format("{} {}", "key", repeat)).to_series()

    return positions_in(distinct(keys), distinct(among)).fill_null(-1).to_numpy()


def paired_by_value(rows: Matrix, among: Matrix) -> Array:
    """Like `paired`, for the rows of two matrices."""
    firsts = RowFinder(stacked_rows([among, rows])).firsts
    return paired(pl.Series(firsts[among.shape[0] :]), pl.Series(firsts[: among.shape[0]]))


def unmatched_ids(where: str, theirs: pl.Series, ours: pl.Series) -> ValueError:
    """The error for a file that has as many rows as the data, but not the same unique ids."""
    only_theirs = theirs.filter(~theirs.is_in(ours.implode()) | theirs.is_duplicated())
    only_ours = ours.filter(~ours.is_in(theirs.implode()) | ours.is_duplicated())
    return ValueError(
        f"{where}: rows are matched by id, but its id {only_theirs[0]!r} and the data's id "
        f"{only_ours[0]!r} have no one partner. Make the ids agree, or choose others with "
        f"{argument('id')}. If the rows are in the same order, remove the file's ids."
    )
