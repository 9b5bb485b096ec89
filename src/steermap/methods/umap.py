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
from steermap.methods.docstrings import with_shared_docs
from steermap.methods.growing import GrowingEmbedding
from steermap.methods.neighbor_embedding import Init
from steermap.neighbors.space import Space
from steermap.optimize.epochs import Epochs
from steermap.optimize.growing import Growing
from steermap.optimize.problem import Problem, Solution
from steermap.runtime.notices import warn
from steermap.validation.labels import Labels
from steermap.validation.matrix import Matrix
from steermap.validation.parameters import check_positive, check_range, check_whole

# umap-learn draws negative samples in proportion to a row's edge weights. Those sum to log2(k),
# and to somewhat more after the fuzzy union.
_SAMPLING_FACTOR = 1.25


@with_shared_docs
@dataclass(kw_only=True, repr=False, eq=False)
class UMAP(GrowingEmbedding):
    """Uniform manifold approximation and projection (UMAP).

    Keeps near neighbours close, in compact clusters. It is the fastest neighbour embedding
    here, and works in any number of dimensions. It ignores labels; `SupervisedUMAP` uses them.

    Parameters
    ----------
    init : {"pca", "ccpca", "spectral", "random"} or ndarray, default="spectral"
    n_neighbors : int, default=15
        The size of each point's neighbourhood, the point included. Larger values keep more of
        the coarse structure.
    min_dist : float, default=0.1
        How tightly points may be packed on the map, from 0 to `spread`.
    spread : float, default=1.0
        The scale of the map.
    n_epochs : int or None, default=None
        umap-learn's name for `max_iter`, which it overrides. If both are None, there are 500
        epochs on up to 10,000 rows, and 200 on more.
    learning_rate : float, default=1.0
        A factor on the step size.
    negative_sample_rate : float, default=5
        The number of negative samples per edge in umap-learn. Absent edges get about the weight
        that they have there: this rate times 1.25 * log2(n_neighbors) / n_samples.
    repulsion_strength : float, default=1.0
        A further factor on the weight of absent edges. Larger values spread the map out.

    Attributes
    ----------
    graph_ : sparse matrix of shape (n_samples, n_samples)
        The symmetric fuzzy neighbour graph of the data.

    References
    ----------
    .. [1] McInnes, Healy and Melville, "UMAP: Uniform Manifold Approximation and Projection for
       Dimension Reduction", arXiv:1802.03426, 2018.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> sm.UMAP().fit_transform(load_iris().data).shape
    (150, 2)
    """

    # As in umap-learn, n_neighbors is the only positional argument.
    n_neighbors: int = field(default=15, kw_only=False)
    n_components: int = 2
    min_dist: float = 0.1
    spread: float = 1.0
    n_epochs: int | None = None
    learning_rate: float = 1.0
    negative_sample_rate: float = 5
    repulsion_strength: float = 1.0
    global_weight: float = 0.0
    init: Init = "spectral"

    graph_: Matrix = field(init=False)
    repulsion_weight_: float = field(init=False)

    def _coupling(self, space: Space, labels: Labels | None) -> Coupling:
        spread = check_positive("spread", self.spread)
        kernel = Power.fitted(check_range("min_dist", self.min_dist, most=spread), spread)
        size = check_whole("n_neighbors", self.n_neighbors, least=2)
        rate = check_positive("negative_sample_rate", self.negative_sample_rate)
        rate *= check_positive("repulsion_strength", self.repulsion_strength)
        repulsion = min(1.0, float(_SAMPLING_FACTOR * np.log2(size) * rate / space.n_rows))
        return Coupling(Fuzzy(size), kernel, Prior.BINARY, Bernoulli(repulsion))

    def _solve(self, problem: Problem) -> Solution:
        if self.n_epochs is not None:
            problem.max_iter = check_whole("n_epochs", self.n_epochs, least=0)
        self.graph_ = sparse.csr_matrix(problem.edges)
        if self._earlier:
            return Growing().solve(problem, self._earlier)
        return Epochs(
            check_positive("learning_rate", self.learning_rate),
            check_range("global_weight", self.global_weight),
        ).solve(problem)

    def _labels(self, y: Any, n_rows: int) -> Labels | None:
        if y is not None and not self.uses_labels:
            warn("UMAP ignores y. To let labels shape the map, use SupervisedUMAP.")
        return super()._labels(y, n_rows)
