"""Affinities: the data's edge probabilities P.

Each has a sparse form on nearest neighbours, `edges`, for the fast engines, and a `complete` form
on all pairs, for the exact loss. Both give (P + Pᵀ)/2 or a union, unless asked for directed rows.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from steermap.coupling.bandwidths import entropic_bandwidths, fuzzy_bandwidths, with_fallback
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.space import Space, rows_per_block
from steermap.runtime.notices import warn
from steermap.runtime.threads import run_chunks, thread_count
from steermap.validation.labels import UNLABELLED
from steermap.validation.matrix import Array
from steermap.validation.parameters import check_range, check_whole, lowered

LOG_ZERO = -1e30  # Stands for ln 0, and keeps 0·ln 0 a number.
_FEW_NEIGHBORS = 30  # Fewer would save little time.


@dataclass(frozen=True)
class Complete:
    """ln P between any rows and all rows, and the bandwidths that it came from."""

    log_rows: Callable[[Array], Array]
    sigma: Array | None = None


@dataclass(frozen=True)
class Entropic:
    """β = softmax(-δ²/2σ²) in each row, with the σ that gives the row its perplexity.

    With `pooled`, the same kernel is normalised over all pairs, and rows sum to 1 on average.
    """

    perplexity: Any  # One number, or one per row.
    pooled: bool = False
    reach: float = 3.0  # The sparse form has this many times the perplexity in neighbours.

    @property
    def n_neighbors(self) -> int:
        widest = np.max(self.perplexity)
        return int(min(3 * widest, max(self.reach * widest, _FEW_NEIGHBORS)))

    def suited_to(self, space: Space) -> "Entropic":
        if np.ndim(self.perplexity):
            return self
        perplexity = check_range("perplexity", self.perplexity, least=1)
        graph = space.given_graph
        others = space.n_rows - 1 if graph is None else graph.n_neighbors
        if perplexity <= 0.75 * others:
            return self
        suited = max(others / 3, min(1.5, others))
        cause = f"there are only {space.n_rows} rows"
        if others < space.n_rows - 1:
            cause = f"the graph has only {others} neighbours per row"
        warn(f"perplexity is lowered from {perplexity:g} to {suited:.3g}, as {cause}")
        return replace(self, perplexity=suited)

    def directed(self, space: Space) -> Any:
        graph = space.neighbors(self.n_neighbors)
        beta, sigma = entropic_rows(graph.distances, self.perplexity, np.float32)
        if self.pooled:
            log_kernel = -((graph.distances / sigma[:, None]) ** 2) / 2
            beta = np.exp(log_kernel - log_kernel.max())
            beta *= space.n_rows / beta.sum()
        return _on_graph(graph, beta)

    def edges(self, space: Space) -> Any:
        return self.symmetric(self.directed(space))

    def symmetric(self, directed: Any) -> Any:
        return _with_reverse(directed, _mean)

    def complete(self, space: Space, directed: bool) -> Complete:
        n_rows, every = space.n_rows, np.arange(space.n_rows)
        perplexities = np.broadcast_to(self.perplexity, n_rows)

        def by_rows(work: Callable[[Array], Array]) -> Array:
            blocks = run_chunks(lambda *span: work(every[slice(*span)]), n_rows, block)
            return np.concatenate(blocks)

        def to_others(rows: Array) -> Array:
            distances = space.distances(rows)
            distances[np.arange(len(rows)), rows] = np.inf
            return distances

        block = rows_per_block(4 * n_rows)
        sigma = by_rows(lambda rows: entropic_bandwidths(to_others(rows), perplexities[rows]))
        sigma = with_fallback(sigma, to_others(every[:1]))
        log_sums = by_rows(lambda rows: _log_sums(_logits(to_others(rows), sigma[rows, None])))
        if self.pooled:
            log_sums = np.full(n_rows, np.logaddexp.reduce(log_sums) - np.log(n_rows))

        def log_rows(rows: Array) -> Array:
            distances = to_others(rows)
            out = _logits(distances, sigma[rows, None]) - log_sums[rows, None]
            if directed:
                return out
            return _log_mean(out, _logits(distances, sigma) - log_sums)

        return Complete(log_rows, sigma)


@dataclass(frozen=True)
class Fuzzy:
    """UMAP's P = exp(-max(0, δ - ρ)/σ) on the k - 1 nearest others, joined by fuzzy union."""

    size: int  # k, which counts the row itself.
    _: KW_ONLY
    connectivity: float = 1.0  # ρ is the distance to this nearest row, copies not counted.
    union_share: float = 1.0  # The rest of an edge's weight comes from the fuzzy intersection.

    @property
    def n_neighbors(self) -> int:
        return self.size - 1

    def suited_to(self, space: Space) -> "Fuzzy":
        size = check_whole("n_neighbors", self.size, least=2)
        size = lowered("n_neighbors", size, space.n_rows - 1, space.n_rows)
        if space.given_graph is not None and space.given_graph.n_neighbors < size - 1:
            size = space.given_graph.n_neighbors + 1
            warn(f"n_neighbors is lowered from {self.size} to {size}, which is all the graph has")
        return replace(self, size=size)

    def directed(self, space: Space) -> Any:
        graph = space.neighbors(self.n_neighbors)
        gaps = np.maximum(0, graph.distances - _connected_radii(graph, self.connectivity)[:, None])
        if self.connectivity >= 1:
            sigma = fuzzy_bandwidths(gaps, np.log2(self.size))
        else:  # The solver measures from a row's smallest gap, so give it one of 0, which adds 1.
            sigma = fuzzy_bandwidths(np.pad(gaps, [(0, 0), (1, 0)]), np.log2(self.size) + 1)
        sigma = with_fallback(sigma, gaps)
        return _on_graph(graph, np.exp(-gaps / sigma[:, None]))

    def edges(self, space: Space) -> Any:
        return self.symmetric(self.directed(space))

    def symmetric(self, directed: Any) -> Any:
        return _with_reverse(directed, _union if self.union_share == 1 else self._blend)

    def _blend(self, p: Any, reverse: Any) -> Any:
        share = np.float32(self.union_share)
        blend = share * _union(p, reverse) + (1 - share) * (p * reverse)
        np.minimum(blend.data, 1, out=blend.data)
        return blend

    def complete(self, space: Space, directed: bool) -> Complete:
        return on_all_pairs(self.edges(space))


@dataclass(frozen=True)
class SupervisedFuzzy(Fuzzy):
    """The fuzzy union with edges between classes weakened, and each row's best restored to 1."""

    codes: Array
    target_weight: float

    def symmetric(self, directed: Any) -> Any:
        union = super().symmetric(directed).astype(np.float64)
        owners = np.repeat(np.arange(len(self.codes)), np.diff(union.indptr))
        own, other = self.codes[owners], self.codes[union.indices]
        penalty = np.where(own == other, 0, 2.5 / max(1 - self.target_weight, 1e-12))
        union.data *= np.exp(-np.where((own == UNLABELLED) | (other == UNLABELLED), 1, penalty))
        peaks = union.max(axis=1).toarray().ravel()
        union.data /= np.where(peaks > 0, peaks, 1)[owners]
        return _with_reverse(union.astype(np.float32), _union)


Affinity: TypeAlias = Entropic | Fuzzy


def entropic_rows(
    distances: Array, perplexity: float | Array, dtype: type = np.float64
) -> tuple[Array, Array]:
    """β and σ for rows of distances to neighbours."""
    sigma = with_fallback(entropic_bandwidths(distances, perplexity), distances)
    beta: Array = np.empty(distances.shape, dtype)

    def work(start: int, stop: int) -> None:
        logits = _logits(distances[start:stop], sigma[start:stop, None])
        weights = np.exp(logits - logits.max(axis=1, keepdims=True), dtype=dtype)
        np.divide(weights, weights.sum(axis=1, keepdims=True), out=beta[start:stop])

    run_chunks(work, len(beta), rows_per_block(8 * distances.shape[1]))
    return beta, sigma


def on_all_pairs(edges: Any) -> Complete:
    def log_rows(rows: Array) -> Array:
        p = edges[rows].toarray().astype(np.float64)
        return np.log(p, out=np.full_like(p, LOG_ZERO), where=p > 0)

    return Complete(log_rows)


def _connected_radii(graph: NeighborGraph, rank: float) -> Array:
    """Each row's distance to its neighbour of that rank, interpolated. Rank 0 is the row itself."""
    distances, rows = graph.distances, np.arange(len(graph.distances))
    n_copies, n_found = (distances == 0).sum(axis=1), (distances < np.inf).sum(axis=1)

    def at(whole: int) -> Array:
        column = np.minimum(n_copies + whole, n_found) - 1
        return np.where(column >= 0, distances[rows, column], 0)

    whole, part = divmod(min(rank, graph.n_neighbors), 1)
    below = at(int(whole))
    return below + part * (at(int(whole) + 1) - below) if part else below


def _logits(distances: Array, sigma: Array) -> Array:
    return np.maximum(-0.5 * (distances / sigma) ** 2, LOG_ZERO)


def _log_sums(logits: Array) -> Array:
    peaks = logits.max(axis=1, keepdims=True)
    return peaks[:, 0] + np.log(np.exp(np.maximum(logits - peaks, -80)).sum(axis=1))


def _log_mean(a: Array, b: Array) -> Array:
    # np.logaddexp, which is not vectorised, takes five times as long.
    return np.maximum(a, b) + np.log(0.5 + 0.5 * np.exp(np.maximum(-np.abs(a - b), -80)))


def _on_graph(graph: NeighborGraph, values: Array) -> Any:
    n_rows, k = values.shape
    starts = np.arange(0, n_rows * k + 1, k, dtype=np.int32 if n_rows * k < 2**30 else np.int64)
    columns, weights = np.empty((n_rows, k), np.int32), np.empty((n_rows, k), np.float32)

    def work(start: int, stop: int) -> None:
        rows = slice(start, stop)
        # Smaller weights pull on nothing, and would be slow subnormals in float32.
        kept = np.where((values[rows] > 1e-20) & (graph.distances[rows] < np.inf), values[rows], 0)
        # Sorted by column, as SciPy merges sorted rows and scatters others across memory.
        keys = graph.indices[rows].astype(np.int64) << 32 | kept.astype(np.float32).view(np.uint32)
        keys.sort(axis=1)
        columns[rows], weights[rows] = keys >> 32, keys.astype(np.uint32).view(np.float32)

    run_chunks(work, n_rows, rows_per_block(8 * k))
    return sparse.csr_array((weights.ravel(), columns.ravel(), starts), (n_rows, n_rows))


def _with_reverse(p: Any, combine: Callable[[Any, Any], Any]) -> Any:
    """combine(P, Pᵀ), a band of rows on each thread. The bits don't depend on the bands."""
    n_rows = p.shape[0]

    def work(start: int, stop: int) -> Any:
        own = p[start:stop]
        own.sum_duplicates()  # The gaps in a row are all edges to itself.
        reverse = p[:, start:stop].T.tocsr()
        reverse.sum_duplicates()
        return combine(own, reverse)

    # On large data, more bands than threads keep the temporary copies small.
    n_bands = min(1 + n_rows // 8192, max(thread_count(), 4 * (n_rows > 300_000)))
    return _stacked(run_chunks(work, n_rows, -(-n_rows // n_bands)))


def _stacked(bands: list[Any]) -> Any:
    """`sparse.vstack` on all threads. It empties the list, to free each band once it is copied."""
    starts = np.r_[0, np.cumsum(np.concatenate([np.diff(band.indptr) for band in bands]))]
    offsets = np.cumsum([0, *(band.nnz for band in bands)])
    starts = starts.astype(np.int32 if offsets[-1] < 2**31 else np.int64)
    columns, values = np.empty(offsets[-1], starts.dtype), np.empty(offsets[-1], np.float32)

    def copy(at: int, _: int) -> None:
        band, bands[at], span = bands[at], None, slice(offsets[at], offsets[at + 1])
        columns[span], values[span] = band.indices, band.data

    run_chunks(copy, len(bands), 1)
    return sparse.csr_array((values, columns, starts), (len(starts) - 1,) * 2)


def _mean(p: Any, reverse: Any) -> Any:
    total = p + reverse
    total.data /= 2
    return total


def _union(p: Any, reverse: Any) -> Any:
    union = p + reverse - p * reverse
    np.minimum(union.data, 1, out=union.data)
    return union
