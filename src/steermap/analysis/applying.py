"""`apply`: place every row of an input of any size on a fitted map."""

import hashlib
import os
import sys
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing
from copy import copy
from dataclasses import replace
from functools import partial
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

import numpy as np
import polars as pl

from steermap.analysis.copied_rows import training_texts
from steermap.analysis.excluding import without_excluded
from steermap.analysis.new_batches import with_new_batches
from steermap.analysis.output import made_folder
from steermap.analysis.part_store import PartStore
from steermap.analysis.placed_rows import PlacedSample, sample_placed
from steermap.analysis.placing import PartTask, PlacedPart, place_part
from steermap.groups.clusters import clusters
from steermap.methods.base import Embedding
from steermap.model_file.saving import SavedModel, bundle, open_model, write_model
from steermap.runtime.files import destination, user_path
from steermap.runtime.forks import fork_safe
from steermap.runtime.notices import warn
from steermap.runtime.progress import stage
from steermap.runtime.wording import counted
from steermap.tables.csv_writer import write_csv
from steermap.tables.inputs import input_name
from steermap.tables.matching import plain_preparation, refuse_column_choice
from steermap.tables.options import Missing, ReadOptions
from steermap.tables.originals import Originals
from steermap.tables.parts import Part, cut
from steermap.tables.sample_names import are_paths, input_paths
from steermap.validation.labels import Labels
from steermap.validation.parameters import check_choice


class _ReadArguments(TypedDict, total=False):
    id: str | None
    sample: str | None
    batch: str | list[str]
    samples: str | os.PathLike[str] | None
    embed: str | None
    embedder: Any
    columns: list[str]
    exclude: list[str]
    keep: list[str]
    header: bool | int | None
    sep: str | None
    decimal: Literal[".", ","] | None
    encoding: str | None
    sheet: str | None
    missing: Missing
    use_rep: str | None
    transpose: bool


@fork_safe
def apply(
    model: Embedding | str | os.PathLike[str],
    data: Any,
    output: str | os.PathLike[str],
    *,
    labels: Any = None,
    new_groups: str | os.PathLike[str] | None = None,
    scheduler: Any = None,
    verbose: bool = False,
    **reading: Unpack[_ReadArguments],
) -> int:
    """Place every row of a file or Dask array on a fitted map, in bounded memory.

    The rows are processed in parts. If a job is stopped and run again, only the missing parts
    are placed. If the map was corrected for batches, so are the new rows: the input is read once
    more beforehand, to learn each new batch from up to 10,000 of its rows.

    Parameters
    ----------
    model : estimator, str or path-like
        A fitted steermap estimator, or the path of a model file.
    data : str, path-like, list of these, or Dask array
        A file or several, a folder of Parquet files, or a 2-D Dask array. Columns are matched by
        name if both the model and the data have names, and are prepared as the model specifies.
    output : str or path-like
        The ``.csv`` or ``.parquet`` file to write. It gets one row for each input row, in order,
        with `id`, `map_1`, `map_2`, `novelty`, `neighbor_label`, `neighbor_share`, `cluster`
        and `cluster_name`, then any `sample` and `batch`, then `nearest_id`, `nearest_distance`,
        `is_copy` and `copy_of`.
    labels : array-like of shape (n_training_samples,), optional
        The label of each training row, for `neighbor_label`. By default, the model's own.
    new_groups : str or path-like, optional
        A ``.csv`` file to write with the rows that form candidates for a new class, as the model's
        `new_groups` finds them. The input is read again, in this process, and a random 100,000
        rows of a larger one are compared.
    scheduler : str or distributed.Client, optional
        The Dask cluster to run on, or its address. By default, the work is done in this process.
    verbose : bool, default=False
        Whether to show progress on stderr.
    **reading
        How to read the file. Whatever is not given is detected.

        - `id`: the column that names the rows.
        - `sample`, `batch`, `samples`: as in `read`. By default, the model's own columns.
        - `embed`, `embedder`: for a map of texts, their column, and the embedder if it is a
          function, a folder, or a model that is not yet on this machine.
        - `columns`: the columns to use, for a model without feature names.
        - `exclude`, `keep`: the columns that no result may hold, and more for `new_groups` to hold.
        - `header`: whether there is a header, or its line number, counted from 1.
        - `sep`, `decimal`, `encoding`: the separator, decimal mark and encoding of a text file.
        - `sheet`: the sheet of a workbook.
        - `missing`: "median" fills missing values as the model file specifies; "error" raises.
        - `use_rep`: the matrix to use in an h5ad or npz file.
        - `transpose`: whether the file has a row for each feature, such as each gene.

    Returns
    -------
    int
        The number of rows placed.

    Examples
    --------
    >>> import numpy as np
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> np.save("new.npy", X[100:])
    >>> sm.apply(sm.PCA().fit(X[:100]), "new.npy", "placed.csv")
    50
    """
    for name in reading:
        check_choice("an argument of apply", name, _ReadArguments.__annotations__)
    files = model, reading.get("samples")
    inputs = [user_path(each) for each in files if isinstance(each, str | os.PathLike)]
    if are_paths(data):
        inputs += (data := input_paths(data))
    output = _checked_output(user_path(output), inputs)
    saved = open_model(model) if isinstance(model, str | os.PathLike) else SavedModel(model)
    labels = saved.labels if labels is None else labels
    saved = bundle(saved.model, labels, saved.preparation, saved.ids, saved.clusters)
    options = _options(saved, reading)

    if new_groups is not None:
        new_groups = _checked_output(user_path(new_groups), [*inputs, output])
        if new_groups == output or new_groups.suffix.lower() != ".csv":
            raise ValueError(f"new_groups must name a .csv file of its own; got {new_groups}")

    start = partial(_start, saved, data, options)
    if are_paths(data) or scheduler is None or isinstance(scheduler, str):
        saved, parts = start()
    else:  # The caller's client may compute the array's first block.
        from steermap.analysis.cluster import while_workers_remain

        saved, parts = while_workers_remain(scheduler, start)
    saved = replace(saved, clusters=saved.clusters or _training_clusters(saved))
    texts = (
        training_texts(saved, user_path(model)) if isinstance(model, str | os.PathLike) else None
    )
    with made_folder(output.parent):
        store = PartStore(output)
        with closing(_place(saved, texts, parts, store.digests, scheduler)) as placed:
            n_rows = _collect(placed, store, verbose)
        store.finish()
    if new_groups is not None:
        write_csv(sample_placed(saved, cut(data, options), output, n_rows).grouped, new_groups)
    return n_rows


def placed_sample(
    saved: SavedModel,
    data: Any,
    reading: Mapping[str, Any],
    output: Path,
    n_rows: int,
    finds_groups: bool,
) -> tuple[SavedModel, PlacedSample]:
    """Read a finished job's input again. The model that is returned has a preparation."""
    saved, parts = _start(saved, data, _options(saved, reading))
    return saved, sample_placed(saved, parts, output, n_rows, finds_groups)


def _start(saved: SavedModel, data: Any, options: ReadOptions) -> tuple[SavedModel, Iterator[Part]]:
    parts = cut(data, options)
    if (first := next(parts, None)) is None:
        name = input_name(data) if are_paths(data) else "the array"
        raise ValueError(f"{name} has no rows to place")
    saved = _for_job(saved, first, options)
    if saved.correction is not None:
        saved = with_new_batches(saved, cut(data, options))
    return saved, chain([first], parts)


def _checked_output(output: Path, inputs: list[Path]) -> Path:
    if output.suffix.lower() not in (".csv", ".parquet") or output.is_dir():
        raise ValueError(f"the output must be a file ending in .csv or .parquet; got {output}")
    folder = destination(output).parent.resolve()
    for source in filter(Path.exists, inputs):
        if output.exists() and output.samefile(source):
            raise ValueError(f"the output would overwrite the input {source}. Name another file.")
        if any(map(source.samefile, filter(Path.exists, [folder, *folder.parents]))):
            raise ValueError(
                f"{output} would become part of the input folder {source}. Write it elsewhere."
            )
    return output


def _options(saved: SavedModel, reading: Mapping[str, Any]) -> ReadOptions:
    given = ReadOptions.from_keywords(dict(reading))
    if saved.preparation is None:
        return given
    refuse_column_choice(given)
    return replace(saved.preparation.options, **{name: getattr(given, name) for name in reading})


def _for_job(saved: SavedModel, first: Part, options: ReadOptions) -> SavedModel:
    """Return a silent copy of the model, with a preparation that turns each part into a matrix."""
    if saved.preparation is None:
        saved = replace(saved, preparation=plain_preparation(saved.model, first.read(), options))
        options = replace(options, id=None)
    if options.exclude or options.id:
        saved = without_excluded(saved, first.read(), options)
    assert saved.preparation is not None
    preparation = replace(saved.preparation, options=options)
    model = copy(saved.model).set_params(verbose=False)
    vars(model).pop("feature_names_in_", None)
    return replace(saved, model=model, preparation=preparation)


def _training_clusters(saved: SavedModel) -> Labels | None:
    """Find the clusters of a model's rows. A model of precomputed distances holds no rows."""
    model, rows = saved.model, saved.model._training_rows
    if rows is None:
        return None
    assert saved.preparation is not None
    features = Originals(rows, saved.preparation.matrix_names)
    names = features.names if features.have_names else None
    found = clusters(rows, feature_names=names, metric=model._metric, n_jobs=model.n_jobs)
    return Labels(found.labels, np.array(found.names))


def _place(
    saved: SavedModel,
    texts: pl.Series | None,
    parts: Iterable[Part],
    kept: dict[int, str],
    scheduler: Any,
) -> Generator[PlacedPart, None, None]:
    portable = BytesIO()
    write_model(replace(saved, model=copy(saved.model).set_params(n_jobs=None)), portable)
    job = hashlib.sha256(portable.getbuffer())
    if texts is not None:
        job.update(texts.to_frame().write_csv().encode())
    work = partial(place_part, old_texts=texts)
    items = (
        (PartTask(index, job.digest(), kept.get(index)), *part) for index, part in enumerate(parts)
    )
    if scheduler is None:
        yield from (work(saved, *item) for item in items)
    else:
        from steermap.analysis.cluster import run_on_cluster  # Dask is an extra.

        yield from run_on_cluster(scheduler, portable.getvalue(), work, items)


def _collect(placed: Iterator[PlacedPart], store: PartStore, verbose: bool) -> int:
    n_rows, n_kept, notes = 0, 0, set()
    with stage("Placing rows", shown=verbose, by_tasks=False) as placing:
        for part in placed:
            store.add(part)
            n_rows += part.n_rows
            n_kept += part.n_rows * (part.rows is None)
            notes.update(part.notes)
            placing.title = f"{n_rows:,} rows placed"
    if n_kept and verbose:
        print(f"Kept {counted(n_kept, 'row')} from an earlier run of this job.", file=sys.stderr)
    for note in sorted(notes):
        warn(note)
    return n_rows
