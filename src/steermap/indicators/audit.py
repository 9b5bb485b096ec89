"""Which labels a row's neighbours in the data doubt, and what they would put instead."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from steermap.coupling.affinities import Entropic, entropic_rows
from steermap.indicators.subject import data_space, nearest_rows, required_labels
from steermap.neighbors.graph import NeighborGraph
from steermap.runtime.threads import run_chunks, using_threads
from steermap.validation.labels import UNLABELLED
from steermap.validation.matrix import Array
from steermap.validation.parameters import check_range

PERPLEXITY = 30.0
_ROWS_A_CHUNK = 8192


@dataclass(frozen=True, eq=False)
class Audit:
    """What `label_suspicion` and `suggest_labels` return."""

    suspicion: Array
    suggestions: Array

    @property
    def n_rows(self) -> int:
        return len(self.suspicion)


def label_suspicion(
    X: Any,
    y: Any,
    *,
    perplexity: float = PERPLEXITY,
    metric: Any = "euclidean",
    graph: NeighborGraph | None = None,
    n_jobs: int | None = None,
) -> Array:
    """For each row, the share of its labelled neighbourhood in the data that is of other classes.

    0 means that the neighbours all agree with the label, and 1 that none does. It is NaN for an
    unlabelled row, and for one with no labelled row among its 3 × `perplexity` nearest.

    Args:
        X: the data, dense or sparse; or its distances, with `metric="precomputed"`.
        y: labels, which may leave rows unlabelled.
        perplexity: about how many neighbours have a say; nearer ones have more. Keep it under
            the size of the smallest class, or all of that class will look suspect.
        metric: the distance in the data.
        graph: neighbours in the data, if known, to save the search.
        n_jobs: threads; all cores by default.
    """
    audit = audit_labels(X, y, perplexity=perplexity, metric=metric, graph=graph, n_jobs=n_jobs)
    return audit.suspicion


def suggest_labels(
    X: Any,
    y: Any,
    *,
    perplexity: float = PERPLEXITY,
    metric: Any = "euclidean",
    graph: NeighborGraph | None = None,
    n_jobs: int | None = None,
) -> Array:
    """For each row, labelled or not, the class with most weight among its neighbours in the data.

    A row's own label has no say. A row with no labelled neighbour gets None. The arguments are
    those of `label_suspicion`.
    """
    audit = audit_labels(X, y, perplexity=perplexity, metric=metric, graph=graph, n_jobs=n_jobs)
    return audit.suggestions


def audit_labels(
    X: Any,
    y: Any,
    *,
    perplexity: float = PERPLEXITY,
    metric: Any = "euclidean",
    graph: NeighborGraph | None = None,
    n_jobs: int | None = None,
) -> Audit:
    """`label_suspicion` and `suggest_labels` from one search, as `.suspicion` and `.suggestions`.

    The arguments are those of `label_suspicion`.
    """
    with using_threads(n_jobs):
        space = data_space(X, metric, graph)
        n_rows = space.n_rows
        labels = required_labels(y, n_rows, "an audit of labels")
        affinity = Entropic(check_range("perplexity", perplexity, least=1))
        neighbors = nearest_rows(space, min(affinity.n_neighbors, n_rows - 1))
        space.given_graph = neighbors
        perplexity = affinity.suited_to(space).perplexity
        suspicion, suggested = np.empty(n_rows), np.empty(n_rows, dtype=np.intp)

        def audit_chunk(start: int, stop: int) -> None:
            weights, _ = entropic_rows(neighbors.distances[start:stop], perplexity)
            theirs = labels.codes[neighbors.indices[start:stop]]
            weights = np.where(theirs == UNLABELLED, 0.0, weights)
            suspicion[start:stop] = _dissent(weights, theirs, labels.codes[start:stop])
            suggested[start:stop] = _heaviest_class(weights, theirs, len(labels.classes))

        run_chunks(audit_chunk, n_rows, _ROWS_A_CHUNK)
    complete = np.all(suggested != UNLABELLED)
    return Audit(suspicion, labels.classes[suggested] if complete else labels.decode(suggested))


def _dissent(weights: Array, theirs: Array, own: Array) -> Array:
    total = weights.sum(axis=1)
    against = np.where(theirs != own[:, None], weights, 0.0).sum(axis=1)
    return against / np.where((total > 0) & (own != UNLABELLED), total, np.nan)


def _heaviest_class(weights: Array, theirs: Array, n_classes: int) -> Array:
    if n_classes <= theirs.shape[1]:
        cells = np.maximum(theirs, 0) + n_classes * np.arange(len(theirs))[:, None]
        totals = np.bincount(cells.ravel(), weights.ravel(), len(theirs) * n_classes)
        heaviest = totals.reshape(-1, n_classes).argmax(axis=1)
    else:
        heaviest = _heaviest_of_many(weights, theirs)
    return np.where(weights.any(axis=1), heaviest, UNLABELLED)


def _heaviest_of_many(weights: Array, theirs: Array) -> Array:
    """Classes are numbered anew within each row, so that any number of them costs the same."""
    order = np.argsort(theirs, axis=1)
    classes, sums = np.take_along_axis(theirs, order, 1), np.take_along_axis(weights, order, 1)
    opens = np.diff(classes, axis=1, prepend=UNLABELLED - 1) != 0
    totals = np.zeros_like(sums)
    totals[opens] = np.add.reduceat(sums.ravel(), np.flatnonzero(opens))
    return classes[np.arange(len(classes)), totals.argmax(axis=1)]
