"""The neighbour search: beside its peers at equal recall, as rows grow, and under other metrics."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import pairwise_distances

import steermap as sm
from benchmarks.contenders import THREADS
from benchmarks.data import FASHION, load
from benchmarks.harness import Row, alternate, isolated, peak_megabytes
from benchmarks.results import record

Recall = Callable[[Any], float]

_SCORED_ROWS = 1000


def _scorer(X: Any, k: int, metric: str = "euclidean") -> Recall:
    """The share of a sample's k nearest that lists hold. A tie with the k-th counts as found."""
    rows = np.random.default_rng(1).permutation(len(X))[
        : _SCORED_ROWS // (1 if metric == "euclidean" else 5)
    ]
    true = []
    for block in np.array_split(rows, 10):
        distances = pairwise_distances(X[block], X, metric)
        distances[np.arange(len(block)), block] = np.inf
        limits = np.partition(distances, k - 1, axis=1)[:, k - 1 : k] * (1 + 1e-6)
        true += [np.flatnonzero(near) for near in distances <= limits]

    def recall(found: Any) -> float:
        hits = [np.isin(near, found[row]).sum() for near, row in zip(true, rows, strict=True)]
        return float(np.minimum(hits, k).mean() / k)

    return recall


def _ours(X: Any, k: int, metric: str = "euclidean") -> Any:
    return sm.neighbor_graph(X, k, metric=metric, n_jobs=THREADS).indices


def _rinnd(X: Any, k: int, n_neighbors: int) -> Any:
    from rinnd import RINND

    index = RINND(X, n_neighbors=n_neighbors, graph_only=True, random_state=0, n_jobs=THREADS)
    return index.neighbor_graph[0][:, : k + 1]


def _faiss(X: Any, k: int, nprobe: int) -> Any:
    import faiss

    index = faiss.index_factory(X.shape[1], f"IVF{int(len(X) ** 0.5)},Flat")
    index.train(X)
    index.add(X)
    index.nprobe = nprobe
    return index.search(X, k + 1)[1]


_PEERS: dict[str, tuple[Callable[[Any, int, int], Any], str, Iterable[int]]] = {
    "rinnd": (_rinnd, "n_neighbors", range(16, 60, 2)),
    "faiss": (_faiss, "nprobe", range(4, 60)),
}


def _beside_peer(folder: Path, name: str, k: int, peer: str) -> Row:
    """The peer gets its last setting whose recall is not above ours, or else its first."""
    X = np.ascontiguousarray(load(folder, name)[0], np.float32)
    recall = _scorer(X, k)
    target = recall(_ours(X, k))
    search, option, settings = _PEERS[peer]
    chosen, *larger = settings
    for setting in larger:
        if recall(search(X, k, setting)) > target:
            break
        chosen = setting
    timings = alternate(
        {
            "steermap": partial(_ours, X, k),
            f"{peer}, {option}={chosen}": partial(search, X, k, chosen),
        }
    )
    rows = [
        {"data": name, "neighbours": k, "search": tool} | cost | {"recall": recall(found)}
        for tool, (found, cost) in timings.items()
    ]
    rows[0]["time ratio"] = rows[0]["seconds"] / rows[1]["seconds"]
    return {"rows": rows}


def wide_search(folder: Path) -> None:
    cases = [("dblp", 15, "rinnd"), (FASHION, 15, "faiss"), (FASHION, 90, "faiss")]
    rows = [row for case in cases for row in isolated(_beside_peer, folder, *case)["rows"]]
    record("wide_search", rows)


def _shifted_images(folder: Path, n_rows: int) -> Any:
    """Fashion's raw images, shifted by up to two pixels, in random order."""
    images = load(folder, "fashion_pixels")[0].reshape(-1, 28, 28)
    chosen = np.random.default_rng(0).permutation(25 * len(images))[:n_rows]
    shift, image = np.divmod(chosen, len(images))
    framed = np.pad(images, [(0, 0), (2, 2), (2, 2)])
    windows = np.lib.stride_tricks.sliding_window_view(framed, (28, 28), axis=(1, 2))
    return windows[image, shift // 5, shift % 5].reshape(n_rows, -1)


def _growth(folder: Path) -> Row:
    X = _shifted_images(folder, 500_000)
    parts = {"few": X[:50_000], "many": X}
    _ours(load(folder, "dblp", 20_000)[0], 15)  # Compiles the lists and the links.
    timings = alternate({name: partial(_ours, part, 15) for name, part in parts.items()})
    peak = peak_megabytes()
    rows = [
        {"rows": len(parts[name]), "columns": X.shape[1]}
        | cost
        | {"recall": _scorer(parts[name], 15)(found)}
        for name, (found, cost) in timings.items()
    ]
    rows[1] |= {"time ratio": rows[1]["seconds"] / rows[0]["seconds"], "peak MB": peak}
    return {"rows": rows}


def search_growth(folder: Path) -> None:
    record("search_growth", isolated(_growth, folder)["rows"])


def _under_metric(folder: Path, metric: str) -> Row:
    from sklearn.neighbors import NearestNeighbors

    if metric == "manhattan":
        X = np.asarray(load(folder, FASHION, 20_000)[0], np.float32)
    else:
        X = load(folder, "fashion_pixels", 4000)[0] > 0.5

    def by_peer(X: Any) -> Any:
        search = NearestNeighbors(n_neighbors=16, metric=metric, algorithm="brute", n_jobs=THREADS)
        return search.fit(X).kneighbors(X, return_distance=False)

    _ours(X, 15, metric)
    by_peer(X[:500])
    recall = _scorer(X, 15, metric)
    timings = alternate(
        {"steermap": partial(_ours, X, 15, metric), "scikit-learn": partial(by_peer, X)}
    )
    case = {"metric": metric, "rows": len(X), "columns": X.shape[1]}
    rows = [
        case | {"search": tool} | cost | {"recall": recall(found)}
        for tool, (found, cost) in timings.items()
    ]
    return {"rows": rows}


def other_metrics(folder: Path) -> None:
    metrics = ("manhattan", "hamming", "jaccard")
    rows = [row for metric in metrics for row in isolated(_under_metric, folder, metric)["rows"]]
    record("other_metrics", rows)
