"""What is drawn of curves and comparisons, alike in figures and in the page."""

import numpy as np

from steermap.comparison import Comparison
from steermap.data.matrix import Array
from steermap.indicators.curves import Curves
from steermap.reporting.wording import CURVES


def first_maps(comparison: Comparison) -> dict[str, Array]:
    """Each method's map at its first seed."""
    if not comparison.maps:
        failures = "; ".join(f"{name}: {why}" for name, why in comparison.failures.items())
        raise ValueError(f"there is nothing to show, as every method failed ({failures})")
    return {method: next(iter(by_seed.values())) for method, by_seed in comparison.maps.items()}


def shown_indicators(result: Curves | Comparison) -> list[str]:
    """The usual curves, less those that need labels if there were none."""
    if isinstance(result, Comparison):
        by_seed = result.curves[next(iter(first_maps(result)))]
        result = next(iter(by_seed.values()))
    return [name for name in CURVES if getattr(result, name) is not None]


def up_to_half(k: Array) -> Array:
    """Which sizes are drawn. Past half the rows, "near" has lost its meaning."""
    return k <= max(2, (k[-1] + 2) // 2)


def marked_size(k: Array, values: Array, size: float | None) -> tuple[float, float] | None:
    """The point of a curve at a neighbourhood size, if the curve reaches it."""
    if size is None or not k[0] <= size <= k[-1]:
        return None
    value = float(np.interp(size, k, values))
    return (size, value) if np.isfinite(value) else None
