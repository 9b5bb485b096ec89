"""What an optimiser needs of an engine, and the engine that every other is tested against."""

from typing import Protocol

import numpy as np

from steermap.coupling.affinities import Complete
from steermap.coupling.model import Coupling
from steermap.validation.matrix import Array


class Engine(Protocol):
    def gradient(self, positions: Array, exaggeration: float = 1.0) -> Array: ...

    def loss(self, positions: Array) -> float: ...


class ReferenceEngine:
    """Any coupling, in plain NumPy and float64."""

    def __init__(self, coupling: Coupling, target: Complete, n_rows: int) -> None:
        log_p = target.log_rows(np.arange(n_rows))
        self._coupling, self._target = coupling, Complete(lambda rows: log_p, target.sigma)

    def loss_and_gradient(self, positions: Array, exaggeration: float = 1.0) -> tuple[float, Array]:
        return self._coupling.loss_and_gradient(self._target, positions.astype(float), exaggeration)

    def gradient(self, positions: Array, exaggeration: float = 1.0) -> Array:
        return self.loss_and_gradient(positions, exaggeration)[1]

    def loss(self, positions: Array) -> float:
        return self.loss_and_gradient(positions)[0]
