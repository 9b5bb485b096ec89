"""Seeded samples of data that is too large to hold."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from steermap.tables.formats.detection import file_format
from steermap.tables.formats.parquet import parquet_batches
from steermap.tables.parts import is_path, sized_array
from steermap.validation.matrix import Array
from steermap.validation.parameters import Seed, as_generator, check_whole


def sample(data: Any, size: int, *, random_state: Seed = 0) -> tuple[Any, Array]:
    """Draw `size` rows to fit a model on, from data that is too large to hold.

    `data` is a 2-D Dask array, which gives a NumPy array, or the path of a Parquet file or of a
    folder of them, which gives a Polars frame with every column. Returned with it are the rows'
    numbers, in rising order, for picking their labels. The draw depends on the seed and the
    number of rows, and not on how they are cut into blocks or files.
    """
    if not is_path(data):
        array = sized_array(data)
        rows = choose_rows(len(array), size, random_state)
        return array[rows].compute(), rows
    if file_format(Path(data)) != "parquet":
        raise ValueError(
            f"{data} is not Parquet. To sample another format, use `steermap map --fit-sample`."
        )
    return sample_frames((table.frame for table in parquet_batches(Path(data))), size, random_state)


def choose_rows(n_rows: int, size: int, seed: Seed) -> Array:
    """The sorted numbers of `size` rows, or of all rows if there are no more."""
    size = min(n_rows, check_whole("the sample's size", size))
    return np.sort(as_generator(seed).choice(n_rows, size, replace=False))


def sample_frames(
    frames: Iterable[pl.DataFrame], size: int, seed: Seed
) -> tuple[pl.DataFrame, Array]:
    """`size` rows of a stream of frames, in order, and their row numbers.

    Each row draws a number, and the lowest are kept, so it is no matter where the stream is cut.
    """
    size, rng = check_whole("the sample's size", size), as_generator(seed)
    kept, rows, draws, seen = pl.DataFrame(), np.empty(0, np.int64), np.empty(0), 0
    for frame in frames:
        rows = np.append(rows, np.arange(seen, seen + len(frame)))
        draws = np.append(draws, rng.random(len(frame)))
        lowest = np.sort(np.argsort(draws, kind="stable")[:size])
        kept = (pl.concat([kept, frame], how="vertical_relaxed") if seen else frame)[lowest]
        rows, draws, seen = rows[lowest], draws[lowest], seen + len(frame)
    return kept, rows
