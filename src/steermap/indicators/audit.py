"""Find labels that disagree with a row's neighbours in the data, and suggest others."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from steermap.coupling.affinities import Entropic, entropic_rows
from steermap.indicators.inputs import data_space, nearest_rows, required_labels
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.space import Metric
from steermap.runtime.threads import run_chunks, using_threads
from steermap.validation.labels import UNLABELLED
from steermap.validation.matrix import Array
from steermap.validation.parameters import check_range

# The estimators' default, so that the audit can reuse the neighbour graph of a default fit.
PERPLEXITY = 30.0
# Bounds the temporary arrays of one thread to a few megabytes each.
_ROWS_PER_CHUNK = 8192


@dataclass(frozen=True, eq=False)
class LabelAudit:
    """The result of `audit_labels`: how well each label agrees with its neighbours.

    Attributes
    ----------
    suspicion : ndarray of shape (n_samples,)
        The weighted share of each row's neighbours that have another class, from 0 to 1. See
        `label_suspicion`.
    suggestions : ndarray of shape (n_samples,)
        The class with the most weight among each row's neighbours. See `suggest_labels`.
    n_rows : int
        The number of rows.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> audit = sm.audit_labels(X, y)
    >>> audit.suspicion.shape
    (150,)
    """

    suspicion: Array
    suggestions: Array

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return len(self.suspicion)


def label_suspicion(
    X: Any,
    y: Any,
    *,
    perplexity: float = PERPLEXITY,
    metric: Metric = "euclidean",
    graph: NeighborGraph | None = None,
    n_jobs: int | None = None,
) -> Array:
    """Score each label by how much the row's neighbours in the data disagree with it.

    The score is the share of the row's labelled neighbours that have another class, weighted by
    nearness. No map is involved.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The data, or the matrix of all its distances if `metric="precomputed"`.
    y : array-like of shape (n_samples,)
        The class of each row. None and NaN mean unlabelled.
    perplexity : float, default=30
        The effective number of neighbours; nearer ones get more weight. Keep it below the size of
        the smallest class, or all of that class will look suspect.
    metric : str or callable, default="euclidean"
        The distance in the data: a scikit-learn metric, a function of two rows, or "precomputed".
    graph : NeighborGraph, optional
        The nearest neighbours in `X`, if they are already known. This saves the search.
    n_jobs : int, optional
        The number of threads. By default, all cores are used.

    Returns
    -------
    ndarray of shape (n_samples,)
        0 where all neighbours agree with the label, and 1 where none does. NaN for an unlabelled
        row, and for a row with no labelled row among its 3 × `perplexity` nearest.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # A wrong label: row 7 is of class 0.
    >>> int(sm.label_suspicion(X, y).argmax())
    7
    """
    audit = audit_labels(X, y, perplexity=perplexity, metric=metric, graph=graph, n_jobs=n_jobs)
    return audit.suspicion


def suggest_labels(
    X: Any,
    y: Any,
    *,
    perplexity: float = PERPLEXITY,
    metric: Metric = "euclidean",
    graph: NeighborGraph | None = None,
    n_jobs: int | None = None,
) -> Array:
    """Suggest a class for each row, labelled or not, from its neighbours in the data.

    The suggestion is the class with the most weight among the neighbours. The row's own label is
    not counted.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The data, or the matrix of all its distances if `metric="precomputed"`.
    y : array-like of shape (n_samples,)
        The class of each row. None and NaN mean unlabelled.
    perplexity : float, default=30
        The effective number of neighbours; nearer ones get more weight. Keep it below the size of
        the smallest class, or all of that class will look suspect.
    metric : str or callable, default="euclidean"
        The distance in the data: a scikit-learn metric, a function of two rows, or "precomputed".
    graph : NeighborGraph, optional
        The nearest neighbours in `X`, if they are already known. This saves the search.
    n_jobs : int, optional
        The number of threads. By default, all cores are used.

    Returns
    -------
    ndarray of shape (n_samples,)
        One of the classes of `y` for each row, or None for a row with no labelled neighbour.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # A wrong label: row 7 is of class 0.
    >>> int(sm.suggest_labels(X, y)[7])
    0
    """
    audit = audit_labels(X, y, perplexity=perplexity, metric=metric, graph=graph, n_jobs=n_jobs)
    return audit.suggestions


def audit_labels(
    X: Any,
    y: Any,
    *,
    perplexity: float = PERPLEXITY,
    metric: Metric = "euclidean",
    graph: NeighborGraph | None = None,
    n_jobs: int | None = None,
) -> LabelAudit:
    """Find labels that are probably wrong, and suggest corrections.

    This computes `label_suspicion` and `suggest_labels` from one neighbour search.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The data, or the matrix of all its distances if `metric="precomputed"`.
    y : array-like of shape (n_samples,)
        The class of each row. None and NaN mean unlabelled.
    perplexity : float, default=30
        The effective number of neighbours; nearer ones get more weight. Keep it below the size of
        the smallest class, or all of that class will look suspect.
    metric : str or callable, default="euclidean"
        The distance in the data: a scikit-learn metric, a function of two rows, or "precomputed".
    graph : NeighborGraph, optional
        The nearest neighbours in `X`, if they are already known. This saves the search.
    n_jobs : int, optional
        The number of threads. By default, all cores are used.

    Returns
    -------
    LabelAudit
        With the arrays `suspicion` and `suggestions`.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # A wrong label: row 7 is of class 0.
    >>> audit = sm.audit_labels(X, y)
    >>> row = int(audit.suspicion.argmax())
    >>> row, int(audit.suggestions[row])
    (7, 0)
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
            neighbor_codes = labels.codes[neighbors.indices[start:stop]]
            weights = np.where(neighbor_codes == UNLABELLED, 0.0, weights)
            suspicion[start:stop] = _other_class_share(
                weights, neighbor_codes, labels.codes[start:stop]
            )
            suggested[start:stop] = _heaviest_class(weights, neighbor_codes, len(labels.classes))

        run_chunks(audit_chunk, n_rows, _ROWS_PER_CHUNK)
    complete = np.all(suggested != UNLABELLED)
    return LabelAudit(
        suspicion, labels.classes[suggested] if complete else labels.decode(suggested)
    )


def _other_class_share(weights: Array, neighbor_codes: Array, own: Array) -> Array:
    total = weights.sum(axis=1)
    against = np.where(neighbor_codes != own[:, None], weights, 0.0).sum(axis=1)
    return against / np.where((total > 0) & (own != UNLABELLED), total, np.nan)


def _heaviest_class(weights: Array, neighbor_codes: Array, n_classes: int) -> Array:
    if n_classes <= neighbor_codes.shape[1]:
        cells = np.maximum(neighbor_codes, 0) + n_classes * np.arange(len(neighbor_codes))[:, None]
        totals = np.bincount(cells.ravel(), weights.ravel(), len(neighbor_codes) * n_classes)
        heaviest = totals.reshape(-1, n_classes).argmax(axis=1)
    else:
        heaviest = _heaviest_of_many(weights, neighbor_codes)
    return np.where(weights.any(axis=1), heaviest, UNLABELLED)


def _heaviest_of_many(weights: Array, neighbor_codes: Array) -> Array:
    """Renumber the classes within each row, so that the cost does not grow with their number."""
    order = np.argsort(neighbor_codes, axis=1)
    classes, sums = (
        np.take_along_axis(neighbor_codes, order, 1),
        np.take_along_axis(weights, order, 1),
    )
    opens = np.diff(classes, axis=1, prepend=UNLABELLED - 1) != 0
    totals = np.zeros_like(sums)
    totals[opens] = np.add.reduceat(sums.ravel(), np.flatnonzero(opens))
    return classes[np.arange(len(classes)), totals.argmax(axis=1)]
