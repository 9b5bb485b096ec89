"""Clusters, beside Leiden at resolution 1 on UMAP's graph, and UMAP followed by HDBSCAN."""

import random
from collections.abc import Callable
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.cluster import HDBSCAN
from sklearn.datasets import make_swiss_roll
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

import steermap as sm
from benchmarks.contenders import contender
from benchmarks.data import FASHION, load
from benchmarks.results import record

_SETS = {"digits": None, FASHION: 15_000, "isolet5": None, "worm": None, "banking": None}
_SETS |= {"beans": None, "flowsom": None}
_OTHER_SETS = {"genomes": None, "pbmc": None, "mice": None, "penguins": None, "news": 6000}
_DRAWS, _NULL_ROWS = 10, 3000


def _leiden(X: Any) -> Callable[[float], Any]:
    """Return Leiden's communities as a function of the resolution, as scanpy finds them."""
    import igraph
    import umap

    graph = umap.UMAP(transform_mode="graph").fit(X).graph_
    edges = sparse.triu(graph).tocoo()
    network = igraph.Graph(len(X), np.c_[edges.row, edges.col].tolist())

    def communities(resolution: float) -> Any:
        random.seed(0)
        found = network.community_leiden("modularity", edges.data.tolist(), resolution)
        return np.array(found.membership)

    return communities


def _leiden_of_size(communities: Callable[[float], Any], n_groups: int) -> Any:
    """Bisect the resolution, and return the communities whose number is nearest."""
    low, high, tried = 1e-3, 100.0, []
    while len(tried) < 14 and not (tried and tried[-1].max() + 1 == n_groups):
        tried.append(communities(middle := (low * high) ** 0.5))
        low, high = (middle, high) if tried[-1].max() + 1 < n_groups else (low, middle)
    return min(tried, key=lambda labels: abs(labels.max() + 1 - n_groups))


def _by_each_method(X: Any, n_classes: int | None) -> dict[str, tuple[Any, Any]]:
    """Each method's groups, and those when it is asked for `n_classes`."""
    found, communities = sm.clusters(X), _leiden(X)
    Z = contender("umap-learn, new path", {})(X, None)
    return {
        "steermap": (found.labels, n_classes and found.cut(n_classes).labels),
        "Leiden": (communities(1), n_classes and _leiden_of_size(communities, n_classes)),
        "UMAP and HDBSCAN": (HDBSCAN(max(15, len(X) // 200), 15, copy=True).fit_predict(Z), None),
    }


def _agreement(runs: list[tuple[Any, Any]]) -> float:
    """The mean ARI between runs, each given as its rows and their groups, on the shared rows."""
    scores = []
    for (rows_a, a), (rows_b, b) in combinations(runs, 2):
        _, in_a, in_b = np.intersect1d(rows_a, rows_b, return_indices=True)
        scores.append(adjusted_rand_score(a[in_a], b[in_b]))
    return float(np.mean(scores))


def clusters(folder: Path) -> None:
    rows = []
    for data, n_rows in (_SETS | _OTHER_SETS).items():
        X, y = load(folder, data, n_rows)
        rng = np.random.default_rng(25)
        orders = [rng.permutation(len(y)) for _ in range(3)]
        tenths = [order[: len(y) * 9 // 10] for order in orders]
        whole = [_by_each_method(X[order], len(set(y))) for order in orders]
        parts = [_by_each_method(X[part], None) for part in tenths]
        for method in whole[0]:
            runs = [(order, *run[method]) for order, run in zip(orders, whole, strict=True)]
            cuts = [adjusted_rand_score(y[order], cut) for order, _, cut in runs if cut is not None]
            rows.append(
                {
                    "data": data,
                    "method": method,
                    "groups": np.mean([labels.max() + 1 for _, labels, _ in runs]),
                    "AMI": np.mean([adjusted_mutual_info_score(y[o], g) for o, g, _ in runs]),
                    "ARI": np.mean([adjusted_rand_score(y[o], g) for o, g, _ in runs]),
                    "between orders": _agreement([run[:2] for run in runs]),
                    "between samples": _agreement(
                        [(part, run[method][0]) for part, run in zip(tenths, parts, strict=True)]
                    ),
                    "ARI at the true number": np.mean(cuts) if cuts else None,
                }
            )
    record("clusters", rows)
    table = pl.DataFrame(rows).drop("groups")
    kind = pl.col("data").is_in(list(_SETS)).replace_strict({True: "first seven", False: "others"})
    means = table.group_by(kind, "method", maintain_order=True).agg(pl.exclude("data").mean())
    record("cluster_means", means.to_dicts())


def _without_gaps(rng: np.random.Generator, n: int) -> dict[str, Any]:
    angles = rng.random((n, 1)) * rng.uniform(1, 12, 30) + rng.uniform(0, 6, 30)
    means = rng.lognormal(0, 0.5, (n, 1)) * rng.lognormal(-1, 1.5, 1000)
    answers = rng.normal(3, 0.7, (n, 5)) + rng.normal(0, 0.8, (n, 1))
    return {
        "uniform square": rng.random((n, 2)),
        "uniform cube": rng.random((n, 3)),
        "20-D Gaussian": rng.normal(size=(n, 20)),
        "Swiss roll": make_swiss_roll(n, noise=0.1, random_state=rng.integers(2**31))[0],
        "curve in 30-D": np.sin(angles) + rng.normal(0, 0.02, angles.shape),
        "counts of one cell type": sm.CountsRecipe().fit_transform(
            rng.negative_binomial(5, 5 / (5 + means))
        ),
        "rounded answers": answers.round().clip(1, 5),
    }


def no_clusters(folder: Path) -> None:
    rng, counts = np.random.default_rng(25), {}
    for _ in range(_DRAWS):
        for name, X in _without_gaps(rng, _NULL_ROWS).items():
            found = len(sm.clusters(X).names), _leiden(X)(1).max() + 1
            counts.setdefault(name, []).append(found)
    rows = []
    for name, found in counts.items():
        ours, theirs = np.transpose(found)
        rows.append({"data": name, "draws": _DRAWS, "one cluster": int(np.sum(ours == 1))})
        rows[-1]["Leiden's groups"] = float(np.median(theirs))
    record("no_clusters", rows)


def rare_clusters(folder: Path) -> None:
    """Fifty rows, 8 standard deviations from a Gaussian cloud."""
    rows = []
    for n_rows, n_columns in (100_000, 2), (100_000, 10), (100_000, 50), (1_000_000, 10):
        X = np.random.default_rng(n_columns).normal(size=(n_rows + 50, n_columns))
        X[:50, 0] += 8
        labels = sm.clusters(X.astype(np.float32)).labels
        row = {"rows": n_rows, "columns": n_columns, "clusters": int(labels.max() + 1)}
        row["of the 50 in the rare one"] = int(np.sum(labels[:50] == 1))
        rows.append(row | {"other rows in it": int(np.sum(labels[50:] == 1))})
    record("rare_clusters", rows)
