"""Stack the tables of several files, with their columns matched by name."""

from collections.abc import Callable
from dataclasses import replace
from statistics import median_low
from typing import Any

import polars as pl

from steermap.preprocessing.count_signs import are_counts
from steermap.preprocessing.names import by_name, in_wanted_order
from steermap.runtime.arguments import argument
from steermap.runtime.notices import warn
from steermap.runtime.wording import counted, listed
from steermap.tables.columns.kinds import Kind, infer_type
from steermap.tables.columns.numbers import is_missing, parse_numbers
from steermap.tables.options import ReadOptions
from steermap.tables.stacking import stacked_frame
from steermap.tables.table import Instrument, Table, select_columns
from steermap.validation.matrix import Matrix, stacked_rows

_FEATURE_KINDS = (Kind.NUMBERS, Kind.VECTORS)


def merged_table(tables: dict[str, Table], options: ReadOptions) -> Table:
    """`tables` has each file's table under the name of its sample."""
    _require_alike(tables)
    parts = list(tables.values())
    first = parts[0]
    decimal = next(filter(None, (table.decimal for table in parts)), None)
    frame = _merged_frame(tables, decimal, options)
    matrix, names = (None, None) if first.matrix is None else _merged_matrix(tables)

    def shared(columns: Callable[[Table], list[Any]]) -> list[str]:
        found = dict.fromkeys(name for table in parts for name in columns(table))
        return [name for name in found if name in frame.columns or name in (names or ())]

    return replace(
        first,
        frame=frame,
        matrix=matrix,
        matrix_names=names,
        decimal=decimal,
        origin=pl.concat(table.origin for table in parts),
        default_label=next(iter(shared(lambda table: [table.default_label])), None),
        default_id=next(iter(shared(lambda table: [table.default_id])), None),
        metadata=[*shared(lambda table: table.metadata), *_counters(parts)],
        hidden=shared(lambda table: table.hidden),
        instrument=_merged_instrument([table.instrument for table in parts if table.instrument]),
        notes=list(dict.fromkeys(note for table in parts for note in table.notes)),
    )


def _counters(tables: list[Table]) -> list[str]:
    """Return the columns that count the rows of each file, which no longer shows once stacked."""

    def counts_rows(column: pl.Series | None) -> bool:
        if column is None or not column.dtype.is_numeric() or column[0] not in (0, 1):
            return False
        return len(column) > 2 and bool((column.diff()[1:] == 1).fill_null(False).all())

    return [
        name
        for name in tables[0].frame.columns
        if all(counts_rows(table.frame.get_column(name, default=None)) for table in tables)
    ]


def _form(table: Table) -> str:
    """Describe all that must be the same in two files for their numbers to be comparable."""
    if instrument := table.instrument:
        compensated = "compensated" if instrument.compensated else "uncompensated"
        return "transformed events" if instrument.transformed else f"raw, {compensated} events"
    if table.matrix is None:
        width = counted(table.frame.width, "column")
        return "a table with a header" if table.named else f"a table of {width} without a header"
    if not table.matrix_names:
        return f"a matrix of {counted(table.matrix.shape[1], 'unnamed column')}"
    return "counts" if are_counts(table.matrix) else "a matrix of named features that are no counts"


def _require_alike(tables: dict[str, Table]) -> None:
    (first_name, first), *others = tables.items()
    form = _form(first)
    for name, table in others:
        if _form(table) != form:
            raise ValueError(
                f"the files cannot be stacked: {first_name!r} holds {form}, but {name!r} holds "
                f"{_form(table)}. Save them all in the same way."
            )
        if first.axes and table.axes and not table.axes.are_same(first.axes.record()):
            raise ValueError(
                f"the {table.representation} of {first_name!r} and of {name!r} come from different "
                f"analyses, so their axes differ. Map the genes, with {argument('use_rep', 'X')}."
            )


def _matched(columns: dict[str, list[str]]) -> tuple[list[str], list[dict[str, str]]]:
    """Return every column under its first spelling, and what each file calls those that it has."""
    every: list[str] = []
    for names in columns.values():
        known = set(by_name(every, names).values())
        every += [name for name in names if name not in known]
    return every, [by_name(every, names) for names in columns.values()]


def _in_all(names: list[str], sources: list[dict[str, str]], files: list[str]) -> list[str]:
    """Return the columns that every file has, and warn of the others."""
    shared = [name for name in names if all(name in source for source in sources)]
    if absent := [name for name in names if not all(name in source for source in sources)]:
        lacking = next(f for f, s in zip(files, sources, strict=True) if absent[0] not in s)
        warn(
            f"left out {counted(len(absent), 'column')} that not every file has: "
            f"{listed(absent, 20)}. For example, {lacking!r} lacks {absent[0]!r}."
        )
    return shared


def _require_shared(features: list[str], sources: list[dict[str, str]], files: list[str]) -> None:
    left = features
    for file, source in zip(files, sources, strict=True):
        before, left = left, [name for name in left if name in source]
        if before and not left:
            raise ValueError(
                f"the files have no feature in common: {file!r} has {listed(list(source)[:5])}, "
                f"and none of {listed(before, 5)}. Name the features alike, or leave that file out."
            )


def _merged_matrix(tables: dict[str, Table]) -> tuple[Matrix, list[str] | None]:
    every, sources = _matched({name: table.feature_names for name, table in tables.items()})
    _require_shared(every, sources, list(tables))
    names = _in_all(every, sources, list(tables))
    parts = list(tables.values())
    matrices = [
        table.matrix
        if table.feature_names == names
        else in_wanted_order(table.matrix, table.feature_names, names, source)
        for table, source in zip(parts, sources, strict=True)
    ]
    return stacked_rows(matrices), names if parts[0].matrix_names else None


def _merged_frame(
    tables: dict[str, Table], decimal: str | None, options: ReadOptions
) -> pl.DataFrame:
    """A column that is no feature stays, and is empty in the rows of a file that lacks it."""
    every, sources = _matched({name: table.frame.columns for name, table in tables.items()})
    named = select_columns(options.named_columns, every, "columns", required=False)
    aside = select_columns([*options.exclude, *options.keep], every, "keep", required=False)
    parts = list(tables.values())
    columns = [
        {name: table.frame[own].alias(name) for name, own in source.items()}
        for table, source in zip(parts, sources, strict=True)
    ]
    if parts[0].matrix is None:
        example = {name: column for each in reversed(columns) for name, column in each.items()}
        unused = {
            *named,
            *aside,
            *_counters(parts),
            *(name for table in parts for name in table.metadata),
        }
        kinds = {name: infer_type(example[name]).kind for name in every if name not in unused}
        features = [name for name, kind in kinds.items() if kind in _FEATURE_KINDS]
        _require_shared(features, sources, list(tables))
        left_out = set(features) - set(_in_all(features, sources, list(tables)))
        every = [name for name in every if name not in left_out]
        for table, own in zip(parts, columns, strict=True):
            if table.decimal not in (None, decimal):
                own |= {n: _numbers(own[n], table.decimal) for n in features if n in own}
    if not every:
        return pl.DataFrame()
    for name in every:
        dtypes = [own[name].dtype for own in columns if name in own]
        is_mixed = len(set(dtypes)) > 1 and all(dtype.is_numeric() for dtype in dtypes)
        for table, own in zip(parts, columns, strict=True):
            if name not in own:
                own[name] = pl.repeat(None, table.n_rows, dtype=dtypes[0], eager=True).alias(name)
            if is_mixed and name not in named:
                own[name] = own[name].cast(pl.Float64)
    return stacked_frame([pl.DataFrame([own[name] for name in every]) for own in columns], decimal)


def _numbers(cells: pl.Series, decimal: str | None) -> pl.Series:
    """Parse text by its own file's decimal mark. A column with other cells is refused later."""
    if cells.dtype != pl.String:
        return cells
    numbers = parse_numbers(cells, decimal)
    return numbers if (numbers.is_not_null() | is_missing(cells)).all() else cells


def _merged_instrument(instruments: list[Instrument]) -> Instrument | None:
    if not instruments:
        return None
    return replace(
        instruments[0],
        cofactor=median_low(each.cofactor for each in instruments),
        channels={name: channel for each in instruments for name, channel in each.channels.items()},
    )
