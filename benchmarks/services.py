"""What surrounds a fit: start-up, the neighbour search, scoring, and placing new rows."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.contenders import THREADS
from benchmarks.data import load
from benchmarks.fits import FASHION
from benchmarks.harness import Row, isolated, print_table, timed


def start_up(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        environment = os.environ | {"NUMBA_CACHE_DIR": scratch}
        command = [sys.executable, "-m", "steermap"]

        def run(title: str, arguments: list[Any], patience: float = 0) -> Row:
            options = {"env": environment, "check": True, "capture_output": True}
            _, cost = timed(lambda: subprocess.run(arguments, **options), patience)
            return {"command": title, "seconds": cost["seconds"]}

        rows = [
            run("import steermap", [sys.executable, "-c", "import steermap"], patience=1),
            run("steermap --help", [*command, "--help"], patience=2),
        ]
        isolet = [folder / "tables" / "isolet5.data.gz", "--label", "-1"]
        for name, given in ("Isolet", isolet), ("Fashion", [folder / "arrays" / f"{FASHION}.npz"]):
            environment["NUMBA_CACHE_DIR"] = str(Path(scratch, name))
            arguments = [*command, "map", *given, "-o", Path(scratch, "out")]
            rows += [
                run(f"steermap map, {name}, {turn} run", arguments) for turn in ("first", "later")
            ]
    print_table("Whole commands; a first run compiles", rows)


def _score(folder: Path, tool: str) -> Row:
    X, y = load(folder, FASHION, 10_000)
    X = X + np.random.default_rng(0).normal(0, 1e-4, X.shape)  # No ties, which tools order freely.

    def score(X: Any, y: Any) -> list[float]:
        if tool == "zadu":
            from zadu import ZADU

            measures = [{"id": name, "params": {"k": 30}} for name in ("tnc", "ca_tnc")]
            return [
                value for part in ZADU(measures, X).measure(X[:, :2], y) for value in part.values()
            ]
        if tool == "scikit-learn":
            from sklearn.manifold import trustworthiness

            return [trustworthiness(X, X[:, :2], n_neighbors=30)]
        import steermap as sm

        q = sm.assess(X, X[:, :2], y)
        by_class = [q.between_class_trustworthiness, q.within_class_continuity]
        return [q.trustworthiness, q.continuity, *by_class]

    score(X[:500], y[:500])
    values, cost = timed(lambda: score(X, y))
    names = ("T", "C", "T between", "C within")
    return {"tool": tool} | cost | {n: f"{v:.8f}" for n, v in zip(names, values, strict=False)}


def assess(folder: Path) -> None:
    rows = [isolated(_score, folder, tool) for tool in ("steermap", "zadu", "scikit-learn")]
    print_table("Exact indicators, 10,000 Fashion rows", rows)


def _place(folder: Path, name: str) -> Row:
    from sklearn.neighbors import KNeighborsClassifier

    import steermap as sm

    X, y = load(folder, FASHION)
    old, new = slice(10_000), slice(-10_000, None)
    if name == "openTSNE":
        from openTSNE import TSNE

        model = Z = TSNE(n_jobs=THREADS, random_state=0).fit(X[old])
    else:
        model = getattr(sm, name)(n_jobs=THREADS).fit(X[old], y[old])
        Z = model.embedding_
    model.transform(X[-5:])
    placed, cost = timed(lambda: model.transform(X[new]))
    _, single = timed(lambda: model.transform(X[-1:]), patience=0.3)
    accuracy = KNeighborsClassifier(10).fit(Z, y[old]).score(np.asarray(placed), y[new])
    times = {"seconds": cost["seconds"], "seconds for one row": single["seconds"]}
    return {"method": name} | times | {"10-NN accuracy": accuracy}


def transform(folder: Path) -> None:
    rows = [isolated(_place, folder, name) for name in ("TSNE", "ClassNeRV", "UMAP", "openTSNE")]
    print_table("Placing the last 10,000 Fashion rows on a map of the first 10,000", rows)
