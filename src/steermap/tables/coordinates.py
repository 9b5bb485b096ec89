"""Read an existing map: steermap's own map.csv, or any tool's coordinates."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from steermap.runtime.arguments import argument
from steermap.runtime.wording import counted, listed
from steermap.tables.columns.features import find_missing
from steermap.tables.columns.kinds import is_distinct
from steermap.tables.columns.selection import select
from steermap.tables.dataset import Dataset
from steermap.tables.formats.detection import read_table
from steermap.tables.ids import comparable, positions_in, respelled, row_numbers, unmatched_ids
from steermap.tables.options import ReadOptions
from steermap.tables.preparation import row_ids
from steermap.tables.table import Table, match_column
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


@dataclass(frozen=True)
class MapFile:
    path: Path
    positions: Array
    ids: pl.Series | None
    axes: str  # Their names, for a note.


def in_data_order(found: MapFile, dataset: Dataset) -> tuple[Array, str]:
    """Return the positions of the dataset's rows, and a note on where they came from."""
    where = argument("map", found.path.name)
    if len(found.positions) != len(dataset.ids):
        raise ValueError(
            f"{where} has {counted(len(found.positions), 'row')}, but the data has "
            f"{len(dataset.ids):,}. Give a map of all the rows of this table."
        )
    order = (
        None
        if found.ids is None
        else _order_by_id(found.ids, dataset._keyed_like(found.ids), where)
    )
    source = f"Map: {found.axes} of {found.path.name}, matched"
    if order is None:
        return found.positions, f"{source} to the rows in order."
    return found.positions[order], f"{source} to the rows by id."


def read_map(path: Path, columns: list[str], where: str, id_name: str | None = None) -> MapFile:
    """`where` names the file in a message, and `id_name` is the data's column of ids."""
    representation = columns[0] if columns and path.suffix.lower() in (".h5ad", ".npz") else None
    if path.suffix.lower() == ".h5ad":
        representation = representation or "X_umap"
    options = ReadOptions(use_rep=representation, columns=[] if representation else columns)
    try:
        table = read_table(path, replace(options, id="id"))  # Ids stay as they are written.
        chosen = options.columns or _named_axes(table)
        # Ids with a blank or a repeat among them would not be recognised by their values.
        names = [name for name in table.frame.columns if name not in chosen]
        named = (match_column(name, names) for name in (id_name, "id") if name)
        selection = select(
            table, replace(options, columns=chosen, id=next(filter(None, named), None))
        )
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
    # Names are not guessed as ids that results would hold, but here they only match rows.
    texts = (c.name for c in selection.rest if c.dtype == pl.String and is_distinct(c))
    id_name = selection.roles.id or next(texts, None)
    ids = row_ids(Table(selection.rest, positions), id_name) if id_name else None
    return MapFile(path, positions, ids, representation or listed(axes))


def _named_axes(table: Table) -> list[str]:
    for pattern in _OWN_AXIS, _AXIS:
        axes = [name for name in table.frame.columns if pattern.fullmatch(name)]
        if table.matrix is None and (len(axes) in (2, 3) or (axes and pattern is _OWN_AXIS)):
            return axes
    return []


def _order_by_id(theirs: pl.Series, dataset: Dataset, where: str) -> Array | None:
    """Return the map's row for each row of the data, or None if only their order can tell."""
    ours = comparable(dataset.ids)
    theirs = respelled(comparable(theirs), ours)
    if ours.n_unique() == len(ours) and ours.sort().equals(theirs.sort()):
        return positions_in(ours, theirs).to_numpy()
    own_numbers, numbers = (ids.cast(pl.Int64, strict=False) for ids in (ours, theirs))
    are_other_ids = theirs.is_in(ours.implode()).sum() <= len(ours) / 2
    only_count = numbers.diff().eq(1).sum() == len(ours) - 1
    if ours.equals(theirs) or (are_other_ids and not dataset._has_ids):
        return None
    if only_count and (are_other_ids or own_numbers.is_sorted()):
        return None
    if are_other_ids and theirs.sort().equals(row_numbers(len(ours)).sort()):
        return positions_in(row_numbers(len(ours)), theirs).to_numpy()
    raise unmatched_ids(where, theirs, ours)
