"""Random numbers that depend on a seed and a counter, and not on who asks first."""

from typing import Any

import numpy as np

from steermap.runtime.jit import inline


@inline
def mix(seed: Any, counter: Any) -> Any:
    """Output `counter` of the SplitMix64 generator that starts at `seed`."""
    word = np.uint64(seed) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@inline
def uniform(seed: Any, counter: Any) -> float:
    """A draw from [0, 1)."""
    return float(np.int64(mix(seed, counter) >> np.uint64(11))) * 2.0**-53
