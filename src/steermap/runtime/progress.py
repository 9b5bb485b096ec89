"""A bar for each stage that takes a while, and the points at which abandoned work stops."""

import logging
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

# A stage that is over sooner shows nothing, and does not pay for importing rich.
_QUIET_SECONDS = 1.5
_REFRESH_SECONDS = 0.2


@dataclass(eq=False)
class Stage:
    """`done` is the share of the work that is behind, or None while that is unknown."""

    title: str
    done: float | None = None


# The stage that the next `run_tasks` advances.
counting: ContextVar[Stage | None] = ContextVar("steermap_stage", default=None)
# One event for each background job that this code is part of. It is set to abandon the job.
stop_events: ContextVar[tuple[threading.Event, ...]] = ContextVar("steermap_stop", default=())


def stop_if_abandoned() -> None:
    """Ctrl-C reaches only the main thread, so work in any other has to ask."""
    if any(event.is_set() for event in stop_events.get()):
        raise CancelledError


def is_logging() -> bool:
    return logging.getLogger("steermap").isEnabledFor(logging.INFO)


@contextmanager
def stage(title: str, *, shown: bool | None = None, by_tasks: bool = True) -> Iterator[Stage]:
    """Show a bar in a terminal or a notebook if the block takes long. It leaves no trace.

    By default it is `shown` if the logger "steermap" is at the level INFO, as under the command.
    Each outermost `run_tasks` fills the bar. With `by_tasks=False`, the block sets `done` itself.
    """
    stop_if_abandoned()
    own, ended = Stage(title), threading.Event()
    watcher = threading.Thread(target=_watch, args=(own, ended), daemon=True)
    shown = is_logging() if shown is None else shown
    if shown:
        watcher.start()
    token = counting.set(own if by_tasks else None)
    try:
        yield own
    finally:
        counting.reset(token)
        ended.set()
        if shown:
            watcher.join()


def _watch(own: Stage, ended: threading.Event) -> None:
    if ended.wait(_QUIET_SECONDS):
        return
    with _display.line() as (bars, line):
        while not ended.is_set():
            total = None if own.done is None else 1
            bars.update(line, description=own.title, total=total, completed=own.done, refresh=True)
            ended.wait(_REFRESH_SECONDS)


class _Display:
    """Stages may run side by side, and a terminal has room for only one live display."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._bars: Any = None

    @contextmanager
    def line(self) -> Iterator[tuple[Any, Any]]:
        with self._lock:
            if self._bars is None:
                self._bars = _started_bars()
            line = self._bars.add_task("", total=None)
        try:
            yield self._bars, line
        finally:
            with self._lock:
                self._bars.remove_task(line)
                if not self._bars.tasks:
                    self._bars.live.stop()
                    self._bars = None


def _started_bars() -> Any:
    from rich import console, progress

    stderr = console.Console(stderr=True)
    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        console=stderr,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        disable=not (stderr.is_terminal or stderr.is_jupyter),
    )
    bars.start()
    return bars


_display = _Display()
