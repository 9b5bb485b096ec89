"""Read a file, or data in memory, as a Dataset."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from steermap.preprocessing.count_signs import METRICS_OF_COUNTS
from steermap.preprocessing.rows import choose_rows
from steermap.runtime.forks import fork_safe
from steermap.runtime.notices import recorded_warnings
from steermap.runtime.progress import stage
from steermap.runtime.wording import counted
from steermap.tables.building import prepare
from steermap.tables.columns.numbers import is_missing
from steermap.tables.dataset import Dataset
from steermap.tables.formats.detection import file_format, is_streamed, read_batches
from steermap.tables.formats.in_memory import with_column_names
from steermap.tables.formats.prose import texts_as_frame
from steermap.tables.formats.text import text_batches
from steermap.tables.inputs import read_input
from steermap.tables.options import ReadOptions
from steermap.tables.sample_names import are_paths, input_paths
from steermap.tables.sampling import sample_frames
from steermap.tables.stacking import stacked_table
from steermap.tables.table import Table

# With fewer values than this, a few words could make a numeric column look like text.
_MIN_VALUES_FOR_TYPE = 200


@fork_safe
def read(source: Any, **keywords: Any) -> Dataset:
    """Read data as the command does: choose the features, fill missing values and preprocess.

    What was read and done is in the result's `notes`, and is logged at the INFO level.

    Parameters
    ----------
    source : path-like, list of path-like, data frame, AnnData, ndarray or sparse matrix
        A file or folder in any format that the command reads, or data in memory, which is not
        modified. The index of a pandas frame is the id, unless it only counts the rows.
        A list of files, a pattern or a folder of samples is stacked, with a `sample` column.
        Any other list of strings holds texts to embed.
    **keywords
        The command's input flags. A column is given by name or by position.

        - `label`, `target`, `color`, `id`, `text`: the column that has this role.
        - `sample`, `batch`, `condition`, `block`, `split`: the columns that lay out a study.
          `batch` may be a list. `samples`: a file with a row for each sample, which may hold them.
        - `columns`, `categorical`: the features, and those that hold categories. `exclude`, `keep`:
          the columns that no result may hold, and more for the report to hold. Each is a name,
          a pattern or a list.
        - `embed`: a column of texts to map. A table that is plainly one of texts needs none.
          `embedder`: a model's name or folder, or any function from a list of cells to vectors.
        - `labels`: a file of labels. `unlabelled`: the labels that mean "no label".
        - `scale`, `missing`, `recipe`, `cofactor`, `compensate`, `pca`: the preprocessing.
        - `header`, `sep`, `decimal`, `encoding`, `sheet`, `use_rep`, `transpose`: the layout.
        - `precomputed`: whether the numbers are distances between the rows.

    Returns
    -------
    Dataset
        The matrix `X`, with its `ids`, `labels` and `notes`.

    Examples
    --------
    >>> import numpy as np
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> load_iris(as_frame=True).frame.to_csv("iris.csv", index=False)
    >>> data = sm.read("iris.csv", label="target")
    >>> data.X.shape, np.asarray(data.labels)[:3].tolist()
    ((150, 4), [0, 0, 0])
    """
    return _logged(
        partial(read_dataset, texts_as_frame(source), ReadOptions.from_keywords(keywords))
    )


def with_metric(reading: dict[str, Any], metric: Any) -> dict[str, Any]:
    """A metric that the user names says whether the numbers are distances, or to be left raw."""
    if metric in METRICS_OF_COUNTS and reading.get("recipe") in (None, "auto"):
        reading = reading | {"recipe": "none"}
    return reading if metric is None else reading | {"precomputed": metric == "precomputed"}


def read_sample(path: Any, size: int, seed: int, **keywords: Any) -> Dataset:
    """Like `read`, for `size` random rows. Text, Parquet and large AnnData are never held whole."""
    paths, options = input_paths(path), ReadOptions.from_keywords(keywords)
    if _is_alone(paths, options) and is_streamed(paths[0], options):
        batches = read_batches(paths[0], options)
        if (first := next(batches, None)) is None:
            raise ValueError("the file has no rows of data")
        frame, rows = sample_frames((batch.frame for batch in chain([first], batches)), size, seed)
        table = replace(first, frame=frame)
    else:
        table = read_input(paths, options, may_stay=True)
        table = table.take(rows := choose_rows(table.n_rows, size, seed))
    note = f"A random sample of {counted(len(rows), 'row')} is fitted, scored and shown."
    table = replace(table, sampled_rows=rows, notes=[*table.notes, note])
    return _logged(partial(prepare, table, options, source=paths))


def read_dataset(source: Any, options: ReadOptions) -> Dataset:
    if not are_paths(source):
        options = with_column_names(options, source)
    elif _is_alone(source := input_paths(source), options) and file_format(source[0]) == "text":
        return prepare_batches(text_batches(source[0], options, keep=True), options, source)
    table = read_input(source, options, may_stay=True)
    # Any other matrix would be as large after its steps as before them.
    is_reduced = "counts" in (options.recipe, options.recipe == "auto" and table.usual_recipe)
    return prepare(table if is_reduced or options.pca else table.loaded(), options, source=source)


def _is_alone(paths: list[Path], options: ReadOptions) -> bool:
    """Return whether the rows are those of one file as they stand, so that they can be streamed."""
    return len(paths) == 1 and not (options.samples or options.transpose)


def prepare_batches(batches: Iterator[Table], options: ReadOptions, source: Any = None) -> Dataset:
    """A large file's first batch decides the roles, if it has enough values in each column."""
    first = next(batches)
    counts = (len(column) - is_missing(column).sum() for column in first.frame)
    if first.rows_remaining and all(count >= _MIN_VALUES_FOR_TYPE for count in counts):
        return prepare(first, options, batches, source)
    return prepare(stacked_table(chain([first], batches)), options, source=source)


def _logged(make: Callable[[], Dataset]) -> Dataset:
    with recorded_warnings() as warnings, stage("Reading", by_tasks=False):
        dataset = replace(make(), warnings=warnings)
    for note in dataset.notes:
        logging.getLogger(__name__).info(note)
    return dataset
