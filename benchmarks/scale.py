"""`steermap map` with its defaults, from 70,000 rows to ten million, and on an atlas of counts."""

import json
import os
import signal
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.commands import run_python
from benchmarks.data import FASHION, load
from benchmarks.harness import ROUNDS, Row, alternate, isolated
from benchmarks.results import record

_CELLS, _GENES, _TYPES, _DEPTH, _CELLS_PER_BLOCK = 1_000_000, 20_000, 30, 1500, 10_000


def _saved(folder: Path, name: str, n_rows: int | None, path: Path) -> Row:
    X, y = load(folder, name, n_rows)
    np.savez(path, X=X, y=y)
    return {"data": name, "rows": f"{len(y):,}"}


def _mapped(scratch: str, *arguments: str, rounds: int = ROUNDS) -> Row:
    """The run that took the median time, with its scores."""
    command = "-m", "steermap", "map", *arguments, "-o", "out"
    runs = sorted(
        (run_python(scratch, *command) for _ in range(rounds)), key=lambda r: r["seconds"]
    )
    run, scores = runs[rounds // 2], json.loads(Path(scratch, "out", "quality.json").read_text())
    return run | {
        "over its fit": run["seconds"] / run["fit seconds"],
        "T": scores["trustworthiness"],
        "recall": scores["recall"],
        "accuracy": scores["knn_accuracy"],
        "runs": rounds,
    }


def _rows(folder: Path, *jobs: tuple[str, int | None, int]) -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "rows.npz")
        isolated(_saved, folder, "fashion_shifted", 120_000, path)
        _mapped(scratch, path.name, rounds=1)  # It compiles all that large data needs.
        return [
            isolated(_saved, folder, name, n_rows, path)
            | _mapped(scratch, path.name, rounds=rounds)
            for name, n_rows, rounds in jobs
        ]


def whole_command(folder: Path) -> None:
    record(
        "whole_command", _rows(folder, (FASHION, None, ROUNDS), ("fashion_shifted", None, ROUNDS))
    )


def ten_million(folder: Path) -> None:
    sizes = ("fashion_blended", 1_000_000, 1), ("fashion_blended", 10_000_000, 1)
    record("ten_million", _rows(folder, *sizes))


def checks_at_scale(folder: Path) -> None:
    """Copies, and drift between two halves, among a million rows."""
    import steermap as sm

    X = load(folder, "fashion_shifted")[0]
    jobs = {
        "duplicates": sm.duplicates,
        "drift": lambda rows: sm.drift(*np.split(rows, 2)).table,
    }
    for job in jobs.values():
        job(X[:120_000])
    timed = alternate({name: partial(job, X) for name, job in jobs.items()})
    record("checks_at_scale", [{"check": name} | cost for name, (_, cost) in timed.items()])


def write_atlas(path: Path, n_cells: int = _CELLS) -> Row:
    """Cells of 30 types of very unequal sizes, which each raise their own 2% of the genes."""
    import anndata
    import h5py
    import pandas as pd
    from scipy import sparse

    rng = np.random.default_rng(0)
    types = np.sort(rng.choice(_TYPES, n_cells, p=rng.dirichlet(np.ones(_TYPES))))
    rates = rng.lognormal(0, 1.5, _GENES) * np.where(rng.random((_TYPES, _GENES)) < 0.02, 8, 1)
    # The genes of 65,536 equally likely reads of each type.
    pools = np.array([rng.choice(_GENES, 1 << 16, p=own / own.sum()) for own in rates], np.int32)

    def counts(own: np.ndarray) -> sparse.csr_matrix:
        depths = rng.poisson(_DEPTH * rng.lognormal(-0.1, 0.3, len(own)))
        reads = pools[own.repeat(depths), rng.integers(1 << 16, size=depths.sum())]
        arrays = np.ones(len(reads), np.float32), reads, np.r_[0, depths.cumsum()]
        return sparse.csr_matrix(arrays, (len(own), _GENES)).tocsc().tocsr()

    obs = pd.DataFrame({"type": pd.Categorical(types.astype(str))}, np.arange(n_cells).astype(str))
    var = pd.DataFrame(index=[f"gene{number}" for number in range(_GENES)])
    anndata.AnnData(obs=obs, var=var).write_h5ad(path)
    with h5py.File(path, "r+") as file:
        for start in range(0, n_cells, _CELLS_PER_BLOCK):
            (block := counts(types[start : start + _CELLS_PER_BLOCK])).sum_duplicates()
            if start:
                anndata.io.sparse_dataset(file["X"]).append(block)
            else:
                anndata.io.write_elem(file, "X", block, dataset_kwargs={"indptr_dtype": np.int64})
        return {"not zero": len(file["X/data"]) / n_cells / _GENES}


def _placed_despite_a_kill(scratch: Path) -> Row:
    from distributed import Client, LocalCluster

    import steermap as sm

    cluster = LocalCluster(2, host="127.0.0.1", threads_per_worker=1, dashboard_address=None)
    with cluster, Client(cluster) as client:
        workers, start = list(client.run(os.getpid).values()), time.perf_counter()
        threading.Timer(20, os.kill, (workers[0], signal.SIGKILL)).start()
        model, output = scratch / "out" / "model.steermap", scratch / "placed.parquet"
        sm.apply(model, scratch / "atlas.h5ad", output, scheduler=client)
        seconds, n_lost = (
            time.perf_counter() - start,
            len({*workers} - {*client.run(os.getpid).values()}),
        )
    ids = pl.read_parquet(output)["id"].cast(pl.Int64).to_numpy()
    is_whole = np.array_equal(ids, np.arange(_CELLS))
    return {"seconds": seconds, "workers killed": n_lost, "every row once": is_whole, "runs": 1}


def atlas(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        density = isolated(write_atlas, Path(scratch, "atlas.h5ad"))
        command = scratch, "atlas.h5ad", "--label", "type"
        rows = [
            {"job": "map, with `--fit-sample 50000`"}
            | _mapped(*command, "--fit-sample", "50000", rounds=1),
            {"job": "apply, on two Dask workers"} | isolated(_placed_despite_a_kill, Path(scratch)),
            {"job": "map"} | density | _mapped(*command, rounds=1),
        ]
    record("atlas", rows)
