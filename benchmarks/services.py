"""What surrounds a fit: reading a table, scoring a map, writing its page, and placing new rows."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks.contenders import THREADS
from benchmarks.data import FASHION, load
from benchmarks.harness import Job, Row, alternate, race
from benchmarks.results import record

_CSV_BYTES, _CSV_COLUMNS = 1e9, 50


def _write_table(path: Path) -> None:
    """Normal numbers with six decimals. One block of rows is repeated, to be quick."""
    values = np.random.default_rng(0).normal(size=(20_000, _CSV_COLUMNS))
    frame = pl.DataFrame(values, schema=[f"feature_{j}" for j in range(_CSV_COLUMNS)])
    header, _, rows = frame.write_csv(float_precision=6).encode().partition(b"\n")
    with path.open("wb") as file:
        file.write(header + b"\n")
        while file.tell() < _CSV_BYTES:
            file.write(rows)


def reading(folder: Path) -> None:
    from steermap.tables.options import ReadOptions
    from steermap.tables.reading import read_dataset

    with tempfile.TemporaryDirectory() as scratch:
        _write_table(path := Path(scratch, "table.csv"))
        timed = alternate(
            {
                "Polars, to a frame": lambda: pl.read_csv(path).height,
                "Polars, to a matrix": lambda: len(pl.read_csv(path).to_numpy(order="c")),
                "steermap, to a prepared matrix": lambda: len(
                    read_dataset(path, ReadOptions()).ids
                ),
            }
        )
    rows = [{"reader": name} | times for name, (_, times) in timed.items()]
    record("reading", [row | {"ratio": row["seconds"] / rows[0]["seconds"]} for row in rows])


def _score_job(folder: Path, tool: str) -> Job:
    X, y = load(folder, FASHION, 10_000)
    X = X + np.random.default_rng(0).normal(0, 1e-4, X.shape)  # No ties, which tools order freely.

    def score(X: Any, y: Any) -> list[float]:
        if tool == "zadu":
            from zadu import ZADU

            measures = [{"id": name, "params": {"k": 30}} for name in ("tnc", "ca_tnc")]
            return [
                value for part in ZADU(measures, X).measure(X[:, :2], y) for value in part.values()
            ]
        import steermap as sm

        q = sm.assess(X, X[:, :2], y)
        by_class = [q.between_class_trustworthiness, q.within_class_continuity]
        return [q.trustworthiness, q.continuity, *by_class]

    def describe(values: list[float]) -> Row:
        names = ("T", "C", "T between", "C within")
        return {name: f"{value:.8f}" for name, value in zip(names, values, strict=True)}

    score(X[:500], y[:500])
    return Job(lambda: score(X, y), describe)


def assess(folder: Path) -> None:
    record("assess", race({t: partial(_score_job, folder, t) for t in ("steermap", "zadu")}))


def _place_job(folder: Path, name: str) -> Job:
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

    def describe(placed: Any) -> Row:
        _, single = alternate({"one row": lambda: model.transform(X[-1:])})["one row"]
        accuracy = KNeighborsClassifier(10).fit(Z, y[old]).score(np.asarray(placed), y[new])
        return {"seconds for one row": single["seconds"], "accuracy": accuracy}

    return Job(lambda: model.transform(X[new]), describe)


def transform(folder: Path) -> None:
    names = ("SteerMap", "TSNE", "ClassNeRV", "UMAP", "openTSNE")
    record("transform", race({name: partial(_place_job, folder, name) for name in names}))
