"""How much of a large fit could use many cores, from a profile taken on one."""

import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.data import load
from benchmarks.harness import Row, isolated
from benchmarks.results import record

_MANY = 16


def _profile(folder: Path, n_rows: int) -> Row:
    """Cut the work as for many threads, but run each round's tasks in turn, and time them."""
    import steermap as sm
    from steermap.runtime import threads

    X, y = load(folder, "fashion_shifted", n_rows)
    X, model = np.array(X), sm.SteerMap(n_jobs=_MANY)
    model.fit(X[:30_000], y[:30_000])
    rounds: list[list[float]] = []
    original, depth = threads.run_tasks, 0

    def in_turn(tasks: Sequence[Callable[[], Any]]) -> list[Any]:
        nonlocal depth
        depth += 1
        results, times = [], []
        for task in tasks:
            start = time.process_time()
            results.append(task())
            times.append(time.process_time() - start)
        depth -= 1
        if depth == 0 and times:  # A task's own tasks run on its thread.
            rounds.append(times)
        return results

    for name, module in list(sys.modules.items()):
        if name.startswith("steermap.") and vars(module).get("run_tasks") is original:
            vars(module)["run_tasks"] = in_turn
    start = time.process_time()
    model.fit(X, y)
    total = time.process_time() - start
    serial = total - sum(map(sum, rounds))
    narrow = sum(sum(times) for times in rounds if sum(times) <= 2 * max(times))

    def speed_up(n_threads: int) -> float:
        return total / (serial + sum(_finish(times, n_threads) for times in rounds))

    return {
        "rows": f"{n_rows:,}",
        "CPU seconds": total,
        "share on one or two threads": (serial + narrow) / total,
        "predicted speed-up on 2": speed_up(2),
        f"predicted speed-up on {_MANY}": speed_up(_MANY),
    }


def _finish(times: list[float], n_threads: int) -> float:
    """When a round ends, if each free thread takes the next task."""
    busy = [0.0] * n_threads
    for each in times:
        busy[busy.index(min(busy))] += each
    return max(busy)


def cores(folder: Path) -> None:
    record("cores", [isolated(_profile, folder, 1_000_000)])
