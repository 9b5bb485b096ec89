"""Find labels that disagree with a row's neighbours in the data, and suggest others."""

from dataclasses import dataclass
from inspect import cleandoc
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from steermap.coupling.evidence import ClassMixing, known_neighbors
from steermap.indicators import outliers
from steermap.indicators.duplicates import CopyFinder, conflicting_copies
from steermap.indicators.inputs import data_space, required_labels
from steermap.indicators.label_errors import error_scores
from steermap.indicators.shares import neighbor_shares, suggested_classes, suspicion
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.space import Metric, Space
from steermap.runtime.jit import Function
from steermap.runtime.threads import using_threads
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array

# The estimators' default, so that the audit can reuse the neighbour graph of a default fit.
PERPLEXITY = 30.0
_SUSPECT_SCORE = 0.5
_LISTED_MIXING, _MERGING_MIXING = 0.1, 0.6
# The three public functions take the same.
_PARAMETERS = """\
X : array-like or sparse matrix of shape (n_samples, n_features)
    The data, or the matrix of all its distances if `metric="precomputed"`.
y : array-like of shape (n_samples,)
    The class of each row. None and NaN mean unlabelled.
perplexity : float, default=30
    The effective number of neighbours; nearer ones get more weight. A row of a smaller
        class hears only its classmates, if they are its nearest neighbours.
metric : str or callable, default="euclidean"
    The distance in the data: a scikit-learn metric, a function of two rows, or "precomputed".
graph : NeighborGraph, optional
    The nearest neighbours in `X`, if they are already known. This saves the search.
n_jobs : int, optional
    The number of threads. By default, all cores are used."""


def _with_parameters(function: Function) -> Function:
    if function.__doc__:  # Under -OO there is none.
        function.__doc__ = cleandoc(function.__doc__).replace("$parameters", _PARAMETERS)
    return function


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
    error_score : ndarray of shape (n_samples,)
        How likely each label is to be wrong, from 0 to 1, by the neighbours and a classifier. It
        ranks the rows, and is not a probability. NaN for an unlabelled row, and for an empty one.
    confidence : ndarray of shape (n_samples,)
        The support for each suggestion, from 0 to 1.
    outlier_score : ndarray of shape (n_samples,)
        How far each row lies from all others, from 0 to 1. Above 0.5, consider dropping the row
        instead of changing its label.
    duplicate_of : ndarray of shape (n_samples,)
        The number of a row that is almost equal to this one but has another label, or -1.
    class_pairs : polars.DataFrame
        The classes `a` and `b` whose rows are often neighbours, the most mixed first. `mixing` is
        1 if they mix as if at random, and `merge` marks the candidates for merging.
    suspects : ndarray
        The rows whose `error_score` is above 0.5, the highest first.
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
    error_score: Array
    confidence: Array
    outlier_score: Array
    duplicate_of: Array
    class_pairs: pl.DataFrame

    @property
    def suspects(self) -> Array:
        """The rows whose `error_score` is above 0.5, the highest first."""
        rows = np.flatnonzero(self.error_score > _SUSPECT_SCORE)
        return rows[np.argsort(-self.error_score[rows], kind="stable")]

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return len(self.suspicion)


@_with_parameters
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
    $parameters

    Returns
    -------
    ndarray of shape (n_samples,)
        0 where all neighbours agree with the label, and 1 where none does. NaN for an unlabelled
        row, and for a row with no labelled row among its nearest, at most 3 × `perplexity`.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # A wrong label: row 7 is of class 0.
    >>> int(sm.label_suspicion(X, y).argmax())
    7
    """
    with using_threads(n_jobs):
        space, labels = _inputs(X, y, metric, graph)
        return suspicion(labels, neighbor_shares(space, labels, perplexity))


@_with_parameters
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
    $parameters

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
    with using_threads(n_jobs):
        space, labels = _inputs(X, y, metric, graph)
        return suggested_classes(labels, neighbor_shares(space, labels, perplexity))


@_with_parameters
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

    It also finds outliers, near-copies with conflicting labels, and classes that mix. No map is
    involved.

    Parameters
    ----------
    $parameters

    Returns
    -------
    LabelAudit
        With `error_score`, `suggestions` and `confidence`, among others.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2  # A wrong label: row 7 is of class 0.
    >>> audit = sm.audit_labels(X, y)
    >>> row = int(audit.suspects[0])
    >>> row, int(audit.suggestions[row])
    (7, 0)
    """
    with using_threads(n_jobs):
        space, labels = _inputs(X, y, metric, graph)
        return audit(space, labels, perplexity)


def audit(
    space: Space, labels: Labels, perplexity: float, copies: pl.DataFrame | None = None
) -> LabelAudit:
    """`copies` holds the pairs of `duplicates`, if they are at hand."""
    shares = neighbor_shares(space, labels, perplexity)
    copies = CopyFinder(space).within() if copies is None else copies
    scores, confidence = error_scores(space, labels, shares)
    if space.metric != "precomputed":
        scores = np.where(outliers.empty_rows(space.matrix), np.nan, scores)
    return LabelAudit(
        suspicion(labels, shares),
        suggested_classes(labels, shares),
        scores,
        confidence,
        outliers.outlier_scores(space.neighbors(space.n_rows)),
        conflicting_copies(copies, labels),
        _mixed_classes(space, labels),
    )


def _inputs(X: Any, y: Any, metric: Metric, graph: NeighborGraph | None) -> tuple[Space, Labels]:
    space = data_space(X, metric, graph)
    return space, required_labels(y, space.n_rows, "an audit of labels")


def _mixed_classes(space: Space, labels: Labels) -> pl.DataFrame:
    """Return the pairs of classes whose rows are often neighbours, the most mixed first."""
    counted = ClassMixing.of(labels, known_neighbors(space, labels, 0))
    a, b = sparse.triu(counted.links, 1).nonzero()
    mixing = counted.mixing(a, b)
    order = np.argsort(-mixing, kind="stable")[: np.sum(mixing >= _LISTED_MIXING)]
    names = pl.Series(labels.classes.tolist())
    pairs = {"a": names.gather(a[order]), "b": names.gather(b[order]), "mixing": mixing[order]}
    return pl.DataFrame(pairs).with_columns(merge=pl.col("mixing") >= _MERGING_MIXING)
