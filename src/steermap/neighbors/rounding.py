"""Undo rounding, whose steps would look like gaps in the data."""

import numpy as np

from steermap.neighbors.copies import hash_rows
from steermap.neighbors.search import make_space
from steermap.neighbors.space import Space
from steermap.runtime.hashing import uniform
from steermap.runtime.jit import compiled
from steermap.validation.matrix import Array, to_dense

# Over more columns, the steps blur each other.
_MAX_COLUMNS = 256
# In standard deviations. A finer step does no harm, and a wider one is a gap whatever its cause.
_MIN_STEP, _MAX_STEP = 0.05, 4.0
_SAMPLED_ROWS = 2000


def without_rounding(space: Space, like: Space | None = None) -> Space:
    """Spread each value evenly over the step of its column, as seen here or in `like`.

    A row's shift depends on its values alone. Metrics that compare categories are left as they are.
    """
    is_continuous = space.points is not None or space.metric in ("manhattan", "chebyshev")
    if not is_continuous or space.matrix.shape[1] > _MAX_COLUMNS:
        return space
    like = like or space
    steps = _steps(to_dense(like.matrix[like.distinct_rows()[:_SAMPLED_ROWS]], np.float64))
    if not steps.any():
        return space
    values = np.array(to_dense(space.matrix), np.float64)
    _spread(values, steps, hash_rows(space.matrix))
    return make_space(values, space.metric)


def _steps(values: Array) -> Array:
    """The usual distance between a column's neighbouring values, or 0 where it needs no care."""
    units = np.abs(values).max(axis=0) + np.finfo(float).tiny  # No square may overflow.
    ordered = np.sort(values / units, axis=0)
    gaps = np.sort(np.diff(ordered, axis=0, prepend=ordered[:1]), axis=0)
    # The lower median of the gaps that are not 0, which come last.
    steps = gaps[-1 - np.count_nonzero(gaps, axis=0) // 2, np.arange(len(units))]
    deviations = ordered.std(axis=0)
    return units * steps * (steps > _MIN_STEP * deviations) * (steps <= _MAX_STEP * deviations)


@compiled
def _spread(values: Array, steps: Array, seeds: Array) -> None:
    for row in range(len(values)):
        for column in range(len(steps)):
            values[row, column] += steps[column] * (uniform(seeds[row], column) - 0.5)
