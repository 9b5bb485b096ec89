"""The neighbour retrieval visualiser (Venna et al., 2010)."""

from dataclasses import dataclass

from steermap.coupling.affinities import Entropic
from steermap.coupling.divergences import NeRVDivergence
from steermap.coupling.kernels import KERNELS, Gaussian, KernelName, Student
from steermap.coupling.model import Coupling
from steermap.coupling.priors import Prior
from steermap.methods.neighbor_embedding import NeighborEmbedding
from steermap.neighbors.space import Space
from steermap.optimize.choice import solve
from steermap.optimize.problem import Problem, Solution
from steermap.optimize.schedules import Settings
from steermap.validation.labels import Labels
from steermap.validation.parameters import check_choice, check_range


@dataclass(kw_only=True, repr=False, eq=False)
class NeRV(NeighborEmbedding):
    """Neighbour retrieval visualiser (NeRV).

    A neighbour embedding that balances two errors: missed neighbours, which are close in the
    data and far apart on the map, and false neighbours, which are the reverse.

    Parameters
    ----------
    $perplexity
    tau : float, default=0.5
        The weight of missed neighbours, from 0 to 1. False neighbours get 1 - tau.
    kernel : {"gaussian", "student"}, default="gaussian"
        The map kernel. "gaussian" keeps the data's units and overall layout. "student" shows
        fine detail, as t-SNE does.
    global_weight : float, default=0.0
        The strength of a pull towards the PCA layout, as in `TSNE`. It needs ``kernel="student"``.

    References
    ----------
    .. [1] Venna, Peltonen, Nybo, Aidos and Kaski, "Information Retrieval Perspective to
       Nonlinear Dimensionality Reduction for Data Visualization", JMLR, 2010.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> sm.NeRV().fit_transform(load_iris().data).shape
    (150, 2)
    """

    perplexity: float = 30.0
    tau: float = 0.5
    kernel: KernelName = "gaussian"
    global_weight: float = 0.0

    def _coupling(self, space: Space, labels: Labels | None) -> Coupling:
        return self._coupling_with(
            NeRVDivergence.blind(check_range("tau", self.tau, most=1), space.n_rows)
        )

    def _solve(self, problem: Problem) -> Solution:
        weight = check_range("global_weight", self.global_weight)
        if weight > 0 and self.kernel != "student":
            raise ValueError(
                "global_weight needs kernel='student'; the Gaussian kernel keeps the layout itself"
            )
        return solve(problem, Settings(global_weight=weight))

    def _coupling_with(self, divergence: NeRVDivergence) -> Coupling:
        affinity = Entropic(self.perplexity)
        if check_choice("kernel", self.kernel, KERNELS) == "student":
            return Coupling(affinity, Student(), Prior.EDGES, divergence)
        return Coupling(affinity, Gaussian(data_bandwidths=True), Prior.DEGREE, divergence)
