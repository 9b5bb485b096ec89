"""One thread pool. Work is cut without regard to the thread count, so the bits ignore it too."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from numbers import Integral
from typing import Any, TypeAlias, TypeVar

from joblib import cpu_count

from steermap.runtime.blas import limit_pool_thread, serial_blas
from steermap.runtime.progress import counting, stop_events, stop_if_abandoned

Result = TypeVar("Result")
Task: TypeAlias = Callable[[], Any]

_threads: ContextVar[int | None] = ContextVar("steermap_threads", default=None)
_cores = cache(cpu_count)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool per process: threads don't survive a fork."""
    return ThreadPoolExecutor(max_workers=max(_cores(), 4), thread_name_prefix="steermap")


def thread_count() -> int:
    return _threads.get() or _cores()


@contextmanager
def using_threads(n_jobs: int | None) -> Iterator[None]:
    """Run a public call on `n_jobs` threads. None inherits, -1 is all cores, -2 all but one."""
    if n_jobs is None:
        count = thread_count()
    elif not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a whole number other than 0; got {n_jobs!r}")
    else:
        count = n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)
    token = _threads.set(count)
    try:
        with serial_blas():
            yield
    finally:
        _threads.reset(token)


def run_tasks(tasks: Sequence[Callable[[], Result]]) -> list[Result]:
    """Run the tasks on the pool, and return their results in order. They fill a stage's bar."""
    stop_if_abandoned()
    helpers, stage = min(thread_count(), len(tasks)) - 1, counting.get()
    stops = stop_events.get()
    if len(tasks) == 1:
        return [tasks[0]()]
    results: list[Any] = [None] * len(tasks)
    waiting = deque(enumerate(tasks))  # Unlike an iterator, it is safe without the GIL.
    is_limited = _threads.get() is not None

    def next_task() -> tuple[int, Callable[[], Result]] | None:
        try:
            return waiting.popleft()
        except IndexError:
            return None

    def drain() -> None:
        # A task that waited for the pool could wait for itself.
        tokens = _threads.set(1), counting.set(None), stop_events.set(stops)
        try:
            for index, task in iter(next_task, None):
                stop_if_abandoned()
                results[index] = task()
                if stage:
                    stage.done = 1 - len(waiting) / len(tasks)
        finally:
            for token in tokens:
                token.var.reset(token)  # type: ignore[arg-type]
            waiting.clear()  # After an error or Ctrl-C, leave the other threads nothing.

    def assist() -> None:
        if is_limited:
            limit_pool_thread()
        drain()

    futures = [_pool(os.getpid()).submit(assist) for _ in range(helpers)]
    try:
        drain()
    finally:
        started = [future for future in futures if not future.cancel()]
        wait(started)
    for future in started:
        future.result()
    return results


def even_chunk(count: int, least: int, most_tasks: int = 32) -> int:
    """The length of equal chunks of at least `least` items: one, or an even number of them."""
    return -(-count // min(max(count // max(least, 1) // 2 * 2, 1), most_tasks))


def chunk_tasks(
    work: Callable[[int, int], Result], count: int, chunk: int
) -> list[Callable[[], Result]]:
    return [partial(work, start, min(start + chunk, count)) for start in range(0, count, chunk)]


def run_chunks(work: Callable[[int, int], Result], count: int, chunk: int) -> list[Result]:
    """Call `work(start, stop)` on each run of `chunk` items, and return the results in order."""
    return run_tasks(chunk_tasks(work, count, max(1, chunk)))
