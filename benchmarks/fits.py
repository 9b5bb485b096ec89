"""Whole fits, neighbour search included, beside the peers'."""

from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.contenders import contender
from benchmarks.data import FASHION, load
from benchmarks.harness import Job, Row, isolated, race
from benchmarks.results import record
from benchmarks.scores import quality

Entry = str | tuple[str, Row]

_WARM_UP_ROWS = 13_000  # Enough to reach the code that each contender uses for large data.
_SUPERVISED_PEER = "supervised umap-learn, new path"
# A peer keeps its quality while it stays this close to its own map at 750 steps.
_KEPT = {"recall": 0.005, "T": 0.001}


def _fit_job(folder: Path, data: str, n_rows: int | None, name: str, parameters: Row) -> Job:
    X, y = load(folder, data, n_rows)
    X, fit = np.array(X, np.float32), contender(name, parameters)
    fit(X[:_WARM_UP_ROWS], y[:_WARM_UP_ROWS])
    return Job(lambda: fit(X, y), lambda Z: quality(X, np.asarray(Z), y))


def race_fits(folder: Path, data: str, n_rows: int | None, *entries: Entry) -> list[Row]:
    """The first entry is ours, and `ratio` is its time over each other's."""
    jobs = {}
    for name, parameters in ((e, {}) if isinstance(e, str) else e for e in entries):
        title = ", ".join([name, *(f"{key}={value}" for key, value in parameters.items())])
        jobs[title] = partial(_fit_job, folder, data, n_rows, name, parameters)
    ours, *others = race(jobs)
    return [ours, *(row | {"ratio": ours["seconds"] / row["seconds"]} for row in others)]


def _fewest_steps(folder: Path) -> Row:
    """By bisection, in fifties. The peer has no setting for its exaggerated steps."""
    X, y = load(folder, FASHION)

    def scores(steps: int) -> Row:
        return quality(X, contender("tsne-h2pack", {"max_iter": steps})(X.astype(np.float32), y), y)

    full, too_few, enough = scores(750), 300, 750
    while enough - too_few > 50:
        found = scores(middle := (too_few + enough) // 100 * 50)
        kept = all(found[name] >= full[name] - slack for name, slack in _KEPT.items())
        too_few, enough = (too_few, middle) if kept else (middle, enough)
    return {"max_iter": enough}


def tsne(folder: Path) -> None:
    cut_short = ("tsne-h2pack", isolated(_fewest_steps, folder))
    record("tsne", race_fits(folder, FASHION, None, "TSNE", "tsne-h2pack", cut_short))


def steermap(folder: Path) -> None:
    record("steermap", race_fits(folder, FASHION, None, "SteerMap", _SUPERVISED_PEER, "ClassNeRV"))


def umap(folder: Path) -> None:
    record("umap", race_fits(folder, FASHION, None, "UMAP", "umap-learn, new path"))


def embeddings(folder: Path) -> None:
    rows = race_fits(folder, "dblp", None, "TSNE", "tsne-h2pack")
    record("embeddings", rows + race_fits(folder, "dblp", None, "UMAP", "umap-learn, new path"))


def small(folder: Path) -> None:
    rows = race_fits(folder, FASHION, 2000, "TSNE", "tsne-h2pack")
    record("small", rows + race_fits(folder, FASHION, 2000, "UMAP", "umap-learn, new path"))
