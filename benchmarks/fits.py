"""Whole fits, neighbour search included, beside the peers'."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.contenders import contender
from benchmarks.data import load, relabel
from benchmarks.harness import Row, isolated, print_table, timed

FASHION = "fashion_pca50"
TSNE_PEERS = ("tsne-h2pack", "manifolds-rs TSNE, fft", "openTSNE")
UMAP_PEERS = ("umap-learn, new path", "manifolds-rs UMAP", "umap-learn, default")
STUDENT = {"kernel": "student"}

_WARM_UP_ROWS = 4200  # Enough to reach the code that the peers use for large data.
_SEEDS = 20


def quality(X: Any, Z: Any, y: Any, metric: str = "euclidean") -> Row:
    import steermap as sm

    size = None if X.shape[0] <= 10_000 else 5000 if X.shape[0] <= 100_000 else 1000
    q = sm.assess(X, Z, y, metric=metric, sample_size=size)
    return {
        "T": q.trustworthiness,
        "C": q.continuity,
        "T between": q.between_class_trustworthiness,
        "C within": q.within_class_continuity,
        "recall": q.recall,
        "kNN gain": q.knn_gain,
        "accuracy": q.knn_accuracy,
        "in the data": q.data_knn_accuracy,
    }


def measure_fit(
    folder: Path, data: str, n_rows: int | None, name: str, labels: str = "true", **parameters: Any
) -> Row:
    X, y = load(folder, data, n_rows)
    X, y = X if sparse.issparse(X) else np.array(X, np.float32), relabel(y, labels)
    fit = contender(name, parameters)
    fit(X[:_WARM_UP_ROWS], y[:_WARM_UP_ROWS])
    Z, cost = timed(lambda: fit(X, y))
    notes = [f"{key}={value}" for key, value in parameters.items()]
    title = ", ".join([name, *notes, *([] if labels == "true" else [f"{labels} labels"])])
    metric = parameters.get("metric", "euclidean")
    return {"method": title} | cost | quality(X, np.asarray(Z), y, metric)


def race(folder: Path, data: str, n_rows: int | None, *entries: str | tuple[str, Row]) -> None:
    """The first entry is ours, and its time is given as a share of each other's."""
    named = [(entry, {}) if isinstance(entry, str) else entry for entry in entries]
    rows: list[Row] = []
    for name, extra in named:
        try:
            rows.append(isolated(measure_fit, folder, data, n_rows, name, **extra))
            rows[-1]["first's time / this"] = rows[0]["seconds"] / rows[-1]["seconds"]
        except Exception as error:  # One contender's failure shouldn't cost the others' minutes.
            rows.append({"method": name, "failure": repr(error)})
    print_table(data + (f", {n_rows:,} rows" if n_rows else ""), rows)


def measure_spread(folder: Path, data: str, name: str) -> Row:
    """Quality over many fits. Ours take a seed each; a peer has none, and varies by itself."""
    X, y = load(folder, data, None)
    X = np.array(X, np.float32)
    maps = [contender(name, {"random_state": seed})(X, y) for seed in range(_SEEDS)]
    scores = [quality(X, Z, y) for Z in maps]
    continuities = [score["C"] for score in scores]
    medians = {key: np.median([score[key] for score in scores]) for key in ("T", "C", "accuracy")}
    return (
        {"method": name} | medians | {"C, least": min(continuities), "C, most": max(continuities)}
    )


def isolet(folder: Path) -> None:
    race(folder, "isolet5", None, "ClassNeRV", "scikit-learn TSNE")


def supervised_umap(folder: Path) -> None:
    names = ("SupervisedUMAP", "supervised umap-learn, default")
    rows = [isolated(measure_spread, folder, "isolet5", name) for name in names]
    print_table(f"isolet5, medians of {_SEEDS} fits", rows)


def tsne(folder: Path) -> None:
    race(folder, FASHION, None, "TSNE", *TSNE_PEERS, ("TSNE", {"n_components": 3}))


def umap(folder: Path) -> None:
    wide = [("UMAP", {"n_components": count}) for count in (3, 10, 50)]
    race(folder, FASHION, None, "UMAP", *UMAP_PEERS, *wide)


def classnerv(folder: Path) -> None:
    peers = ("supervised umap-learn, default", "supervised umap-learn, new path")
    shuffled = {"labels": "shuffled"}
    others = [(name, shuffled) for name in ("ClassNeRV", *peers)]
    race(folder, FASHION, None, "ClassNeRV", *peers, *others, ("ClassNeRV", {"n_components": 3}))


def student(folder: Path) -> None:
    shuffled = ("ClassNeRV", STUDENT | {"labels": "shuffled"})
    for _ in range(5):  # One round's ratio varies by more than its distance from the target.
        race(folder, FASHION, None, ("ClassNeRV", STUDENT), "TSNE", shuffled)


def small(folder: Path) -> None:
    for n_rows in 2000, 10_000:
        race(folder, FASHION, n_rows, "TSNE", "manifolds-rs TSNE, Barnes-Hut", *TSNE_PEERS)
        race(folder, FASHION, n_rows, "UMAP", *UMAP_PEERS[:2])


def pixels(folder: Path) -> None:
    race(folder, "fashion_pixels", None, "TSNE", *TSNE_PEERS[:2])
    race(folder, "fashion_pixels", None, "UMAP", *UMAP_PEERS[:2])


def other_data(folder: Path) -> None:
    for data, extra in [
        ("worm_neuron_counts", {}),
        ("20ng_sparse", {"metric": "cosine"}),
        ("mammoth_10k", {}),
    ]:
        entries = [("ClassNeRV", extra), ("ClassNeRV", STUDENT | extra)]
        race(folder, data, None, *entries, ("TSNE", extra), ("UMAP", extra))


def _make_shifted_images(folder: Path) -> Row:
    return {"rows": len(load(folder, "fashion_shifted")[1])}


def growth(folder: Path) -> None:
    isolated(_make_shifted_images, folder)  # Once, where it counts towards nobody's memory.
    for name, n_rows in ("TSNE", 70_000), ("UMAP", 70_000), ("ClassNeRV", 100_000):
        sizes = (n_rows, 10 * n_rows)
        rows = [
            {"rows": size} | isolated(measure_fit, folder, "fashion_shifted", size, name)
            for size in sizes
        ]
        rows[1]["time factor"] = rows[1]["seconds"] / rows[0]["seconds"]
        rows[1]["memory factor"] = rows[1]["peak MB"] / rows[0]["peak MB"]
        print_table(f"{name} on shifted Fashion", rows)
