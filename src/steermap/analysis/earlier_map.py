"""Find the rows of a table in an earlier map: by id, or else by their values."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from steermap.analysis.given_map import faithfulness, own_model
from steermap.model_file.saving import SavedModel
from steermap.neighbors.space import Metric
from steermap.runtime.arguments import argument
from steermap.runtime.notices import held_back
from steermap.runtime.wording import counted
from steermap.tables.coordinates import read_map
from steermap.tables.dataset import Dataset
from steermap.tables.ids import comparable, paired, paired_by_value, respelled, row_numbers
from steermap.tables.table import Table
from steermap.validation.matrix import Array

# Rows in the wrong order give a score of 0.5, and a map of the right ones far more.
_ABOVE_CHANCE = 0.65


def read_earlier_map(path: Path, data: Dataset, metric: Metric) -> tuple[Array, str]:
    """Return each row's place in a map of other rows, or NaN if it has none; and a note."""
    name = path.resolve().name
    where = argument("like", name)
    if path.is_dir() and not (path := path / "map.csv").exists():
        raise ValueError(
            f"{where}: the folder has no map.csv. Give a folder that `steermap map` wrote, or a "
            "file of coordinates."
        )
    found = read_map(path, [], where, data.preparation.id if data.preparation else None)
    data = data._keyed_like(found.ids)
    numbers = row_numbers(len(found.positions))
    ours = comparable(row_numbers(len(data.ids)) if found.ids is None else data.ids)
    theirs = numbers if found.ids is None else respelled(comparable(found.ids), ours)
    saved = own_model(found)
    had_ids = saved.ids is not None if saved else not theirs.sort().equals(numbers.sort())
    by_ids = had_ids and data._has_ids

    by_value = _by_value(saved, data) if saved and not by_ids else None
    like = _places(found.positions, paired(ours, theirs))
    if by_value is None:
        _check_ids(ours, theirs, where)
        if not by_ids:
            _check_fits(like, data, metric, where)
    elif not np.all(np.isclose(like, by_value, rtol=1e-5) | np.isnan(by_value)):
        like = by_value  # Otherwise the numbers are right, and they find edited rows too.
    how = "id" if by_ids else "their numbers" if by_value is None else "their values"
    shared = f"{np.sum(~np.isnan(like[:, 0])):,} of the {counted(len(like), 'row')}"
    return like, f"Staying near {name}, which has {shared}, matched by {how}."


def _places(positions: Array, rows: Array) -> Array:
    return np.where(rows[:, None] >= 0, positions[rows], np.nan)


def _by_value(saved: SavedModel, data: Dataset) -> Array | None:
    """Return the places of the rows that the model holds too, if those are most of either."""
    old, rows = saved.model._training_rows, data.X
    if made := saved.preparation:  # The same row is scaled differently in another table.
        table = Table(pl.DataFrame(), data.originals.values, data.originals.names)
        try:
            with held_back():
                rows = replace(made, categorical=[]).matrix(table)
        except ValueError:  # The features have changed.
            return None
        if made.categorical and old is not None:  # The numbers come first, and tell rows apart.
            old = old[:, : rows.shape[1]]
    if old is None or not rows.shape[1] or old.shape[1] != rows.shape[1]:
        return None
    found = paired_by_value(rows, old)
    are_most = np.sum(found >= 0) > min(len(found), old.shape[0]) / 2
    return _places(saved.model.embedding_, found) if are_most else None


def _check_ids(ours: pl.Series, theirs: pl.Series, where: str) -> None:
    if ours.equals(theirs):
        return
    for column, whose in (ours, "the data"), (theirs, "that map"):
        if len(repeated := column.filter(column.is_duplicated())):
            raise ValueError(
                f"{where}: rows are matched by id, but {repeated[0]!r} occurs twice in {whose}. "
                f"Choose a column of unique names with {argument('id')}."
            )
    if not ours.is_in(theirs.implode()).any():
        raise ValueError(
            f"{where}: no id is in both. That map has ids like {theirs[0]!r}, and the data like "
            f"{ours[0]!r}. Name the same column as before with {argument('id')}."
        )


def _check_fits(like: Array, data: Dataset, metric: Metric, where: str) -> None:
    """With neither ids nor values to compare, the map itself must show that the order is right."""
    held = np.flatnonzero(~np.isnan(like[:, 0]))
    matrix = data.X[held][:, held] if metric == "precomputed" else data.X[held]
    if faithfulness(matrix, like[held], metric) < _ABOVE_CHANCE:
        raise ValueError(
            f"{where}: the rows differ from that map's, or are in another order, and there are no "
            f"ids to match them by. Give both tables a column of ids, named with {argument('id')}."
        )
