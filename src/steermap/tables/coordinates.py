"""Read an existing map: steermap's own map.csv, or any tool's coordinates."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from steermap.runtime.arguments import argument
from steermap.runtime.notices import warn
from steermap.runtime.wording import counted, listed
from steermap.tables.columns.features import find_missing
from steermap.tables.columns.selection import select
from steermap.tables.dataset import Dataset
from steermap.tables.formats.detection import read_table
from steermap.tables.ids import comparable, positions_in
from steermap.tables.options import ReadOptions
from steermap.tables.preparation import row_ids
from steermap.tables.table import Table
from steermap.validation.matrix import Array, to_dense

_OWN_AXIS = re.compile(r"map_\d+")
_AXIS = re.compile(
    r"(?i)[xyz]|(x_)?(umap|t-?sne|pca?|dim|mds|comp(onent)?|axis|emb)[ _.-]?(\d|[xyz])"
)
# A file with more numeric columns than a map has axes is probably the data, given by mistake.
_MAX_UNNAMED_AXES = 3


def coordinate_columns(positions: Array) -> dict[str, Array]:
    """Return a map's axes under the column names that all output files use."""
    return {f"map_{axis + 1}": values for axis, values in enumerate(positions.T)}


def read_map(path: Path, dataset: Dataset, columns: list[str]) -> tuple[Array, str]:
    """Return the positions of the dataset's rows, and a note on where they came from."""
    where = argument("map", path.name)
    positions, ids, axes = _read_positions(path, columns, where)
    if len(positions) != len(dataset.ids):
        raise ValueError(
            f"{where} has {counted(len(positions), 'row')}, but the data has "
            f"{len(dataset.ids):,}. Give a map of all the rows of this table."
        )
    order = None if ids is None else _order_by_id(ids, dataset)
    source = f"Map: {axes} of {path.name}, matched"
    if order is None:
        return positions, f"{source} to the rows in order."
    return positions[order], f"{source} to the rows by id."


def read_earlier_map(path: Path, dataset: Dataset) -> tuple[Array, str]:
    """Return each row's place in a map of other rows, or NaN if it has none; and a note."""
    where = argument("like", str(path))
    name = path.resolve().name  # Notes go into the results, which hold no path.
    if path.is_dir() and not (path := path / "map.csv").exists():
        raise ValueError(
            f"{where}: the folder has no map.csv. Give a folder that `steermap map` wrote, or a "
            "file of coordinates."
        )
    positions, ids, _ = _read_positions(path, [], where)
    if ids is None:
        ids = pl.int_range(len(positions), eager=True).cast(pl.String)
    ours, theirs = comparable(dataset.ids), comparable(ids)
    if ours.equals(theirs):
        return positions, f"Staying near {name}, which has the same rows."
    for column, whose in (ours, "the data"), (theirs, "that map"):
        if len(repeated := column.filter(column.is_duplicated())):
            raise ValueError(
                f"{where}: rows are matched by id, but {repeated[0]!r} occurs twice in {whose}. "
                f"Choose a column of unique names with {argument('id')}."
            )
    rows = positions_in(ours, theirs).fill_null(-1).to_numpy()
    if not (n_shared := int(np.sum(rows >= 0))):
        raise ValueError(
            f"{where}: no id is in both. That map has ids like {theirs[0]!r}, and the data like "
            f"{ours[0]!r}. Name the same column as before with {argument('id')}."
        )
    if not dataset._has_ids:
        warn("the table has no ids, so its rows are matched with the earlier map's by their order")
    note = f"Staying near {name}, which has {n_shared:,} of the {counted(len(rows), 'row')}."
    return np.where(rows[:, None] >= 0, positions[rows], np.nan), note


def _read_positions(
    path: Path, columns: list[str], where: str
) -> tuple[Array, pl.Series | None, str]:
    """Return a file's coordinates, its ids if it has any, and the names of its axes."""
    representation = columns[0] if columns and path.suffix.lower() in (".h5ad", ".npz") else None
    if path.suffix.lower() == ".h5ad":
        representation = representation or "X_umap"
    options = ReadOptions(use_rep=representation, columns=[] if representation else columns)
    try:
        table = read_table(path, options)
        chosen = options.columns or _named_axes(table)
        selection = select(table, replace(options, columns=chosen))
        axes = selection.roles.features
        if find_missing(selection.matrix, axes * selection.matrix.shape[1]) is not None:
            raise ValueError("some rows have no position. Give every row its coordinates.")
    except ValueError as error:
        raise ValueError(f"{where}: {error}") from error
    positions = np.asarray(to_dense(selection.matrix), np.float64)
    if not chosen and table.matrix is None and len(axes) > _MAX_UNNAMED_AXES:
        raise ValueError(
            f"{where} has {len(axes):,} columns of numbers: {listed(axes)}. "
            f"Name the coordinates with {argument('map_columns')}."
        )
    id_name = selection.roles.id
    ids = row_ids(Table(selection.rest, positions), id_name) if id_name else None
    return positions, ids, representation or listed(axes)


def _named_axes(table: Table) -> list[str]:
    for pattern in _OWN_AXIS, _AXIS:
        axes = [name for name in table.frame.columns if pattern.fullmatch(name)]
        if table.matrix is None and (len(axes) in (2, 3) or (axes and pattern is _OWN_AXIS)):
            return axes
    return []


def _order_by_id(theirs: pl.Series, dataset: Dataset) -> Array | None:
    """Return the map's row for each row of the data, if both have the same unique ids."""
    ours, theirs = comparable(dataset.ids), comparable(theirs)
    if ours.n_unique() == len(ours) and ours.sort().equals(theirs.sort()):
        return positions_in(ours, theirs).to_numpy()
    consecutive = theirs.cast(pl.Int64, strict=False).diff().eq(1).sum() == len(ours) - 1
    if dataset._has_ids and not consecutive and not ours.equals(theirs):
        warn("the map's ids differ from the data's, so the rows are matched in order")
    return None
