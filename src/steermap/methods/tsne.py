"""t-SNE (van der Maaten and Hinton, 2008)."""

from dataclasses import dataclass
from typing import Any, Literal

from steermap.coupling.affinities import Entropic
from steermap.coupling.divergences import KullbackLeibler
from steermap.coupling.kernels import Student
from steermap.coupling.model import Coupling
from steermap.coupling.priors import Prior
from steermap.methods.compatibility import TSNECompatibility, refusing, with_other_parameters
from steermap.methods.growing import GrowingEmbedding
from steermap.neighbors.metrics import Metric, with_parameters
from steermap.neighbors.space import Space
from steermap.optimize.choice import solve
from steermap.optimize.problem import Problem, Solution
from steermap.optimize.schedules import CLASSIC_EXAGGERATION, Settings
from steermap.validation.labels import Labels
from steermap.validation.parameters import check_choice, check_positive, check_range

_MIN_DOF, _MAX_DOF = 0.1, 100.0  # From a kernel that is almost flat to one almost Gaussian.


@refusing({"n_iter": "Use max_iter, as in scikit-learn since version 1.5."})
@with_other_parameters
@dataclass(kw_only=True, repr=False, eq=False)
class TSNE(TSNECompatibility, GrowingEmbedding):
    """t-distributed stochastic neighbour embedding (t-SNE).

    Keeps each point's nearest neighbours close. Distances between clusters mean little,
    unless `global_weight` is set.

    Parameters
    ----------
    $perplexity
    early_exaggeration : float or None, default=None
        The factor on attraction while clusters form. None is 8 in the fast schedule, which lowers
        it whenever the map starts to collapse, and 12 in the classic one.
    learning_rate : float or "auto", default="auto"
        The step size of gradient descent with momentum, in scikit-learn's units. Only the classic
        schedule has one, so with a number ``schedule="auto"`` means "classic". There "auto" is
        n_samples / (4 * exaggeration) in each stage.
    exaggeration : float, default=1.0
        The factor on attraction after the early steps. About 4 gives a map like UMAP's.
    dof : float, default=1.0
        The degrees of freedom of the map kernel (1 + d²/dof)^-dof, from 0.1 to 100 [2]_. Values
        below 1 give heavier tails, which split clusters into finer ones. Values above 1 tend
        towards `SymmetricSNE`, and use the classic schedule.
    $global_weight
    method : {"barnes_hut", "exact"}, default="barnes_hut"
        For compatibility with scikit-learn. "exact" means ``engine="exact"``, and "barnes_hut"
        leaves the choice to `engine`.
    metric_params : dict or None, default=None
        The parameters of the metric: ``p`` and ``w`` for "minkowski", ``V`` for "seuclidean",
        ``VI`` for "mahalanobis", or the keyword arguments of a function.

    Attributes
    ----------
    kl_divergence_ : float
        scikit-learn's name for `stress_`.
    learning_rate_ : float
        The step size at the start of the classic schedule: `learning_rate`, or the value that
        "auto" stands for. The fast schedule adapts its steps, and does not use it.

    Other Parameters
    ----------------
    $other_parameters

    References
    ----------
    .. [1] van der Maaten and Hinton, "Visualizing Data using t-SNE", JMLR, 2008.
    .. [2] Kobak, Linderman, Steinerberger, Kluger and Berens, "Heavy-tailed kernels reveal a
       finer cluster structure in t-SNE visualisations", ECML PKDD, 2019.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> sm.TSNE().fit_transform(load_iris().data).shape
    (150, 2)
    """

    perplexity: float = 30.0
    early_exaggeration: float | None = None
    learning_rate: float | Literal["auto"] = "auto"
    exaggeration: float = 1.0
    dof: float = 1.0
    global_weight: float = 0.0
    method: Literal["barnes_hut", "exact"] = "barnes_hut"
    metric_params: dict[str, Any] | None = None

    @property
    def _metric(self) -> Metric:
        return with_parameters(self.metric, self.metric_params, "metric_params")

    @property
    def _asks_for_classic(self) -> bool:
        return super()._asks_for_classic or self.learning_rate != "auto"

    def _coupling(self, space: Space, labels: Labels | None) -> Coupling:
        kernel = Student(check_range("dof", self.dof, _MIN_DOF, _MAX_DOF))
        return Coupling(Entropic(self.perplexity), kernel, Prior.EDGES, KullbackLeibler())

    def _solve(self, problem: Problem) -> Solution:
        return solve(problem, self._settings())

    def _settings(self) -> Settings:
        early, rate = self.early_exaggeration, self.learning_rate
        return Settings(
            check_range("exaggeration", self.exaggeration, least=1),
            check_range("global_weight", self.global_weight),
            early_exaggeration=None
            if early is None
            else check_range("early_exaggeration", early, 1),
            learning_rate=None if rate == "auto" else check_positive("learning_rate", rate),
        )

    @property
    def _engine(self) -> str:
        method = check_choice("method", self.method, ("barnes_hut", "exact"))
        return "exact" if method == "exact" else self.engine

    @property
    def kl_divergence_(self) -> float:
        """scikit-learn's name for `stress_`."""
        return self.stress_

    @property
    def learning_rate_(self) -> float:
        """The step size at the start of the classic schedule."""
        n_rows, settings = len(self.embedding_), self._settings()
        early = settings.early_exaggeration or CLASSIC_EXAGGERATION
        return settings.learning_rate or n_rows / 4 / early
