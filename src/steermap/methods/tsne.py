"""t-SNE (van der Maaten and Hinton, 2008)."""

from dataclasses import dataclass

from steermap.coupling.affinities import Entropic
from steermap.coupling.divergences import KullbackLeibler
from steermap.coupling.kernels import Student
from steermap.coupling.model import Coupling
from steermap.coupling.priors import Prior
from steermap.methods.neighbor_embedding import NeighborEmbedding
from steermap.neighbors.space import Space
from steermap.optimize.exaggerated import Exaggerated
from steermap.optimize.expanding import Expanding
from steermap.optimize.problem import Problem, Solution
from steermap.validation.labels import Labels
from steermap.validation.parameters import check_choice, check_positive, check_range


@dataclass(kw_only=True, repr=False, eq=False)
class TSNE(NeighborEmbedding):
    """t-distributed stochastic neighbour embedding (t-SNE).

    By default it takes about 200 steps. Setting `max_iter`, `learning_rate` or
    `early_exaggeration` selects the classic schedule, in which they mean what they do in
    scikit-learn.

    perplexity: about how many neighbours each row attends to.
    early_exaggeration: the factor on attraction in the first third of the steps, 250 at most.
    learning_rate: in scikit-learn's units; "auto" is N / (4·exaggeration) in each phase.
    exaggeration: the factor on attraction after the early steps. About 4 gives a map like UMAP's.
    dof: the kernel is (1 + d²/dof)^-dof, as in openTSNE. Below 1, finer clusters appear.
    global_weight: holds clusters where PCA has them; 0.0005 costs little local detail.
    method: scikit-learn's switch. "exact" is engine="exact"; "barnes_hut" leaves `engine` be.
    """

    perplexity: float = 30.0
    early_exaggeration: float | None = None
    learning_rate: float | str | None = None
    exaggeration: float = 1.0
    dof: float = 1.0
    global_weight: float = 0.0
    method: str = "barnes_hut"

    @property
    def _asks_for_classic(self) -> bool:
        settings = self.max_iter, self.learning_rate, self.early_exaggeration
        return any(setting is not None for setting in settings)

    def _coupling(self, space: Space, labels: Labels | None) -> Coupling:
        kernel = Student(check_range("dof", self.dof, least=0.1, most=100))
        return Coupling(Entropic(self.perplexity), kernel, Prior.EDGES, KullbackLeibler())

    def _solve(self, problem: Problem) -> Solution:
        exaggeration = check_range("exaggeration", self.exaggeration, least=1)
        weight = check_range("global_weight", self.global_weight)
        if self._schedule(problem.coupling) is Expanding:
            return Expanding(exaggeration, weight).solve(problem)
        early, rate = self.early_exaggeration, self.learning_rate
        return Exaggerated(
            check_range("early_exaggeration", 12 if early is None else early, least=1),
            None if rate in (None, "auto") else check_positive("learning_rate", rate),
            exaggeration,
            weight,
        ).solve(problem)

    @property
    def _engine(self) -> str:
        method = check_choice("method", self.method, ("barnes_hut", "exact"))
        return "exact" if method == "exact" else self.engine

    @property
    def kl_divergence_(self) -> float:
        """scikit-learn's name for `stress_`."""
        return self.stress_
