"""The estimator that every coupling shares. A method says which coupling it is, and little else."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from steermap.coupling.affinities import Entropic
from steermap.coupling.divergences import Bernoulli
from steermap.coupling.kernels import Student, describe, from_description
from steermap.coupling.model import Coupling
from steermap.coupling.priors import Prior
from steermap.engines.registry import choose_engine
from steermap.methods.base import MetricEmbedding
from steermap.neighbors.search import make_space
from steermap.neighbors.space import Space
from steermap.optimize.epochs import Epochs
from steermap.optimize.exaggerated import Exaggerated
from steermap.optimize.expanding import REACH, Expanding
from steermap.optimize.falling import falling_perplexity
from steermap.optimize.levels import growing_levels
from steermap.optimize.problem import Problem, Solution
from steermap.optimize.progress import Callback, Monitor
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
        """The schedule that suits the prior. A method with settings for it overrides this."""
        match problem.coupling.prior:
            case Prior.DEGREE if problem.engine == "sampled":
                return growing_levels(problem)
            case Prior.DEGREE:
                return falling_perplexity(problem)
            case Prior.EDGES:
                return self._schedule(problem.coupling)().solve(problem)
            case Prior.BINARY:
                return Epochs().solve(problem)

    @property
    def _asks_for_classic(self) -> bool:
        return self.max_iter is not None

    def _schedule(self, coupling: Coupling) -> type[Expanding] | type[Exaggerated]:
        """Under prior E. The fast schedule is for heavy tails, whose maps are slow to grow."""
        suits = coupling.prior is Prior.EDGES and isinstance(coupling.kernel, Student)
        return Expanding if suits and not self._asks_for_classic else Exaggerated

    def _embed(self, space: Space, labels: Any, rng: np.random.Generator) -> Array:
        coupling = self._coupling(space, labels)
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
        self._map_kernel = describe(coupling.kernel)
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

    def _place_among(self, neighbors: Array, distances: Array) -> Array:
        if "map" not in self._cache:
            repulsion = getattr(self, "repulsion_weight_", None)
            map_kernel = from_description(self._map_kernel)
            self._cache["map"] = FrozenMap(
                self.embedding_, map_kernel, self._bandwidths, repulsion, self._label_codes
            )
        return self._cache["map"].place(neighbors, distances)
