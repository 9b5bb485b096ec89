"""Join a saved model's training rows and the rows of a new file into one dataset."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from steermap.analysis.batches import Corrected
from steermap.analysis.excluding import kept_names, without_excluded
from steermap.analysis.new_batches import excluded_roles, new_study
from steermap.analysis.texts import saved_rows, saved_texts
from steermap.model_file.saving import SavedModel
from steermap.neighbors.copies import RowFinder
from steermap.runtime.arguments import argument
from steermap.runtime.wording import counted
from steermap.tables.columns.labels import column_labels, further_labels
from steermap.tables.columns.numbers import as_text, is_missing
from steermap.tables.columns.selection import select
from steermap.tables.columns.study import NO_VALUE
from steermap.tables.columns.target import column_values
from steermap.tables.dataset import Dataset
from steermap.tables.ids import comparable, paired, paired_by_value, respelled, row_numbers
from steermap.tables.inputs import input_name, read_input
from steermap.tables.matching import plain_preparation, refuse_column_choice
from steermap.tables.options import ROLES, ReadOptions
from steermap.tables.originals import Originals
from steermap.tables.preparation import Preparation
from steermap.tables.table import Table, find_column, match_column
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array, Matrix, stacked_rows, to_dense
from steermap.validation.targets import Measurements, Target, joined_targets

# Rows without ids are told by their values only if nearly all differ.
_DISTINCT_ROWS = 0.8


def grown_dataset(
    saved: SavedModel, beside: Path, path: Path | list[Path], reading: dict[str, Any]
) -> Dataset:
    """`beside` is the model's folder, whose map.csv may hold the texts of the old rows."""
    model, n_old = saved.model, len(saved.model.embedding_)
    if model._training_rows is None:
        raise ValueError(
            "update needs features, but the model was fitted on distances. Map the distances "
            f"between all rows with {argument('like')} instead."
        )
    _check_is_whole(saved, beside)
    old_rows = model._training_rows if saved.correction is None else _uncorrected_rows(saved)
    options = replace(saved.preparation.options if saved.preparation else ReadOptions(), **reading)
    # A column with a role is read as it is written, so that 1.10 does not become 1.1.
    roles: dict[str, Any] = {role: getattr(saved.preparation, role, None) for role in ROLES}
    roles |= options.roles
    table, source = read_input(path, replace(options, **roles)), input_name(path)
    if not table.n_rows:
        raise ValueError(f"{source} has no rows to add")
    saved = without_excluded(saved, table, options)
    if saved.correction is None and options.batch:
        raise ValueError(
            f"{argument('batch')}: this map was not corrected for batches. Map all rows with it."
        )
    if saved.preparation:
        refuse_column_choice(options)
    preparation = saved.preparation or plain_preparation(model, table, options)
    replaying = replace(preparation, options=options) if saved.preparation else preparation
    rows, given_ids = replaying.matrix(table), replaying.ids(table)
    old_ids = row_numbers(n_old) if saved.ids is None else pl.Series("id", saved.ids, pl.String)
    known = _known_rows(old_rows, old_ids, rows, given_ids)
    columns, is_dropped = _new_columns(table, preparation, options)
    if np.any(is_dropped & (known >= 0)):
        raise ValueError(
            f"update cannot drop rows that the map has. Map all rows with {argument('like')}."
        )
    if not len(new := np.flatnonzero((known < 0) & ~is_dropped)):
        raise ValueError(f"{source} has no rows to add: the map has all of them already")
    matrix = stacked_rows([old_rows, rows[new]])
    # The model keeps this batch, so a later file of the same name must not pass for it.
    study = new_study(replace(saved, preparation=replaying), table, f"added at row {n_old}")
    ids = pl.concat([old_ids, _new_ids(old_ids, given_ids, new)])
    kept = np.r_[:n_old, n_old + new]
    in_file = np.r_[np.full(n_old, -1), new]  # Each row's place in the file, if it has one.
    in_file[known[known >= 0]] = np.flatnonzero(known >= 0)

    texts = _joined_texts(preparation.text, columns.get("text"), beside, old_ids, table.n_rows)
    names = {role: column.name for role, column in columns.items() if role != "color"}
    preparation = replace(preparation, **names)  # type: ignore[arg-type]
    # A model's own labels came from the label column, or else from a column that only colours.
    role = "color" if preparation.color and not preparation.label else "label"
    classes = _joined_classes(saved, columns.get(role), table.n_rows, options)
    values = _joined_values(saved, columns.get("target"), table, options)
    for column in filter(None, [classes, values]):
        _check_unchanged(column, known, given_ids)
    classes, values = (column and column.take(kept) for column in (classes, values))
    if classes and role == "label":
        preparation = replace(preparation, label=preparation.label or "label")
    is_named = saved.ids is not None or not ids.equals(row_numbers(len(ids)), check_names=False)
    preparation = replace(preparation, id=preparation.id or ("id" if is_named else None))
    notes = [f"The model has {counted(n_old, 'row')}, and {source} adds {len(new):,}."]
    if is_dropped.any():
        notes.append(f"Dropped {counted(int(is_dropped.sum()), 'row')}, as the corrections say.")
    if n_known := int(np.sum(known >= 0)):
        notes.append(f"Skipped {counted(n_known, 'row')} that the map has already.")
    if ids[n_old] != given_ids[int(new[0])]:
        notes.append(f"Id: the new rows are numbered on from {ids[n_old]}.")
    notes += [f"{each.capitalize()}: {name}." for each, name in names.items()]
    if saved.labels and role not in columns:
        notes.append(f"The new rows have no labels. {argument('label')} names a column of them.")
    old_study = saved.study.drop(excluded_roles(preparation), strict=False)
    joined = _joined_study(old_study, n_old, study, new)
    lacking = [column.name for column in joined if column.has_nulls()] + ["sample"] * (
        "sample" not in joined
    )
    if "condition" in joined and lacking:
        notes.append(f"Some rows have no {lacking[0]}, so no conditions are compared.")
        joined = joined.drop("condition", "block", strict=False)
    data = Dataset(
        matrix,
        ids,
        labels=classes if role == "label" else None,
        kept=pl.DataFrame(
            as_text(table.frame[name]).extend_constant(None, 1).gather(in_file)
            for name in kept_names(saved, table, options)
        ),
        preparation=preparation,
        notes=[*table.notes, *notes],
        target=values,
        color=classes if role == "color" else None,
        text=None if texts is None else texts.gather(kept),
        study=joined,
        name=f"{counted(n_old, 'row')} and {source}",
        load_originals=partial(_unscaled, preparation, matrix),
    )
    if saved.correction is None:
        return data
    added, batch = to_dense(rows[new]), study["batch"].gather(new)
    correction = saved.correction.extended(added, batch)
    X = np.vstack([model._training_rows, correction.transform(added, batch=batch)])
    return Corrected.of(data, correction, X)


def _uncorrected_rows(saved: SavedModel) -> Array:
    if saved.uncorrected is None:
        raise ValueError(
            "this model is corrected for batches, but was saved without those of its own rows. "
            "Update the model file that the map's results hold, or place the new rows with apply."
        )
    return saved.uncorrected


def _joined_study(old: pl.DataFrame, n_old: int, given: pl.DataFrame, new: Array) -> pl.DataFrame:
    """Rows without a sample or a split form a group. A missing condition or block is null."""
    sides = [(old, np.arange(n_old)), (given, new)]
    frames = [pl.DataFrame([pl.Series("row", at), *(c[at] for c in own)]) for own, at in sides]
    columns = pl.concat(frames, how="diagonal_relaxed").drop("row")
    return pl.DataFrame(
        [c.fill_null(NO_VALUE) if c.name in ("sample", "split") else c for c in columns]
    )


def _check_is_whole(saved: SavedModel, beside: Path) -> None:
    """The rows that a model lacks would be missing from the new map."""
    n_held, is_small = len(saved.model.embedding_), saved.model._gaps is not None
    if not (is_small or (beside / "sample.csv").is_file()):
        return
    n_mapped = len(saved_rows(beside / "map.csv"))
    if is_small or n_mapped > n_held:
        rows = f"{n_mapped:,} rows" if n_mapped > n_held else "rows"
        raise ValueError(
            f"this model holds only {n_held:,} of the map's {rows}, so the others would be lost. "
            f"Map the whole table with {argument('like')}, or place the new rows with apply."
        )


def _known_rows(old: Matrix, old_ids: pl.Series, rows: Matrix, ids: pl.Series) -> Array:
    """Return the old row that each of the file's rows is, or -1."""
    known = paired(respelled(comparable(ids), comparable(old_ids)), comparable(old_ids))
    at = np.flatnonzero(known >= 0)
    # Preparing a row again may round it differently.
    tolerance = 1e-5 * (abs(old[known[at]]) + abs(rows[at])).sum(axis=1)
    changed = at[abs(old[known[at]] - rows[at]).sum(axis=1) > tolerance]
    are_numbers = ids.equals(row_numbers(len(ids)))
    if are_numbers and (len(changed) > len(at) / 2 or not len(at)):  # They only count the rows.
        known = paired_by_value(rows, old)
        is_repeat = np.sum(known >= 0) > min(len(ids), len(old_ids)) / 2
        are_distinct = len(set(RowFinder(old).firsts)) > _DISTINCT_ROWS * len(old_ids)
        return known if is_repeat and are_distinct else np.full(len(ids), -1)
    if len(changed):
        raise _changed_row(ids[int(changed[0])], "other values")
    return known


def _check_unchanged(joined: Target, known: Array, ids: pl.Series) -> None:
    """`joined` has the old rows, and then all those of the file."""
    at, n_old = np.flatnonzero(known >= 0), len(joined.known) - len(known)
    values = joined.codes if isinstance(joined, Labels) else joined.values
    if len(changed := at[joined.known[n_old + at] & (values[n_old + at] != values[known[at]])]):
        raise _changed_row(ids[int(changed[0])], "another label or target")


def _changed_row(name: str, difference: str) -> ValueError:
    return ValueError(
        f"the map already has the id {name!r}, with {difference}. Give a new row an id of its "
        f"own. To change old rows, map the whole table with {argument('like')}."
    )


def _new_ids(old: pl.Series, given: pl.Series, new: Array) -> pl.Series:
    """Rows that are only numbered from 0 are numbered on from the largest old number."""
    if not given.equals(row_numbers(len(given))):
        return given.gather(new)
    largest: Any = old.cast(pl.Int32, strict=False).max()
    return row_numbers(len(new), first=max(len(old), (largest or 0) + 1))


def _joined_texts(
    name: str | None, new: pl.Series | None, beside: Path, old_ids: pl.Series, n_new: int
) -> pl.Series | None:
    """`name` is the text column of the model's table. The model itself holds no texts."""
    if name is None and new is None:
        return None
    old = pl.repeat("", len(old_ids), eager=True)
    if name and (old := saved_texts(beside / "map.csv", name, old_ids)).has_nulls():
        raise ValueError(
            f"a model holds no texts, so those of the old rows are looked for in the column "
            f"{name!r} of {beside / 'map.csv'}, but that of the id "
            f"{old_ids.filter(old.is_null())[0]!r} is not there. Put the map's own map.csv "
            f"there, or leave the texts out with {argument('exclude', name)}."
        )
    new = pl.repeat("", n_new, eager=True).alias(str(name)) if new is None else as_text(new)
    return pl.concat([old, new]).alias(new.name)


def _new_columns(
    table: Table, preparation: Preparation, options: ReadOptions
) -> tuple[dict[str, pl.Series], Array]:
    """Find each role's column, which the user names or the model has; and the dropped rows."""
    columns, known = {}, table.frame.to_dict() | table.of_samples.to_dict()
    is_dropped = np.zeros(table.n_rows, bool)
    if options.labels:
        plain = replace(options, sample=None, batch=[], condition=None, block=None, split=None)
        selection = select(table, plain)
        if selection.is_dropped is not None:
            is_dropped = selection.is_dropped.to_numpy()
        if "label" in selection.roles.assigned:
            columns["label"] = selection.rest[selection.roles.assigned["label"]]
    for role in sorted({"label", "target", "color", "text"} - columns.keys()):
        if typed := getattr(options, role):
            columns[role] = known[find_column(typed, list(known), role)]
        elif (own := getattr(preparation, role)) and (name := match_column(own, list(known))):
            columns[role] = known[name]
    filled = {role: column for role, column in columns.items() if not is_missing(column).all()}
    return filled, is_dropped


def _joined_classes(
    saved: SavedModel, column: pl.Series | None, n_new: int, options: ReadOptions
) -> Any:
    if saved.labels is None and (
        column is None or column.name == getattr(saved.preparation, "color", None)
    ):
        return None
    new: Any = None
    if column is not None and saved.labels:
        new = further_labels(column, saved.labels, options.unlabelled)
    elif column is not None:
        new = column_labels(column, "label", options.unlabelled)
    old = [saved.labels] if saved.labels else []
    return joined_targets(old, len(saved.model.embedding_), new, n_new, "classes")[0]


def _joined_values(
    saved: SavedModel, column: pl.Series | None, table: Table, options: ReadOptions
) -> Any:
    """Only a model that was steered by a number has kept it for its own rows."""
    old = [Measurements(**t) for t in getattr(saved.model, "_targets", []) if "values" in t][:1]
    if not old:
        return None
    new = (
        None
        if column is None
        else column_values(column, table.decimal or options.decimal, "target")
    )
    return joined_targets(old, len(saved.model.embedding_), new, table.n_rows, "continuous")[0]


def _unscaled(preparation: Preparation, matrix: Matrix) -> Originals:
    """The model has only prepared rows. Their scaling can be undone, but not a recipe."""
    if preparation.scale is not None and preparation.steps.components is None:
        width = len(preparation.scale)
        matrix = np.array(to_dense(matrix), float)
        matrix[:, :width] = matrix[:, :width] * preparation.scale + (preparation.center or 0)
    return Originals(matrix, preparation.matrix_names)
