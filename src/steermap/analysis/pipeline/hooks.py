"""The points at which the pipeline calls back into the program that runs it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

Log: TypeAlias = Callable[[str], None]


@dataclass(frozen=True, kw_only=True)
class Hooks:
    # Receives each progress message and note.
    log: Log
    # Returns the warnings that were shown so far, which quality.json records.
    warnings: Callable[[], list[str]]
    # Receives the model and the number of rows, between the neighbour search and the fit.
    before_fit: Callable[[Any, int], None]
    # Receives the `MapResult` as soon as it has its scores, before the control fits.
    once_scored: Callable[[Any], None]
