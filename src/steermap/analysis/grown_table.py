"""Join a saved model's training rows and the rows of a new file into one dataset."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from steermap.analysis.excluding import kept_names, without_excluded
from steermap.analysis.texts import joined_texts
from steermap.model_file.saving import SavedModel
from steermap.runtime.arguments import argument
from steermap.runtime.notices import warn
from steermap.runtime.wording import counted
from steermap.tables.columns.labels import column_labels
from steermap.tables.columns.numbers import as_text, is_missing
from steermap.tables.columns.selection import select
from steermap.tables.columns.target import column_values
from steermap.tables.dataset import Dataset
from steermap.tables.formats.detection import read_table
from steermap.tables.matching import plain_preparation, refuse_column_choice
from steermap.tables.options import ReadOptions
from steermap.tables.originals import Originals
from steermap.tables.preparation import Preparation
from steermap.tables.table import Table, find_column, match_column
from steermap.validation.matrix import Matrix, stacked_rows, to_dense
from steermap.validation.targets import Measurements, joined_targets


def grown_dataset(saved: SavedModel, beside: Path, path: Path, reading: dict[str, Any]) -> Dataset:
    """`beside` is the model's folder, whose map.csv may hold the texts of the old rows."""
    model, n_old = saved.model, len(saved.model.embedding_)
    if model._training_rows is None:
        raise ValueError(
            "update needs features, but the model was fitted on distances. Map the distances "
            f"between all rows with {argument('like')} instead."
        )
    options = replace(saved.preparation.options if saved.preparation else ReadOptions(), **reading)
    table = read_table(path, options)
    if not table.n_rows:
        raise ValueError(f"{path} has no rows to add")
    saved = without_excluded(saved, table, options)
    if saved.preparation:
        refuse_column_choice(options)
    preparation = saved.preparation or plain_preparation(model, table, options)
    replaying = replace(preparation, options=options) if saved.preparation else preparation
    matrix = stacked_rows([model._training_rows, replaying.matrix(table)])
    given_ids = replaying.ids(table)
    ids = _joined_ids(saved, given_ids)

    columns = _new_columns(table, preparation, options)
    names = {role: column.name for role, column in columns.items() if role != "color"}
    preparation = replace(preparation, **names)  # type: ignore[arg-type]
    # A model's own labels came from the label column, or else from a column that only colours.
    role = "color" if preparation.color and not preparation.label else "label"
    classes = _joined_classes(saved, columns.get(role), table.n_rows, options)
    if classes and role == "label":
        preparation = replace(preparation, label=preparation.label or "label")
    is_named = saved.ids is not None or not ids.equals(_numbers(len(ids)), check_names=False)
    preparation = replace(preparation, id=preparation.id or ("id" if is_named else None))
    notes = [f"The model has {counted(n_old, 'row')}, and {path.name} adds {table.n_rows:,}."]
    if ids[n_old] != given_ids[0]:
        notes.append(f"Id: the new rows are numbered on from {ids[n_old]}.")
    notes += [f"{each.capitalize()}: {name}." for each, name in names.items()]
    if saved.labels and role not in columns:
        notes.append(f"The new rows have no labels. {argument('label')} names a column of them.")
    return Dataset(
        matrix,
        ids,
        labels=classes if role == "label" else None,
        kept=pl.DataFrame(
            [
                as_text(table.frame[n]).extend_constant(None, n_old).shift(n_old)
                for n in kept_names(saved, table, options)
            ]
        ),
        preparation=preparation,
        notes=[*table.notes, *notes],
        target=_joined_values(saved, columns.get("target"), table, options),
        color=classes if role == "color" else None,
        text=joined_texts(columns.get("text"), beside / "map.csv", ids[:n_old]),
        name=f"{counted(n_old, 'row')} and {path.name}",
        load_originals=partial(_unscaled, preparation, matrix),
    )


def _numbers(count: int, first: int = 0) -> pl.Series:
    return pl.int_range(first, first + count, eager=True).cast(pl.String).alias("id")


def _joined_ids(saved: SavedModel, new: pl.Series) -> pl.Series:
    """New rows that are only numbered from 0 are numbered on from the largest old number."""
    n_old = len(saved.model.embedding_)
    old = _numbers(n_old) if saved.ids is None else pl.Series("id", saved.ids, pl.String)
    if new.equals(_numbers(len(new))):
        largest: Any = old.cast(pl.Int32, strict=False).max()
        new = _numbers(len(new), first=max(n_old, (largest or 0) + 1))
    if len(known := new.filter(new.is_in(old.implode()))):
        warn(
            f"the map already has {counted(len(known), 'id')} of the new rows, such as "
            f"{known[0]!r}, and now has them twice. To replace rows, map the whole table with "
            f"{argument('like')}."
        )
    return pl.concat([old, new])


def _new_columns(
    table: Table, preparation: Preparation, options: ReadOptions
) -> dict[str, pl.Series]:
    """Find the column for each role: the one that the user names, or else the model's own."""
    columns = {}
    if options.labels:
        selection = select(table, options)
        if "label" in selection.roles.assigned:
            columns["label"] = selection.rest[selection.roles.assigned["label"]]
    for role in sorted({"label", "target", "color", "text"} - columns.keys()):
        if typed := getattr(options, role):
            columns[role] = table.frame[find_column(typed, table.frame.columns, role)]
        elif (own := getattr(preparation, role)) and (
            name := match_column(own, table.frame.columns)
        ):
            columns[role] = table.frame[name]
    return {role: column for role, column in columns.items() if not is_missing(column).all()}


def _joined_classes(
    saved: SavedModel, column: pl.Series | None, n_new: int, options: ReadOptions
) -> Any:
    if saved.labels is None and (
        column is None or column.name == getattr(saved.preparation, "color", None)
    ):
        return None
    new = None if column is None else column_labels(column, "label", options.unlabelled)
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
