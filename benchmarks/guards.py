"""Checks of quality that involve no timing."""

import warnings
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import steermap as sm
from benchmarks.contenders import PEERS, contender
from benchmarks.data import FASHION, load, relabel
from benchmarks.results import record
from benchmarks.scores import quality


def calibration(folder: Path) -> None:
    bits = np.random.default_rng(0).integers(2, size=(400, 50))
    cases = {"globe": load(folder, "globe"), "digits_random": load(folder, "digits_random")}
    cases |= {f"random bits, {n} classes": (bits, relabel(bits, f"even {n}")) for n in (2, 5, 10)}
    rows = []
    for name, (X, y) in cases.items():
        for kernel in "gaussian", "student":
            row = {"data": name, "kernel": kernel}
            for rule in "auto", "calibrate":
                model = sm.ClassNeRV(epsilon=rule, kernel=kernel).fit(X, y)
                gain = sm.assess(X, model.embedding_, y).knn_gain
                row |= {f"{rule}: epsilon": model.epsilon_, f"{rule}: kNN gain": gain}
            rows.append(row)
    record("calibration", rows)


def stress(folder: Path) -> None:
    rows = []
    for data in "globe", "digits_true", "digits_random":
        stored = np.load(folder / "arrays" / f"{data}.npz")
        ours = sm.ClassNeRV(perplexity=32, epsilon=0.5).fit(stored["X"], stored["y"]).stress_
        theirs = float(stored["reference_stress"])
        rows.append({"data": data, "ours": ours, "authors'": theirs, "ratio": ours / theirs})
    record("stress", rows)
    X, y = load(folder, FASHION, 5000)
    rows = []
    for engine in "exact", "sampled":
        model = sm.ClassNeRV(engine=engine)
        Z = model.fit_transform(X, y)
        rows.append({"engine": engine, "stress": model.stress(X, Z, y)})
        rows[-1]["ratio"] = rows[-1]["stress"] / rows[0]["stress"]
    record("engine_stress", rows)


def extreme_cells(folder: Path) -> None:
    """Trustworthiness of the other rows, with one cell set to a code for a missing value."""
    rows = []
    for n_rows in 1000, 4000:
        X, y = load(folder, FASHION, n_rows)
        for method in sm.SteerMap, sm.ClassNeRV, sm.TSNE, sm.UMAP:
            scores, n_named = [], 0
            for value in X[0, 3], *np.outer([1, -1], [1e7, 1e9, 1e12, 1e36]).ravel():
                data = X.copy()
                data[0, 3] = value
                with warnings.catch_warnings(record=True, action="always") as caught:
                    Z = method().fit_transform(data, y if method.uses_labels else None)
                n_named += any("row 0, column 3" in str(each.message) for each in caught)
                scores.append(sm.assess(X[1:], Z[1:]).trustworthiness)
            row = {"rows": n_rows, "method": method.__name__, "T, clean": scores[0]}
            rows.append(row | {"T, worst of 8": min(scores[1:]), "warnings": n_named})
    record("extreme_cells", rows)


def global_weight(folder: Path) -> None:
    X, _ = load(folder, FASHION, 10_000)
    rows = []
    for method in sm.TSNE, sm.UMAP:
        for weight in 0.0, 0.0005, 0.002:
            Z = method(global_weight=weight).fit_transform(X)
            coarse = 100 * sm.assess(X, Z, k=5000, sample_size=2000).r_nx
            row = {"method": method.__name__, "global_weight": str(weight)}
            rows.append(row | {"100·R_NX(N/2)": f"{coarse:.1f}", "recall": sm.assess(X, Z).recall})
    record("global_weight", rows)


def suspects(folder: Path) -> None:
    X, y = load(folder, FASHION, 20_000)
    rng = np.random.default_rng(0)
    changed = rng.permutation(len(y)) < 0.05 * len(y)
    noisy = np.where(changed, (y + rng.integers(1, 10, len(y))) % 10, y)
    rows = [
        {"finding": "5% of 20,000 labels changed"},
        {"finding": "bags, never seen in 10,000 rows"},
    ]
    rows[0]["AUROC"] = roc_auc_score(changed, sm.label_suspicion(X, noisy))
    X, y = load(folder, FASHION)
    model = sm.PCA().fit(X[:10_000][y[:10_000] != 8])
    rows[1]["AUROC"] = roc_auc_score(y[-10_000:] == 8, model.novelty(X[-10_000:]))
    record("suspects", rows)


def supervised_umap(folder: Path) -> None:
    """Continuity varies too much between fits for one pair to compare the two."""
    X, y = load(folder, "isolet5")
    X, rows = np.array(X, np.float32), []
    for name in "SupervisedUMAP", "supervised umap-learn, default":
        # Ours takes a seed. The peer has none, and varies by itself.
        seeds = [{} if name in PEERS else {"random_state": seed} for seed in range(10)]
        scores = [quality(X, contender(name, seed)(X, y), y) for seed in seeds]
        medians = {key: np.median([each[key] for each in scores]) for key in ("T", "C", "accuracy")}
        rows.append({"method": name} | medians)
    record("supervised_umap", rows)


def other_data(folder: Path) -> None:
    rows = []
    for data, metric in ("20ng_sparse", "cosine"), ("mammoth_10k", "euclidean"):
        X, y = load(folder, data)
        graph = sm.neighbor_graph(X, metric=metric)
        for model in sm.SteerMap(), sm.ClassNeRV(), sm.ClassNeRV(kernel="student"), sm.TSNE():
            row = {"data": data, "method": str(model)}
            Z = model.set_params(metric=metric).fit_transform(X, y, graph=graph)
            rows.append(row | quality(X, Z, y, metric))
    record("other_data", rows)
