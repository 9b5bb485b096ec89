"""Run each measurement in a process of its own, and print the results side by side."""

import multiprocessing
import os
import statistics
import sys
import time
import warnings
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from benchmarks.contenders import THREADS

Row = dict[str, Any]

ROUNDS = 3
_THREAD_VARIABLES = ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON")


def isolated(measure: Callable[..., Row], *arguments: Any, **options: Any) -> Row:
    os.environ.update({f"{name}_NUM_THREADS": str(THREADS) for name in _THREAD_VARIABLES})
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, warnings.simplefilter, ("ignore",)) as pool:
        return pool.submit(measure, *arguments, **options).result()


def alternate(
    contenders: Mapping[str, Callable[[], Any]], rounds: int = ROUNDS
) -> dict[str, tuple[Any, Row]]:
    """Each contender's result and median time. They take turns, so that drift hits all alike."""
    results: dict[str, Any] = {}
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, work in contenders.items():
            start = time.perf_counter()
            results[name] = work()
            times[name].append(time.perf_counter() - start)
    return {name: (results[name], summary(times[name])) for name in contenders}


def summary(times: list[float]) -> Row:
    return {"seconds": statistics.median(times), "rounds": [round(each, 4) for each in times]}


def timed(work: Callable[[], Any], patience: float = 2.0) -> tuple[Any, Row]:
    """The result, the median time of the runs that start within `patience` seconds, and memory."""
    times: list[float] = []
    while not times or sum(times) < patience:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return result, {"seconds": sorted(times)[len(times) // 2], "peak MB": peak_megabytes()}


def peak_megabytes() -> int:
    """The most that this process has held, imports and data included."""
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset // 10**6
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit // 10**6


def print_table(title: str, rows: list[Row]) -> None:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, ["---"] * len(columns)]
    lines += [[_cell(column, row.get(column)) for column in columns] for row in rows]
    print(f"\n### {title}\n", *("| " + " | ".join(line) + " |" for line in lines), sep="\n")
    sys.stdout.flush()


def _cell(column: str, value: Any) -> str:
    if not isinstance(value, float):
        return "" if value is None else str(value)
    if "seconds" in column or "time" in column:
        return f"{value:.3g}"
    return f"{value:.4f}" if column[0] in "TC" else f"{value:.3f}"
