"""The fast engine for t-SNE's loss: sparse attraction, and repulsion from a grid or a tree."""

import copy
from typing import Self

import numpy as np

from steermap.coupling.divergences import KullbackLeibler
from steermap.coupling.kernels import Gaussian, Kernel, Student
from steermap.coupling.model import Coupling
from steermap.coupling.priors import Prior
from steermap.engines.attraction import attraction
from steermap.engines.edges import Edges, add_scaled
from steermap.engines.grid.far_field import FarField
from steermap.engines.input import EngineInput
from steermap.engines.protocol import Support
from steermap.runtime.threads import run_tasks
from steermap.validation.matrix import Array


class GridEngine:
    """`edges` holds N·P, so that a row sums to about 1."""

    name = "grid"
    supports: tuple[Support, ...] = (
        Support(Prior.EDGES, (KullbackLeibler,), (Gaussian, Student), most_axes=3),
    )

    @classmethod
    def build(cls, coupling: Coupling, data: EngineInput) -> Self:
        return cls(coupling.kernel, data.edges(coupling))

    def __init__(self, map_kernel: Kernel, edges: Edges) -> None:
        self._kernel, self._edges = map_kernel, edges
        self._field = FarField(map_kernel, np.zeros(len(edges.starts) - 1, np.int32), n_moments=1)

    def gradient(self, positions: Array, exaggeration: float = 1.0) -> Array:
        tasks, pull = attraction(self._kernel, self._edges, positions, with_loss=False)
        sums = self._field.at(positions)
        gradient = sums.force([4 / max(sums.totals(beside=tasks)[0], 1e-30)])
        return add_scaled(gradient, pull, 4 * exaggeration / len(pull))

    def loss(self, positions: Array) -> float:
        surprise = sum(
            run_tasks(attraction(self._kernel, self._edges, positions, with_loss=True)[0])
        )
        # On a copy, so that watching a run doesn't change when its tree is grown anew.
        mass = max(copy.deepcopy(self._field).at(positions).totals()[0], 1e-30)
        return float(surprise / len(positions) + np.log(mass / len(positions)))
