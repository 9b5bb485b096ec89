"""Affinities: the data's edge probabilities P.

Each has a sparse form on nearest neighbours, `edges`, for the fast engines, and a `complete` form
on all pairs, for the exact loss. Both give (P + Pᵀ)/2 or a union, unless asked for directed rows.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from steermap.coupling.bandwidths import entropic_bandwidths, fuzzy_bandwidths, with_fallback
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.space import Space, rows_per_block
from steermap.neighbors.symmetric import symmetric
from steermap.runtime.notices import warn
from steermap.runtime.threads import run_chunks
from steermap.validation.labels import UNLABELLED
from steermap.validation.matrix import Array
from steermap.validation.parameters import check_range, check_whole, lowered

LOG_ZERO = -1e30  # Stands for ln 0, and keeps 0·ln 0 a number.
_FEW_NEIGHBORS = 32  # Fewer would save little time.
_MAX_FILL = 0.85  # The highest perplexity, over the neighbours, at which nearness still counts.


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

    def narrowed(self, n_rows: int, widest: float = 2) -> "Entropic":
        """The same with only the strongest edges: more take longer, and make no better map.

        The more rows there are, the closer together lie their neighbours, and the fewer suffice.
        """
        return replace(self, reach=float(np.interp(n_rows, (10_000, 30_000), (widest, 1))))

    def suited_to(self, space: Space) -> "Entropic":
        if np.ndim(self.perplexity):
            return self
        perplexity = check_range("perplexity", self.perplexity, least=1)
        graph = space.given_graph
        others = space.n_rows - 1 if graph is None else graph.n_neighbors
        if perplexity <= 0.75 * others or self.n_neighbors <= others:
            return self
        suited = max(others / 3, min(1.5, others))
        cause = f"there are only {space.n_rows} rows"
        if others < space.n_rows - 1:
            cause = f"the graph has only {others} neighbours per row"
        warn(f"perplexity is lowered from {perplexity:g} to {suited:.3g}, as {cause}")
        return replace(self, perplexity=suited)

    def edges(self, space: Space) -> Any:
        graph = space.neighbors(self.n_neighbors)
        return symmetric(graph.indices, self._weights(graph), on_sum=0.5)

    def _weights(self, graph: NeighborGraph) -> Array:
        perplexity = np.minimum(self.perplexity, _MAX_FILL * self.n_neighbors)
        beta, sigma = entropic_rows(graph.distances, perplexity, np.float32)
        if self.pooled:
            log_kernel = -((graph.distances / sigma[:, None]) ** 2) / 2
            beta = np.exp(log_kernel - log_kernel.max())
            beta *= len(beta) / beta.sum()
        return _without_negligible(beta)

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

    def edges(self, space: Space) -> Any:
        graph, share = space.neighbors(self.n_neighbors), self.union_share
        # The union is p + q - pq, and the intersection is pq.
        return symmetric(graph.indices, self.weights(graph), share, on_product=1 - 2 * share)

    def weights(self, graph: NeighborGraph) -> Array:
        gaps = np.maximum(0, graph.distances - _connected_radii(graph, self.connectivity)[:, None])
        if self.connectivity >= 1:
            sigma = fuzzy_bandwidths(gaps, np.log2(self.size))
        else:  # The solver measures from a row's smallest gap, so give it one of 0, which adds 1.
            sigma = fuzzy_bandwidths(np.pad(gaps, [(0, 0), (1, 0)]), np.log2(self.size) + 1)
        gaps /= -with_fallback(sigma, gaps)[:, None]
        return _without_negligible(np.exp(gaps, out=gaps))

    def complete(self, space: Space, directed: bool) -> Complete:
        return on_all_pairs(self.edges(space))


@dataclass(frozen=True)
class SupervisedFuzzy(Fuzzy):
    """The fuzzy union with edges between classes weakened, and each row's best restored to 1."""

    codes: Array
    target_weight: float

    def edges(self, space: Space) -> Any:
        union = super().edges(space).astype(np.float64)
        owners = np.repeat(np.arange(len(self.codes)), np.diff(union.indptr))
        own, other = self.codes[owners], self.codes[union.indices]
        penalty = np.where(own == other, 0, 2.5 / max(1 - self.target_weight, 1e-12))
        union.data *= np.exp(-np.where((own == UNLABELLED) | (other == UNLABELLED), 1, penalty))
        peaks = union.max(axis=1).toarray().ravel()
        p, q = (union.data / np.where(peaks > 0, peaks, 1)[end] for end in (owners, union.indices))
        union.data = _without_negligible((p + q - p * q).astype(np.float32))
        union.eliminate_zeros()
        return union


Affinity: TypeAlias = Entropic | Fuzzy


def entropic_rows(
    distances: Array, perplexity: float | Array, dtype: type = np.float64
) -> tuple[Array, Array]:
    """β and σ for rows of distances to neighbours."""
    sigma = with_fallback(entropic_bandwidths(distances, perplexity), distances)
    beta: Array = np.empty(distances.shape, dtype)

    def work(start: int, stop: int) -> None:
        logits = _logits(distances[start:stop], sigma[start:stop, None])
        logits -= logits.max(axis=1, keepdims=True)
        weights = np.exp(logits, dtype=dtype)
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


def _without_negligible(weights: Array) -> Array:
    """Smaller weights pull on nothing, and would be slow subnormals in float32."""

    def work(start: int, stop: int) -> None:
        weights[start:stop] *= weights[start:stop] > 1e-20

    run_chunks(work, len(weights), rows_per_block(weights[:1].size or 1))
    return weights
