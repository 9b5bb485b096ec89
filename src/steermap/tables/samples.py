"""Say which sample each row is from, and join a table that describes the samples."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np
import polars as pl

from steermap.preprocessing.names import normalized
from steermap.runtime.arguments import argument
from steermap.runtime.wording import counted, listed
from steermap.tables.columns.labels_file import read_small_table
from steermap.tables.columns.numbers import as_text
from steermap.tables.columns.privacy import holds_categories
from steermap.tables.columns.study import SAMPLE, own_sample_column
from steermap.tables.options import ReadOptions
from steermap.tables.sample_names import SampleFile, without_suffix
from steermap.tables.table import Table, match_column, select_columns

# What the files' names are called if the data has a column named "sample" itself.
_FILE = "sample file"
_KEY_NAME = re.compile(r"(?i)sample|file")


def read_samples(options: ReadOptions) -> pl.DataFrame | None:
    return read_small_table(Path(options.samples), options.encoding) if options.samples else None


def from_file(table: Table, file: SampleFile, first_row: int = 0) -> Table:
    """Record a table's file. `first_row` counts the rows of the files before it."""
    origin = pl.select(row=pl.int_range(table.first_row, table.first_row + table.n_rows))
    return replace(
        table,
        origin=origin.with_columns(file=pl.lit(file.name)),
        is_one_of_several=file.is_one_of_several,
        first_row=first_row + table.first_row,
    )


def with_samples(
    table: Table, files: list[SampleFile], samples: pl.DataFrame | None, options: ReadOptions
) -> Table:
    """Fill `of_samples`: first the samples' names, and then what their table says of them."""
    own, added, notes = own_sample_column(table, options), [], []
    if own is None and files and (table.is_one_of_several or samples is not None):
        is_taken = match_column(SAMPLE, table.frame.columns)
        added = [table.origin["file"].alias(_FILE if is_taken else SAMPLE)]
    if samples is not None:
        if own is not None:
            keys = as_text(table.frame[own]).str.strip_chars().fill_null("")
            spellings = {
                key: [[key], [normalized(key)]] for key in keys.unique(maintain_order=True)
            }
        elif files:
            keys, spellings = table.origin["file"], {file.name: file.spellings for file in files}
        else:
            raise ValueError(
                f"{argument('samples')} describes samples. Name the column that holds each row's "
                f"sample with {argument('sample')}."
            )
        where = Path(str(options.samples)).name
        key, rows = _matched(samples, spellings, where, own)
        shown, left_out = _shown(samples, key, options)
        joined = shown.select(pl.all().gather(keys.replace_strict(rows, return_dtype=pl.Int64)))
        # The table may give the files better names.
        renamed = match_column(SAMPLE, joined.columns) if added else None
        added = [*([joined.drop_in_place(renamed)] if renamed else added), *joined]
        notes.append(f"Matched the samples to the rows of {where} by its column {key!r}.")
        if left_out:
            notes.append(f"Not read from {where}, unless a flag names them: {listed(left_out)}.")
    return replace(table, of_samples=pl.DataFrame(added), notes=[*table.notes, *notes])


def _matched(
    samples: pl.DataFrame, spellings: dict[str, list[list[str]]], where: str, own: str | None
) -> tuple[str, dict[str, int]]:
    """Return the column that names the samples, and each sample's row.

    A sample's spellings come in groups, the surest first. `own` is the data's column of samples.
    """
    found = {column.name: _rows_in(column, spellings, are_files=not own) for column in samples}

    def fitness(name: str) -> tuple[float, bool, int]:
        """One sure match counts for more than many of 1, 2 and 3, which may be chance."""
        levels = [level for level, _ in found[name].values()]
        is_named_so = normalized(name) == normalized(own or "") or bool(_KEY_NAME.search(name))
        return -min(levels, default=np.inf), is_named_so, len(levels)

    key, what = max(found, key=fitness), "sample" if own else "file"
    rows = {name: found[key].get(name, (0, []))[1] for name in spellings}
    if absent := [repr(name) for name in rows if not rows[name]]:
        raise ValueError(
            f"{argument('samples')}: {where} has no row for {counted(len(absent), what)}: "
            f"{listed(absent)}. It needs a header, and below it a row with each {what}'s name."
        )
    uses = np.bincount(np.concatenate(list(rows.values())))
    if unclear := [name for name in rows if len(rows[name]) > 1 or uses[rows[name][0]] > 1]:
        raise ValueError(
            f"{argument('samples')}: the {what} {unclear[0]!r} has no row of its own in the column "
            f"{key!r} of {where}. Give each {what} exactly one row."
        )
    return key, {name: found[0] for name, found in rows.items()}


def _rows_in(
    column: pl.Series, spellings: dict[str, list[list[str]]], *, are_files: bool
) -> dict[str, tuple[int, list[int]]]:
    """For each sample that the column names, return the surest spelling's level, and its rows."""
    rows = defaultdict(set)
    for row, cell in enumerate(as_text(column).str.strip_chars()):
        if cell:
            forms = _file_forms(cell) if are_files else [{cell}, {normalized(cell)}]
            for level, group in enumerate(forms):
                for form in group:
                    rows[level, form].add(row)
    found = {}
    for name, groups in spellings.items():
        for level, spelt in enumerate(groups):
            if matches := {row for form in spelt for row in rows[level, form]}:
                found[name] = level, sorted(matches)
                break
    return found


def _file_forms(cell: str) -> list[set[str]]:
    """Return the forms of a cell that go with each group of `SampleFile.spellings`."""
    path = PurePosixPath(normalized(cell).replace("\\", "/"))
    return [{str(path)}, {path.name, without_suffix(path.name)}, {path.name}, {normalized(cell)}]


def _shown(samples: pl.DataFrame, key: str, options: ReadOptions) -> tuple[pl.DataFrame, list[str]]:
    """Keep the columns that are named, or hold categories. Once joined, any would seem to."""
    typed = [*options.named_columns, *options.keep, *options.exclude]
    typed = [item for item in typed if not item.lstrip("-").isdecimal()]
    named = select_columns(typed, samples.columns, "samples", required=False)
    others = [column for column in samples if column.name != key]
    shown = [c.name for c in others if normalized(c.name) == SAMPLE or holds_categories(c)]
    shown += [name for name in named if name != key or normalized(key) != SAMPLE]
    left_out = [column.name for column in others if column.name not in shown]
    return samples.select(name for name in samples.columns if name in shown), left_out
