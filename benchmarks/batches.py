"""Batch correction beside harmonypy: what it mixes, what it keeps, and how long it takes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier

import steermap as sm
from benchmarks.data import FASHION, load
from benchmarks.harness import Row, alternate
from benchmarks.results import record
from steermap.indicators.mixing import KEPT_NEIGHBORS, batch_mixing
from steermap.validation.labels import as_labels

_SETS = ("pbmc_chemistries", "cellbench_lines", "cellbench_rnamix")
_SEEDS = range(3)


def _corrected(X: Any, batch: Any, seed: int = 0) -> Any:
    return sm.BatchCorrection(random_state=seed).fit_transform(X, batch=batch)


def _harmony(X: Any, batch: Any, seed: int = 0) -> Any:
    import harmonypy
    import pandas as pd

    columns = pd.DataFrame({"batch": batch.astype(str)})
    return harmonypy.run_harmony(X, columns, "batch", random_state=seed, verbose=False).Z_corr


_METHODS: dict[str, Callable[..., Any]] = {
    "uncorrected": lambda X, batch, seed: X,
    "harmonypy": _harmony,
    "steermap": _corrected,
}


def batches(folder: Path) -> None:
    rows = []
    for name in _SETS:
        for private in (False, True):
            X, y, batch = _study(folder, name, private)
            for method, correct in _METHODS.items():
                runs = [_scores(correct, X, y, batch, seed) for seed in _SEEDS]
                means = {score: float(np.mean([run[score] for run in runs])) for score in runs[0]}
                rows.append({"data": name + ", private" * private, "method": method} | means)
    record("batches", rows)


def batch_times(folder: Path, sizes: tuple[int, int] = (100_000, 1_000_000)) -> None:
    small, large = (_shifted_fashion(folder, size) for size in sizes)
    timed = alternate(
        {
            "harmonypy": partial(_harmony, *small),
            "steermap": partial(_corrected, *small),
            "large": partial(_corrected, *large),
        }
    )
    rows = [
        {"method": "harmonypy", "rows": f"{sizes[0]:,}"} | timed["harmonypy"][1],
        {"method": "steermap", "rows": f"{sizes[0]:,}"} | timed["steermap"][1],
        {"method": "steermap", "rows": f"{sizes[1]:,}"} | timed["large"][1],
    ]
    record("batch_times", rows)


def _study(folder: Path, name: str, private: bool) -> tuple[Any, Any, Any]:
    """50 components, types and batches. `private` keeps two large types in one batch each."""
    X, types = load(folder, name)
    y = np.unique([str(each).split("_")[0] for each in types], return_inverse=True)[1]
    batch = np.unique(np.load(folder / "arrays" / f"{name}.npz")["batch"], return_inverse=True)[1]
    if private:
        second, third = np.argsort(-np.bincount(y), kind="stable")[1:3]
        kept = ((y != second) | (batch == 0)) & ((y != third) | (batch == 1))
        X, y, batch = X[kept], y[kept], batch[kept]
    recipe = sm.CountsRecipe() if X.dtype.kind == "u" else PCA(50, random_state=0)
    return recipe.fit_transform(X), y, batch


def _scores(correct: Callable[..., Any], X: Any, y: Any, batch: Any, seed: int) -> Row:
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(X))
    X, y, batch = X[order], y[order], batch[order]
    corrected = correct(X, batch, seed)
    graph = sm.neighbor_graph(corrected, 30)
    before, after = (
        sm.neighbor_graph(each, KEPT_NEIGHBORS).indices
        for each in (X, correct(X, rng.permutation(batch), seed))
    )
    return {
        "accuracy": KNeighborsClassifier(10).fit(corrected, y).score(None, y),
        "mixing": batch_mixing(graph, as_labels(batch, len(X)), as_labels(y, len(X))),
        "kept, batches shuffled": np.mean(np.any(before[:, :, None] == after[:, None], axis=2)),
    }


def _shifted_fashion(folder: Path, n_rows: int, n_batches: int = 4) -> tuple[Any, Any]:
    """Noisy copies of Fashion's rows, shifted by batch, and a little by class within a batch."""
    X, y = load(folder, FASHION)
    rng = np.random.default_rng(0)
    rows, batch = rng.integers(len(X), size=n_rows), rng.integers(n_batches, size=n_rows)
    shifts = rng.normal(0, 0.5, (n_batches, 1, 50)) + rng.normal(0, 0.15, (n_batches, 10, 50))
    noise = 0.1 * rng.standard_normal((n_rows, 50), np.float32)
    return X[rows] + noise + shifts.astype(np.float32)[batch, y[rows]], batch
