"""Metric MDS on landmarks: a layout whose distances are as near the data's as can be."""

import numpy as np

from steermap.runtime.jit import compiled
from steermap.runtime.threads import run_chunks
from steermap.spectral.scaling import classical_scaling
from steermap.validation.matrix import Array

_LANDMARK_STEPS, _ROW_STEPS = 60, 12
_ROWS_PER_CHUNK = 1024


def metric_scaling(distances: Array, landmarks: Array, n_axes: int) -> Array:
    """Lay out the landmarks by SMACOF from classical scaling, and then place each row among them.

    `distances[i, l]` is from row i to row `landmarks[l]`. The unit is the largest among those.
    """
    distances = distances / (distances[landmarks].max() or 1)
    rng, n_found = np.random.default_rng(0), min(n_axes, len(landmarks) - 1)
    positions = classical_scaling(distances, landmarks, n_found, rng)[0]
    positions = np.ascontiguousarray(np.pad(positions, [(0, 0), (0, n_axes - n_found)]), np.float32)
    distances, placed = distances.astype(np.float32), positions[landmarks]
    among = distances[landmarks]
    for _ in range(_LANDMARK_STEPS):
        _place(among, placed, np.ascontiguousarray(placed.T), 1)
    fixed = np.ascontiguousarray(placed.T)

    def work(start: int, stop: int) -> None:
        _place(distances[start:stop], positions[start:stop], fixed, _ROW_STEPS)

    run_chunks(work, len(positions), _ROWS_PER_CHUNK)
    return positions.astype(np.float64)


def _place(distances: Array, positions: Array, landmarks: Array, n_steps: int) -> None:
    _majorize(distances, positions, landmarks, n_steps, np.empty(landmarks.shape[1], np.float32))


@compiled
def _majorize(
    distances: Array, positions: Array, landmarks: Array, n_steps: int, ratios: Array
) -> None:
    """Guttman's step: go to the mean of the places at the right distance from each landmark."""
    for row in range(len(positions)):
        for _ in range(n_steps):
            ratios[:] = 1e-20
            for axis in range(len(landmarks)):
                own = positions[row, axis]
                for at in range(len(ratios)):
                    ratios[at] += (own - landmarks[axis, at]) * (own - landmarks[axis, at])
            for at in range(len(ratios)):
                ratios[at] = distances[row, at] / np.sqrt(ratios[at])
            for axis in range(len(landmarks)):
                own, total = positions[row, axis], np.float32(0)
                for at in range(len(ratios)):
                    total += landmarks[axis, at] + ratios[at] * (own - landmarks[axis, at])
                positions[row, axis] = total / len(ratios)
