"""The schedule of DD-HDS and ClassiMap."""

from collections.abc import Callable

import numpy as np

from steermap.engines.exact.distance_stress import DistanceStress
from steermap.optimize.descent import Stage, descend
from steermap.optimize.optimisers import Adam
from steermap.validation.matrix import Array

_ADAM = Adam((0.8, 0.95))


def lower_stress(
    stress: DistanceStress,
    start: Array,
    codes: Array,
    reaches: Array,
    report: Callable[[int], bool],
) -> Array:
    """One step of Adam at each of `reaches`. A line search would stall at the kinks."""
    unit = stress.deviation  # The length of the first step.
    positions = np.ascontiguousarray(start / unit, np.float32)

    def gradient(step: int) -> Array:
        return stress.gradient(unit * positions.astype(np.float64), codes, reaches[step])

    descend(Stage(len(reaches), _ADAM, rate=1.0), positions, gradient, report)
    # The first steps shake the map, which costs where the start was already exact.
    ends = unit * positions.astype(np.float64), start
    best = min(ends, key=lambda found: stress.value(found, codes, reaches[-1]))
    return best - best.mean(axis=0)
