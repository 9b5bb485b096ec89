"""UMAP (McInnes, Healy and Melville, 2018)."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from steermap.coupling.affinities import Fuzzy
from steermap.coupling.divergences import Bernoulli
from steermap.coupling.kernels import Power
from steermap.coupling.model import Coupling
from steermap.coupling.priors import Prior
from steermap.methods.neighbor_embedding import NeighborEmbedding
from steermap.neighbors.space import Space
from steermap.optimize.epochs import Epochs
from steermap.optimize.problem import Problem, Solution
from steermap.runtime.notices import warn
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array
from steermap.validation.parameters import check_positive, check_range, check_whole


@dataclass(kw_only=True, repr=False, eq=False)
class UMAP(NeighborEmbedding):
    """Independent edges, in the data and in the map. It ignores labels.

    n_neighbors: the size of a neighbourhood, the row included.
    min_dist, spread: how tightly points may pack, and the scale of the map.
    n_epochs: umap-learn's name for `max_iter`; None is 500 up to 10,000 rows, then 200.
    negative_sample_rate, repulsion_strength: absent edges weigh 1.25·log2(n_neighbors)/N times
        their product, about what umap-learn's negative sampling comes to.
    global_weight: holds clusters where PCA has them; 0.0005 costs little local detail.
    """

    # As in umap-learn, the one argument that may go unnamed is n_neighbors.
    n_neighbors: int = field(default=15, kw_only=False)
    n_components: int = 2
    min_dist: float = 0.1
    spread: float = 1.0
    n_epochs: int | None = None
    learning_rate: float = 1.0
    negative_sample_rate: float = 5
    repulsion_strength: float = 1.0
    global_weight: float = 0.0
    init: str | Array = "spectral"

    def _coupling(self, space: Space, labels: Labels | None) -> Coupling:
        spread = check_positive("spread", self.spread)
        kernel = Power.fitted(check_range("min_dist", self.min_dist, most=spread), spread)
        size = check_whole("n_neighbors", self.n_neighbors, least=2)
        rate = check_positive("negative_sample_rate", self.negative_sample_rate)
        rate *= check_positive("repulsion_strength", self.repulsion_strength)
        repulsion = min(1.0, float(1.25 * np.log2(size) * rate / space.n_rows))
        return Coupling(Fuzzy(size), kernel, Prior.BINARY, Bernoulli(repulsion))

    def _solve(self, problem: Problem) -> Solution:
        if self.n_epochs is not None:
            problem.max_iter = check_whole("n_epochs", self.n_epochs, least=0)
        self.graph_ = sparse.csr_matrix(problem.edges)
        return Epochs(
            check_positive("learning_rate", self.learning_rate),
            check_range("global_weight", self.global_weight),
        ).solve(problem)

    def _labels(self, y: Any, n_rows: int) -> Labels | None:
        if y is not None and not self.uses_labels:
            warn("UMAP ignores y. To let labels shape the map, use SupervisedUMAP.")
        return super()._labels(y, n_rows)
