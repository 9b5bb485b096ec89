"""Ways to start a command faster, which are safe only when it has its own process."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

from steermap.runtime.imports import quick_imports

# Set by the `steermap` script, but not where another program calls `main`.
owns_process: ContextVar[bool] = ContextVar("steermap_owns_process", default=False)


def importing() -> AbstractContextManager[None]:
    """The block in which a command imports its work."""
    return quick_imports() if owns_process.get() else nullcontext()


@contextmanager
def compiling_ahead(method: str | None) -> Iterator[None]:
    """On a first run of the default method, let a second process compile the fit."""
    is_wanted = owns_process.get() and (method or "steermap").lower() == "steermap"
    with _helper_if_useful() if is_wanted else nullcontext():
        yield


def _helper_if_useful() -> AbstractContextManager[None]:
    with importing():
        from steermap.runtime.first_run import cache_is_empty, helper_process
        from steermap.runtime.threads import thread_count

    if cache_is_empty() and thread_count() > 1:
        return helper_process("steermap.cli.warmup")
    return nullcontext()
