"""The data's side of a coupling, in each of the forms that an engine may ask for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from steermap.coupling.affinities import Complete
from steermap.coupling.model import Coupling
from steermap.engines.edges import Edges, SortedGraph, n_pairs
from steermap.neighbors.space import Space
from steermap.validation.matrix import Array


@dataclass
class EngineInput:
    """The engine's row i is the data's row `order[i]`. Engines on all pairs need them in order.

    `graph()` gives the sparse affinities, and `target(coupling)` those of all pairs. Couplings that
    share an input may differ only in their divergence and the strength of their label prior.
    """

    space: Space
    order: Array
    n_axes: int
    rng: np.random.Generator
    graph: Callable[[], SortedGraph]
    target: Callable[[Coupling], Complete]
    _penalties: Array | None = None

    @cached_property
    def plain_edges(self) -> Edges:
        return self.graph().in_order(self.order)

    def edges(self, coupling: Coupling) -> Edges:
        edges, prior = self.plain_edges, coupling.label_prior
        if prior is None:
            return edges
        stride = n_pairs(self.n_axes)
        graph = edges.starts, edges.targets if stride == 1 else edges.targets // stride
        if self._penalties is None:
            self._penalties = prior.penalties(*graph, self.order.astype(np.int32))
        return edges._replace(weights=prior.on_edges(*graph, edges.weights, self._penalties))
