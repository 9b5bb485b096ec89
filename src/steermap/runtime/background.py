"""One short job beside the main one, for work that cannot fill every core by itself."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import TypeVar

from steermap.runtime.progress import counting, stop_events
from steermap.runtime.threads import thread_count

Result = TypeVar("Result")


@contextmanager
def in_background(work: Callable[[], Result]) -> Iterator[Future[Result]]:
    """Do `work` during the block. The block's end waits for it, and raises its error if any.

    If the block fails or is interrupted, the work stops at its next task or step.
    """
    context, abandoned = copy_context(), threading.Event()
    context.run(stop_events.set, (*stop_events.get(), abandoned))
    context.run(counting.set, None)
    with ThreadPoolExecutor(1, thread_name_prefix="steermap-background") as pool:
        future = pool.submit(context.run, work)
        try:
            if thread_count() == 1:
                future.result()
            yield future
            future.result()
        finally:
            abandoned.set()
