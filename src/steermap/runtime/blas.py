"""Hold BLAS to one thread, so that its sums have one order whatever the number of cores.

OpenBLAS usually has one limit for the process, which only the thread that set it can lift. So a
thread of our own sets it for the first caller, and lifts it when the last has left. MKL has a
limit for each thread, so every caller also sets its own. Apple's Accelerate has none.
"""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_this_thread = threading.local()


@cache
def _libraries() -> Any:
    import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that it is found)

    return ThreadpoolController().select(user_api="blas")


class _ProcessLimit:
    def __init__(self) -> None:
        self._owner = ThreadPoolExecutor(1, thread_name_prefix="steermap-blas")
        self._lock = threading.Lock()
        self._users = 0

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                libraries = _libraries()
                self._limit = self._owner.submit(lambda: libraries.limit(limits=1)).result()
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._owner.submit(self._limit.__exit__, None, None, None).result()


_process_limits: dict[int, _ProcessLimit] = {}  # By process id: threads don't survive a fork.


@contextmanager
def serial_blas() -> Iterator[None]:
    if getattr(_this_thread, "is_limited", False):
        yield
        return
    limit = _process_limits.get(os.getpid()) or _process_limits.setdefault(
        os.getpid(), _ProcessLimit()
    )
    with limit, _libraries().limit(limits=1):
        _this_thread.is_limited = True
        try:
            yield
        finally:
            _this_thread.is_limited = False


def limit_pool_thread() -> None:
    """Limit one of our own threads for good. Call it only while `serial_blas` is in force."""
    if not getattr(_this_thread, "is_limited", False):
        _libraries().limit(limits=1)
        _this_thread.is_limited = True
