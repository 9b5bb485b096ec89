"""UMAP (McInnes, Healy and Melville, 2018)."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from scipy import sparse

from steermap.coupling.affinities import Fuzzy
from steermap.coupling.divergences import Bernoulli
from steermap.coupling.kernels import Power
from steermap.coupling.model import Coupling
from steermap.coupling.priors import Prior
from steermap.methods.compatibility import (
    UMAPCompatibility,
    accepting_finite_flags,
    graph_from_knn,
    with_other_parameters,
)
from steermap.methods.growing import GrowingEmbedding
from steermap.methods.neighbor_embedding import Init
from steermap.neighbors.metrics import Metric, with_parameters
from steermap.neighbors.space import Space
from steermap.optimize.choice import solve
from steermap.optimize.problem import Problem, Solution
from steermap.optimize.schedules import Settings
from steermap.runtime.notices import warn
from steermap.validation.labels import Labels
from steermap.validation.matrix import Matrix
from steermap.validation.parameters import check_positive, check_range, check_whole

# umap-learn draws negative samples in proportion to a row's edge weights. Those sum to log2(k),
# and to somewhat more after the fuzzy union.
_SAMPLING_FACTOR = 1.25
# umap-learn's other ways to lay the neighbour graph out. The spectral start stands for them all.
_GRAPH_STARTS = ("auto", "tswspectral", "recursive")


@accepting_finite_flags
@with_other_parameters
@dataclass(kw_only=True, repr=False, eq=False)
class UMAP(UMAPCompatibility, GrowingEmbedding):
    """Uniform manifold approximation and projection (UMAP).

    Keeps near neighbours close, in compact clusters. It is the fastest neighbour embedding
    here, and works in any number of dimensions. It ignores labels; `SupervisedUMAP` uses them.

    It accepts every parameter of umap-learn's ``UMAP``. Its methods also accept
    ``ensure_all_finite``, but the data must always be finite.

    Parameters
    ----------
    n_neighbors : int, default=15
        The size of each point's neighbourhood, the point included. Larger values keep more of
        the coarse structure.
    $inherited
    n_components : int, default=2
        The number of dimensions of the map.
    init : {"pca", "ccpca", "spectral", "random"} or ndarray, default="spectral"
        The starting layout. An array has the shape (n_samples, n_components). umap-learn's
        "auto", "tswspectral" and "recursive" all mean "spectral".
    min_dist : float, default=0.1
        How tightly points may be packed on the map, from 0 to `spread`.
    spread : float, default=1.0
        The scale of the map.
    n_epochs : int or None, default=None
        umap-learn's name for `max_iter`, which it overrides. If both are None, there are 500
        epochs on up to 10,000 rows, 200 on up to 50,000 or from a given start, and 120 on more.
    learning_rate : float, default=1.0
        A factor on the step size.
    negative_sample_rate : float, default=5
        The number of negative samples per edge in umap-learn. Absent edges get about the weight
        that they have there: this rate times 1.25 * log2(n_neighbors) / n_samples.
    repulsion_strength : float, default=1.0
        A further factor on the weight of absent edges. Larger values spread the map out.
    $global_weight
    metric_kwds : dict or None, default=None
        The parameters of the metric: ``p`` and ``w`` for "minkowski", ``V`` for "seuclidean",
        ``VI`` or ``vinv`` for "mahalanobis", or the keyword arguments of a function.
    a : float or None, default=None
        With `b`, sets the map kernel 1 / (1 + a * d^(2b)) in place of `min_dist` and `spread`.
        Larger values give a smaller map.
    b : float or None, default=None
        Smaller values give heavier tails, and so tighter clusters. It needs `a`.
    set_op_mix_ratio : float, default=1.0
        From 1, where two points are joined if either is a neighbour of the other, to 0, where
        both must be. Smaller values leave outliers apart from the clusters.
    local_connectivity : float, default=1.0
        The number of nearest neighbours to which each point is joined at full weight.
    precomputed_knn : tuple or None, default=None
        The indices of each row's nearest neighbours and the distances to them, as two arrays of
        shape (n_samples, n_neighbors) with the row itself first. A third item is not used. It
        replaces the search in `fit`, and any `graph`. New rows are searched for with `metric`.

    Attributes
    ----------
    graph_ : sparse matrix of shape (n_samples, n_samples)
        The symmetric fuzzy neighbour graph of the data.
    $repulsion_weight_

    Other Parameters
    ----------------
    $other_parameters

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
    init: Init | Literal["auto", "tswspectral", "recursive"] = "spectral"  # type: ignore[assignment]
    metric_kwds: dict[str, Any] | None = None
    a: float | None = None
    b: float | None = None
    set_op_mix_ratio: float = 1.0
    local_connectivity: float = 1.0
    precomputed_knn: tuple[Any, ...] | None = None

    graph_: Matrix = field(init=False)
    repulsion_weight_: float = field(init=False)

    def _coupling(self, space: Space, labels: Labels | None) -> Coupling:
        size = check_whole("n_neighbors", self.n_neighbors, least=2)
        rate = check_positive("negative_sample_rate", self.negative_sample_rate)
        rate *= check_positive("repulsion_strength", self.repulsion_strength)
        repulsion = min(1.0, float(_SAMPLING_FACTOR * np.log2(size) * rate / space.n_rows))
        affinity = Fuzzy(
            size,
            connectivity=check_range("local_connectivity", self.local_connectivity),
            union_share=check_range("set_op_mix_ratio", self.set_op_mix_ratio, most=1),
        )
        return Coupling(affinity, self._kernel(), Prior.BINARY, Bernoulli(repulsion))

    def _kernel(self) -> Power:
        if self.a is None and self.b is None:
            spread = check_positive("spread", self.spread)
            return Power.fitted(check_range("min_dist", self.min_dist, most=spread), spread)
        if self.a is None or self.b is None:
            raise ValueError(
                f"a and b must be given together; got a={self.a!r} and b={self.b!r}. "
                "Or leave both out, and use min_dist and spread."
            )
        return Power(check_positive("a", self.a), check_positive("b", self.b))

    def _solve(self, problem: Problem) -> Solution:
        if not problem.start_is_given and problem.init in _GRAPH_STARTS:
            problem.init = "spectral"
        if isinstance(self.n_epochs, list | tuple | np.ndarray):
            raise ValueError(
                f"n_epochs must be one number; got {self.n_epochs!r}. To keep the maps of earlier "
                "epochs, use callback."
            )
        if self.n_epochs is not None:
            problem.max_iter = check_whole("n_epochs", self.n_epochs, least=0)
        self.graph_ = sparse.csr_matrix(problem.edges)
        rate = check_positive("learning_rate", self.learning_rate)
        weight = check_range("global_weight", self.global_weight)
        return solve(problem, Settings(global_weight=weight, learning_rate=rate))

    def _labels(self, y: Any, n_rows: int) -> Labels | None:
        if y is not None and not self.uses_labels:
            if self.target_weight != UMAPCompatibility.target_weight:
                raise ValueError("target_weight is set, but UMAP ignores y. Use SupervisedUMAP.")
            warn("UMAP ignores y. To let labels shape the map, use SupervisedUMAP.")
        return super()._labels(y, n_rows)

    def _graph(self, given: Any, n_rows: int) -> Any:
        return graph_from_knn(self.precomputed_knn, n_rows) or given

    @property
    def _metric(self) -> Metric:
        return with_parameters(self.metric, self.metric_kwds, "metric_kwds")
