"""SteerMap: our extension, which joins ClassNeRV and graph coupling."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

from steermap.coupling.affinities import Entropic
from steermap.coupling.divergences import TwoWay
from steermap.coupling.kernels import Student
from steermap.coupling.label_prior import LabelPrior, supported_columns
from steermap.coupling.model import Coupling
from steermap.coupling.priors import Prior
from steermap.methods.neighbor_embedding import NeighborEmbedding
from steermap.neighbors.space import Space
from steermap.optimize.anchor import suitable_weight
from steermap.optimize.problem import Problem, Solution
from steermap.optimize.refinement import FIRST_STRENGTH, Refinement
from steermap.validation.labels import Labels
from steermap.validation.parameters import check_auto_or_range, check_range
from steermap.validation.targets import Target, TargetKind, as_targets

_TAU = 0.75  # The weight on missed neighbours. At 0.5 the gaps between clusters fill in.
_TWO_WAY_SHARE = 0.25  # Its steps cost more than KL's, and a few have most of the effect.


@dataclass(kw_only=True, repr=False, eq=False)
class SteerMap(NeighborEmbedding):
    """A map that keeps t-SNE's neighbours, and uses labels only as far as the data supports them.

    It is t-SNE with three additions: a prior from the labels, which weakens the edges between
    classes that the data itself tells apart; a finish under ClassNeRV's two-way divergence, which
    removes false neighbours; and a weak pull towards PCA, which keeps the large-scale layout.

    `y` is optional. It holds classes, a number for each row, or several such columns.

    steering: the strength of the label prior, from 0 (ignore y) to 1. "auto" adjusts it during
        the fit, until the map predicts the labels as well as the data does and no better.
        `steering_` is the value used, and is 0 if the data does not support the labels.
    global_weight: the pull towards PCA. "auto" is weaker the worse PCA keeps the data's distances.
    target: whether y holds "classes" or is "continuous"; a list names each column's kind.
    perplexity: the effective number of neighbours of each row.
    exaggeration: the factor on attraction at the end. More widens the gaps between clusters, and
        keeps fewer neighbours.
    """

    steering: float | Literal["auto"] = "auto"
    global_weight: float | Literal["auto"] = "auto"
    target: TargetKind | Sequence[TargetKind] = "auto"
    perplexity: float = 30.0
    exaggeration: float = 1.35

    uses_labels: ClassVar[bool] = True

    def _labels(self, y: Any, n_rows: int) -> list[Target]:
        ignored = check_auto_or_range("steering", self.steering, most=1) == 0
        return as_targets(None if ignored else y, n_rows, self.target)

    def _classes_among(self, labels: list[Target]) -> Labels | None:
        return next((target for target in labels if isinstance(target, Labels)), None)

    def _coupling(self, space: Space, labels: list[Target]) -> Coupling:
        divergence = TwoWay.blind(_TAU, space.n_rows)
        return Coupling(Entropic(self.perplexity), Student(), Prior.EDGES, divergence)

    def _with_evidence(self, coupling: Coupling, space: Space, labels: list[Target]) -> Coupling:
        columns = supported_columns(space, labels, coupling.affinity.n_neighbors)
        strength = FIRST_STRENGTH if self.steering == "auto" else float(self.steering)
        return replace(coupling, label_prior=LabelPrior(columns, strength)) if columns else coupling

    def _solve(self, problem: Problem) -> Solution:
        weight = check_auto_or_range("global_weight", self.global_weight)
        self.global_weight_ = suitable_weight(problem) if weight is None else weight
        solution = self._schedule(problem.coupling)(
            exaggeration=check_range("exaggeration", self.exaggeration, least=1),
            global_weight=self.global_weight_,
            refinement=Refinement(_TWO_WAY_SHARE, adjusts_steering=self.steering == "auto"),
        ).solve(problem)
        self.steering_ = solution.steering
        return solution

    def stress(self, X: Any, Z: Any, y: Any = None) -> float:
        """Return the exact loss per point of a map, at the fitted `steering_` if there is one."""
        settled = copy(self)
        if self.steering == "auto":
            settled.steering = getattr(self, "steering_", "auto")
        return NeighborEmbedding.stress(settled, X, Z, y)
