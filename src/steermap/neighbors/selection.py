"""The k least of many distances.

A candidate is one 64-bit key: the bits of its float32 distance, then its index. Keys sort as
the pairs do. If ties went by index, the first rows of a file would be everyone's neighbours. So a
query with ties is searched again, with the indices scrambled in a way of its own. Copies of the
query, at distance 0, stay in order.
"""

import numpy as np

from steermap.runtime import lanes as ln
from steermap.runtime.jit import compiled, inline
from steermap.validation.matrix import Array

_NOTHING = (0x7F800000 << 32) | 0xFFFFFFFF  # Index -1 at distance infinity.
_LARGEST = float(np.finfo(np.float32).max)


def nearest_in_tiles(
    distances: Array, lengths: Array, tiles: Array, ids: Array, k: int
) -> tuple[Array, Array]:
    """Indices and values of the k least of `distances[q, :lengths[q]]`, for each query q.

    Lane l of the query's tile t is the point `ids[tiles[q, t], l]`.
    """
    minima = np.empty(ln.padded(3 * k + 16), np.float32)

    def least_keys(queries: Array, scramblers: Array) -> tuple[Array, Array]:
        keys = np.full((len(queries), k + k // 3 + 12), _NOTHING, np.int64)
        bits = distances.view(np.int32)
        _collect(distances, bits, lengths, tiles, ids, k, queries, scramblers, minima, keys)
        return _least(keys, k + 1)

    indices, values = least_keys(np.arange(len(lengths)), np.ones(len(lengths), np.uint32))
    rows, slots = np.nonzero(values[:, 1:] == values[:, :-1])
    if len(tied := np.unique(rows[_is_scrambled(values[rows, slots])])):
        scramblers, inverses = _scramblers(indices[tied, 0])
        found = least_keys(tied, scramblers)[0]
        decoded = ((found.astype(np.uint32) + 1) * inverses[:, None] - 1).view(np.int32)
        indices[tied] = np.where(_is_scrambled(values[tied]), decoded, found)
    return indices[:, :k], values[:, :k]


def _is_scrambled(values: Array) -> Array:
    return (values > 0) & (values < np.inf)


def _scramblers(nearest: Array) -> tuple[Array, Array]:
    """Return an odd multiplier for each query, and its inverse modulo 2³².

    It comes from the query's nearest row, so that it does not depend on the batch.
    """
    word = (nearest.astype(np.uint32) + 1) * np.uint32(0x9E3779B1)
    word = (word ^ (word >> 15)) * np.uint32(0x85EBCA6B)
    odd = inverse = word ^ (word >> 13) | 1
    for _ in range(4):  # Each of Newton's steps doubles the correct bits, from three.
        inverse = inverse * (2 - odd * inverse)
    return odd, inverse


def nearest_candidates(indices: Array, distances: Array, k: int) -> tuple[Array, Array]:
    """The k least of each row's few candidates, with their distances as float32."""
    bits = distances.astype(np.float32).view(np.int32).astype(np.int64)
    return _least(bits << 32 | indices.astype(np.uint32), k)


def _least(keys: Array, k: int) -> tuple[Array, Array]:
    keys.sort(axis=1)
    return keys.view(np.int32)[:, : 2 * k : 2], keys.view(np.float32)[:, 1 : 2 * k : 2]


def nearest_in_rows(distances: Array, k: int) -> tuple[Array, Array]:
    """Columns and values of the k least in each row of a float64 block."""
    n_rows, n_columns = distances.shape
    width = ln.padded(n_columns)
    # A power of two for each row brings any unit into float32's range, and keeps ties.
    # It comes from a middling distance, which one extreme row cannot move.
    middling = np.median(distances[:, :: max(1, n_columns // 15)], axis=1, keepdims=True)
    exponents = np.frexp(np.where(middling > 0, middling, distances.max(1, keepdims=True)))[1]
    rounded = np.full((n_rows, width), np.inf, np.float32)
    with np.errstate(over="ignore"):
        scaled = np.minimum(np.ldexp(distances, -exponents), _LARGEST / 2)
    rounded[:, :n_columns] = scaled + 0.0  # No negative zero.
    ids = np.arange(width, dtype=np.int32).reshape(-1, ln.WIDTH)
    tiles = np.tile(np.arange(len(ids), dtype=np.int32), (n_rows, 1))
    columns, _ = nearest_in_tiles(rounded, np.full(n_rows, width), tiles, ids, k)
    return columns, np.take_along_axis(distances, columns, axis=1)


@inline
def _bound(row: Array, length: int, k: int, minima: Array) -> float:
    """A distance that k candidates reach, and few more: the k-th least of buckets' minima."""
    used = min(len(minima), length)
    for bucket in range(0, used, ln.WIDTH):
        least = ln.load(row, bucket)
        for at in range(bucket + used, length, used):
            least = ln.minimum(least, ln.load(row, at))
        ln.store(minima, bucket, least)
    top = ln.splat(0)
    for bucket in range(0, used, ln.WIDTH):
        value = ln.load(minima, bucket)
        top = ln.maximum(top, ln.where(value <= _LARGEST, value, 0))
    low, high, trial = 0.0, _LARGEST, float(ln.largest(top))
    for _ in range(40):
        count = 0
        for bucket in range(0, used, ln.WIDTH):
            count += ln.bit_count(ln.bits(ln.load(minima, bucket) <= trial))
        if count >= k:
            high = trial
        else:
            low = trial
        if k <= count <= k + k // 32 + 1 or high == _LARGEST:
            break
        trial = (low + high) / 2
    return high


@compiled
def _collect(
    distances: Array,
    distance_bits: Array,
    lengths: Array,
    tiles: Array,
    ids: Array,
    k: int,
    queries: Array,
    scramblers: Array,
    minima: Array,
    keys: Array,
) -> None:
    room = keys.shape[1]
    for at in range(len(queries)):
        query = queries[at]
        row, kept = distances[query], keys[at]
        bound = _bound(row, lengths[query], k, minima)
        count, worst = 0, -1
        for tile in range(lengths[query] // ln.WIDTH):
            hits = ln.bits(ln.load(row, tile * ln.WIDTH) <= bound)
            while hits:
                lane = ln.lowest_bit(hits)
                hits &= hits - 1
                key = np.int64(distance_bits[query, tile * ln.WIDTH + lane]) << 32
                scrambler = np.int64(scramblers[at]) if key else 1
                key |= ((ids[tiles[query, tile], lane] + 1) * scrambler - 1) & 0xFFFFFFFF
                if count < room:
                    kept[count] = key
                    count += 1
                    continue
                if worst < 0:  # Only ties overfill the list.
                    worst = _worst(kept)
                if key < kept[worst]:
                    kept[worst], worst = key, -1


@inline
def _worst(keys: Array) -> int:
    worst = 0
    for at in range(len(keys)):
        if keys[at] > keys[worst]:
            worst = at
    return worst
