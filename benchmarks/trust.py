"""What the default map keeps and what it invents, beside t-SNE and the supervised peers."""

from pathlib import Path
from typing import Any

import numpy as np

import steermap as sm
from benchmarks.contenders import contender
from benchmarks.data import FASHION, load, relabel
from benchmarks.harness import Row, isolated
from benchmarks.results import record
from benchmarks.scores import quality

DATA_SETS = (FASHION, "dblp", "banking", "news", "worm", "isolet5", "genomes")
CLASSIC_TSNE = ("TSNE", {"schedule": "classic"})
_PEERS = ("supervised umap-learn, new path", "LocalMAP")
_SPLIT_ROWS = 1000  # A small class is split several times, until this many rows have been.


def _scores(X: Any, Z: Any, y: Any) -> Row:
    found = quality(X, Z, y)
    kept = {name: found[name] for name in ("T", "T between", "recall", "accuracy", "in the data")}
    return kept | {"R_NX(N/2)": sm.assess(X, Z, k=len(X) // 2, sample_size=500).r_nx}


def _peer_maps(folder: Path, name: str) -> Row:
    rows = []
    for data in DATA_SETS:
        X, y = load(folder, data)
        Z = contender(name, {})(np.array(X, np.float32), y)
        rows.append({"data": data, "method": name} | _scores(X, Z, y))
    return {"rows": rows}


def maps(folder: Path) -> None:
    rows = []
    for data in DATA_SETS:
        X, y = load(folder, data)
        for name, parameters in ("SteerMap", {}), CLASSIC_TSNE, ("ClassNeRV", {}):
            title = "TSNE, 750 steps" if parameters else name
            Z = contender(name, parameters)(X, y)
            rows.append({"data": data, "method": title} | _scores(X, Z, y))
    record("maps", rows)


def peer_maps(folder: Path) -> None:
    record(
        "peer_maps", [row for name in _PEERS for row in isolated(_peer_maps, folder, name)["rows"]]
    )


def invented_classes(folder: Path) -> None:
    noise = np.random.default_rng(0).normal(size=(3000, 300))
    with_hubs = noise * np.where(np.arange(3000) < 5, 0.5, 1)[:, None]
    rows = []
    for data in *DATA_SETS, "noise", "noise with hubs":
        X, y = {"noise": (noise, None), "noise with hubs": (with_hubs, None)}.get(data) or load(
            folder, data
        )
        graph = sm.neighbor_graph(X)
        for model in sm.SteerMap(), sm.ClassNeRV():
            row = {"data": data, "method": str(model)}
            if y is not None:
                largest = np.unique(y, return_counts=True)[1].max()
                tosses = range(-(-_SPLIT_ROWS // largest))
                tests = [sm.twin_test(model, X, y, graph=graph, random_state=s) for s in tosses]
                row["twin purity"] = float(np.mean([test.purity for test in tests]))
            for count in 2, 10:
                labels = relabel(np.zeros(len(X)), f"even {count}")
                Z = model.fit_transform(X, labels, graph=graph)
                gain = sm.assess(X, Z, labels, sample_size=3000).knn_gain
                row[f"gain, {count} random classes"] = gain
            rows.append(row)
    record("invented_classes", rows)


def overlap(folder: Path) -> None:
    rng, y, rows = np.random.default_rng(0), np.arange(2000) % 2, []
    for gap in 0.5, 1.0, 2.0:
        X = rng.normal(size=(2000, 10)) + gap * np.outer(y, np.eye(10)[0])
        model = sm.SteerMap().fit(X, y)
        found = sm.assess(X, model.embedding_, y)
        scores = {"accuracy": found.knn_accuracy, "in the data": found.data_knn_accuracy}
        rows.append({"sd apart": str(gap), "steering_": model.steering_} | scores)
    record("overlap", rows)


def numbers(folder: Path) -> None:
    rows = []
    for data in "wine", "diabetes":
        X, y = load(folder, data)
        plain = sm.SteerMap().fit_transform(X)
        for how in "true", "shuffled":
            target = relabel(y, how)
            Z = sm.SteerMap(target="continuous").fit_transform(X, target)
            steered, unsteered = (sm.assess(X, m, target, target="continuous") for m in (Z, plain))
            scores = {"R²": steered.knn_r2, "unsteered": unsteered.knn_r2}
            rows.append(
                {"data": data, "target": how} | scores | {"in the data": steered.data_knn_r2}
            )
    record("numbers", rows)


def stress(folder: Path) -> None:
    rows = []
    for data in "globe", "digits_true", "digits_random":
        stored = np.load(folder / "arrays" / f"{data}.npz")
        ours = sm.ClassNeRV(perplexity=32, epsilon=0.5).fit(stored["X"], stored["y"]).stress_
        theirs = float(stored["reference_stress"])
        rows.append({"data": data, "ours": ours, "authors'": theirs, "ratio": ours / theirs})
    record("stress", rows)
