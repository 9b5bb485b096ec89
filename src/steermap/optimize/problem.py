"""One fit: what a schedule is given, and what it gives back."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from steermap.coupling.affinities import Complete
from steermap.coupling.model import Coupling
from steermap.engines.density import Density
from steermap.engines.edges import SortedGraph
from steermap.engines.input import EngineInput
from steermap.neighbors.precomputed import tabulated
from steermap.neighbors.space import Space
from steermap.optimize.earlier import EarlierMap
from steermap.optimize.progress import Monitor
from steermap.optimize.starts import make_start
from steermap.validation.matrix import Array


class Solution(NamedTuple):
    positions: Array
    stress: float
    bandwidths: Array | None = None  # Each row's σ, where the map's kernel uses the data's.
    steering: float = 0.0  # The label prior's strength at the end.


@dataclass
class Problem:
    coupling: Coupling
    space: Space
    engine: str
    n_axes: int
    init: Any
    max_iter: int | None
    rng: np.random.Generator
    monitor: Monitor
    is_fast: bool = False  # Whether t-SNE's fast schedule runs, and not the classic one.
    density: Density | None = None
    earlier: EarlierMap | None = None
    layout: Array | None = None  # The coarse layout, if it is not PCA's.

    @property
    def start_is_given(self) -> bool:
        return not isinstance(self.init, str)

    @cached_property
    def edges(self) -> Any:
        return self.coupling.affinity.edges(self.space)

    @cached_property
    def _graph(self) -> SortedGraph:
        """It takes the edges over, so that their memory is freed when it first sorts them."""
        graph = SortedGraph(self.edges, self.n_axes)
        del self.edges
        self.space.free_memory()
        return graph

    def engine_input(self, order: Array) -> EngineInput:
        return EngineInput(
            self.space, order, self.n_axes, self.rng, lambda: self._graph, self.target
        )

    @cached_property
    def _table(self) -> Space:
        return tabulated(self.space)

    def target(self, coupling: Coupling) -> Complete:
        """The complete affinities of this coupling, or of a stage on the way to it."""
        return coupling.target(self._table)

    @cached_property
    def coarse_layout(self) -> Array:
        return self._layout("pca") if self.layout is None else self.layout

    def start(self) -> Array:
        coarse_start = "pca" if self.layout is None else "auto"
        is_coarse = not self.start_is_given and self.init == coarse_start
        return self.coarse_layout.copy() if is_coarse else self._layout(self.init)

    def _layout(self, init: Any) -> Array:
        return make_start(init, self.space, lambda: self.edges, self.n_axes, self.rng)

    def steps(self, default: int) -> int:
        return default if self.max_iter is None else self.max_iter
