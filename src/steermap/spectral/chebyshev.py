"""Approximate eigenvectors of a large graph in a fixed time, for the spectral start."""

from typing import Any

import numpy as np

from steermap.runtime import lanes as ln
from steermap.runtime.jit import compiled
from steermap.runtime.threads import run_chunks
from steermap.spectral.eigen import iterative_eigenpairs
from steermap.validation.matrix import Array

# About 75 products in all. A start needs only the coarse layout, which the fit then refines.
_STEPS, _DEGREE = 3, 24
_MIN_SPARE_VECTORS = 6  # They widen the gap on which the wanted vectors converge.
# Eigenvalues from -1 up to the cutoff are damped. The first is a guess that suits neighbour graphs;
# later ones are the lowest eigenvalue found, but leave some of the spectrum undamped.
_FIRST_CUTOFF, _MAX_CUTOFF = 0.9, 0.9995
_ROWS_PER_CHUNK = 4096


def block_width(count: int) -> int:
    """Return how many vectors are iterated to find `count`. They fill whole SIMD registers."""
    return int(ln.padded(count + _MIN_SPARE_VECTORS))


def approximate_eigenvectors(
    graph: Any, trivial: Array, count: int, rng: np.random.Generator
) -> Array:
    """Return the leading eigenvectors of a normalised float32 graph, apart from `trivial`.

    Each step multiplies the vectors by a Chebyshev polynomial of the graph, which damps all but
    its top eigenvalues.
    """
    parts = (graph.indptr.astype(np.int64), graph.indices.astype(np.uint32), graph.data)
    shape = (len(trivial), block_width(count))
    buffers = ln.aligned(shape), ln.aligned(shape)

    def recur(source: Array, target: Array, *factors: float) -> None:
        run_chunks(
            lambda *rows: _recur(parts, source, target, factors, *rows), shape[0], _ROWS_PER_CHUNK
        )

    def filtered(vectors: Array, cutoff: float) -> Array:
        block, spare = buffers
        block[:] = vectors
        centre, radius = (cutoff - 1) / 2, (cutoff + 1) / 2
        for degree in range(_DEGREE):
            doubled = min(degree + 1, 2) / radius
            recur(block, spare, doubled, -doubled * centre, -float(degree > 0))
            block, spare = spare, block
        return block

    def multiply(vectors: Array) -> Array:
        """By graph - I, whose top eigenvalues are near 0, where float32 can tell them apart."""
        block, product = buffers
        block[:] = vectors
        recur(block, product, 1.0, -1.0, 0.0)
        return product

    def refiltered(vectors: Array, values: Array) -> Array:
        return filtered(vectors, float(np.clip(1 + values[-1], 0, _MAX_CUTOFF)))

    start = filtered(rng.random(shape, np.float32) - 0.5, _FIRST_CUTOFF)
    found = iterative_eigenpairs(
        multiply, start, count, _STEPS, trivial=trivial, polynomial_filter=refiltered
    )
    return found.vectors.astype(np.float64)


@compiled
def _recur(graph: Any, source: Array, target: Array, factors: Any, start: int, stop: int) -> None:
    """target = a·(graph @ source) + b·source + c·target."""
    starts, columns, weights = graph
    a, b, c = factors
    width = source.shape[1]
    for i in range(start, stop):
        for offset in range(0, width, ln.WIDTH):
            product, here = ln.splat(0), i * width + offset
            for at in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
                product += weights[at] * ln.load(source, columns[at] * width + offset)
            ln.store(
                target, here, a * product + b * ln.load(source, here) + c * ln.load(target, here)
            )
