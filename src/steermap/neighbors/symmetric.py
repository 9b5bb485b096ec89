"""Make weighted neighbour lists symmetric, with no transposed copy of them."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from steermap.runtime import lanes as ln
from steermap.runtime.jit import compiled
from steermap.runtime.threads import run_chunks, thread_count
from steermap.validation.matrix import Array

_ROWS_PER_CHUNK = 8192
_MAX_BANDS = 4  # Every band reads all the lists, and writes only its own rows.


def symmetric(indices: Array, weights: Array, on_sum: float, on_product: float = 0.0) -> Any:
    """Return the CSR matrix of on_sum·(p + q) + on_product·p·q, without its zeros.

    Here p is the weight of an edge in the lists, and q that of its reverse, or else 0. A row holds
    its own neighbours first, and then the other rows that list it.
    """
    lists = np.empty(indices.shape, np.int32)  # The indices may be a view of wider lists.
    run_chunks(lambda a, b: np.copyto(lists[a:b], indices[a:b]), len(lists), _ROWS_PER_CHUNK)
    weights, factors = np.ascontiguousarray(weights, np.float32), (float(on_sum), float(on_product))
    n_rows, joined, sizes = len(lists), np.empty_like(weights), np.empty(len(lists), np.int32)
    run_chunks(partial(_join, lists, weights, factors, joined, sizes), n_rows, _ROWS_PER_CHUNK)
    del weights
    _count_one_way(lists, joined, sizes)
    starts = np.r_[0, np.cumsum(sizes)]
    columns, values = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
    ends, band = starts[:-1].copy(), -(-n_rows // min(thread_count(), _MAX_BANDS))
    run_chunks(partial(_fill, lists, joined, ends, columns, values), n_rows, band)
    starts = starts.astype(np.int32 if starts[-1] < 2**31 else np.int64)
    return sparse.csr_array((values, columns, starts), (n_rows, n_rows))


def undirected(neighbors: Array) -> sparse.csr_array:
    """An edge weighs 1 if one row lists the other, and 2 if both do."""
    return symmetric(neighbors, np.ones(neighbors.shape, np.float32), on_sum=1)


@compiled
def _join(
    lists: Array, weights: Array, factors: Any, joined: Array, sizes: Array, start: int, stop: int
) -> None:
    """An edge whose reverse is not listed gets a minus sign."""
    (on_sum, on_product), k = factors, lists.shape[1]
    for row in range(start, stop):
        sizes[row] = 0
        for slot in range(k):
            coming = lists[min(row + 1, stop - 1), slot] * k
            for at in coming, coming + k - 1:
                ln.prefetch(lists, at)
                ln.prefetch(weights, at)
            other, back = lists[row, slot], np.int32(-1)
            for at in range(k):
                back = max(back, np.int32(at if lists[other, at] == row else -1))
            p, q = np.float64(weights[row, slot]), np.float64(weights[other, back])
            q *= back >= 0
            weight = np.float32(on_sum * (p + q) + on_product * (p * q))
            joined[row, slot] = weight if back >= 0 else -weight
            sizes[row] += weight > 0


@compiled
def _count_one_way(lists: Array, joined: Array, sizes: Array) -> None:
    for row in range(len(lists)):
        for slot in range(lists.shape[1]):
            sizes[np.uint32(lists[row, slot])] += joined[row, slot] < 0


@compiled
def _fill(
    lists: Array, joined: Array, ends: Array, columns: Array, values: Array, start: int, stop: int
) -> None:
    for row in range(start, stop):
        for slot in range(lists.shape[1]):
            if joined[row, slot] != 0:
                columns[ends[row]], values[ends[row]] = lists[row, slot], abs(joined[row, slot])
                ends[row] += 1
    for row in range(len(lists)):
        for slot in range(lists.shape[1]):
            other = lists[row, slot]
            if (joined[row, slot] < 0) & (start <= other) & (other < stop):
                columns[ends[other]], values[ends[other]] = row, -joined[row, slot]
                ends[other] += 1
