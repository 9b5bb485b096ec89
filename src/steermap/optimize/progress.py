"""Counts a run's steps, shows its progress, and lets a callback watch or stop it."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from steermap.runtime.progress import Stage, is_logging, stage, stop_if_abandoned
from steermap.validation.matrix import Array

Callback: TypeAlias = Callable[[int, float, Array], bool | None]

STEPS_PER_CALLBACK = 10


class Monitor:
    def __init__(self, callback: Callback | None = None) -> None:
        self.steps, self.done, self.stopped = 0, 0.0, False
        self._callback = callback
        self._stage = Stage("")

    def step(self, done: float, snapshot: Callable[[], tuple[float, Array]] | None = None) -> bool:
        """Count a step, with `done` the share of the run behind it. True means stop.

        `snapshot()` gives the stress and the whole map, and is only called for a callback.
        """
        self.steps, self.done = self.steps + 1, done
        self._stage.done = done
        stop_if_abandoned()
        if self._callback and snapshot and self.steps % STEPS_PER_CALLBACK == 0:
            self.stopped = bool(self._callback(self.steps, *snapshot()))
        return self.stopped

    @contextmanager
    def progress_bar(self, title: str) -> Iterator[None]:
        start = time.perf_counter()
        with stage(f"Fitting {title}", shown=True, by_tasks=False) as self._stage:
            yield
        if not is_logging():  # A bar leaves no trace, and no log says that the fit is over.
            print(f"Fitted {title} in {time.perf_counter() - start:.1f} s.", file=sys.stderr)
