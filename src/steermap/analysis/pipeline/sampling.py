"""For a table too large to load: read a sample to fit on, and afterwards place every row."""

from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from steermap.analysis.applying import apply
from steermap.analysis.output import MODEL_FILE
from steermap.analysis.pipeline.hooks import Log
from steermap.analysis.pipeline.reading import log_and_check
from steermap.runtime.wording import counted
from steermap.tables.dataset import Dataset, prepare, read_for_recipe, with_stored_genes
from steermap.tables.formats.detection import is_streamed, read_batches
from steermap.tables.options import ReadOptions
from steermap.tables.sampling import choose_rows, sample_frames
from steermap.tables.table import Table
from steermap.validation.matrix import Array

# The options that a model file does not store, because a new file may need other values.
_FILE_OPTIONS = ("id", "header", "sep", "decimal", "encoding", "sheet", "transpose")


def load_sample(path: Path, options: ReadOptions, size: int, seed: int, log: Log) -> Dataset:
    table, rows = _draw(path, options, size, seed)
    note = f"A random sample of {counted(len(rows), 'row')} is fitted, scored and shown."
    dataset = log_and_check(prepare(replace(table, notes=[*table.notes, note]), options), log)
    dataset = with_stored_genes(dataset, path, options, rows)
    if dataset.preparation.id is not None:
        return dataset
    return replace(dataset, ids=pl.Series("id", rows[: len(dataset.ids)]).cast(pl.String))


def place_all_rows(
    path: Path, reading: dict[str, Any], draft: Path, output: Path, scheduler: str | None, log: Log
) -> int:
    """Place every row with the model in `draft`, write map.csv there, and return the row count."""
    log("Placing every row.")
    # Outside the draft folder, so that a stopped job finds its finished parts again.
    placed = output / ".placed.csv"
    options = {name: reading[name] for name in _FILE_OPTIONS if name in reading}
    n_rows = apply(draft / MODEL_FILE, path, placed, scheduler=scheduler, verbose=True, **options)
    placed.replace(draft / "map.csv")
    return n_rows


def _draw(path: Path, options: ReadOptions, size: int, seed: int) -> tuple[Table, Array]:
    """Return the sample and its row numbers."""
    if is_streamed(path, options):
        batches = read_batches(path, options)
        if (first := next(batches, None)) is None:
            raise ValueError("the file has no rows of data")
        frames = (batch.frame for batch in chain([first], batches))
        frame, rows = sample_frames(frames, size, seed)
        return replace(first, frame=frame), rows
    table = read_for_recipe(path, options)
    rows = choose_rows(table.n_rows, size, seed)
    frame = table.frame[rows] if table.frame.width else table.frame
    return replace(
        table, frame=frame, matrix=None if table.matrix is None else table.matrix[rows]
    ), rows
