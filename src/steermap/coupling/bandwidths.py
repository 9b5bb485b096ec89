"""Solve each row for the width of its kernel. Distances of infinity are gaps in a row."""

import math

import numpy as np

from steermap.neighbors.space import rows_per_block
from steermap.runtime import lanes as ln
from steermap.runtime.jit import compiled, inline
from steermap.runtime.threads import run_chunks
from steermap.validation.matrix import Array

_TOLERANCE = 2e-6
_NEGLIGIBLE_LOGIT = 60.0


def entropic_bandwidths(
    distances: Array, perplexity: float | Array, counts: Array | None = None
) -> Array:
    """σ for which softmax(-δ²/2σ²) has the perplexity; NaN where every σ gives the same row.

    `counts` says how many points each column stands for.
    """
    targets = np.broadcast_to(np.asarray(perplexity, np.float64), len(distances)).copy()
    return _solve_rows(distances, targets, counts, entropic=True)


def fuzzy_bandwidths(gaps: Array, total: float) -> Array:
    """σ for which exp(-gap/σ) sums to `total`; NaN where every σ gives the same row."""
    return _solve_rows(gaps, np.full(len(gaps), total), None, entropic=False)


def with_fallback(sigma: Array, distances: Array) -> Array:
    """Give the typical σ to rows that have none, and keep near-copies from having a tiny one.

    If no row has one, some `distances` give the scale.
    """
    solved = sigma[np.isfinite(sigma)]
    typical = (
        np.median(solved)
        if len(solved)
        else np.max(distances[distances < np.inf], initial=0) or 1.0
    )
    return np.where(np.isfinite(sigma), np.maximum(sigma, 1e-4 * typical), typical)


def map_unit(sigma: Array) -> float:
    """The length in which the typical row's kernel, exp(-δ²/2σ²), is exp(-d²)."""
    return float(np.sqrt(2) * np.median(sigma))


def _solve_rows(distances: Array, targets: Array, counts: Array | None, entropic: bool) -> Array:
    sigma, width = np.empty(len(distances)), distances.shape[1]

    sizes = np.ones(width) if counts is None else counts

    def work(start: int, stop: int) -> None:
        rows, scratch = slice(start, stop), np.zeros((2, ln.padded(width)), np.float32)
        block = np.ascontiguousarray(distances[rows], np.float64)
        _solve(block, sizes, targets[rows], entropic, scratch, sigma[rows])

    run_chunks(work, len(distances), rows_per_block(4 * width))
    return sigma


@compiled
def _solve(
    distances: Array, sizes: Array, targets: Array, entropic: bool, scratch: Array, sigma: Array
) -> None:
    gaps, weights = scratch[0], scratch[1]
    for i in range(len(distances)):
        least, most = np.inf, 0.0
        for distance in distances[i]:
            least = min(least, distance)
            most = max(most, distance if distance < np.inf else 0.0)
        if not least < most:
            sigma[i] = np.nan
            continue
        # Gaps from the nearest, relative to the farthest: float32 then holds any row.
        count, ties, least_gap, sum_, per_most = 0, 0, 1.0, 0.0, 1 / most
        for column, distance in enumerate(distances[i]):
            if distance < np.inf:
                gap = (distance - least) * per_most
                gap *= (distance + least) * per_most if entropic else 1.0
                gaps[count], weights[count] = gap, sizes[column]
                count, ties, sum_ = count + 1, ties + (gap == 0), sum_ + gap
                least_gap = min(least_gap, gap if gap > 0 else 1.0)
        target = min(targets[i], count - 0.05)
        if ties >= target:  # The nearest alone exceed the target, so leave the rest little.
            rate = 10 / least_gap
        else:
            rate = _newton(scratch, count, math.log(target), entropic, math.log(4 * count / sum_))
        sigma[i] = most / math.sqrt(2 * rate) if entropic else most / rate


@inline
def _newton(scratch: Array, count: int, goal: float, entropic: bool, log_rate: float) -> float:
    """The rate at which exp(-rate·gap) has the entropy, or the log of the sum, `goal`."""
    gaps, weights, low, high = scratch[0], scratch[1], -30.0, 80.0
    for _ in range(100):
        rate = math.exp(log_rate)
        mass, first, second = ln.splat(0), ln.splat(0), ln.splat(0)
        for at in range(0, count, ln.WIDTH):
            x = ln.minimum(ln.load(gaps, at) * rate, _NEGLIGIBLE_LOGIT)
            weight = ln.where(ln.first(count - at), ln.exp(-x) * ln.load(weights, at), 0)
            mass, first, second = mass + weight, first + weight * x, second + weight * x * x
        total = float(ln.total(mass))
        mean = ln.total(first) / total
        excess = math.log(total) + (mean if entropic else 0.0) - goal
        fall = ln.total(second) / total - mean * mean if entropic else mean
        low, high = (log_rate, high) if excess > 0 else (low, log_rate)
        if abs(excess) < _TOLERANCE or high - low < 1e-7:
            break
        log_rate += min(3.0, max(-3.0, excess / max(fall, 1e-12)))
        if not low < log_rate < high:
            log_rate = (low + high) / 2
    return rate
