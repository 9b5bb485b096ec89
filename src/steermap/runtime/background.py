"""One short job beside the main one, for work that cannot fill every core by itself."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import TypeVar

from steermap.runtime.threads import thread_count

Result = TypeVar("Result")


@contextmanager
def in_background(work: Callable[[], Result]) -> Iterator[Future[Result]]:
    """Do `work` during the block. The block's end waits for it, and raises its error if any."""
    with ThreadPoolExecutor(1, thread_name_prefix="steermap-background") as pool:
        future = pool.submit(copy_context().run, work)
        if thread_count() == 1:
            future.result()
        yield future
    future.result()
