"""Neighbour embeddings: methods that match the data's neighbour probabilities on the map."""

from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias, cast

import numpy as np
from sklearn.utils.validation import check_is_fitted

from steermap.coupling.affinities import Entropic
from steermap.coupling.divergences import Bernoulli
from steermap.coupling.kernels import describe, from_description
from steermap.coupling.model import Coupling
from steermap.coupling.priors import Prior
from steermap.engines.protocol import COMPILED_KERNELS
from steermap.engines.registry import choose_engine
from steermap.methods.base import MetricEmbedding
from steermap.neighbors.extremes import without_extremes
from steermap.neighbors.search import make_space
from steermap.neighbors.space import Space
from steermap.optimize.choice import solve, suits_fast_schedule
from steermap.optimize.earlier import EarlierMap
from steermap.optimize.problem import Problem, Solution
from steermap.optimize.progress import Callback, Monitor
from steermap.optimize.schedules import Settings
from steermap.placement.rows import NewRows, rows_at
from steermap.placement.transform import FrozenMap
from steermap.runtime.memory import require_memory
from steermap.runtime.threads import using_threads
from steermap.validation.matrix import Array, as_map, as_matrix, to_dense
from steermap.validation.parameters import check_choice, check_whole

Init: TypeAlias = Literal["pca", "ccpca", "spectral", "random"] | Array


@dataclass(kw_only=True, repr=False, eq=False)
class NeighborEmbedding(MetricEmbedding):
    """Base class of the neighbour embeddings. A subclass defines its loss in `_coupling`.

    Parameters
    ----------
    init : {"pca", "ccpca", "spectral", "random"} or ndarray, default="pca"
        The starting layout. An array has the shape (n_samples, n_components). For SNE, and for
        NeRV and ClassNeRV with the Gaussian kernel, an array is only refined: the early stages
        at larger perplexities are skipped.
    max_iter : int or None, default=None
        The number of optimisation steps. None chooses it from the size of the data. For SNE and
        the Gaussian NeRV and ClassNeRV, it counts the steps of each stage.
    schedule : {"auto", "classic"}, default="auto"
        How the loss is lowered. For methods like t-SNE, "auto" is a fast schedule of about 200
        steps, and "classic" is gradient descent with momentum, as in scikit-learn. Other methods
        have only "auto".
    engine : {"auto", "exact", "grid", "sampled", "reference"}, default="auto"
        How the gradient is computed. "exact" uses all pairs of points. The fast approximation is
        "grid" for methods like t-SNE, and "sampled" for SNE, UMAP, LargeVis and the Gaussian NeRV
        and ClassNeRV. "reference" is slow, plain NumPy. "auto" chooses by the size of the data.
    callback : callable or None, default=None
        Called as ``callback(step, stress, positions)`` every ten steps. If it returns True, the
        fit stops.

    Attributes
    ----------
    stress_ : float
        The loss per point of the map. The fast engines estimate it; `stress` computes it exactly.
    n_iter_ : int
        The number of steps taken.
    engine_ : str
        The engine that was used.
    """

    init: Init = "pca"
    max_iter: int | None = None
    schedule: Literal["auto", "classic"] = "auto"
    engine: Literal["auto", "exact", "grid", "sampled", "reference"] = "auto"
    callback: Callback | None = None

    stress_: float = field(init=False)
    n_iter_: int = field(init=False)
    engine_: str = field(init=False)
    _bandwidths: Array | None = field(init=False)  # Each row's σ, if the map kernel uses them.
    _map_kernel: dict[str, Any] | None = field(init=False)  # None for a user's own kernel.

    # The map to stay near, only while such a fit runs. With no type, it is not a dataclass field.
    _earlier = cast(EarlierMap | None, None)

    def _coupling(self, space: Space, labels: Any) -> Coupling:
        raise NotImplementedError

    def _with_evidence(self, coupling: Coupling, space: Space, labels: Any) -> Coupling:
        """Add the parts that need a neighbour search, once an engine has accepted the coupling."""
        return coupling

    def _solve(self, problem: Problem) -> Solution:
        """A method with settings for its schedule overrides this."""
        return solve(problem, Settings())

    @property
    def _asks_for_classic(self) -> bool:
        return self.schedule == "classic"

    def _working_space(self, space: Space) -> Space:
        return without_extremes(space)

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
            problem.earlier = self._earlier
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
        has_classic = coupling.prior is Prior.EDGES
        check_choice("schedule", self.schedule, ("auto", "classic") if has_classic else ("auto",))
        is_fast = suits_fast_schedule(coupling) and not self._asks_for_classic
        if is_fast and isinstance(coupling.affinity, Entropic):
            coupling = replace(coupling, affinity=coupling.affinity.narrowed(space.n_rows))
        coupling = coupling.suited_to(space)
        n_axes = self.n_components
        return Problem(coupling, space, engine, n_axes, self.init, steps, rng, monitor, is_fast)

    @property
    def _engine(self) -> str:
        return self.engine

    def stress(self, X: Any, Z: Any, y: Any = None) -> float:
        """Return the exact loss per point of a map.

        The map may come from any tool, and the estimator need not be fitted. If it is, the
        strength that its fit chose for ``steering="auto"`` or ``epsilon="calibrate"`` is used.
        The time grows with the square of the number of rows.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The data, as in `fit`.
        Z : array-like of shape (n_samples, n_dimensions)
            A map of X.
        y : array-like of shape (n_samples,), default=None
            The labels, as in `fit`.

        Returns
        -------
        float
            The loss. Lower is better.

        Examples
        --------
        >>> import steermap as sm
        >>> from sklearn.datasets import load_iris
        >>> X, model = load_iris().data, sm.TSNE()
        >>> model.stress(X, model.fit_transform(X)) < model.stress(X, X[:, :2])
        True
        """
        space = make_space(as_matrix(X, metric=self._metric), self._metric)
        positions, labels = as_map(Z, space.n_rows), self._labels(y, space.n_rows)
        with using_threads(self.n_jobs):
            space = self._working_space(space)
            coupling = self._stress_coupling(space, labels)
            return coupling.stress(coupling.target(space), positions)

    def inverse_transform(self, X: Any) -> Array:
        """Return a typical row of data for each position on the map.

        It is a mean of the training rows that lie nearest on the map, so a training row's own
        position gives that row back. In a gap between clusters it is a blend that need not
        resemble any real row.

        Parameters
        ----------
        X : array-like of shape (n_positions, n_components)
            Positions on the map.

        Returns
        -------
        ndarray of shape (n_positions, n_features)
            The rows. They are dense even if the training rows were sparse.

        Examples
        --------
        >>> import steermap as sm
        >>> from sklearn.datasets import load_iris
        >>> model = sm.UMAP().fit(load_iris().data)
        >>> model.inverse_transform(model.embedding_[:1]).tolist()
        [[5.1, 3.5, 1.4, 0.2]]
        """
        check_is_fitted(self, "embedding_")
        if self._training_rows is None:
            raise ValueError(
                "inverse_transform needs features, but the model was fitted on distances"
            )
        positions, n_axes = to_dense(as_matrix(X)), self.embedding_.shape[1]
        if positions.shape[1] != n_axes:
            raise ValueError(
                f"inverse_transform takes positions on the map, which has {n_axes} axes; "
                f"got {positions.shape[1]} columns"
            )
        require_memory(
            8 * len(positions) * self.n_features_in_,
            f"{len(positions):,} dense rows",
            "Pass fewer positions at a time.",
        )
        if "map_space" not in self._cache:
            self._cache["map_space"] = make_space(self.embedding_)
        with using_threads(self.n_jobs):
            return rows_at(positions, self._cache["map_space"], self._training_rows)

    def _stress_coupling(self, space: Space, labels: Any) -> Coupling:
        """A method whose fit tunes its own loss overrides this, to use the tuned value."""
        return self._with_evidence(self._coupling(space, labels).suited_to(space), space, labels)

    def _place(self, rows: NewRows) -> Array:
        if self._map_kernel is None:  # A user's own kernel is not compiled.
            return super()._place(rows)
        if "map" not in self._cache:
            repulsion = getattr(self, "repulsion_weight_", None)
            map_kernel = from_description(self._map_kernel)
            self._cache["map"] = FrozenMap(
                self.embedding_, map_kernel, self._bandwidths, repulsion, self._label_codes
            )
        return self._cache["map"].place(*rows.nearest)
