"""Split a table into its feature matrix and its other columns, as the options ask."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
import polars as pl

from steermap.runtime.arguments import argument
from steermap.runtime.notices import warn
from steermap.runtime.wording import counted
from steermap.tables.columns.corrections import (
    CORRECTED_LABEL,
    check_same_table,
    corrected_labels,
    dropped_rows,
)
from steermap.tables.columns.features import feature_matrix
from steermap.tables.columns.kinds import Kind, infer_type, is_distinct, name_words
from steermap.tables.columns.labels_file import read_corrections, read_labels_file
from steermap.tables.columns.numbers import as_text, find_decimal
from steermap.tables.columns.privacy import (
    holds_addresses,
    holds_prose,
    is_private,
    refuse_excluded_roles,
    withheld_columns,
)
from steermap.tables.columns.record_numbers import record_numbers
from steermap.tables.columns.roles import (
    Roles,
    assign_roles,
    check_categorical,
    marked_columns,
    marked_reason,
    with_likely_id,
)
from steermap.tables.columns.study import added_column, study_columns
from steermap.tables.csv_writer import unescape_formulas
from steermap.tables.ids import ROW_IN_FILE, comparable, ids_in_files, respelled
from steermap.tables.options import ReadOptions
from steermap.tables.stacking import GrowingMatrix, stacked_frame
from steermap.tables.table import Table, find_column, match_column, positional_name, select_columns
from steermap.tables.transposing import refuse_barcodes
from steermap.validation.matrix import Array, Matrix, to_dense

_TOTAL_WORDS = {"total", "totals", "sum", "summe", "gesamt", "mean", "average"}
# Spreadsheets round what they show. A mean has fewer digits than a sum, so it loses more.
_SUM_TOLERANCE, _MEAN_TOLERANCE = 1e-3, 1e-2
# A column holds names, not classes, if this share of its values is distinct.
_DISTINCT_NAMES = 0.9


@dataclass(frozen=True)
class Selection:
    # Not yet imputed or scaled.
    matrix: Matrix
    roles: Roles
    # Every column that is not in the matrix, which includes the categorical features.
    rest: pl.DataFrame
    # The names of all the source's columns, in order.
    columns: list[str]
    notes: list[str]
    decimal: str | None = None
    # The table's rows that hold totals, and are left out.
    totals: list[int] = field(default_factory=list)
    # Whether each id starts with its file's name, as the files' own ids repeat or are absent.
    ids_name_files: bool = False
    # The rows that corrections drop. They are still here, as later corrections may name them.
    is_dropped: pl.Series | None = None


def select(table: Table, options: ReadOptions, later: Iterable[Table] = ()) -> Selection:
    """`later` are any further batches of a text file. They take the roles found in `table`."""
    if table.n_rows == 0:
        raise ValueError("the file has no rows of data")
    *earlier, last = options.label_files or [""]
    path = Path(last)
    if last and (corrections := read_corrections(path, options)) is not None:
        return _corrected(select(table, replace(options, labels=earlier), later), corrections, path)
    if earlier:
        raise ValueError(
            f"only the first {argument('labels')} may be a file of labels. {path.name} comes "
            f"later, so it must hold corrections, under the header id,{CORRECTED_LABEL}."
        )
    study = study_columns(table, options)
    of_study = {name: role for role, names in study.items() for name in names}
    added = {role: added_column(name, table) for role, name in options.roles.items()}
    of_samples = {role: name for role, name in added.items() if name}
    typed = {role: name for role, name in options.roles.items() if role not in of_samples}
    if options.labels:  # That file has the label, and any target or colour that the table lacks.
        names = [*table.frame.columns, *(table.matrix_names or [])]
        typed = {
            role: name
            for role, name in typed.items()
            if role == "id" or (role != "label" and match_column(name, names))
        }
    if table.matrix is None:
        selection = _from_frame(table, options, typed, of_study, later)
    elif options.embed or options.embedder is not None:
        raise ValueError(f"{argument('embed')} needs a table of texts, but the data is a matrix.")
    else:
        selection = _from_array(table, options, typed, of_study)
    selection = _with_study(selection, table, study, of_samples)
    matrix, roles = selection.matrix, selection.roles
    if not (options.columns or options.transpose):
        refuse_barcodes(roles.features)
    is_dense = isinstance(matrix, np.ndarray)
    if is_dense and not (options.columns or roles.vector_widths or table.instrument):
        selection = _without_record_numbers(selection)
    return _add_labels_file(selection, path, options) if options.labels else selection


def _with_study(
    selection: Selection, table: Table, study: dict[str, list[str]], given: dict[str, str]
) -> Selection:
    """Add the columns that describe the samples, of which those in `given` have a role."""
    roles = selection.roles
    for role, names in study.items():
        for name in names:
            refuse_excluded_roles({role: name}, roles.withheld)
            if role != "split":
                check_categorical(roles.categorical, selection.rest, {role: name})
    refuse_excluded_roles(given, roles.withheld)
    used = {*given.values(), *(name for names in study.values() for name in names)}
    added = {
        column.name: column
        for column in _without_rows(table.of_samples, selection.totals)
        if column.name in used or column.name not in selection.columns + selection.rest.columns
    }
    rest, assigned = selection.rest.to_dict() | added, roles.assigned | given
    left_out = dict.fromkeys(added, "describes the samples") | roles.left_out
    name = assigned.get("id", ROW_IN_FILE)
    has_ids = name in rest and not rest[name].has_nulls() and is_distinct(rest[name])
    if prefixed := table.is_one_of_several and not has_ids:
        origin = _without_rows(table.origin, selection.totals)
        rest[name] = ids_in_files(origin, rest.get(name)).alias(name)
        assigned["id"] = name
    left_out = {name: why for name, why in left_out.items() if name not in used}
    roles = replace(roles, assigned=assigned, left_out=left_out, study=study)
    return replace(selection, roles=roles, rest=pl.DataFrame(rest), ids_name_files=prefixed)


def _without_record_numbers(selection: Selection) -> Selection:
    matrix, roles = selection.matrix, selection.roles
    if not (numbers := record_numbers(matrix, roles.features, selection.columns)):
        return selection
    features = [name for name in roles.features if name not in numbers]
    reasons = dict.fromkeys(numbers, f"numbering the rows, which {argument('columns')} can add")
    moved = [pl.Series(name, matrix[:, roles.features.index(name)]) for name in numbers]
    return replace(
        selection,
        matrix=matrix.compress(np.isin(roles.features, features), axis=1),
        roles=replace(roles, features=features, left_out=roles.left_out | reasons),
        rest=pl.DataFrame([*selection.rest, *moved]),
    )


def _from_frame(
    table: Table,
    options: ReadOptions,
    typed: dict[str, str],
    of_study: Collection[str],
    later: Iterable[Table],
) -> Selection:
    names = _without_trailing_blanks(table.frame)
    given = {role: find_column(name, names, role) for role, name in typed.items()}
    defaults = {"id": table.default_id, "label": None if options.labels else table.default_label}
    categorical = select_columns(options.categorical, table.frame.columns, "categorical")
    table = replace(table, hidden=[name for name in table.hidden if name not in of_study])
    withheld = withheld_columns(table, options, given)
    for role, name in defaults.items():
        is_free = name not in (*given.values(), *categorical, *withheld)
        if name and is_free and not holds_addresses(table.frame[name]):
            given.setdefault(role, name)
    roles = assign_roles(table, options, given, withheld, of_study)
    first, others, decimal = _split(table, roles, table.decimal or options.decimal, options)
    growing = GrowingMatrix(first, table.n_rows + table.rows_remaining)
    rests, notes = [others], dict.fromkeys(table.notes)
    for batch in later:
        notes |= dict.fromkeys(batch.notes)
        if not batch.n_rows:
            continue
        rows, others, decimal = _split(batch, roles, decimal, options)
        growing.append(rows)
        rests.append(others)
    matrix, rest = growing.matrix, stacked_frame(rests, decimal)
    # A row of totals has a number under a measurement, where a class or a name would be blank.
    values = {given[role] for role in ("target", "color") if role in given} - {given.get("label")}
    measured = [name for name in values if infer_type(rest[name]).kind is Kind.NUMBERS]
    lengths = table.origin["file"].rle().struct["len"] if table.origin.width else [len(matrix)]
    totals = [
        stop - 1
        for start, stop in pairwise([0, *accumulate(lengths)])
        if _ends_in_totals(matrix[start:stop], rest.drop(measured)[start:stop])
    ]
    if totals:
        where = f" of {counted(len(totals), 'file')}" if table.is_one_of_several else ""
        warn(f"the last row{where} holds the totals or means of the others, and is left out")
        # A slice does not copy a large matrix.
        matrix = matrix[:-1] if totals == [len(matrix) - 1] else np.delete(matrix, totals, axis=0)
    rest = _without_rows(rest, totals)
    return Selection(matrix, roles, rest, table.frame.columns, list(notes), decimal, totals)


def _without_rows(frame: pl.DataFrame, rows: list[int]) -> pl.DataFrame:
    return frame.filter(~pl.int_range(pl.len()).is_in(rows)) if rows and frame.width else frame


def _split(
    batch: Table, roles: Roles, decimal: str | None, options: ReadOptions
) -> tuple[Array, pl.DataFrame, str | None]:
    """Return the features, the other columns, and the decimal mark if it is known by now."""
    others = batch.frame.to_dict()
    columns = [others.pop(name) for name in roles.features]
    if not columns:
        return np.empty((batch.n_rows, 0)), batch.frame, decimal
    texts = [c for c in columns if c.dtype == pl.String and c.name not in roles.vector_widths]
    decimal = decimal or find_decimal(texts, options.usual_decimal)
    matrix = feature_matrix(columns, roles.vector_widths, decimal, batch.first_row)
    return matrix, pl.DataFrame(others), decimal


def _without_trailing_blanks(frame: pl.DataFrame) -> list[str]:
    """A separator at the end of each line must not create a last column."""
    names = frame.columns
    while len(names) > 1 and names[-1] == positional_name(len(names) - 1):
        if infer_type(frame[names[-1]]).kind is not Kind.EMPTY:
            break
        names.pop()
    return names


def _ends_in_totals(matrix: Array, rest: pl.DataFrame) -> bool:
    """The numbers must add up, and the row's other cells must say "total" or be blank."""
    given = np.flatnonzero(np.isfinite(matrix[-1]))[:20]
    cells = [as_text(column[-1:])[0] or "" for column in rest]
    named = any(_TOTAL_WORDS.intersection(name_words(cell)) for cell in cells)
    if len(matrix) < 4 or not len(given) or (not named and any(map(str.strip, cells))):
        return False
    last, above = matrix[-1, given], matrix[:-1]
    with np.errstate(all="ignore"):
        # A sum is larger than its terms. Checking a few first avoids summing a large table.
        if not named and not np.any(np.abs(last) / 2 > np.fmax.reduce(np.abs(above[:1000, given]))):
            return False
        sums, counts = np.nansum(above[:, given], axis=0), np.isfinite(above[:, given]).sum(axis=0)
        are_sums = np.isclose(last, sums, rtol=_SUM_TOLERANCE, atol=0)
        are_means = np.isclose(last, sums / counts, rtol=_MEAN_TOLERANCE)
    return bool(np.mean(are_sums | are_means) > 0.5 if named else len(given) > 1 and all(are_sums))


def _from_array(
    table: Table, options: ReadOptions, typed: dict[str, str], of_study: Collection[str]
) -> Selection:
    """A column that an option names is looked for beside the matrix first, and then in it."""
    matrix: Matrix = table.matrix
    names = table.feature_names
    rest, given = table.frame, {}
    for role, text in typed.items():
        name = match_column(text, table.frame.columns) or match_column(text, names)
        given[role] = name or find_column(text, table.frame.columns or names, role)
    excluded = withheld_columns(table, options, given)
    named = select_columns(options.categorical, [*table.frame.columns, *names], "categorical")
    categorical = [name for name in named if name not in excluded]
    kept = select_columns(options.keep, [*rest.columns, *names], "keep", names, required=False)
    kept = [] if options.columns or set(names) <= set(kept) else kept
    for name in *given.values(), *(name for name in of_study if name in names), *categorical, *kept:
        if name not in rest.columns:
            values = to_dense(matrix[:, [names.index(name)]][:])  # A stored one is read by rows.
            rest = pl.DataFrame([*rest, pl.Series(name, values[:, 0].astype(float))])
    check_categorical(categorical, rest, given)
    default = None if table.default_label in (*categorical, *excluded) else table.default_label
    if default and not options.labels and default not in (given.get("target"), given.get("color")):
        given.setdefault("label", default)
    settled = {*given.values(), *of_study, *categorical, *excluded}
    unused = {c.name: infer_type(c) for c in rest if c.name not in settled}
    given = with_likely_id(given, rest, unused)
    marked = set() if options.columns else marked_columns(table, options, names)
    unwanted = {*excluded, *marked, *rest.columns[table.frame.width :]}
    wanted = select_columns(options.columns, names, "columns") or names
    features = [name for name in wanted if name not in unwanted]
    if not features and not categorical:
        raise ValueError(
            f"no column is left to map. Check {argument('columns')} and {argument('exclude')}."
        )
    if features != names:
        position = {name: index for index, name in enumerate(names)}
        matrix = matrix[:, [position[name] for name in features]]
    left_out = {name: "describes the rows" for name in unused if name != given.get("id")}
    left_out |= {name: marked_reason(table, options) for name in names if name in marked}
    roles = Roles(features, {}, given, left_out | excluded, categorical, list(excluded))
    return Selection(matrix, roles, rest, names, table.notes)


def _corrected(selection: Selection, corrections: pl.DataFrame, path: Path) -> Selection:
    """Replace the labels of a table that was read as without the corrections."""
    rest, roles, n_rows = selection.rest, selection.roles, selection.matrix.shape[0]
    assigned = {"label": CORRECTED_LABEL} | roles.assigned
    ids = rest[roles.id] if roles.id else pl.int_range(n_rows, eager=True).cast(pl.String)
    old = rest.get_column(assigned["label"], default=None)
    may_name_rows = not roles.id and len(corrections) == n_rows
    if may_name_rows and not set(respelled(comparable(corrections["id"]), ids)) <= set(ids):
        # The rows were named by another file, and the corrections repeat those names in order.
        check_same_table(corrections, path, old)
        assigned["id"] = f"id ({path.name})"
        ids = unescape_formulas(corrections["id"]).alias(assigned["id"])
        rest = pl.DataFrame([*rest, ids])
    labels, note = corrected_labels(corrections, path, ids, old)
    is_dropped = dropped_rows(corrections, ids)
    if selection.is_dropped is not None:
        is_dropped |= selection.is_dropped
    if old is None and not (labels != "").any():  # A table without labels stays without.
        del assigned["label"]
    else:
        rest = pl.DataFrame(rest.to_dict() | {assigned["label"]: labels})
    return replace(
        selection,
        roles=replace(roles, assigned=assigned),
        rest=rest,
        notes=[*selection.notes, note],
        is_dropped=is_dropped if is_dropped.any() else None,
    )


def _add_labels_file(selection: Selection, path: Path, options: ReadOptions) -> Selection:
    roles, rest, n_rows = selection.roles, selection.rest, selection.matrix.shape[0]
    # A column that is not shown as the id, such as one of names, still says which row is which.
    keys = (column for column in rest if column.dtype == pl.String and is_distinct(column))
    ids = rest[roles.id] if roles.id else next(keys, None)
    extra, key, notes = read_labels_file(path, options, n_rows, ids)
    given = {
        role: find_column(typed, extra.columns, role, f" in {path.name}")
        for role, typed in options.roles.items()
        if role not in roles.assigned
    }
    if key and key not in given.values():  # Only now, as positions count the file's own columns.
        extra = extra.drop(key)
    select_columns(options.exclude, [*selection.columns, *rest.columns, *extra.columns], "exclude")
    by_name = [item for item in options.exclude if not item.lstrip("-").isdecimal()]
    excluded = select_columns(by_name, extra.columns, "exclude", required=False)
    refuse_excluded_roles(given, excluded)
    extra = extra.drop(excluded)
    others = [column for column in extra if column.name not in given.values()]
    if extra.width > 1:  # A file's only column is as good as named.
        others = [column for column in others if not is_private(column)]
    distinct = [c for c in others if as_text(c).n_unique() > _DISTINCT_NAMES * n_rows]
    names = [column.name for column in distinct if infer_type(column).kind is not Kind.DATES]
    classes = [column.name for column in others if column.name not in names]
    if len(classes) == 1:
        given.setdefault("label", classes[0])
    elif classes and "label" not in given:
        warn(f"{path.name} has several columns. Choose the label with {argument('label')}.")
    if names and not roles.id and not holds_prose(extra[names[0]]):
        given["id"] = names[0]
    new = {c: f"{c} ({path.name})" if c in rest.columns else c for c in extra.columns}
    assigned = roles.assigned | {role: new[name] for role, name in given.items()}
    unused = {new[name]: f"from {path.name}" for name in new if name not in given.values()}
    return replace(
        selection,
        roles=replace(roles, assigned=assigned, left_out=roles.left_out | unused),
        rest=pl.DataFrame([*rest, *extra.rename(new)]),
        notes=[*selection.notes, *notes],
    )
