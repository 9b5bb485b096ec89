"""What the first-order schedules share: a start, and a run of steps."""

import numpy as np

from steermap.coupling.model import Coupling
from steermap.engines.edges import in_row_order, spatial_order
from steermap.engines.registry import BYTES_PER_PAIR, find_engine
from steermap.optimize.anchor import Anchor
from steermap.optimize.earlier import Springs
from steermap.optimize.problem import Problem, Solution
from steermap.validation.matrix import Array


class Stage:
    """A run of steps, with the rows in the order that the engine reads best.

    The caller moves `positions` in place.
    """

    def __init__(
        self, problem: Problem, coupling: Coupling, start: Array, anchor: Anchor | Springs | None
    ) -> None:
        on_all_pairs = problem.engine in BYTES_PER_PAIR
        self.order = np.arange(len(start)) if on_all_pairs else spatial_order(start)
        self._problem, self._input = problem, problem.engine_input(self.order)
        self._anchor = anchor and anchor.take(self.order)
        self.positions = start[self.order].astype(np.float32)
        self.switch_to(coupling)

    def switch_to(self, coupling: Coupling) -> None:
        """Go on under another divergence, or another strength of the label prior."""
        vars(self).pop("_engine", None)  # Free its weights before the next are made.
        engine = find_engine(self._problem.engine, coupling, self._problem.n_axes)
        self.coupling, self._engine = coupling, engine.build(coupling, self._input)

    def gradient(self, exaggeration: float = 1.0) -> Array:
        gradient = self._engine.gradient(self.positions, exaggeration)
        if (density := self._problem.density) and self._problem.monitor.done >= density.start:
            gradient += density.gradient(self._input.plain_edges, self.order, self.positions)
        return self._anchor.added_to(gradient, self.positions) if self._anchor else gradient

    def gradient_at(self, positions: Array, exaggeration: float) -> Array:
        """The gradient of the loss alone, without the anchor, for another map of these rows."""
        return self._engine.gradient(positions, exaggeration)

    def count_step(self, done: float) -> bool:
        """Report a step, with `done` the share of the run behind it. True means stop."""
        return self._problem.monitor.step(done, lambda: (self._stress(), self.map()))

    def map(self) -> Array:
        return in_row_order(self.positions, self.order)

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
