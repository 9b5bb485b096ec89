"""Steps down a gradient, taken in place on float32 positions."""

import math
from typing import Any

import numpy as np

from steermap.runtime.jit import compiled
from steermap.runtime.threads import even_chunk, run_chunks
from steermap.validation.matrix import Array

# As in scikit-learn, so that its learning rates mean the same here.
_MOMENTUM, _GAIN_RISE, _GAIN_FALL, _MIN_GAIN = np.array([0.8, 0.2, 0.8, 0.01], np.float32)


class Momentum:
    """t-SNE's descent: a coordinate's gain grows while its gradient keeps one sign."""

    def __init__(self, positions: Array, longest_step: float) -> None:
        self._velocity, self._gains = np.zeros_like(positions), np.ones_like(positions)
        self._longest_step = np.float32(longest_step)

    def step(self, positions: Array, gradient: Array, rate: float) -> None:
        state = (self._velocity.ravel(), self._gains.ravel())
        slopes = np.ascontiguousarray(gradient, np.float32).ravel()
        _momentum_step(positions.ravel(), slopes, *state, np.float32(rate), self._longest_step)


class Adam:
    """Adam with one second moment per point, to favour no direction. `sizes` scale the steps."""

    def __init__(
        self, positions: Array, decays: tuple[float, float], sizes: Array | float = 1.0
    ) -> None:
        self._first, self._second = np.zeros_like(positions), np.zeros(len(positions))
        self._sizes = np.broadcast_to(sizes, len(positions)).astype(np.float32)
        self._decays, self._steps = decays, 0

    def step(self, positions: Array, gradient: Array, rate: float) -> None:
        self._steps += 1
        first, second = self._decays
        rate *= math.sqrt(1 - second**self._steps) / (1 - first**self._steps)
        gradient = np.ascontiguousarray(gradient, np.float32)
        arrays = (positions, gradient, self._first, self._second, self._sizes)
        numbers = np.array([first, second, rate], np.float32)

        def work(start: int, stop: int) -> None:
            _adam_step(tuple(array[start:stop] for array in arrays), numbers)

        run_chunks(work, len(positions), even_chunk(len(positions), 10_000))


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
