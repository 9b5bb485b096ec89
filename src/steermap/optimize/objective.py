"""What a descent lowers: an engine's loss, the density term, and a pull towards a layout."""

import numpy as np

from steermap.coupling.model import Coupling
from steermap.engines.edges import in_row_order, spatial_order
from steermap.engines.registry import BYTES_PER_PAIR, find_engine
from steermap.optimize.anchor import Anchor
from steermap.optimize.earlier import Springs
from steermap.optimize.problem import Problem, Solution
from steermap.validation.matrix import Array


class Objective:
    """The caller moves `positions` in place. They are in the order that the engine reads best."""

    def __init__(
        self, problem: Problem, coupling: Coupling, start: Array, pull: Anchor | Springs | None
    ) -> None:
        on_all_pairs = problem.engine in BYTES_PER_PAIR
        self.order = np.arange(len(start)) if on_all_pairs else spatial_order(start)
        self._problem, self._input = problem, problem.engine_input(self.order)
        self._pull = pull and pull.take(self.order)
        self.positions = start.astype(np.float32, copy=False).take(self.order, axis=0)
        self.switch_to(coupling)

    def switch_to(self, coupling: Coupling) -> None:
        """Go on under another divergence, or another strength of the label prior."""
        vars(self).pop("_engine", None)  # Free its weights before the next are made.
        engine = find_engine(self._problem.engine, coupling, self._problem.n_axes)
        self.coupling, self._engine = coupling, engine.build(coupling, self._input)

    def gradient(self, exaggeration: float) -> Array:
        gradient = self._engine.gradient(self.positions, exaggeration)
        if (density := self._problem.density) and self._problem.monitor.done >= density.start:
            gradient += density.gradient(self._input.plain_edges, self.order, self.positions)
        return self._pull.added_to(gradient, self.positions) if self._pull else gradient

    def zoomed_gradient(self, zoom: float, exaggeration: float) -> Array:
        """The gradient of the engine's loss alone, in a scaled copy of the map."""
        return self._engine.gradient(self.positions * np.float32(zoom), exaggeration)

    def map(self) -> Array:
        return in_row_order(self.positions, self.order)

    def snapshot(self) -> tuple[float, Array]:
        """The stress and the map."""
        share = self.coupling.stress_per_loss(len(self.positions))
        return self._engine.loss(self.positions) * share, self.map()

    def solution(self) -> Solution:
        (stress, positions), prior = self.snapshot(), self.coupling.label_prior
        return Solution(positions, stress, steering=prior.strength if prior else 0.0)
