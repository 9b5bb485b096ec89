"""cat-SNE (de Bodt, Mulders, López-Sánchez, Verleysen and Lee, 2019)."""

from dataclasses import dataclass
from typing import ClassVar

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

_ALL_PAIRS_ROWS = 5000
_LARGE_DATA_PERPLEXITY = 64


@dataclass(kw_only=True, repr=False, eq=False)
class CatSNE(NeighborEmbedding):
    """t-SNE in which each row's neighbourhood is as wide as its class allows.

    theta: of the perplexities 2, 4, … N/2, a row takes the largest that puts more than this share
        of its affinity on its own class, or else the one that puts most there. Above 5,000 rows
        they stop at 64. An unlabelled row takes the median of the others'.
    """

    theta: float = 0.9

    uses_labels: ClassVar[bool] = True
    needs_labels: ClassVar[bool] = True
    unsupervised_twin: ClassVar[str] = "TSNE"

    def _coupling(self, space: Space, labels: Labels | None) -> Coupling:
        assert labels is not None
        affinity = Entropic(self._perplexities(space, labels))
        return Coupling(affinity, Student(), Prior.EDGES, KullbackLeibler())

    def _perplexities(self, space: Space, labels: Labels) -> Array:
        theta, n_rows = check_range("theta", self.theta, most=1), space.n_rows
        if n_rows <= _ALL_PAIRS_ROWS and space.has_all_pairs:
            graph, most = space.neighbors(n_rows - 1), n_rows / 2
        else:
            graph = space.neighbors(3 * _LARGE_DATA_PERPLEXITY)
            most = graph.n_neighbors / 3
        ladder = 2.0 ** np.arange(1, max(1, round(np.log2(most))) + 1)
        known, same = (
            labels.known[graph.indices],
            labels.codes[graph.indices] == labels.codes[:, None],
        )
        shares = np.empty((n_rows, len(ladder)))
        for rung, perplexity in enumerate(ladder):
            beta, _ = entropic_rows(graph.distances, perplexity)
            shares[:, rung] = beta.sum(axis=1, where=same) / (
                beta.sum(axis=1, where=known) + 1e-300
            )
        widest = np.max(ladder * (shares > theta), axis=1)
        chosen = np.where(widest > 0, widest, ladder[shares.argmax(axis=1)])
        return np.where(labels.known, chosen, np.median(chosen[labels.known]))

    def _embed(self, space: Space, labels: Labels | None, rng: np.random.Generator) -> Array:
        # A graph made for another method would cut the wide neighbourhoods short.
        return super()._embed(space.without_graph(), labels, rng)
