"""What the schedules for priors E and B share: a start, and a run of steps."""

from collections.abc import Callable

import numpy as np

from steermap.coupling.divergences import Bernoulli, TwoWay
from steermap.coupling.model import Coupling
from steermap.data.matrix import Array
from steermap.engines.edges import in_row_order, pack, spatial_order
from steermap.engines.engine import Engine, ReferenceEngine
from steermap.engines.exact_pairs import ExactPairsEngine
from steermap.engines.grid import GridEngine
from steermap.engines.sampled_pairs import SampledPairsEngine
from steermap.engines.steered_grid import SteeredGridEngine
from steermap.schedules.anchor import Anchor
from steermap.schedules.problem import Problem, Solution

_SOFTENING = 1e-2


class Stage:
    """A run of steps under one coupling, with the rows in the order that its engine reads best."""

    def __init__(self, problem: Problem, coupling: Coupling, start: Array) -> None:
        dense = problem.engine in ("exact", "reference")
        self._order = np.arange(len(start)) if dense else spatial_order(start)
        self._problem, self._engine = problem, _make_engine(problem, coupling, self._order)
        self.positions = start[self._order].astype(np.float32)

    def run(
        self,
        steps: range,
        n_steps: int,
        move: Callable[[int, Array], None],
        anchor: Anchor | None,
        exaggeration: float = 1.0,
    ) -> Solution:
        """Take these of the run's `n_steps`. `move(step, gradient)` changes `positions`."""
        held = anchor and anchor.take(self._order)
        for step in steps:
            gradient = self._engine.gradient(self.positions, exaggeration)
            move(step, gradient + held.pull(self.positions) if held else gradient)
            if self._problem.monitor.step((step + 1) / n_steps, self._look):
                break
        stress, positions = self._look()
        return Solution(positions, stress)

    def _look(self) -> tuple[float, Array]:
        share = self._problem.coupling.stress_per_loss(len(self.positions))
        return self._engine.loss(self.positions) * share, in_row_order(self.positions, self._order)


def _make_engine(problem: Problem, coupling: Coupling, order: Array) -> Engine:
    if problem.engine in ("exact", "reference"):
        dense = ExactPairsEngine if problem.engine == "exact" else ReferenceEngine
        return dense(coupling, problem.target(coupling), len(order))
    edges, divergence = pack(problem.edges, order, problem.n_axes), coupling.divergence
    match divergence:
        case Bernoulli():
            return SampledPairsEngine(coupling.kernel, divergence, edges, problem.rng, _SOFTENING)
        case TwoWay():
            return SteeredGridEngine(coupling.kernel, divergence.take(order), edges, problem.n_axes)
    return GridEngine(coupling.kernel, edges)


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
