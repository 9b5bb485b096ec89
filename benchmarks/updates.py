"""Maps that grow and stay put: `update`, new groups and small model files."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.spatial import KDTree

import steermap as sm
from benchmarks.data import FASHION, load
from benchmarks.results import record

_METHODS = "SteerMap", "TSNE", "UMAP"
_HELD_OUT = {"banking": 5, FASHION: 1}  # How many classes.
_NEW_SHARE = 0.1


def _split(y: Any, n_classes: int, seed: int = 0) -> tuple[Any, Any]:
    """Return which rows are new: a random tenth, and all of some random classes; and those."""
    rng = np.random.default_rng(seed)
    classes = rng.choice(np.unique(y), n_classes, replace=False)
    return (rng.random(len(y)) < _NEW_SHARE) | np.isin(y, classes), classes


def _y(model: Any, y: Any) -> Any:
    return y if model.uses_labels else None


def _recall(X: Any, Z: Any) -> float:
    return sm.assess(X, Z, sample_size=5000).recall


def _own_share(Z: Any, y: Any, name: Any) -> float:
    return float(np.mean(y[KDTree(Z).query(Z[y == name], 11)[1][:, 1:]] == name))


def _moved(old: Any, new: Any) -> float:
    return float(np.median(np.linalg.norm(new - old, axis=1)) / np.sqrt(old.var(axis=0).sum()))


def updates(folder: Path) -> None:
    rows = []
    for data, n_classes in _HELD_OUT.items():
        X, y = load(folder, data)
        is_new, classes = _split(y, n_classes)
        order, n_old = np.argsort(is_new, kind="stable"), np.sum(~is_new)
        X, y = X[order], y[order]
        for method in _METHODS:
            model = getattr(sm, method)()
            fresh = model.fit_transform(X, _y(model, y))
            old = model.fit_transform(X[:n_old], _y(model, y[:n_old]))
            Z = model.update(X[n_old:], _y(model, y[n_old:])).embedding_
            shares = [_own_share(Z, y, name) / _own_share(fresh, y, name) for name in classes]
            row = {"data": data, "method": method, "old rows moved": _moved(old, Z[:n_old])}
            row |= {"recall": _recall(X, Z), "of a new fit": _recall(X, fresh)}
            rows.append(row | {"least share of own neighbours, over a new fit's": min(shares)})
    record("updates", rows)


def new_groups(folder: Path) -> None:
    """A class is found if a group holds a quarter of its rows, and has it as its commonest."""
    rows = []
    for data, n_classes in _HELD_OUT.items():
        X, y = load(folder, data)
        for held_out, seed in [(0, 0), *((n_classes, seed) for seed in range(1, 4))]:
            is_new, classes = _split(y, held_out, seed)
            groups, truth = sm.PCA().fit(X[~is_new]).new_groups(X[is_new]), y[is_new]
            table = pl.DataFrame({"group": groups, "y": truth}).filter(pl.col("group") >= 0)
            counts = table.group_by("group", "y").len().sort("len").group_by("group").last()
            found = {c for _, c, n in counts.rows() if n >= np.sum(truth == c) / 4} & set(classes)
            row = {"data": data, "classes held out": held_out, "found": len(found)}
            others = float(np.mean(groups[~np.isin(truth, classes)] >= 0))
            rows.append(row | {"groups": len(counts), "other new rows in groups": others})
    record("new_groups", rows)


def small_models(folder: Path) -> None:
    X, y = load(folder, FASHION)
    model, rows = sm.SteerMap().fit(X[:60_000], y[:60_000]), []
    with tempfile.TemporaryDirectory() as temporary:
        path = Path(temporary, "model.steermap")
        for max_rows in 60_000, 5900, 600:
            sm.save(model, path, max_rows=max_rows)
            small = sm.load(path)
            placed = small.place(X[60_000:])
            kept = small._label_codes
            on_map = y[KDTree(model.embedding_).query(placed.positions, 10)[1]]
            row = {"rows": max_rows, "MB": path.stat().st_size / 1e6}
            for name, votes in (
                ("on the map", on_map),
                ("of neighbor_label", kept[placed.neighbors]),
            ):
                winners = [np.bincount(each).argmax() for each in votes]
                row[f"accuracy {name}"] = float(np.mean(winners == y[60_000:]))
            rows.append(row | {"novelty above 0.95": float(np.mean(placed.novelty > 0.95))})
    record("small_models", rows)
