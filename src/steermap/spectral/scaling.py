"""Landmark MDS: classical scaling of some rows, from which every row is triangulated."""

from typing import Any

import numpy as np

from steermap.neighbors.space import Space
from steermap.runtime.memory import require_memory
from steermap.runtime.threads import run_chunks
from steermap.spectral.eigen import NEGLIGIBLE, fix_signs, leading_eigenpairs
from steermap.spectral.products import in_chunks, project
from steermap.validation.matrix import Array
from steermap.validation.parameters import check_whole

EXACT_ROWS = 3000  # Up to here, all distances take under 100 MB, so every row is a landmark.
_LANDMARKS_PER_CHUNK = 64


def choose_landmarks(
    n_landmarks: Any, n_rows: int, rng: np.random.Generator, *, auto: int
) -> Array:
    """Return sorted row indices. "auto" takes every row of small data, and `auto` rows of large."""
    if n_landmarks == "auto":
        n_landmarks = None if n_rows <= EXACT_ROWS else auto
    if n_landmarks is None or check_whole("n_landmarks", n_landmarks, least=4) >= n_rows:
        return np.arange(n_rows)
    return np.sort(rng.choice(n_rows, n_landmarks, replace=False))


def require_distance_table(n_rows: int, n_landmarks: int) -> None:
    require_memory(
        8 * n_landmarks * (n_rows + 4 * n_landmarks),
        f"The distances from {n_rows:,} rows to {n_landmarks:,} landmarks",
        "Set n_landmarks to a smaller number.",
    )


def distances_to(space: Space, landmarks: Array) -> Array:
    """Return the distances, of shape (rows, landmarks)."""
    table = np.empty((space.n_rows, len(landmarks)))

    def measure(start: int, stop: int) -> None:
        table[:, start:stop] = space.distances(landmarks[start:stop]).T

    run_chunks(measure, len(landmarks), _LANDMARKS_PER_CHUNK)
    return table


def classical_scaling(
    distances: Array, landmarks: Array, n_components: int, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Return the map, and the `radii` and `axes` that `triangulate` takes.

    `distances[i, l]` is from row i to row `landmarks[l]`. An axis whose eigenvalue is not
    positive is left at zero.
    """
    among = distances[landmarks]
    unit = among.max() or 1.0
    squares = np.square((among + among.T) / (2 * unit))
    means = squares.mean(axis=0)
    gram = (means + means[:, None] - means.mean() - squares) / 2
    constant = np.full(len(gram), len(gram) ** -0.5)
    values, vectors = leading_eigenpairs(gram, n_components, rng, trivial=constant)
    positive = values > NEGLIGIBLE * values[0]
    radii = np.sqrt(means) * unit
    axes = np.where(positive, -vectors / 2, 0) * np.sqrt(
        means.max() / np.where(positive, values, 1)
    )
    positions = in_chunks(lambda block: triangulate(block, radii, axes), distances)
    signs = fix_signs(positions)
    return positions * signs, radii, axes * signs


def triangulate(distances: Array, radii: Array, axes: Array) -> Array:
    """Place rows by their distances to the landmarks (de Silva and Tenenbaum, 2004).

    `radii` are the landmarks' root mean square distances to each other.
    """
    unit = radii.max() or 1.0  # Squares of the data's own units might overflow.
    return project(np.square(distances / unit), axes, np.square(radii / unit)) * unit
