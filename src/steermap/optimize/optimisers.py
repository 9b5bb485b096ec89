"""Steps down a gradient, taken in place on float32 positions."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any, TypeAlias

import numpy as np

from steermap.runtime.jit import compiled
from steermap.runtime.threads import even_chunk, run_chunks
from steermap.validation.matrix import Array

# As in scikit-learn, so that its learning rates mean the same here.
_MOMENTUM, _GAIN_RISE, _GAIN_FALL, _MIN_GAIN = np.array([0.8, 0.2, 0.8, 0.01], np.float32)
SMALLEST_MAP = 1e-4  # The size at which t-SNE starts.

Move: TypeAlias = Callable[[Array, float], None]  # Takes one step, given a gradient and a rate.


@dataclass(frozen=True)
class Momentum:
    """t-SNE's descent: a coordinate's gain grows while its gradient keeps one sign."""

    longest_step: float

    def start(self, positions: Array, order: Array | slice) -> Move:
        state = np.zeros(positions.size, np.float32), np.ones(positions.size, np.float32)
        longest, steps = np.float32(self.longest_step), count()

        def move(gradient: Array, rate: float) -> None:
            slopes = np.ascontiguousarray(gradient, np.float32).ravel()
            _momentum_step(positions.ravel(), slopes, *state, np.float32(rate), longest)
            if next(steps) % 10 == 0:
                _keep_resolved(positions)

        return move


@dataclass(frozen=True)
class Adam:
    """Adam with one second moment per point, to favour no direction."""

    decays: tuple[float, float]
    sizes: Array | float = 1.0  # A factor on each row's steps.

    def start(self, positions: Array, order: Array | slice) -> Move:
        sizes = np.broadcast_to(self.sizes, len(positions))[order].astype(np.float32)
        state = np.zeros_like(positions), np.zeros(len(positions)), sizes
        (first, second), steps = self.decays, count(1)

        def move(gradient: Array, rate: float) -> None:
            step = next(steps)
            rate *= math.sqrt(1 - second**step) / (1 - first**step)
            arrays = (positions, np.ascontiguousarray(gradient, np.float32), *state)
            numbers = np.array([first, second, rate], np.float32)

            def work(start: int, stop: int) -> None:
                _adam_step(tuple(array[start:stop] for array in arrays), numbers)

            run_chunks(work, len(positions), even_chunk(len(positions), 10_000))

        return move


def _keep_resolved(positions: Array) -> None:
    """Exaggeration can shrink a map without end; float32 must still tell its points apart."""
    sample = positions[:: 1 + len(positions) // 500]
    if np.ptp(sample, axis=0).max() < SMALLEST_MAP:
        positions -= positions.mean(axis=0, dtype=np.float64).astype(np.float32)
        positions *= max(1, SMALLEST_MAP / max(np.abs(positions).max(), 1e-30))


@compiled
def _momentum_step(
    positions: Array, gradient: Array, velocity: Array, gains: Array, rate: Any, longest: Any
) -> None:
    for at in range(len(positions)):
        downhill = (gradient[at] > 0) != (velocity[at] > 0)
        gains[at] = gains[at] + _GAIN_RISE if downhill else max(gains[at] * _GAIN_FALL, _MIN_GAIN)
        step = _MOMENTUM * velocity[at] - rate * gains[at] * gradient[at]
        velocity[at] = min(max(step, -longest), longest)
        positions[at] += velocity[at]


@compiled
def _adam_step(arrays: Any, numbers: Array) -> None:
    positions, gradient, first, second, sizes = arrays
    first_decay, second_decay, rate = numbers
    for i in range(len(positions)):
        square = 1e-24
        for axis in range(positions.shape[1]):
            square += np.float64(gradient[i, axis]) ** 2
        second[i] = square + second_decay * (second[i] - square)
        step = rate * sizes[i] / math.sqrt(second[i])
        for axis in range(positions.shape[1]):
            first[i, axis] = gradient[i, axis] + first_decay * (first[i, axis] - gradient[i, axis])
            positions[i, axis] -= step * first[i, axis]
