"""A second process that compiles beside the command, while Numba's cache is still empty.

Numba holds one lock while it compiles, so threads cannot share that work. The helper's results
reach the command through the cache. The command never waits: it compiles whatever is not there yet.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar

# Set by the `steermap` script, but not where another program calls `main`.
owns_process: ContextVar[bool] = ContextVar("steermap_owns_process", default=False)


@contextmanager
def compiling_ahead(method: str | None) -> Iterator[None]:
    """On a first run of the default method, run `warmup` silently until the block ends."""
    from steermap.cli import warmup  # It imports Numba, which `--help` does without.

    is_default = (method or "steermap").lower() == "steermap"
    with ExitStack() as stack:
        if owns_process.get() and is_default and warmup.is_useful():
            with suppress(OSError):  # The helper only saves time.
                helper = subprocess.Popen(
                    [sys.executable, "-P", "-m", warmup.__name__],  # -P: not the user's modules.
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                )
                stack.enter_context(helper)
                stack.callback(helper.kill)
        yield
