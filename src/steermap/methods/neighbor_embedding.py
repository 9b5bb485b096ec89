"""The estimator that every coupling shares. A method says which coupling it is, and little else."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from steermap.coupling.affinities import Entropic
from steermap.coupling.divergences import Bernoulli
from steermap.coupling.kernels import describe, from_description
from steermap.coupling.model import Coupling
from steermap.engines.protocol import COMPILED_KERNELS
from steermap.engines.registry import choose_engine
from steermap.methods.base import MetricEmbedding
from steermap.neighbors.search import make_space
from steermap.neighbors.space import Space
from steermap.optimize.choice import exaggerating, usual_schedule
from steermap.optimize.exaggerated import Exaggerated
from steermap.optimize.expanding import REACH, Expanding
from steermap.optimize.problem import Problem, Solution
from steermap.optimize.progress import Callback, Monitor
from steermap.placement.rows import NewRows
from steermap.placement.transform import FrozenMap
from steermap.runtime.threads import using_threads
from steermap.validation.matrix import Array, as_map, as_matrix
from steermap.validation.parameters import check_whole


@dataclass(kw_only=True, repr=False, eq=False)
class NeighborEmbedding(MetricEmbedding):
    """A map whose random graph is as like the data's as can be.

    init: "pca", "ccpca", "spectral", "random", or an array of positions.
    max_iter: steps of the optimiser; None lets the schedule choose, and takes the fast one.
    engine: "auto", "exact", "reference", or the method's fast one, "grid" or "sampled".
    callback: called every ten steps with the step, the stress and the map; True stops the run.
    """

    init: str | Array = "pca"
    max_iter: int | None = None
    engine: str = "auto"
    callback: Callback | None = None

    def _coupling(self, space: Space, labels: Any) -> Coupling:
        raise NotImplementedError

    def _with_evidence(self, coupling: Coupling, space: Space, labels: Any) -> Coupling:
        """Add what takes a neighbour search, now that an engine has accepted the job."""
        return coupling

    def _solve(self, problem: Problem) -> Solution:
        """A method with settings for its schedule overrides this."""
        return usual_schedule(problem)(problem)

    @property
    def _asks_for_classic(self) -> bool:
        return self.max_iter is not None

    def _schedule(self, coupling: Coupling) -> type[Expanding] | type[Exaggerated]:
        return exaggerating(coupling, self._asks_for_classic)

    def _embed(self, space: Space, labels: Any, rng: np.random.Generator) -> Array:
        return self._run(self._coupling(space, labels), space, labels, rng)

    def _run(
        self, coupling: Coupling, space: Space, labels: Any, rng: np.random.Generator
    ) -> Array:
        if self.callback is not None and not callable(self.callback):
            raise ValueError(f"callback must be a function or None; got {self.callback!r}")
        monitor = Monitor(self.callback)
        with monitor.progress_bar(type(self).__name__) if self.verbose else nullcontext():
            problem = self._problem(coupling, space, rng, monitor)
            problem.coupling = self._with_evidence(problem.coupling, space, labels)
            solution = self._solve(problem)
        self.engine_, self.stress_, self.n_iter_ = problem.engine, solution.stress, monitor.steps
        if isinstance(coupling.divergence, Bernoulli):
            self.repulsion_weight_ = coupling.divergence.repulsion
        self._bandwidths = solution.bandwidths if coupling.kernel.data_bandwidths else None
        is_compiled = type(coupling.kernel) in COMPILED_KERNELS
        self._map_kernel = describe(coupling.kernel) if is_compiled else None
        return solution.positions

    def _problem(
        self, coupling: Coupling, space: Space, rng: np.random.Generator, monitor: Monitor
    ) -> Problem:
        engine = choose_engine(self._engine, coupling, space, self.n_components)
        steps = None if self.max_iter is None else check_whole("max_iter", self.max_iter, least=0)
        coupling = coupling.suited_to(space)
        if self._schedule(coupling) is Expanding and isinstance(coupling.affinity, Entropic):
            coupling = replace(coupling, affinity=replace(coupling.affinity, reach=REACH))
        return Problem(coupling, space, engine, self.n_components, self.init, steps, rng, monitor)

    @property
    def _engine(self) -> str:
        return self.engine

    def stress(self, X: Any, Z: Any, y: Any = None) -> float:
        """This method's exact loss, a point, for any map Z of X. It looks at every pair."""
        space = make_space(as_matrix(X), self.metric)
        positions, labels = as_map(Z, space.n_rows), self._labels(y, space.n_rows)
        with using_threads(self.n_jobs):
            coupling = self._coupling(space, labels).suited_to(space)
            coupling = self._with_evidence(coupling, space, labels)
            return coupling.stress(coupling.target(space), positions)

    def _place(self, rows: NewRows) -> Array:
        if self._map_kernel is None:  # A kernel of the user's own is not compiled.
            return super()._place(rows)
        if "map" not in self._cache:
            repulsion = getattr(self, "repulsion_weight_", None)
            map_kernel = from_description(self._map_kernel)
            self._cache["map"] = FrozenMap(
                self.embedding_, map_kernel, self._bandwidths, repulsion, self._label_codes
            )
        return self._cache["map"].place(*rows.nearest)
