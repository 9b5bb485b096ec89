"""Supervised Isomap (Geng, Zhan and Zhou, 2005)."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from steermap.methods.base import MetricEmbedding
from steermap.neighbors.space import Space
from steermap.spectral.edges import Edges, bridged, nearest
from steermap.spectral.geodesics import GEODESIC_LANDMARKS, geodesics
from steermap.spectral.scaling import (
    choose_landmarks,
    classical_scaling,
    distances_to,
    require_distance_table,
)
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array
from steermap.validation.parameters import check_positive, check_range

# Up to here, a pair of two classes is never less dissimilar than an equally distant pair of one.
_MAX_ALPHA = 0.64
# Beyond this, the gaps between classes would round away all that lies within them.
_MAX_EXPONENT = 25.0


@dataclass(kw_only=True, repr=False, eq=False)
class SupervisedIsomap(MetricEmbedding, unsupervised_alternative="Isomap"):
    """Supervised Isomap (S-Isomap).

    Isomap of a dissimilarity that is smaller within classes. For a distance δ, it is
    sqrt(1 - exp(-δ²/beta)) within a class, and sqrt(exp(δ²/beta)) - alpha between classes.
    Sources differ on the second root, and this form has not been checked against the authors'
    text or code.

    A pair with an unlabelled row counts as within a class. New rows have no labels, so they
    are interpolated between their nearest training rows.

    Parameters
    ----------
    n_neighbors : int, default=5
        The number of least dissimilar rows that each row is joined to.
    alpha : float, default=0.5
        From 0 to 0.64. Larger values bring classes closer.
    beta : float or "auto", default="auto"
        The scale of the squared distances. "auto" is the mean distance, so the map then
        depends on the data's units.
    $n_landmarks

    Attributes
    ----------
    beta_ : float
        The value of `beta` that was used.

    References
    ----------
    .. [1] Geng, Zhan and Zhou, "Supervised Nonlinear Dimensionality Reduction for Visualization
       and Classification", IEEE Transactions on Systems, Man, and Cybernetics B, 2005.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> sm.SupervisedIsomap(n_neighbors=60).fit_transform(X, y).shape
    (150, 2)
    """

    n_neighbors: int = 5
    alpha: float = 0.5
    beta: float | Literal["auto"] = "auto"
    n_landmarks: int | Literal["auto"] | None = "auto"

    beta_: float = field(init=False)

    def _embed(self, space: Space, labels: Labels | None, rng: np.random.Generator) -> Array:
        assert labels is not None
        check_range("alpha", self.alpha, 0, _MAX_ALPHA)
        landmarks = choose_landmarks(self.n_landmarks, space.n_rows, rng, auto=GEODESIC_LANDMARKS)
        require_distance_table(space.n_rows, len(landmarks))
        if self.beta == "auto":
            total = distances_to(space, landmarks).sum()
            self.beta_ = float(total / (len(landmarks) * (space.n_rows - 1))) or 1.0
        else:
            self.beta_ = check_positive("beta", self.beta)
        edges = bridged(self._least_dissimilar(space, labels), space, rng)
        edges = replace(edges, lengths=self._dissimilarities(edges, labels))
        return classical_scaling(geodesics(edges, landmarks), landmarks, self.n_components, rng)[0]

    def _dissimilarities(self, edges: Edges, labels: Labels) -> Array:
        exponents = np.square(edges.lengths / np.sqrt(self.beta_))
        within = np.sqrt(-np.expm1(-exponents))
        between = np.exp(np.minimum(exponents, _MAX_EXPONENT) / 2) - self.alpha
        known = labels.known[edges.heads] & labels.known[edges.tails]
        differ = labels.codes[edges.heads] != labels.codes[edges.tails]
        return np.where(known & differ, between, within)

    def _least_dissimilar(self, space: Space, labels: Labels) -> Edges:
        """A row's least dissimilar rows are among its nearest, or its nearest in its own class."""
        graph = nearest(space, self.n_neighbors)
        edges = sum(_nearest_in_class(space, labels, graph.n_neighbors), Edges.of(graph)).distinct()
        edges = edges.take(
            np.lexsort((edges.lengths, self._dissimilarities(edges, labels), edges.heads))
        )
        ranks = np.arange(len(edges.heads)) - np.searchsorted(edges.heads, edges.heads)
        return edges.take(ranks < graph.n_neighbors)


def _nearest_in_class(space: Space, labels: Labels, n_neighbors: int) -> list[Edges]:
    found = []
    for code in range(len(labels.classes)):
        rows = np.flatnonzero((labels.codes == code) | ~labels.known)
        if len(rows) > 1:
            edges = Edges.of(space.subset(rows).neighbors(n_neighbors))
            edges = Edges(space.n_rows, rows[edges.heads], rows[edges.tails], edges.lengths)
            found.append(edges.take(labels.known[edges.heads]))
    return found
