"""What the schedules for priors E and B share: a start, and a run of steps."""

from functools import cached_property

import numpy as np

from steermap.coupling.divergences import Bernoulli, TwoWay
from steermap.coupling.model import Coupling
from steermap.engines.edges import Edges, in_row_order, n_pairs, pack, spatial_order
from steermap.engines.exact.pairs import ExactPairsEngine
from steermap.engines.grid.kl import GridEngine
from steermap.engines.grid.two_way import SteeredGridEngine
from steermap.engines.reference import Engine, ReferenceEngine
from steermap.engines.sampled.pairs import SampledPairsEngine
from steermap.optimize.anchor import Anchor
from steermap.optimize.problem import Problem, Solution
from steermap.validation.matrix import Array

_SOFTENING = 1e-2


class Stage:
    """A run of steps, with the rows in the order that the engine reads best.

    The caller moves `positions` in place.
    """

    def __init__(
        self, problem: Problem, coupling: Coupling, start: Array, anchor: Anchor | None
    ) -> None:
        self._problem, self._order = problem, np.arange(len(start))
        self._edges: Edges | None = None
        self._penalties: Array | None = None
        if problem.engine not in ("exact", "reference"):
            self._order = spatial_order(start)
            self._edges = pack(problem.edges, self._order, problem.n_axes)
        self._anchor = anchor and anchor.take(self._order)
        self.positions = start[self._order].astype(np.float32)
        self.switch_to(coupling)

    def switch_to(self, coupling: Coupling) -> None:
        """Go on under another divergence, or another strength of the label prior."""
        self.coupling = coupling
        vars(self).pop("_engine", None)

    @cached_property
    def _engine(self) -> Engine:
        problem, coupling = self._problem, self.coupling
        if self._edges is None:
            dense = ExactPairsEngine if problem.engine == "exact" else ReferenceEngine
            return dense(coupling, problem.target(coupling), len(self._order))
        edges = self._steered(self._edges)
        match divergence := coupling.divergence:
            case Bernoulli():
                return SampledPairsEngine(
                    coupling.kernel, divergence, edges, problem.rng, _SOFTENING
                )
            case TwoWay():
                divergence = divergence.take(self._order)
                return SteeredGridEngine(coupling.kernel, divergence, edges, problem.n_axes)
        return GridEngine(coupling.kernel, edges)

    def _steered(self, edges: Edges) -> Edges:
        if (prior := self.coupling.label_prior) is None:
            return edges
        stride = n_pairs(self._problem.n_axes)
        graph = edges.starts, edges.targets if stride == 1 else edges.targets // stride
        if self._penalties is None:
            self._penalties = prior.penalties(*graph, self._order.astype(np.int32))
        return edges._replace(weights=prior.on_edges(*graph, edges.weights, self._penalties))

    def gradient(self, exaggeration: float = 1.0) -> Array:
        gradient = self._engine.gradient(self.positions, exaggeration)
        return self._anchor.added_to(gradient, self.positions) if self._anchor else gradient

    def count_step(self, done: float) -> bool:
        """Report a step, with `done` the share of the run behind it. True means stop."""
        return self._problem.monitor.step(done, lambda: (self._stress(), self.map()))

    def map(self) -> Array:
        return in_row_order(self.positions, self._order)

    def solution(self) -> Solution:
        prior = self.coupling.label_prior
        return Solution(self.map(), self._stress(), steering=prior.strength if prior else 0.0)

    def _stress(self) -> float:
        share = self.coupling.stress_per_loss(len(self.positions))
        return self._engine.loss(self.positions) * share


def scaled_start(problem: Problem, spread: float) -> Array:
    """The start, centred, with this standard deviation on its widest axis. An array stays as is."""
    start = problem.start()
    if not problem.start_is_given:
        start -= start.mean(axis=0)
        start /= np.abs(start).max() or 1
        start *= spread / (start.std(axis=0).max() or 1)
        flat = np.ptp(start, axis=0) == 0  # No force could ever open these axes.
        start[:, flat] = problem.rng.normal(0, spread / 100, (len(start), flat.sum()))
    return start.astype(np.float32)
