"""Time contenders side by side: warm, taking turns, and by the median of several rounds."""

import multiprocessing
import os
import statistics
import sys
import time
import warnings
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.contenders import THREADS

Row = dict[str, Any]

ROUNDS = 3
_THREAD_VARIABLES = ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON")
_PAUSE = 0.3  # For the last contender's idle threads to stop spinning.


class Job(NamedTuple):
    """What to time, already warm, and how to score its result."""

    work: Callable[[], Any]
    describe: Callable[[Any], Row]


def _new_process() -> ProcessPoolExecutor:
    os.environ.update({f"{name}_NUM_THREADS": str(THREADS) for name in _THREAD_VARIABLES})
    context = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(1, context, warnings.simplefilter, ("ignore",))


def isolated(measure: Callable[..., Row], *arguments: Any, **options: Any) -> Row:
    with _new_process() as process:
        return process.submit(measure, *arguments, **options).result()


def race(jobs: Mapping[str, Callable[[], Job]], rounds: int = ROUNDS) -> list[Row]:
    """Like `alternate`, but each job is prepared and run in a process of its own."""
    with ExitStack() as stack:
        processes = {name: stack.enter_context(_new_process()) for name in jobs}
        for name, process in processes.items():
            process.submit(_prepare, jobs[name]).result()
        times: dict[str, list[float]] = {name: [] for name in jobs}
        for _ in range(rounds):
            for name, process in processes.items():
                times[name].append(process.submit(_run).result())
        return [
            {"method": name} | summary(times[name]) | process.submit(_describe).result()
            for name, process in processes.items()
        ]


_in_this_process: dict[str, Any] = {}


def _prepare(make_job: Callable[[], Job]) -> None:
    _in_this_process["job"] = make_job()


def _run() -> float:
    time.sleep(_PAUSE)
    start = time.perf_counter()
    _in_this_process["result"] = _in_this_process["job"].work()
    return time.perf_counter() - start


def _describe() -> Row:
    peak = {"peak MB": peak_megabytes()}
    return peak | _in_this_process["job"].describe(_in_this_process["result"])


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


def peak_megabytes() -> int:
    """The most that this process has held, imports and data included."""
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset // 10**6
    if sys.platform == "linux":  # getrusage would give the parent's peak, if that was higher.
        status = Path("/proc/self/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 // 10**6
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 10**6
