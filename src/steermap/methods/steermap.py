"""SteerMap: our extension, which joins ClassNeRV and graph coupling."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal

from steermap.coupling.affinities import Entropic
from steermap.coupling.divergences import NeRVDivergence
from steermap.coupling.kernels import Student
from steermap.coupling.label_prior import LabelPrior, supported_columns
from steermap.coupling.model import Coupling
from steermap.coupling.priors import Prior
from steermap.methods.growing import GrowingEmbedding
from steermap.methods.neighbor_embedding import Init
from steermap.methods.state import OPTIONAL
from steermap.neighbors.space import Space
from steermap.optimize.choice import solve
from steermap.optimize.layout import coarse_layout
from steermap.optimize.problem import Problem, Solution
from steermap.optimize.refinement import FIRST_STRENGTH, Refinement
from steermap.optimize.schedules import Settings
from steermap.validation.labels import Labels
from steermap.validation.parameters import check_auto_or_range, check_range
from steermap.validation.targets import Measurements, Target, TargetKind, as_targets, joined_targets

_TAU = 0.75  # The weight on missed neighbours. At 0.5 the gaps between clusters fill in.
_NERV_SHARE = 0.25  # NeRV's steps cost more than KL's, and a few have most of the effect.


@dataclass(kw_only=True, repr=False, eq=False)
class SteerMap(GrowingEmbedding):
    """A t-SNE-like map that uses labels only as far as the data supports them.

    This is the default method, and this library's own. It is t-SNE with three additions:

    - Labels weaken the edges between classes, but only between those that the data itself
      tells apart. Random labels change nothing.
    - The last steps also penalise false neighbours, as ClassNeRV does.
    - A pull towards a coarse layout keeps clusters where the data has them, and flat data whole.
      The layout is from metric MDS or, above 30,000 rows, from the map of a sample.

    `y` is optional. It holds classes, a number for each row, or several such columns.

    Parameters
    ----------
    steering : float or "auto", default="auto"
        The influence of the labels, from 0 (ignore y) to 1. "auto" adjusts it during the fit,
        until the map predicts the labels as well as the data does and no better.
    global_weight : float or "auto", default="auto"
        The strength of the pull towards the coarse layout. "auto" is stronger the better that
        layout keeps the data's distances and neighbours.
    target : {"auto", "classes", "continuous"} or list of these, default="auto"
        What y holds. A list gives the kind of each column of y.
    $perplexity
    exaggeration : float, default=1.35
        The factor on attraction at the end. Larger values widen the gaps between clusters, and
        keep fewer neighbours.
    init : {"auto", "pca", "ccpca", "spectral", "random"} or ndarray, default="auto"
        The starting layout. "auto" is the coarse layout. An array has the shape
        (n_samples, n_components).

    Attributes
    ----------
    steering_ : float
        The value of `steering` that was used. It is 0 without labels, or if the data does not
        support them.
    global_weight_ : float
        The value of `global_weight` that was used.

    References
    ----------
    .. [1] Colange, Peltonen, Aupetit, Dutykh and Lespinats, "Steering Distortions to Preserve
       Classes and Neighbors in Supervised Dimensionality Reduction", NeurIPS, 2020.
    .. [2] Van Assel, Espinasse, Chiquet and Picard, "A Probabilistic Graph Coupling View of
       Dimension Reduction", NeurIPS, 2022.
    .. [3] van der Maaten and Hinton, "Visualizing Data using t-SNE", JMLR, 2008.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> sm.SteerMap().fit_transform(X, y).shape
    (150, 2)
    """

    steering: float | Literal["auto"] = "auto"
    global_weight: float | Literal["auto"] = "auto"
    target: TargetKind | Sequence[TargetKind] = "auto"
    perplexity: float = 30.0
    exaggeration: float = 1.35
    init: Init | Literal["auto"] = "auto"  # type: ignore[assignment]

    steering_: float = field(init=False)
    global_weight_: float = field(init=False)
    # Each column of y, as the fields of its `Labels` or `Measurements`, for `update`.
    _targets: list[dict[str, Any]] = field(init=False, metadata=OPTIONAL)

    uses_labels: ClassVar[bool] = True

    def _labels(self, y: Any, n_rows: int) -> list[Target]:
        ignored = check_auto_or_range("steering", self.steering, most=1) == 0
        return as_targets(None if ignored else y, n_rows, self.target)

    def _joined_labels(self, y: Any, n_new: int) -> list[Target]:
        if check_auto_or_range("steering", self.steering, most=1) == 0:
            return []
        classes = (
            []
            if self._classes is None
            else [{"codes": self._label_codes, "classes": self._classes}]
        )
        stored: Any = getattr(self, "_targets", classes)
        old = [Labels(**t) if "codes" in t else Measurements(**t) for t in stored]
        return joined_targets(old, len(self.embedding_), y, n_new, self.target)

    def _fit(self, space: Space, labels: list[Target]) -> None:
        super()._fit(space, labels)
        self._targets = [{name: a.copy() for name, a in vars(t).items()} for t in labels]

    def _class_labels(self, labels: list[Target]) -> Labels | None:
        return next((target for target in labels if isinstance(target, Labels)), None)

    def _coupling(self, space: Space, labels: list[Target]) -> Coupling:
        divergence = NeRVDivergence.blind(_TAU, space.n_rows)
        return Coupling(Entropic(self.perplexity), Student(), Prior.EDGES, divergence)

    def _with_evidence(self, coupling: Coupling, space: Space, labels: list[Target]) -> Coupling:
        columns = supported_columns(space, labels, coupling.affinity.n_neighbors)
        strength = self._known_steering
        strength = FIRST_STRENGTH if strength is None else strength
        return replace(coupling, label_prior=LabelPrior(columns, strength)) if columns else coupling

    @property
    def _known_steering(self) -> float | None:
        """An update keeps the strength that its map was made with."""
        if self.steering != "auto":
            return float(self.steering)
        return self._earlier.steering if self._earlier else None

    def _solve(self, problem: Problem) -> Solution:
        weight = check_auto_or_range("global_weight", self.global_weight)
        exaggeration = check_range("exaggeration", self.exaggeration, least=1)
        refinement = Refinement(_NERV_SHARE, adjusts_steering=self._known_steering is None)
        own_weight, has_clusters = 0.0, False
        is_start = not problem.start_is_given and self.init == "auto"
        if problem.space.has_all_pairs:
            layout = coarse_layout(problem)
            own_weight, has_clusters = layout.weight, layout.has_clusters and is_start
            problem.layout = layout.positions
        elif is_start:
            problem.init = "pca"
        self.global_weight_ = own_weight if weight is None else weight
        settings = Settings(exaggeration, self.global_weight_, refinement)
        solution = solve(problem, replace(settings, has_clusters=has_clusters))
        self.steering_ = solution.steering
        return solution

    def _stress_coupling(self, space: Space, labels: list[Target]) -> Coupling:
        coupling = super()._stress_coupling(space, labels)
        if self.steering != "auto" or not coupling.label_prior or not hasattr(self, "steering_"):
            return coupling
        prior = replace(coupling.label_prior, strength=self.steering_)
        return replace(coupling, label_prior=prior if self.steering_ else None)
