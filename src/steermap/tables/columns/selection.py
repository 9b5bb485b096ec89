"""A table's features, label, target, colour and id, taken out of it as the flags ask."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import polars as pl

from steermap.runtime.notices import warn
from steermap.tables.columns.features import feature_matrix
from steermap.tables.columns.kinds import Kind, judge, name_words
from steermap.tables.columns.labels_file import read_labels_file
from steermap.tables.columns.numbers import as_text, find_decimal
from steermap.tables.columns.roles import Roles, assign_roles, likely_id
from steermap.tables.options import ReadOptions
from steermap.tables.stacking import GrowingMatrix, stacked_frame
from steermap.tables.table import Table, find_column, match_column, positional_name, select_columns
from steermap.validation.matrix import Array, Matrix, to_dense

_SHOWN_FLAGS = ("target", "color")
_TOTAL_WORDS = {"total", "totals", "sum", "summe", "gesamt", "mean", "average"}


@dataclass(frozen=True)
class Selection:
    # Not yet filled or scaled.
    matrix: Matrix
    roles: Roles
    label: str | None
    # Every column that is not a feature.
    rest: pl.DataFrame
    # The names by which the source's own columns are known, in order.
    columns: list[str]
    notes: list[str]
    decimal: str | None = None
    # The columns of --target and --color that were given, under "target" and "color".
    shown: dict[str, str] = field(default_factory=dict)


def select(table: Table, options: ReadOptions, later: Iterable[Table] = ()) -> Selection:
    """`later` are any further batches of a text file. They take the roles found in `table`."""
    if table.n_rows == 0:
        raise ValueError("the file has no rows of data")
    own = _for_own_columns(options, table) if options.labels else options
    selection = _from_frame(table, own, later) if table.matrix is None else _from_array(table, own)
    if options.labels:
        return _with_labels_file(selection, Path(options.labels), options)
    return selection


def _typed_shown(options: ReadOptions) -> dict[str, str]:
    return {flag: typed for flag in _SHOWN_FLAGS if (typed := getattr(options, flag))}


def _for_own_columns(options: ReadOptions, table: Table) -> ReadOptions:
    """The label is in the labels file, and so is a target or colour that the table lacks."""
    names = [*table.frame.columns, *(table.matrix_names or [])]
    target, color = (
        typed if typed and match_column(typed, names) else None
        for typed in (options.target, options.color)
    )
    return replace(options, label=None, target=target, color=color)


def _from_frame(table: Table, options: ReadOptions, later: Iterable[Table]) -> Selection:
    frame = table.frame
    real = _without_trailing_blanks(frame)
    label = find_column(options.label, real, "--label") if options.label else None
    id = find_column(options.id, real, "--id") if options.id else None
    shown = {
        flag: find_column(typed, real, f"--{flag}") for flag, typed in _typed_shown(options).items()
    }
    roles = assign_roles(table, options, label, id, shown.values())
    first, described, decimal = _split(table, roles, table.decimal or options.decimal, options)
    growing = GrowingMatrix(first, table.n_rows + table.rows_to_come)
    rests, notes = [described], dict.fromkeys(table.notes)
    for batch in filter(lambda batch: batch.n_rows, later):
        rows, described, decimal = _split(batch, roles, decimal, options)
        growing.append(rows)
        rests.append(described)
        notes |= dict.fromkeys(batch.notes)
    matrix, rest = growing.matrix, stacked_frame(rests, decimal)
    # A row of totals has a number under a measurement, where a class or a name would be blank.
    measured = [name for name in shown.values() if judge(rest[name]).kind is Kind.NUMBERS]
    if _ends_in_totals(matrix, rest.drop(set(measured) - {label})):
        warn("the last row holds the totals or means of the others, and is left out")
        matrix, rest = matrix[:-1], rest[:-1]
    return Selection(matrix, roles, label, rest, frame.columns, list(notes), decimal, shown)


def _split(
    batch: Table, roles: Roles, decimal: str | None, options: ReadOptions
) -> tuple[Array, pl.DataFrame, str | None]:
    """The features, the other columns, and the decimal mark as far as it is known by now."""
    others = batch.frame.to_dict()
    columns = [others.pop(name) for name in roles.features]
    texts = [c for c in columns if c.dtype == pl.String and c.name not in roles.vector_widths]
    decimal = decimal or find_decimal(texts, options.usual_decimal)
    matrix = feature_matrix(columns, roles.vector_widths, decimal, batch.first_row)
    return matrix, pl.DataFrame(others), decimal


def _without_trailing_blanks(frame: pl.DataFrame) -> list[str]:
    """A separator at the end of each line does not make a last column."""
    names = frame.columns
    while len(names) > 1 and names[-1] == positional_name(len(names) - 1):
        if judge(frame[names[-1]]).kind is not Kind.EMPTY:
            break
        names.pop()
    return names


def _ends_in_totals(matrix: Array, rest: pl.DataFrame) -> bool:
    """The arithmetic must say so, and the row's other cells must agree or be blank."""
    given = np.flatnonzero(np.isfinite(matrix[-1]))[:20]
    cells = [as_text(column[-1:])[0] or "" for column in rest]
    named = any(_TOTAL_WORDS.intersection(name_words(cell)) for cell in cells)
    if len(matrix) < 4 or not len(given) or (not named and any(map(str.strip, cells))):
        return False
    last, above = matrix[-1, given], matrix[:-1]
    with np.errstate(all="ignore"):
        # A sum outgrows its terms. Looking at a few first spares a large table the arithmetic.
        if not named and not np.any(np.abs(last) / 2 > np.fmax.reduce(np.abs(above[:1000, given]))):
            return False
        sums = np.nansum(above[:, given], axis=0)
        are_sums = np.isclose(last, sums, rtol=1e-3, atol=0)
        are_means = np.isclose(last, sums / np.isfinite(above[:, given]).sum(axis=0), rtol=1e-2)
    return bool(np.mean(are_sums | are_means) > 0.5 if named else len(given) > 1 and all(are_sums))


def _from_array(table: Table, options: ReadOptions) -> Selection:
    """The columns that flags name are beside the matrix, or failing that among its columns."""
    matrix: Matrix = table.matrix
    names = table.matrix_names or [positional_name(j) for j in range(matrix.shape[1])]
    rest = table.frame

    def find(typed: str | None, flag: str) -> str | None:
        nonlocal rest
        if typed is None or (name := match_column(typed, table.frame.columns)):
            return typed and name
        name = match_column(typed, names) or find_column(typed, rest.columns or names, flag)
        if name not in rest.columns:
            values = to_dense(matrix[:, [names.index(name)]])
            rest = pl.DataFrame([*rest, pl.Series(name, values[:, 0].astype(float))])
        return name

    shown = {
        flag: name
        for flag, typed in _typed_shown(options).items()
        if (name := find(typed, f"--{flag}"))
    }
    label = find(options.label, "--label")
    if not (label or options.labels or table.default_label in shown.values()):
        label = table.default_label
    id = find(options.id, "--id")
    taken = (label, id, *shown.values())
    spare = {column.name: judge(column) for column in rest if column.name not in taken}
    id = id or likely_id(rest, spare)
    excluded = select_columns(options.exclude, names, "--exclude")
    unwanted = {*excluded, *rest.columns[table.frame.width :]}
    wanted = select_columns(options.columns, names, "--columns") or names
    features = [name for name in wanted if name not in unwanted]
    if not features:
        raise ValueError("no column is left to map. Check --columns and --exclude.")
    if features != names:
        position = {name: index for index, name in enumerate(names)}
        matrix = matrix[:, [position[name] for name in features]]
    left_out = {name: "describes the rows" for name in spare if name != id}
    left_out |= dict.fromkeys(excluded, "by --exclude")
    roles = Roles(features, {}, id, left_out)
    return Selection(matrix, roles, label, rest, names, table.notes, shown=shown)


def _with_labels_file(selection: Selection, path: Path, options: ReadOptions) -> Selection:
    roles, rest, typed = selection.roles, selection.rest, options.label
    n_rows = selection.matrix.shape[0]
    extra = read_labels_file(path, n_rows, rest[roles.id] if roles.id else None)
    label = find_column(typed, extra.columns, f"--label, in {path.name}") if typed else None
    shown = {
        flag: find_column(name, extra.columns, f"--{flag}, in the table or in {path.name}")
        for flag, name in _typed_shown(options).items()
        if flag not in selection.shown
    }
    others = [column for column in extra if column.name not in (label, *shown.values())]
    # Names are nearly all different, as classes are not.
    names = [
        column.name
        for column in others
        if as_text(column).n_unique() > 0.9 * n_rows and judge(column).kind is not Kind.DATES
    ]
    classes = [column.name for column in others if column.name not in names]
    if label is None and len(classes) == 1:
        label = classes[0]
    elif label is None and classes:
        warn(f"{path.name} has several columns. Choose the label among them with --label.")
    new = {
        name: f"{name} ({path.name})" if name in rest.columns else name for name in extra.columns
    }
    id = roles.id or (new[names[0]] if names else None)
    label = new[label] if label else None
    shown = selection.shown | {flag: new[name] for flag, name in shown.items()}
    left_out = roles.left_out | {
        n: f"from {path.name}" for n in new.values() if n not in (label, id, *shown.values())
    }
    return replace(
        selection,
        roles=replace(roles, id=id, left_out=left_out),
        label=label,
        shown=shown,
        rest=pl.DataFrame([*rest, *extra.rename(new)]),
    )
