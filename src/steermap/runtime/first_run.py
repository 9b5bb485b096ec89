"""A second process that compiles beside the first, while Numba's cache is still empty.

Numba holds one lock while it compiles, so threads cannot share that work. The helper's results
reach the main process through the cache. If it fails, the main process compiles them itself.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from steermap.runtime.jit import compiled

# Far more than compiling takes. Only a helper that hangs is given up on.
_MAX_WAIT_SECONDS = 120
_helper: ContextVar[subprocess.Popen[bytes] | None] = ContextVar("steermap_helper", default=None)


@compiled
def _marker() -> None:
    """Compiled last of all, so that its file in the cache shows that the rest is there."""


def cache_is_empty() -> bool:
    """Whether no helper has finished since this copy was installed. False if there is no cache."""
    marker: Any = _marker
    try:
        python = "".join(map(str, sys.version_info[:2]))
        files = Path(marker.stats.cache_path).glob(f"first_run._marker_*py{python}*.nbi")
        installed = Path(__file__).stat().st_mtime
        return not any(file.stat().st_mtime >= installed for file in files)
    except (AttributeError, TypeError, OSError):
        return False


@contextmanager
def helper_process(module: str) -> Iterator[None]:
    """Run `module`, which calls `serve`, in a silent process that ends with the block."""
    try:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", module],  # -P: import nothing from the user's folder.
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
    except OSError:
        yield
        return
    token = _helper.set(process)
    with process:
        try:
            yield
        finally:
            _helper.reset(token)
            process.kill()


def helper_is_running() -> bool:
    process = _helper.get()
    return process is not None and process.poll() is None


def wait_for_helper() -> None:
    if (process := _helper.get()) is not None:
        with suppress(subprocess.TimeoutExpired):
            process.wait(_MAX_WAIT_SECONDS)


def dismiss_helper() -> None:
    if (process := _helper.get()) is not None:
        process.kill()


def serve(work: Callable[[], Any]) -> None:
    """The whole life of a helper process: do the work that compiles, and leave a marker."""

    def leave_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)  # Returns when the pipe closes, however the parent ended.
        os._exit(1)

    threading.Thread(target=leave_with_parent, daemon=True).start()
    work()
    _marker()
    os._exit(0)  # The parent is waiting, and an orderly exit takes a while.
