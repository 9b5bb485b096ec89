"""Density-preserving maps and `inverse_transform`, beside umap-learn's."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.contenders import THREADS, contender
from benchmarks.data import FASHION, load
from benchmarks.harness import Job, Row, race
from benchmarks.results import record
from benchmarks.scores import quality

_WARM_UP_ROWS = 13_000
_INVERSE_TRAINING_ROWS, _INVERTED_ROWS = 10_000, 500


def _log_radii(rows: Any, k: int) -> Any:
    """By scikit-learn's exact search, so that neither side is scored by its own neighbours."""
    from sklearn.neighbors import NearestNeighbors

    distances = NearestNeighbors(n_neighbors=k).fit(rows).kneighbors()[0]
    return np.log(np.mean(distances**2, axis=1) + 1e-12)


def _scores(X: Any, Z: Any, y: Any, radii: dict[int, Any]) -> Row:
    correlations = {
        f"radii of {k}": float(np.corrcoef(wanted, _log_radii(Z, k))[0, 1])
        for k, wanted in radii.items()
    }
    return correlations | quality(X, Z, y)


def _fit_job(folder: Path, name: str, parameters: Row, radii: dict[int, Any]) -> Job:
    X, y = load(folder, FASHION)
    X, fit = np.array(X, np.float32), contender(name, parameters)
    fit(X[:_WARM_UP_ROWS], y[:_WARM_UP_ROWS])
    return Job(lambda: fit(X, y), lambda Z: _scores(X, np.asarray(Z), y, radii))


def density(folder: Path) -> None:
    X, _ = load(folder, FASHION)
    job = partial(_fit_job, folder, radii={k: _log_radii(X, k) for k in (14, 200)})
    ours = {f"{name}(densmap=True)": name for name in ("UMAP", "TSNE", "SteerMap")}
    jobs = {title: partial(job, name, {"densmap": True}) for title, name in ours.items()}
    jobs["UMAP()"] = partial(job, "UMAP", {})
    jobs["densMAP of umap-learn, new path"] = partial(job, "densMAP", {})
    *rows, peer = race(jobs)
    shares = [row | {"share of the time": row["seconds"] / peer["seconds"]} for row in rows]
    record("density", [*shares, peer])


def inverse(folder: Path) -> None:
    """Each model places unseen rows on its map, and turns their positions back into rows."""
    import umap

    import steermap as sm

    X = np.array(load(folder, FASHION)[0], np.float32)
    old, new = X[:_INVERSE_TRAINING_ROWS], X[-_INVERTED_ROWS:]
    models = {name: getattr(sm, name)() for name in ("UMAP", "TSNE", "SteerMap", "PCA")}
    models["umap-learn, default"] = umap.UMAP(n_jobs=THREADS)
    models["umap-learn, new path"] = umap.UMAP(n_jobs=THREADS, compatibility_layout=False)
    rows, variance = [], np.mean((new - old.mean(axis=0)) ** 2)
    for name, model in models.items():
        found = model.inverse_transform(model.fit(old).transform(new))
        rows.append({"method": name, "error": float(np.mean((found - new) ** 2) / variance)})
    record("inverse", rows)
