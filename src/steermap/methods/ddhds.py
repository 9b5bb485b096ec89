"""Data-driven high-dimensional scaling (Lespinats, Verleysen, Giron and Fertil, 2007)."""

from contextlib import nullcontext
from dataclasses import dataclass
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
from steermap.spectral.scaling import distances_to, scale
from steermap.validation.labels import UNLABELLED, Labels
from steermap.validation.matrix import Array, as_map, as_matrix
from steermap.validation.parameters import check_range, check_whole

_FALLING_SHARE = 0.75  # λ rests at its last value for the remaining steps.


@dataclass(kw_only=True, repr=False, eq=False)
class DDHDS(MetricEmbedding):
    """The map that keeps the distances which are short in the data or in the map.

    It minimises Σ |δ - d| · F(min(δ, d)) from classical scaling, where F is a normal tail whose
    reach λ shrinks during the run. The formula has not been checked against the authors' text or
    code. Time and memory grow with the square of the number of rows. New rows are interpolated
    between their nearest training rows.

    Parameters
    ----------
    lambda_start, lambda_end : float from 0.01 to 1, default 0.9 and 0.1
        The first and last λ. A larger last one keeps longer distances, and fewer neighbours.
    max_iter : int, default 800
        The number of steps.

    Attributes
    ----------
    stress_ : the stress of the map, at the last λ.
    n_iter_ : the steps taken.
    """

    lambda_start: float = 0.9
    lambda_end: float = 0.1
    max_iter: int = 800

    def stress(self, X: Any, Z: Any, y: Any = None) -> float:
        """The exact stress of any map Z of X at `lambda_end`, summed over pairs. Needs no fit."""
        matrix = as_matrix(X)
        n_rows = matrix.shape[0]
        positions, codes = as_map(Z, n_rows), _codes(self._labels(y, n_rows), n_rows)
        if n_rows < 2:
            raise ValueError("a stress needs at least 2 rows; got 1")
        with using_threads(self.n_jobs):
            stress = self._stress_of(make_space(matrix, self.metric))
            return stress.value(positions, codes, self._reaches()[-1])

    def _embed(self, space: Space, labels: Labels | None, rng: np.random.Generator) -> Array:
        reaches, stress = self._reaches(), self._stress_of(space)
        stages = [_codes(None, space.n_rows)] + ([] if labels is None else [labels.codes])
        positions = scale(stress.distances, np.arange(space.n_rows), self.n_components, rng)[0]
        self.n_iter_, monitor = len(stages) * len(reaches), Monitor()
        with monitor.progress_bar(type(self).__name__) if self.verbose else nullcontext():
            for codes in stages:
                positions = lower_stress(
                    stress,
                    positions,
                    codes,
                    reaches,
                    lambda: monitor.step(monitor.steps / self.n_iter_),
                )
        positions = positions[space.equal_rows()]
        self.stress_ = stress.value(positions, stages[-1], reaches[-1])
        return positions

    def _reaches(self) -> Array:
        first = check_range("lambda_start", self.lambda_start, 0.01, 1)
        last = check_range("lambda_end", self.lambda_end, 0.01, 1)
        steps = check_whole("max_iter", self.max_iter)
        falling = np.linspace(first, last, int(_FALLING_SHARE * steps), endpoint=False)
        return np.r_[falling, np.full(steps - len(falling), last)]

    def _stress_of(self, space: Space) -> DistanceStress:
        require_memory(
            44 * space.n_rows**2,
            f"{type(self).__name__} on {space.n_rows:,} rows",
            "Fit on a sample and transform the rest, or use NeRV or ClassNeRV.",
        )
        return DistanceStress(distances_to(space, np.arange(space.n_rows)))


def _codes(labels: Labels | None, n_rows: int) -> Array:
    return np.full(n_rows, UNLABELLED) if labels is None else labels.codes
