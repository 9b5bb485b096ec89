"""The schedule of DD-HDS and ClassiMap."""

from collections.abc import Callable

import numpy as np

from steermap.engines.exact.distance_stress import DistanceStress
from steermap.optimize.optimisers import Adam
from steermap.validation.matrix import Array

_DECAYS = (0.8, 0.95)


def lower_stress(
    stress: DistanceStress,
    start: Array,
    codes: Array,
    reaches: Array,
    advance: Callable[[], object],
) -> Array:
    """One step of Adam at each of `reaches`. A line search would stall at the kinks."""
    unit = stress.deviation  # The length of the first step.
    positions = np.ascontiguousarray(start / unit, np.float32)
    optimiser = Adam(positions, _DECAYS)
    for step, reach in enumerate(reaches):
        gradient = stress.gradient(unit * positions.astype(np.float64), codes, reach)
        optimiser.step(positions, gradient, 1 - step / len(reaches))
        advance()
    # The first steps shake the map, which costs where the start was already exact.
    ends = unit * positions.astype(np.float64), start
    best = min(ends, key=lambda found: stress.value(found, codes, reaches[-1]))
    return best - best.mean(axis=0)
