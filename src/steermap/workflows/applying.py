"""`apply`: place every row of an input of any size on a fitted map."""

import hashlib
import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from copy import copy
from dataclasses import replace
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from steermap.methods.base import Embedding
from steermap.model_file.saving import SavedModel, bundle, open_model, write_model
from steermap.runtime.notices import warn
from steermap.tables.matching import plain_preparation, refuse_column_choice
from steermap.tables.options import ReadOptions
from steermap.tables.parts import Part, cut, is_path
from steermap.tables.table import counted
from steermap.validation.parameters import check_choice
from steermap.workflows.part_store import PartStore
from steermap.workflows.placing import Order, PlacedPart, place_part

_READING = ("id", "columns", "exclude", "header", "sep", "decimal", "sheet", "missing", "use_rep")


def apply(
    model: Embedding | str | os.PathLike[str],
    data: Any,
    output: str | os.PathLike[str],
    *,
    labels: Any = None,
    scheduler: Any = None,
    verbose: bool = False,
    **reading: Any,
) -> int:
    """Place every row of `data` on a fitted map, in bounded memory. Return the number of rows.

    `output` gets one row for each, in order: `id`, `map_1`, `map_2`, `novelty`, `neighbor_label`
    and `neighbor_share`. A job that was stopped, run again, places only the missing parts.

    Parameters
    ----------
    model
        A fitted estimator, or the path of a model file.
    data
        The path of a file or of a folder of Parquet files, or a 2-D Dask array. Columns are
        matched by name where both sides have names, and prepared as a model file records.
    output
        The file to write, ending in ``.csv`` or ``.parquet``.
    labels
        One label for each training row, in place of those in a model file.
    scheduler
        The address of a Dask scheduler, or a Client. By default the work is done here.
    verbose
        Show progress on stderr.
    **reading
        The command's input flags: `id`, `columns`, `exclude`, `header`, `sep`, `decimal`,
        `sheet`, `missing` and `use_rep`.
    """
    for name in reading:
        check_choice("an argument of apply", name, _READING)
    output = _checked_output(Path(output), [Path(each) for each in (model, data) if is_path(each)])
    saved = open_model(model) if isinstance(model, str | os.PathLike) else SavedModel(model)
    saved = bundle(saved.model, saved.labels if labels is None else labels, saved.preparation)
    options = _options(saved, reading)

    parts = cut(data, options)
    if (first := next(parts, None)) is None:
        raise ValueError(f"{data if is_path(data) else 'the array'} has no rows to place")
    saved = _for_job(saved, first, options)
    output.parent.mkdir(parents=True, exist_ok=True)
    store = PartStore(output)
    with closing(_place(saved, chain([first], parts), store.digests, scheduler)) as placed:
        n_rows = _collect(placed, store, verbose)
    store.finish()
    return n_rows


def _checked_output(output: Path, inputs: list[Path]) -> Path:
    if output.suffix.lower() not in (".csv", ".parquet") or output.is_dir():
        raise ValueError(f"the output must be a file ending in .csv or .parquet; got {output}")
    folder = output.parent.resolve()
    for source in filter(Path.exists, inputs):
        if output.exists() and output.samefile(source):
            raise ValueError(f"the output would overwrite the input {source}. Name another file.")
        if any(map(source.samefile, filter(Path.exists, [folder, *folder.parents]))):
            raise ValueError(
                f"{output} would become part of the input folder {source}. Write it elsewhere."
            )
    return output


def _options(saved: SavedModel, reading: dict[str, Any]) -> ReadOptions:
    given = ReadOptions(**reading)
    if saved.preparation is None:
        return given
    refuse_column_choice(given)
    return replace(saved.preparation.options, **reading)


def _for_job(saved: SavedModel, first: Part, options: ReadOptions) -> SavedModel:
    """The model as every part will use it: silent, and fed plain matrices by a preparation."""
    if saved.preparation is None:
        preparation = plain_preparation(saved.model, first.read(), options)
    else:
        preparation = replace(saved.preparation, options=options)
    model = copy(saved.model).set_params(verbose=False)
    vars(model).pop("feature_names_in_", None)
    return SavedModel(model, saved.labels, preparation)


def _place(
    saved: SavedModel, parts: Iterable[Part], kept: dict[int, str], scheduler: Any
) -> Generator[PlacedPart, None, None]:
    portable = BytesIO()
    write_model(replace(saved, model=copy(saved.model).set_params(n_jobs=None)), portable)
    job = hashlib.sha256(portable.getbuffer()).digest()
    items = ((Order(index, job, kept.get(index)), *part) for index, part in enumerate(parts))
    if scheduler is None:
        yield from (place_part(saved, *item) for item in items)
    else:
        from steermap.workflows.cluster import run_on_cluster  # Dask is an extra.

        yield from run_on_cluster(scheduler, portable.getvalue(), place_part, items)


def _collect(placed: Iterator[PlacedPart], store: PartStore, verbose: bool) -> int:
    console = Console(stderr=True, quiet=not verbose, highlight=False)
    columns = SpinnerColumn(), TextColumn("{task.completed:,} rows placed"), TimeElapsedColumn()
    hidden = not (verbose and console.is_terminal)
    n_rows, n_kept, notes = 0, 0, set()
    with Progress(*columns, console=console, transient=True, disable=hidden) as progress:
        counter = progress.add_task("", total=None)
        for part in placed:
            store.add(part)
            n_rows += part.n_rows
            n_kept += part.n_rows * (part.rows is None)
            notes.update(part.notes)
            progress.update(counter, completed=n_rows)
    if n_kept:
        console.print(f"Kept {counted(n_kept, 'row')} from an earlier run of this job.")
    for note in sorted(notes):
        warn(note)
    return n_rows
