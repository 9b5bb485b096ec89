"""The size of the report, and the time to write it beside the time of the fit.

    python benchmarks/report_page.py DATA_FOLDER

Both start from the same neighbour graph, whose search is timed apart. So are the indicators,
which `steermap map` computes for quality.json and map.csv whether or not a page is written.
The command has the label audit at hand too, so the page is timed with and without making it.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import steermap as sm
from steermap.data.matrix import Array
from steermap.methods.registry import make_method

# Enough to reach the code for large data, so that loading it is not timed.
WARM_UP_ROWS = 21_000


def measure(X: Array, y: Array, method: str, path: Path) -> dict[str, float]:
    seconds = {}

    @contextmanager
    def timed(step: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        seconds[step] = time.perf_counter() - start

    with timed("neighbour search"):
        graph = sm.neighbor_graph(X)
    with timed(f"fit ({method})"):
        Z = make_method(method).fit_transform(X, y, graph=graph)
    with timed("indicators"):
        quality = sm.assess(X, Z, y, graph=graph)
        _ = quality.false_neighbors  # Computed when first read.
    with timed("page, with its audit"):
        sm.report(X, Z, y, path=path, graph=graph, quality=quality)
    audit = sm.audit_labels(X, y, graph=graph)
    with timed("page, given the audit"):
        sm.report(X, Z, y, path=path, graph=graph, quality=quality, audit=audit)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description="Time and weigh the report.")
    parser.add_argument("folder", type=Path, help="the data folder")
    parser.add_argument("--file", default="arrays/fashion_pca50.npz", help="an npz with X and y")
    parser.add_argument("--method", default="classnerv")
    arguments = parser.parse_args()
    with np.load(arguments.folder / arguments.file) as arrays:
        X, y = arrays["X"], arrays["y"]

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "report.html")
        measure(X[:WARM_UP_ROWS], y[:WARM_UP_ROWS], arguments.method, path)
        seconds = measure(X, y, arguments.method, path)
        megabytes = path.stat().st_size / 1e6
    print(f"{len(X):,} rows, {X.shape[1]} features")
    for step, spent in seconds.items():
        print(f"{step:<22}{spent:7.2f} s")
    print(f"{'size of the page':<22}{megabytes:7.2f} MB")


if __name__ == "__main__":
    main()
