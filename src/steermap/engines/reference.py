"""The engine that runs any coupling, and that every other is tested against."""

from typing import Self

import numpy as np

from steermap.coupling.affinities import Complete
from steermap.coupling.model import Coupling
from steermap.engines.input import EngineInput
from steermap.engines.protocol import Support
from steermap.validation.matrix import Array


class AllPairsEngine:
    """The base of the engines that hold P for all pairs."""

    name: str
    supports: tuple[Support, ...]

    def __init__(self, coupling: Coupling, target: Complete, n_rows: int) -> None:
        raise NotImplementedError

    @classmethod
    def build(cls, coupling: Coupling, data: EngineInput) -> Self:
        return cls(coupling, data.target(coupling), data.space.n_rows)

    def loss_and_gradient(self, positions: Array, exaggeration: float = 1.0) -> tuple[float, Array]:
        raise NotImplementedError

    def gradient(self, positions: Array, exaggeration: float = 1.0) -> Array:
        return self.loss_and_gradient(positions, exaggeration)[1]

    def loss(self, positions: Array) -> float:
        return self.loss_and_gradient(positions)[0]


class ReferenceEngine(AllPairsEngine):
    """Any coupling, in plain NumPy and float64."""

    name = "reference"
    supports: tuple[Support, ...] = ()  # It needs no list: the registry falls back on it.

    def __init__(self, coupling: Coupling, target: Complete, n_rows: int) -> None:
        log_p = target.log_rows(np.arange(n_rows))
        self._coupling, self._target = coupling, Complete(lambda rows: log_p, target.sigma)

    def loss_and_gradient(self, positions: Array, exaggeration: float = 1.0) -> tuple[float, Array]:
        return self._coupling.loss_and_gradient(self._target, positions.astype(float), exaggeration)
