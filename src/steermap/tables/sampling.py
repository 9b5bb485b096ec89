"""Seeded samples of data that is too large for memory."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from steermap.preprocessing.rows import choose_rows
from steermap.runtime.files import user_path
from steermap.tables.formats.detection import file_format
from steermap.tables.formats.parquet import UNNAMED_INDEX, parquet_slices
from steermap.tables.parts import sized_array
from steermap.tables.table import is_path
from steermap.validation.matrix import Array
from steermap.validation.parameters import Seed, as_generator, check_whole


def sample(data: Any, size: int, *, random_state: Seed = 0) -> tuple[Any, Array]:
    """Draw random rows, without replacement, from data that is too large for memory.

    Fit a model on the sample, then place all the rows with `apply`. The draw depends on the seed
    and the number of rows, but not on how they are split into chunks or files.

    Parameters
    ----------
    data : str, path-like or dask.array.Array
        A Parquet file, a folder of Parquet files, or a 2-D Dask array.
    size : int
        The number of rows to draw. If the data has no more than this, all rows are returned.
    random_state : int, Generator, RandomState or None, default=0
        The seed of the draw. None gives a different sample each time.

    Returns
    -------
    sample : polars.DataFrame or ndarray of shape (size, n_features)
        The rows in their original order: a frame for Parquet, else an array. The frame has every
        column but a pandas index that has no name.
    rows : ndarray of shape (size,)
        Their row numbers, in increasing order, for selecting the matching labels.

    Examples
    --------
    >>> import tempfile
    >>> import polars as pl
    >>> import steermap as sm
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     pl.DataFrame({"x": range(1000)}).write_parquet(f"{folder}/part.parquet")
    ...     frame, rows = sm.sample(folder, 50)
    >>> frame.shape, frame["x"].to_list() == rows.tolist()
    ((50, 1), True)
    """
    if not is_path(data):
        array = sized_array(data)
        rows = choose_rows(len(array), size, random_state)
        return array[rows].compute(), rows
    if file_format(user_path(data)) != "parquet":
        raise ValueError(f"{data} is not Parquet. Convert it to Parquet, or pass a Dask array.")
    frames = (part.read().frame for part in parquet_slices(user_path(data)))
    frame, rows = sample_frames(frames, size, random_state)
    return frame.drop(name for name in frame.columns if UNNAMED_INDEX.fullmatch(name)), rows


def sample_frames(
    frames: Iterable[pl.DataFrame], size: int, seed: Seed
) -> tuple[pl.DataFrame, Array]:
    """Reservoir sampling: each row draws a random key, and the `size` lowest are kept in order."""
    size, rng = check_whole("the sample's size", size), as_generator(seed)
    kept, rows, keys, seen = pl.DataFrame(), np.empty(0, np.int64), np.empty(0), 0
    for frame in frames:
        rows = np.append(rows, np.arange(seen, seen + len(frame)))
        keys = np.append(keys, rng.random(len(frame)))
        lowest = np.sort(np.argsort(keys, kind="stable")[:size])
        kept = (pl.concat([kept, frame], how="vertical_relaxed") if seen else frame)[lowest]
        rows, keys, seen = rows[lowest], keys[lowest], seen + len(frame)
    return kept, rows
