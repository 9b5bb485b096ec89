"""How well batches mix, and how many neighbours a correction keeps, from neighbour graphs."""

import numpy as np

from steermap.neighbors.graph import NeighborGraph
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array

MIXING_NEIGHBORS, KEPT_NEIGHBORS = 30, 15


def batch_mixing(
    graph: NeighborGraph, batches: Labels, labels: Labels | None = None
) -> float | None:
    """The share of neighbours from other batches, over the share that chance would give.

    It is 0 if the batches lie apart, and about 1 if they mix. With labels, only neighbours of a
    row's own class count, so a class that one batch alone has costs nothing. It is None if no
    batches could mix.
    """
    neighbors = graph.indices[:, :MIXING_NEIGHBORS]
    return mixing_of_rows(np.arange(len(neighbors)), neighbors, batches, labels)


def mixing_of_rows(
    rows: Array, neighbors: Array, batches: Labels, labels: Labels | None
) -> float | None:
    """`batch_mixing` of some rows, given their neighbours. Unlabelled rows count as one class."""
    batch = batches.codes
    kind = np.zeros_like(batch) if labels is None else labels.codes + 1
    _, cell, sizes = np.unique(
        kind.astype(np.int64) * len(batches.classes) + batch,
        return_inverse=True,
        return_counts=True,
    )
    alike = np.bincount(kind)[kind[rows]]
    chance = (alike - sizes[cell[rows]]) / np.maximum(alike - 1, 1)
    counted = (neighbors != rows[:, None]) & (kind[neighbors] == kind[rows, None])
    expected = chance @ counted.sum(axis=1)
    found = np.sum(counted & (batch[neighbors] != batch[rows, None]))
    return float(found / expected) if expected else None


def neighbors_kept(before: NeighborGraph, after: NeighborGraph, batches: Labels) -> float | None:
    """The share of each row's nearest neighbours in its own batch that a correction keeps.

    A row is compared on as many such neighbours as both graphs hold, up to 15. It is None if no
    row has any.
    """
    old, new = (_ranks_within_batch(graph, batches.codes) for graph in (before, after))
    depth = np.minimum(old.max(axis=1), new.max(axis=1)).clip(max=KEPT_NEIGHBORS)[:, None]
    both = np.hstack(
        [
            np.where((ranks > 0) & (ranks <= depth), graph.indices, -1)
            for ranks, graph in ((old, before), (new, after))
        ]
    )
    both.sort(axis=1)
    kept = np.sum((both[:, 1:] == both[:, :-1]) & (both[:, 1:] >= 0))
    return float(kept / depth.sum()) if depth.any() else None


def _ranks_within_batch(graph: NeighborGraph, batch: Array) -> Array:
    """Each neighbour's rank among those of the row's batch, from 1. It is 0 for the others."""
    own = np.isfinite(graph.distances) & (batch[graph.indices] == batch[:, None])
    return own.cumsum(axis=1, dtype=np.int32) * own
