"""cat-SNE (de Bodt, Mulders, López-Sánchez, Verleysen and Lee, 2019)."""

from dataclasses import dataclass

import numpy as np

from steermap.coupling.affinities import Entropic, entropic_rows
from steermap.coupling.divergences import KullbackLeibler
from steermap.coupling.kernels import Student
from steermap.coupling.model import Coupling
from steermap.coupling.priors import Prior
from steermap.methods.neighbor_embedding import NeighborEmbedding
from steermap.neighbors.space import Space
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array
from steermap.validation.parameters import check_range

# The widest perplexity needs all pairs, whose memory grows with the square of the rows.
_ALL_PAIRS_ROWS = 5000
_LARGE_DATA_PERPLEXITY = 64


@dataclass(kw_only=True, repr=False, eq=False)
class CatSNE(NeighborEmbedding, unsupervised_alternative="TSNE"):
    """Class-aware t-SNE (cat-SNE).

    t-SNE in which each point has its own perplexity: the largest at which its neighbours are
    still mostly of its class. The candidates are 2, 4, 8, ... up to half the number of rows,
    or up to 64 on more than 5,000 rows. An unlabelled point gets the median of the others.

    Parameters
    ----------
    theta : float, default=0.9
        The share of a point's affinity that must go to its own class, from 0 to 1. If no
        perplexity exceeds it, the point uses the one with the largest share.

    References
    ----------
    .. [1] de Bodt, Mulders, López-Sánchez, Verleysen and Lee, "Class-aware t-SNE: cat-SNE",
       ESANN, 2019.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> sm.CatSNE().fit_transform(X, y).shape
    (150, 2)
    """

    theta: float = 0.9

    def _coupling(self, space: Space, labels: Labels | None) -> Coupling:
        assert labels is not None
        affinity = Entropic(self._perplexities(space, labels))
        return Coupling(affinity, Student(), Prior.EDGES, KullbackLeibler())

    def _perplexities(self, space: Space, labels: Labels) -> Array:
        theta, n_rows = check_range("theta", self.theta, most=1), space.n_rows
        if n_rows <= _ALL_PAIRS_ROWS and space.has_all_pairs:
            graph, largest = space.neighbors(n_rows - 1), n_rows / 2
        else:
            graph = space.neighbors(3 * _LARGE_DATA_PERPLEXITY)
            largest = graph.n_neighbors / 3
        candidates = 2.0 ** np.arange(1, max(1, round(np.log2(largest))) + 1)
        known, same = (
            labels.known[graph.indices],
            labels.codes[graph.indices] == labels.codes[:, None],
        )
        shares = np.empty((n_rows, len(candidates)))
        for column, perplexity in enumerate(candidates):
            beta, _ = entropic_rows(graph.distances, perplexity)
            shares[:, column] = beta.sum(axis=1, where=same) / (
                beta.sum(axis=1, where=known) + 1e-300
            )
        widest = np.max(candidates * (shares > theta), axis=1)
        chosen = np.where(widest > 0, widest, candidates[shares.argmax(axis=1)])
        return np.where(labels.known, chosen, np.median(chosen[labels.known]))

    def _embed(self, space: Space, labels: Labels | None, rng: np.random.Generator) -> Array:
        # A graph made for another method may have too few neighbours for these perplexities.
        return super()._embed(space.without_graph(), labels, rng)
