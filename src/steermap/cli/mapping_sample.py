"""The work of `steermap map --fit-sample`: fit on some rows, then place them all in batches."""

from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from steermap.cli.console import say, show
from steermap.cli.findings import row_table, summarise
from steermap.cli.inputs import announced, read_options
from steermap.cli.mapping import MAP_FILES, Plan, fit_and_report
from steermap.tables.csv_writer import write_csv
from steermap.tables.dataset import prepare
from steermap.tables.formats.detection import file_format, read_batches, read_table
from steermap.tables.options import ReadOptions
from steermap.tables.sampling import choose_rows, sample_frames
from steermap.tables.table import Table, counted
from steermap.validation.matrix import Array
from steermap.workflows.applying import apply
from steermap.workflows.output import results_folder

# The flags that the model file does not remember, as a new file may need others.
_FILE_FLAGS = ("id", "header", "sep", "decimal", "sheet")


def map_sample(
    path: Path, reading: dict[str, Any], plan: Plan, output: Path, size: int, scheduler: str | None
) -> None:
    options = read_options(reading, plan.parameters.get("metric"))
    if options.labels or options.precomputed:
        raise ValueError("--fit-sample needs features and labels in one table, without --labels")
    if path.is_dir() and output.resolve().is_relative_to(path.resolve()):
        raise ValueError(f"-o {output} lies inside the input folder. Choose one outside it.")
    with results_folder(output, MAP_FILES, [path]) as draft:
        table, rows = _draw(path, options, size, plan.seed)
        note = f"A random sample of {counted(len(rows), 'row')} is fitted, scored and shown."
        dataset = announced(prepare(replace(table, notes=[*table.notes, note]), options))
        if dataset.preparation.id is None:
            dataset = replace(
                dataset, ids=pl.Series("id", rows[: len(dataset.ids)]).cast(pl.String)
            )
        findings, title = fit_and_report(dataset, plan, f"a sample of {path.name}", draft)
        write_csv(row_table(findings), draft / "sample.csv")
        say("Placing every row.")
        # Outside the draft, so that a stopped job finds its finished parts again.
        placed = output / ".placed.csv"
        flags = {name: reading[name] for name in _FILE_FLAGS if name in reading}
        model = draft / "model.steermap"
        n_rows = apply(model, path, placed, scheduler=scheduler, verbose=True, **flags)
        placed.replace(draft / "map.csv")
    show(f"Placed {counted(n_rows, 'row')} in map.csv.")
    summarise(findings, title, output)


def _draw(path: Path, options: ReadOptions, size: int, seed: int) -> tuple[Table, Array]:
    """The sample, and the numbers of its rows."""
    if file_format(path) in ("text", "parquet"):
        batches = read_batches(path, options)
        if (first := next(batches, None)) is None:
            raise ValueError("the file has no rows of data")
        frames = (batch.frame for batch in chain([first], batches))
        frame, rows = sample_frames(frames, size, seed)
        return replace(first, frame=frame), rows
    table = read_table(path, options)
    rows = choose_rows(table.n_rows, size, seed)
    frame = table.frame[rows] if table.frame.width else table.frame
    return replace(
        table, frame=frame, matrix=None if table.matrix is None else table.matrix[rows]
    ), rows
