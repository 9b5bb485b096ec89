"""Read the input table, and log how it was read."""

from pathlib import Path
from typing import Any

from steermap.analysis.pipeline.hooks import Log
from steermap.methods.base import MIN_ROWS
from steermap.tables.dataset import Dataset
from steermap.tables.options import ReadOptions
from steermap.tables.reading import read_dataset


def read_options(reading: dict[str, Any], metric: str | None) -> ReadOptions:
    """A metric that the user names decides whether a square table holds distances."""
    return ReadOptions(**reading, precomputed=None if metric is None else metric == "precomputed")


def input_files(path: Path, options: ReadOptions) -> list[Path]:
    return [path, Path(options.labels)] if options.labels else [path]


def load_dataset(path: Path, options: ReadOptions, log: Log) -> Dataset:
    return log_and_check(read_dataset(path, options), log)


def log_and_check(dataset: Dataset, log: Log) -> Dataset:
    """Log the reader's notes, and refuse a table that is too small to map."""
    for sentence in dataset.notes:
        log(sentence)
    if len(dataset.ids) < MIN_ROWS:
        raise ValueError(f"a map needs at least {MIN_ROWS} rows; the file has {len(dataset.ids)}")
    return dataset


def metric_of(dataset: Dataset, named: str | None) -> str:
    return named or ("precomputed" if dataset.precomputed else "euclidean")
