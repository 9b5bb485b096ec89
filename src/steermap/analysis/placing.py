"""The work on one part of a job: read and place its rows, and predict their labels and clusters."""

import hashlib
import threading
import warnings
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from steermap.analysis.copied_rows import copied_rows, copy_columns, embeds_its_text
from steermap.analysis.new_batches import corrected_rows, new_study
from steermap.model_file.saving import SavedModel
from steermap.neighbors.votes import majority
from steermap.placement.rows import Placement
from steermap.tables.columns.numbers import as_text
from steermap.tables.coordinates import coordinate_columns
from steermap.tables.parts import Part
from steermap.tables.table import Table, match_column
from steermap.validation.labels import UNLABELLED, Labels
from steermap.validation.matrix import Array, Matrix

# Bounds the memory of the neighbour search and the placement, however large a part is.
_ROWS_PER_BATCH = 16_384
_PLACED_WITH = ("sample", "batch")
_catching_warnings = threading.Lock()


@dataclass(frozen=True)
class PartTask:
    """`job` is a digest of the model. `kept` is part `index`'s digest from an earlier run."""

    index: int
    job: bytes
    kept: str | None


@dataclass(frozen=True)
class PlacedPart:
    """`digest` covers the model and the part's rows. `rows` is None if the kept part is valid."""

    index: int
    digest: str
    n_rows: int
    rows: pl.DataFrame | None
    notes: list[str]


def place_part(
    saved: SavedModel, task: PartTask, source: object, first_row: int, old_texts: pl.Series | None
) -> PlacedPart:
    """`old_texts` are those that the training rows stand for, if they are known."""
    assert saved.preparation is not None
    table = Part(source, first_row).read()
    # A worker's warnings would end in its log, so they travel back with the rows.
    with _catching_warnings, warnings.catch_warnings(record=True, action="always") as caught:
        ids, matrix = saved.preparation.ids(table), saved.preparation.matrix(table)
        study = new_study(saved, table)
    notes = [str(each.message) for each in caught if each.category is UserWarning]
    names = pl.DataFrame([ids, *(column for column in study if column.name in _PLACED_WITH)])
    texts = new_texts(saved, table) if old_texts is not None or embeds_its_text(saved) else None
    digest = _digest(task.job, names if texts is None else names.with_columns(text=texts), matrix)
    rows = None
    if digest != task.kept:
        matrix = corrected_rows(saved, matrix, study)
        pieces = []
        for start in range(0, len(ids), _ROWS_PER_BATCH):
            batch = slice(start, start + _ROWS_PER_BATCH)
            placed = saved.model.place(matrix[batch], shrinkage=saved.preparation.steps.shrinkage)
            own = None if texts is None else texts[batch]
            sources = copied_rows(saved, matrix[batch], placed, old_texts, own)
            piece = _placed_columns(saved, placed).hstack(names[batch].get_columns()[1:])
            pieces.append(piece.hstack(copy_columns(saved, placed, sources)))
        rows = pl.concat(pieces).insert_column(0, ids)
    return PlacedPart(task.index, digest, len(ids), rows, notes)


def new_texts(saved: SavedModel, table: Table) -> pl.Series | None:
    """The new rows' texts, under the name of the model's text column, if both have one."""
    if (preparation := saved.preparation) is None or (own := preparation.text) is None:
        return None
    if embeds_its_text(saved):
        return as_text(preparation._texts(table)).alias(own)
    name = match_column(own, table.frame.columns)
    return as_text(table.frame[name]).alias(own) if name else None


def _digest(job: bytes, names: pl.DataFrame, matrix: Matrix) -> str:
    """Hash the rows themselves, as a file can change and keep its name, size and date."""
    digest = hashlib.sha256(job + names.write_csv().encode())
    parts = (matrix.data, matrix.indices, matrix.indptr) if sparse.issparse(matrix) else (matrix,)
    for part in parts:
        digest.update(np.ascontiguousarray(part).data)
    return digest.hexdigest()[:32]


def _placed_columns(saved: SavedModel, placement: Placement) -> pl.DataFrame:
    axes = coordinate_columns(placement.positions)
    label, share = _neighbor_vote(saved.labels, placement.neighbors)
    return pl.DataFrame(
        {**axes, "novelty": placement.novelty, "neighbor_label": label, "neighbor_share": share}
    ).hstack(_voted_clusters(saved.clusters, placement.neighbors))


def _voted_clusters(clusters: Labels | None, neighbors: Array) -> pl.DataFrame:
    schema = {"cluster": pl.Int64, "cluster_name": pl.String}
    if clusters is None:
        return pl.DataFrame(schema=schema).clear(len(neighbors))
    winners = majority(clusters.codes[neighbors])
    return pl.DataFrame([winners, clusters.classes[winners]], schema, orient="col")


def _neighbor_vote(labels: Labels | None, neighbors: Array) -> tuple[pl.Series, pl.Series]:
    """Return the neighbours' most frequent label, and its share of the labelled neighbours."""
    if labels is None or not len(labels.classes):
        nothing = pl.Series([None] * len(neighbors))
        return nothing.cast(pl.String), nothing.cast(pl.Float64)
    votes = labels.codes[neighbors]
    winners, n_known = majority(votes), np.sum(votes != UNLABELLED, axis=1)
    share = np.sum(votes == winners[:, None], axis=1) / np.where(n_known > 0, n_known, np.nan)
    classes = pl.Series([*labels.classes.tolist(), None], strict=False)
    return classes.gather(winners), pl.Series(share, nan_to_null=True)
