"""Find the images that a table's rows stand for: their own pixels, or files that a column names."""

import math
import os
import re
from pathlib import Path

import numpy as np
import polars as pl

from steermap.runtime.arguments import argument
from steermap.tables.columns.kinds import IMAGE_FILE
from steermap.tables.dataset import Dataset
from steermap.tables.table import find_column
from steermap.validation.matrix import Array, to_dense

NO_IMAGES = "none"
_SHAPE = re.compile(r"(\d+)[x×](\d+)")
_MIN_SIDE, _SAMPLED_ROWS = 8, 200
# In an image, adjacent pixels differ by less than this share of what pixels far apart do.
_MAX_ROUGHNESS = 0.7


def row_images(dataset: Dataset, asked: str | None) -> Array | list[str] | None:
    """Return an array of images, or a path for each row, or None if the rows have no images.

    `asked` is a column, a size such as 28x28, or "none". A path is relative to the table's
    folder, or else to the current one. Files are guessed only under the name "image", or beside
    their vectors.
    """
    if asked == NO_IMAGES:
        return None
    if asked and (size := _SHAPE.fullmatch(asked)):
        return _reshaped(dataset.originals.values, int(size[1]), int(size[2]))
    folder = dataset.files[0].parent if dataset.files else Path()
    ids = dataset.ids.alias(getattr(dataset.preparation, "id", None) or "")
    columns = {
        c.name: c
        for c in (*dataset.kept, *dataset._unshown, ids)
        if c.dtype == pl.String and c.name
    }
    if asked:
        return _paths(columns[find_column(asked, list(columns), "images")], folder)
    has_vectors = bool(dataset.preparation and dataset.preparation.vector_widths)
    for name, column in columns.items():
        is_subject = has_vectors or name.lower() in ("image", "images")
        if is_subject and column.head(_SAMPLED_ROWS).str.contains(IMAGE_FILE).any():
            paths = _paths(column, folder)
            if any(map(_is_file, paths[:_SAMPLED_ROWS])):
                return paths
    if dataset.precomputed or not (side := _side_of_images(dataset.originals.values)):
        return None
    return _reshaped(dataset.originals.values, side, side)


def _is_file(path: str) -> bool:
    """Unlike Path's method, this takes a cell of any length without an error."""
    return os.path.isfile(path)  # noqa: PTH113


def _paths(column: pl.Series, folder: Path) -> list[str]:
    names = column.fill_null("").str.strip_chars().to_list()
    beside_table = any(_is_file(str(folder / name)) for name in names[:_SAMPLED_ROWS])
    return [str(folder / name) if beside_table and name else name for name in names]


def _reshaped(values: Array, height: int, width: int) -> Array:
    n_rows, n_features = values.shape
    if n_features not in (height * width, 3 * height * width, 4 * height * width):
        raise ValueError(
            f"{argument('images')}: an image of {height} by {width} has {height * width:,} pixels, "
            f"but the rows have {n_features:,} features. Give their height and width."
        )
    images = to_dense(values).reshape(n_rows, height, width, -1)
    return images[..., 0] if n_features == height * width else images


def _side_of_images(values: Array) -> int | None:
    """Return the side of the square images that the rows are, if they look like any."""
    for channels in 1, 3:
        side = math.isqrt(values.shape[1] // channels)
        if side < _MIN_SIDE or channels * side**2 != values.shape[1]:
            continue
        sample = to_dense(values[:: 1 + values.shape[0] // _SAMPLED_ROWS], np.float64)
        sample = np.nan_to_num(sample).reshape(len(sample), -1, channels)
        across, down, far = (_difference(sample, lag) for lag in (1, side, side // 2))
        if max(across, down) < _MAX_ROUGHNESS * far:
            return side
    return None


def _difference(pixels: Array, lag: int) -> float:
    return float(np.abs(pixels[:, lag:] - pixels[:, :-lag]).mean())
