"""The parts of curves and comparisons that both the figures and the report draw."""

import numpy as np

from steermap.analysis.comparison_result import Comparison, CurveBand
from steermap.indicators.curves import Curves
from steermap.indicators.scores import Indicator
from steermap.plots.wording import CURVES
from steermap.validation.matrix import Array


def first_maps(comparison: Comparison) -> dict[str, Array]:
    """Each method's map at its first seed."""
    if not comparison.maps:
        failures = "; ".join(f"{name}: {why}" for name, why in comparison.failures.items())
        raise ValueError(f"there is nothing to show, as every method failed ({failures})")
    return {method: next(iter(by_seed.values())) for method, by_seed in comparison.maps.items()}


def shown_indicators(result: Curves | Comparison) -> list[Indicator]:
    """Return the default curves, without the class indicators if there were no labels."""
    if isinstance(result, Comparison):
        by_seed = result.curves[next(iter(first_maps(result)))]
        result = next(iter(by_seed.values()))
    return [name for name in CURVES if getattr(result, name) is not None]


def error_band(curves: Curves, indicator: Indicator) -> CurveBand:
    """One map's curve, with a band of two standard errors on each side."""
    values, margin = getattr(curves, indicator), 2 * curves.standard_errors[indicator]
    return up_to_half(CurveBand(curves.k, values - margin, values, np.minimum(values + margin, 1)))


def up_to_half(band: CurveBand) -> CurveBand:
    """The part that is drawn. Past half the rows, "near" has lost its meaning."""
    drawn = band.k <= max(2, (band.k[-1] + 2) // 2)
    return CurveBand(*(line[drawn] for line in band))


def marked_size(band: CurveBand, size: float | None) -> tuple[float, float] | None:
    """The point of a curve at a neighbourhood size, if the curve reaches it."""
    if size is None or not band.k[0] <= size <= band.k[-1]:
        return None
    value = float(np.interp(size, band.k, band.median))
    return (size, value) if np.isfinite(value) else None


def marked_name(comparison: Comparison, method: str) -> str:
    """The title of a method's map, which says whether labels shaped it."""
    return f"{method} (steered)" if method in comparison.steered else method
