"""Best-first search along the links of a neighbour graph, by the distances of rounded rows."""

import numpy as np

from steermap.neighbors.quantized import QuantizedRows
from steermap.runtime import lanes as ln
from steermap.runtime.byte_products import STEP, byte_dot
from steermap.runtime.jit import compiled, inline
from steermap.runtime.threads import run_chunks, thread_count
from steermap.validation.matrix import Array

_AHEAD = 4  # Rows that are on their way from memory while one is compared.
_EMPTY = (1 << 63) - 1  # Sorts last, and counts as followed.


def links_both_ways(nearest: Array) -> Array:
    """Each row's neighbours, then as many rows that rank it highest, or else the row itself."""
    nearest = np.ascontiguousarray(nearest)
    links = np.empty((len(nearest), 2 * nearest.shape[1]), np.int32)
    counts = np.empty(len(nearest), np.int32)
    # Every task reads all lists and writes only its own rows, so the cut changes nothing.
    chunk = -(-len(nearest) // thread_count())
    run_chunks(lambda *rows: _link(nearest, links, counts, *rows), len(nearest), chunk)
    return links


def follow_links(
    points: QuantizedRows, links: Array, rows: Array, seeds: Array, depth: int
) -> Array:
    """Improve the rows' distinct `seeds`, until the nearest `depth` have no new links to offer."""
    found = np.empty(seeds.shape, np.int32)
    seen = np.zeros(len(links) // 64 + 1, np.int64)
    # A search that fills this stops, which bounds its time.
    trail = np.empty(seeds.shape[1] + 2 * (depth + 1) * links.shape[1], np.int32)
    best = np.empty(max(depth, seeds.shape[1]), np.int64)
    queries = points[rows]
    codes = queries.codes.astype(np.int16)
    _follow(
        points.codes,
        points.sizes,
        links,
        codes,
        queries.sizes,
        seeds,
        depth,
        seen,
        trail,
        best,
        found,
    )
    return found


@compiled
def _link(nearest: Array, links: Array, counts: Array, start: int, stop: int) -> None:
    k, width = nearest.shape[1], links.shape[1]
    for row in range(start, stop):
        counts[row] = k
        for slot in range(width):
            links[row, slot] = nearest[row, slot] if slot < k else row
    for rank in range(k):
        for source in range(len(nearest)):
            row = nearest[source, rank]
            if start <= row < stop and counts[row] < width:
                known = False
                for slot in range(k):
                    known |= links[row, slot] == source
                if not known:
                    links[row, counts[row]] = source
                    counts[row] += 1


@inline
def _prefetch_row(codes: Array, row: int) -> None:
    for at in range(0, codes.shape[1], STEP):
        ln.prefetch(codes, row * codes.shape[1] + at)


@compiled
def _follow(
    codes: Array,
    sizes: Array,
    links: Array,
    queries: Array,
    query_sizes: Array,
    seeds: Array,
    depth: int,
    seen: Array,
    trail: Array,
    best: Array,
    found: Array,
) -> None:
    # `best` holds sorted keys: a distance's bits, the row, and 1 if its links were followed.
    beam = len(best)
    for query in range(len(seeds)):
        code, step, norm = queries[query], query_sizes[query, 0], query_sizes[query, 1]
        for slot in range(beam):
            best[slot] = _EMPTY
        offered, n_seen, cursor = seeds[query], 0, 0
        while True:
            first = n_seen
            for row in offered:  # Without a branch, which would be mispredicted half the time.
                trail[n_seen] = row
                n_seen += 1 - (seen[row >> 6] >> (row & 63) & 1)
                seen[row >> 6] |= 1 << (row & 63)
            for at in range(first - _AHEAD, n_seen):
                if at + _AHEAD < n_seen:
                    _prefetch_row(codes, trail[at + _AHEAD])
                    ln.prefetch(sizes, 2 * trail[at + _AHEAD])
                if at < first:
                    continue
                row = trail[at]
                product = 2.0 * step * sizes[row, 0] * byte_dot(code, codes[row])
                square = np.float32(abs(norm + sizes[row, 1] - product))
                key = np.int64(square.view(np.int32)) << 32 | row << 1
                if key < best[beam - 1]:
                    ln.prefetch(links, row * links.shape[1])
                    slot = beam - 1
                    while slot > 0 and best[slot - 1] > key:
                        best[slot] = best[slot - 1]
                        slot -= 1
                    best[slot] = key
                    cursor = min(cursor, slot)
            while cursor < depth and best[cursor] & 1:
                cursor += 1
            if cursor == depth or n_seen + links.shape[1] > len(trail):
                break
            best[cursor] |= 1
            offered = links[(best[cursor] & 0xFFFFFFFF) >> 1]
        for slot in range(found.shape[1]):
            found[query, slot] = (best[slot] & 0xFFFFFFFF) >> 1
        for at in range(n_seen):
            seen[trail[at] >> 6] = 0
