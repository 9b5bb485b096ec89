"""Time the reading of a numeric CSV, from the file to a prepared matrix, beside plain Polars.

python benchmarks/reading.py [--megabytes 1000] [--columns 50] [--repeats 3]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from steermap.io.dataset import read_dataset
from steermap.io.options import ReadOptions


def write_table(path: Path, n_bytes: float, n_columns: int) -> None:
    """Normal numbers with six decimals. One block of rows is repeated, to be quick."""
    values = np.random.default_rng(0).normal(size=(1_000_000 // n_columns, n_columns))
    frame = pl.DataFrame(values, schema=[f"feature_{j}" for j in range(n_columns)])
    header, _, rows = frame.write_csv(float_precision=6).encode().partition(b"\n")
    with path.open("wb") as file:
        file.write(header + b"\n")
        while file.tell() < n_bytes:
            file.write(rows)


def seconds(read: Callable[[], object]) -> float:
    start = time.perf_counter()
    result = read()
    elapsed = time.perf_counter() - start
    del result
    return elapsed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=1000)
    parser.add_argument("--columns", type=int, default=50)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        write_table(path, arguments.megabytes * 1e6, arguments.columns)
        readers = {
            "Polars, to a frame": lambda: pl.read_csv(path),
            "Polars, to a matrix": lambda: pl.read_csv(path).to_numpy(order="c"),
            "steermap, to a prepared matrix": lambda: read_dataset(path, ReadOptions()),
        }
        rounds = [list(map(seconds, readers.values())) for _ in range(arguments.repeats)]
        print(f"{path.stat().st_size / 1e6:,.0f} MB, median of {arguments.repeats} runs")
    times = np.median(rounds, axis=0)
    for name, taken in zip(readers, times, strict=True):
        print(f"{name:<32}{taken:6.2f} s{taken / times[0]:7.2f} × plain Polars")


if __name__ == "__main__":
    main()
