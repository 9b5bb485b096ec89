"""Put generated rows of Parquet through two Dask workers on this machine's loopback address.

    python benchmarks/cluster.py [--rows 5000000] [--method classnerv]

It prints the time and each worker's peak memory, and fails if a worker passed 2 GB or if any row
did not come out exactly once.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import psutil
from distributed import Client, LocalCluster

from steermap.analysis.applying import apply
from steermap.methods.registry import make_method
from steermap.tables.sampling import sample

N_FEATURES, N_CLASSES, ROWS_PER_FILE = 50, 10, 250_000
MAX_BYTES = 2e9


def write_rows(folder: Path, n_rows: int) -> None:
    """Ten overlapping Gaussian classes, whose spread falls by column as that of PCA's does."""
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(N_CLASSES, N_FEATURES))
    spread = 1 / np.arange(1, N_FEATURES + 1) ** 0.5
    folder.mkdir()
    for start in range(0, n_rows, ROWS_PER_FILE):
        ids = np.arange(start, min(start + ROWS_PER_FILE, n_rows))
        classes = rng.integers(N_CLASSES, size=len(ids))
        rows = (centres[classes] + rng.normal(size=(len(ids), N_FEATURES))) * spread
        frame = pl.DataFrame(rows.astype(np.float32), [f"x{i}" for i in range(N_FEATURES)])
        frame.with_columns(id=ids, kind=classes).write_parquet(folder / f"{start:012}.parquet")


def peak_memory() -> int:
    """The most resident bytes that this process has had, by the system's own count."""
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    status = Path("/proc/self/status")
    if status.exists():  # On Linux, getrusage can report the parent's peak instead.
        return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def place_on_two_workers(model: Any, labels: Any, rows: Path, output: Path) -> dict[str, int]:
    """Return each worker's peak memory."""
    cluster = LocalCluster(
        host="127.0.0.1",
        scheduler_port=0,
        n_workers=2,
        threads_per_worker=1,
        memory_limit=0,  # With a limit, Dask would restart a worker and hide its peak.
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster) as client:
        start = time.perf_counter()
        n_rows = apply(model, rows, output, labels=labels, scheduler=client, verbose=True)
        seconds = time.perf_counter() - start
        print(f"placed {n_rows:,} rows in {seconds:.1f} s: {n_rows / seconds:,.0f} rows a second")
        return client.run(peak_memory)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--fit-sample", type=int, default=10_000)
    parser.add_argument("--method", default="classnerv")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        rows, output = Path(scratch, "rows"), Path(scratch, "placed.parquet")
        write_rows(rows, arguments.rows)
        start = time.perf_counter()
        frame, _ = sample(rows, arguments.fit_sample)
        model = make_method(arguments.method).fit(frame.drop("id", "kind"), frame["kind"])
        print(f"sampled and fitted {len(frame):,} rows in {time.perf_counter() - start:.1f} s")
        peaks = place_on_two_workers(model, frame["kind"], rows, output)
        ids = pl.read_parquet(output, columns=["id"])["id"].cast(pl.Int64).to_numpy()

    once = np.array_equal(ids, np.arange(arguments.rows))
    print(f"every row came out once, in order: {'yes' if once else 'NO'}")
    for number, peak in enumerate(peaks.values(), start=1):
        print(f"worker {number} peaked at {peak / 1e9:.2f} GB (target: under {MAX_BYTES / 1e9:g})")
    return 0 if once and max(peaks.values()) < MAX_BYTES else 1


if __name__ == "__main__":
    sys.exit(main())
