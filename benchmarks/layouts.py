"""The default map's layout: flat data, long distances, and many rows."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from sklearn.datasets import make_swiss_roll

import steermap as sm
from benchmarks.data import FASHION, load
from benchmarks.results import record

_PICTURE = Path(__file__).parents[1] / "docs/images/sizes.png"


def _spearman(X: Any, Z: Any) -> float:
    rows = np.random.default_rng(0).permutation(len(X))[:1000]
    return float(spearmanr(pdist(X[rows]), pdist(Z[rows])).statistic)


def _flat(name: str, n_rows: int, seed: int) -> Any:
    rng = np.random.default_rng(seed)
    square, axes = rng.uniform(size=(n_rows, 2)), np.linalg.qr(rng.normal(size=(20, 2)))[0]
    roll = make_swiss_roll(n_rows, random_state=seed)[0]
    return {"square": square, "rectangle in 20-D": square * [3, 1] @ axes.T}.get(name, roll)


def flat_data(folder: Path) -> None:
    rows = []
    for name in "square", "rectangle in 20-D", "Swiss roll":
        for model in sm.SteerMap(), sm.TSNE():
            maps = [(X := _flat(name, 10_000, s), model.fit_transform(X)) for s in range(3)]
            recall = min(sm.assess(X, Z, k=30, sample_size=2000).recall for X, Z in maps)
            islands = max(len(sm.islands(X, Z).names) for X, Z in maps)
            which = {"data": name, "method": type(model).__name__}
            rows.append(which | {"least recall": recall, "most islands": islands})
    record("flat_data", rows)


def distances(folder: Path) -> None:
    rows, for_layout = [], sm.SteerMap(perplexity=10, exaggeration=1, global_weight=0.004)
    models = {"SteerMap": sm.SteerMap(), "for the layout": for_layout}
    models |= {"TSNE": sm.TSNE(), "PCA": sm.PCA()}
    for data in "genomes", FASHION, "banking":
        X, _ = load(folder, data)
        for name, model in models.items():
            Z = model.fit_transform(X)
            recall = sm.assess(X, Z, k=10, sample_size=3000).recall
            scores = {"recall of 10": recall, "Spearman": _spearman(X, Z)}
            rows.append({"data": data, "method": name} | scores)
    record("distances", rows)


def sizes(folder: Path) -> None:
    rows, figure = [], Figure(figsize=(13, 4.6), layout="constrained")
    for ax, n_rows in zip(figure.subplots(1, 3), (10_000, 100_000, 1_000_000), strict=True):
        X, y = load(folder, "fashion_shifted", n_rows)
        Z = sm.SteerMap().fit_transform(X)
        recall = sm.assess(X, Z, k=30, sample_size=1000).recall
        rows.append({"rows": n_rows, "recall": recall, "Spearman": _spearman(X, Z)})
        ax.scatter(*Z.T, c=y, cmap="tab10", s=(2e4 / n_rows) ** 0.8, linewidths=0)
        ax.set(title=f"{n_rows:,} rows", aspect="equal", adjustable="datalim")
        ax.set_axis_off()
    figure.savefig(_PICTURE, dpi=100)
    record("sizes", rows)
