"""The coupling's kernels and divergences for sixteen pairs at a time, shared by the engines."""

from typing import Any

import numpy as np

from steermap.coupling.divergences import BETWEEN, UNKNOWN, WITHIN, Divergence, NeRVDivergence
from steermap.coupling.kernels import TOUCHING, Gaussian, Kernel, Power, Student
from steermap.runtime import lanes as ln
from steermap.runtime.jit import inline
from steermap.runtime.lanes import Lanes
from steermap.validation.matrix import Array

GAUSSIAN, STUDENT, TAILED, POWER = range(4)


def kernel_numbers(kernel: Kernel) -> tuple[int, float, float]:
    """A kernel as its kind and two numbers: compiled code that takes a function is not cached."""
    match kernel:
        case Gaussian():
            return GAUSSIAN, 0.0, 0.0
        case Student(dof):
            return STUDENT if dof == 1 else TAILED, 1 / float(dof), float(dof)
        case Power(a, b):
            return POWER, float(np.log(a)), float(b)


def steering(divergence: Divergence, n_rows: int) -> tuple[Array, Array]:
    """NeRV's divergence's weights and padded classes. KL is the one that only counts misses."""
    nerv = divergence if isinstance(divergence, NeRVDivergence) else NeRVDivergence.blind(1, n_rows)
    codes = np.pad(nerv.codes.astype(np.float32), (0, ln.WIDTH))
    return nerv.weights.astype(np.float32), codes


def as_columns(positions: Array) -> Array:
    """Float32 coordinates, one padded row an axis."""
    columns = np.zeros((positions.shape[1], ln.padded(len(positions))), np.float32)
    columns[:, : len(positions)] = positions.T
    return columns


@inline
def evaluate(kernel: Any, squares: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """k, ln k and ∂ln k/∂d². The compiler drops whichever the caller leaves unused."""
    kind, a, b = kernel  # 1/dof and dof, or ln a and b.
    if kind == STUDENT:
        k = 1 / (1 + squares)
        return k, -ln.log(1 + squares), -k
    if kind == GAUSSIAN:
        return ln.exp(-squares), -squares, ln.splat(-1)
    # The other two are both a power of a linear function of d², and share one log and one exp.
    offset, factor, log_scale = (1.0, a, 0.0) if kind == TAILED else (TOUCHING, 1.0, a)
    base = offset + factor * squares
    log_k = -log_scale - b * ln.log(base)
    return ln.exp(log_k), log_k, -(b * factor) / base


@inline
def pair_weights(weights: Array, own: float, others: Lanes) -> tuple[Lanes, Lanes]:
    """The weights on missed and on false neighbours, given both ends' classes."""
    same, unknown = others == own, ln.minimum(others, own) < 0
    missed = ln.where(same, weights[WITHIN, 0], weights[BETWEEN, 0])
    false = ln.where(same, weights[WITHIN, 1], weights[BETWEEN, 1])
    return (
        ln.where(unknown, weights[UNKNOWN, 0], missed),
        ln.where(unknown, weights[UNKNOWN, 1], false),
    )


@inline
def nerv_terms(p: Lanes, q: Lanes, log_ratio: Lanes, weights: Any) -> tuple[Lanes, Lanes]:
    """The loss and ∂loss/∂ln q, with `log_ratio` = ln(q/p)."""
    missed, false = weights
    excess, surprise = q - p, q * log_ratio
    loss = missed * (excess - p * log_ratio) + false * (surprise - excess)
    return loss, missed * excess + false * surprise


@inline
def bernoulli(p: Lanes, push: Lanes, k: Lanes, log_k: Lanes) -> tuple[Lanes, Lanes]:
    """-[p ln Q + push·ln(1 - Q)] for Q = k/(1 + k), and its derivative in ln k."""
    return (p + push) * ln.log(1 + k) - p * log_k, (push * k - p) / (1 + k)


@inline
def squares_to(columns: Array, at: int, point: Array) -> Lanes:
    """Squared distances from a point to sixteen that are stored as columns."""
    squares = ln.splat(0)
    for axis in range(len(point)):
        offset = point[axis] - ln.load(columns, axis * columns.shape[1] + at)
        squares += offset * offset
    return squares
