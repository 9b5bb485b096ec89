"""Data-driven high-dimensional scaling (Lespinats, Verleysen, Giron and Fertil, 2007)."""

from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from steermap.engines.exact.distance_stress import DistanceStress
from steermap.methods.base import MetricEmbedding
from steermap.neighbors.search import make_space
from steermap.neighbors.space import Space
from steermap.optimize.distances import lower_stress
from steermap.optimize.progress import Monitor
from steermap.runtime.memory import require_memory
from steermap.runtime.threads import using_threads
from steermap.spectral.scaling import classical_scaling, distances_to
from steermap.validation.labels import UNLABELLED, Labels
from steermap.validation.matrix import Array, as_map, as_matrix
from steermap.validation.parameters import check_range, check_whole

_SHRINKING_SHARE = 0.75  # λ keeps its last value for the other steps, so the map can settle.


@dataclass(kw_only=True, repr=False, eq=False)
class DDHDS(MetricEmbedding):
    """Data-driven high-dimensional scaling (DD-HDS).

    A form of multidimensional scaling that keeps the distances which are short in the data
    (δ) or on the map (d). Starting from classical scaling, it minimises Σ |δ - d| F(min(δ, d)).
    The weight F falls with distance like the tail of a normal distribution, whose range λ
    shrinks during the fit. The formula has not been checked against the authors' text or code.

    Time and memory grow with the square of the number of rows. New rows are interpolated
    between their nearest training rows.

    Parameters
    ----------
    lambda_start : float, default=0.9
        The first λ, from 0.01 to 1.
    lambda_end : float, default=0.1
        The last λ, from 0.01 to 1. Larger values keep longer distances, and fewer neighbours.
    max_iter : int, default=800
        The number of optimisation steps.

    Attributes
    ----------
    stress_ : float
        The stress of the map at `lambda_end`, summed over all pairs.
    n_iter_ : int
        The number of steps taken.

    References
    ----------
    .. [1] Lespinats, Verleysen, Giron and Fertil, "DD-HDS: A Method for Visualization and
       Exploration of High-Dimensional Data", IEEE Transactions on Neural Networks, 2007.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> sm.DDHDS().fit_transform(load_iris().data).shape
    (150, 2)
    """

    lambda_start: float = 0.9
    lambda_end: float = 0.1
    max_iter: int = 800

    stress_: float = field(init=False)
    n_iter_: int = field(init=False)

    def stress(self, X: Any, Z: Any, y: Any = None) -> float:
        """Return the exact stress of a map at `lambda_end`, summed over all pairs.

        The map may come from any tool, and the estimator need not be fitted.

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
            The stress. Lower is better.

        Examples
        --------
        >>> import steermap as sm
        >>> from sklearn.datasets import load_iris
        >>> X = load_iris().data
        >>> sm.DDHDS().stress(X, sm.PCA().fit_transform(X)) < sm.DDHDS().stress(X, X[:, :2])
        True
        """
        matrix = as_matrix(X, metric=self.metric)
        n_rows = matrix.shape[0]
        positions, codes = as_map(Z, n_rows), _codes(self._labels(y, n_rows), n_rows)
        if n_rows < 2:
            raise ValueError("the stress needs at least 2 rows; got 1")
        with using_threads(self.n_jobs):
            stress = self._stress_of(make_space(matrix, self.metric))
            return stress.value(positions, codes, self._lambdas()[-1])

    def _embed(self, space: Space, labels: Labels | None, rng: np.random.Generator) -> Array:
        lambdas, stress = self._lambdas(), self._stress_of(space)
        stages = [_codes(None, space.n_rows)] + ([] if labels is None else [labels.codes])
        all_rows = np.arange(space.n_rows)
        positions = classical_scaling(stress.distances, all_rows, self.n_components, rng)[0]
        self.n_iter_, monitor = len(stages) * len(lambdas), Monitor()

        def report(step: int) -> bool:
            return monitor.step(monitor.steps / self.n_iter_)

        with monitor.progress_bar(type(self).__name__) if self.verbose else nullcontext():
            for codes in stages:
                positions = lower_stress(stress, positions, codes, lambdas, report)
        positions = positions[space.equal_rows()]
        self.stress_ = stress.value(positions, stages[-1], lambdas[-1])
        return positions

    def _lambdas(self) -> Array:
        first = check_range("lambda_start", self.lambda_start, 0.01, 1)
        last = check_range("lambda_end", self.lambda_end, 0.01, 1)
        steps = check_whole("max_iter", self.max_iter)
        shrinking = np.linspace(first, last, int(_SHRINKING_SHARE * steps), endpoint=False)
        return np.r_[shrinking, np.full(steps - len(shrinking), last)]

    def _stress_of(self, space: Space) -> DistanceStress:
        require_memory(
            44 * space.n_rows**2,
            f"{type(self).__name__} on {space.n_rows:,} rows",
            "Fit on a sample and transform the rest, or use NeRV or ClassNeRV.",
        )
        return DistanceStress(distances_to(space, np.arange(space.n_rows)))


def _codes(labels: Labels | None, n_rows: int) -> Array:
    return np.full(n_rows, UNLABELLED) if labels is None else labels.codes
