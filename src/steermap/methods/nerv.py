"""The neighbour retrieval visualiser (Venna et al., 2010)."""

from dataclasses import dataclass

from steermap.coupling.affinities import Entropic
from steermap.coupling.divergences import TwoWay
from steermap.coupling.kernels import KERNELS, Gaussian, Student
from steermap.coupling.model import Coupling
from steermap.coupling.priors import Prior
from steermap.methods.neighbor_embedding import NeighborEmbedding
from steermap.neighbors.space import Space
from steermap.optimize.problem import Problem, Solution
from steermap.validation.labels import Labels
from steermap.validation.parameters import check_choice, check_range


@dataclass(kw_only=True, repr=False, eq=False)
class NeRV(NeighborEmbedding):
    """A map that trades missed neighbours against false ones.

    perplexity: about how many neighbours each row attends to.
    tau: the weight on missed neighbours, from 0 to 1; false ones get the rest.
    kernel: "gaussian" keeps the data's units and its layout; "student" gives t-SNE's fine detail.
    global_weight: with Student's kernel, holds clusters where PCA has them, as in TSNE.
    """

    perplexity: float = 30.0
    tau: float = 0.5
    kernel: str = "gaussian"
    global_weight: float = 0.0

    def _coupling(self, space: Space, labels: Labels | None) -> Coupling:
        return self._weighing(TwoWay.blind(check_range("tau", self.tau, most=1), space.n_rows))

    def _solve(self, problem: Problem) -> Solution:
        weight = check_range("global_weight", self.global_weight)
        if self.kernel == "student":
            return self._schedule(problem.coupling)(global_weight=weight).solve(problem)
        if weight > 0:
            raise ValueError(
                "global_weight needs kernel='student'; the Gaussian kernel keeps the layout itself"
            )
        return super()._solve(problem)

    def _weighing(self, divergence: TwoWay) -> Coupling:
        affinity = Entropic(self.perplexity)
        if check_choice("kernel", self.kernel, KERNELS) == "student":
            return Coupling(affinity, Student(), Prior.EDGES, divergence)
        return Coupling(affinity, Gaussian(data_bandwidths=True), Prior.DEGREE, divergence)
