"""The columns that say how a study was laid out: sample, batch, condition, block and split."""

from collections.abc import Mapping

import polars as pl

from steermap.runtime.arguments import argument
from steermap.runtime.notices import warn
from steermap.runtime.wording import counted, row_name
from steermap.tables.columns.numbers import any_numbers, as_text, find_decimal, parse_numbers
from steermap.tables.options import ReadOptions
from steermap.tables.table import Table, find_column, match_column, select_columns

SAMPLE = "sample"
NO_VALUE = "(missing)"
# "None" and "-" are not here, as they often name the untreated condition.
_BLANK = r"(?i)^(|na|n/a|nan|null|\?|#n/a|#[a-z/0]+[!?])$"
# Rows without a batch can be corrected and drawn as a group. Without a sample or a condition,
# they cannot be counted.
_MAY_BE_MISSING = ("batch", "split")


def own_sample_column(table: Table, options: ReadOptions) -> str | None:
    """Return the column of the data itself that names each row's sample, if there is one."""
    if options.sample:
        return match_column(options.sample, table.frame.columns)
    is_needed = (options.samples or options.condition) and not table.is_one_of_several
    return match_column(SAMPLE, table.frame.columns) if is_needed else None


def study_columns(table: Table, options: ReadOptions) -> dict[str, list[str]]:
    """Find the columns of each role, among those of the samples and then those of the data."""
    names = [*table.frame.columns, *table.feature_names]
    added = table.of_samples.columns
    found: dict[str, list[str]] = {}
    for role, typed in options.study_roles.items():
        for item in typed:
            is_whole = role != "batch" or match_column(item, [*names, *added])
            for part in [item] if is_whole else select_columns([item], [*names, *added], role):
                name = added_column(part, table) or match_column(part, table.frame.columns)
                name = name or match_column(part, names) or find_column(part, names + added, role)
                found[role] = list(dict.fromkeys([*found.get(role, []), name]))
    if not options.sample and (name := own_sample_column(table, options) or file_column(table)):
        found = {SAMPLE: [name]} | found
    return found


def file_column(table: Table) -> str | None:
    """Return the added column that names the samples, where each is a file."""
    return table.of_samples.columns[0] if table.of_samples.width else None


def added_column(typed: str, table: Table) -> str | None:
    """Find a column of the samples by name. A position counts the data's own columns."""
    is_position = typed.lstrip("-").isdecimal()
    return None if is_position else match_column(typed, table.of_samples.columns)


def study_frame(
    columns: Mapping[str, list[pl.Series]], decimal: str | None, *, complete: bool = True
) -> pl.DataFrame:
    """Return a column for each role. Unless it must be `complete`, it may have nulls."""
    study = {}
    for role, sources in columns.items():
        texts = [_filled(written(column), role, complete) for column in sources]
        study[role] = pl.select(pl.concat_str(texts, separator=" / ")).to_series()
    if "condition" in study and columns["condition"][0].dtype not in (pl.Categorical, pl.Enum):
        study["condition"] = _numbers_or_classes(study["condition"], decimal)
    return pl.DataFrame(study)


def _numbers_or_classes(cells: pl.Series, decimal: str | None) -> pl.Series:
    """`decimal` is the data's mark. A table of samples may have another."""
    is_number = any_numbers(cells).is_finite().fill_null(False)
    words, values = cells.filter(~is_number).drop_nulls(), cells.filter(is_number)
    if words.is_empty():
        numbers = parse_numbers(cells, find_decimal([cells], decimal or "."))
        return numbers if numbers.count() == cells.count() else cells
    if values.n_unique() > words.n_unique():
        warn(f"{argument('condition')}: {words[0]!r} is no number, so all values are classes")
    return cells


def written(column: pl.Series) -> pl.Series:
    """Return the cells as text without padding, and null where they are blank."""
    cells = as_text(column).str.strip_chars()
    return cells.set(cells.str.contains(_BLANK).fill_null(False), None)


def _filled(cells: pl.Series, role: str, complete: bool) -> pl.Series:
    if not cells.has_nulls():
        return cells
    where = f"{argument(role)}: column {cells.name!r} has no value in"
    if role in _MAY_BE_MISSING and (cells.count() or not complete):
        rows = counted(cells.null_count(), "row") if complete else "some rows"
        warn(f"{where} {rows}. They form a group of their own, {NO_VALUE}.")
        return cells.fill_null(NO_VALUE)
    if complete:
        raise ValueError(
            f"{where} {counted(cells.null_count(), 'row')}, the first being "
            f"{row_name(cells.is_null().arg_true()[0])}. Fill them in, or leave those rows out."
        )
    return cells
