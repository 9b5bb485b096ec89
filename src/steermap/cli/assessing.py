"""`steermap assess`."""

from functools import partial
from pathlib import Path
from typing import Any

from steermap.analysis.output import results_folder
from steermap.analysis.pipeline.mapping import assess_map
from steermap.analysis.pipeline.reading import input_files, load_dataset, read_options
from steermap.analysis.pipeline.results import SCORE_FILES
from steermap.cli.cell_names import naming_cells
from steermap.cli.console import log
from steermap.cli.display import Display
from steermap.cli.reporting import run_and_draw
from steermap.cli.summary import show_map_summary

# Not map.csv, which is often the file that is being assessed.
_ROWS_FILE = "rows.csv"


def assess_file(
    path: Path,
    reading: dict[str, Any],
    map_path: Path,
    map_columns: list[str],
    output: Path,
    display: Display,
    *,
    metric: str | None,
    k: int,
    seed: int,
) -> None:
    options = read_options(reading, metric)
    inputs = [*input_files(path, options), map_path]
    with results_folder(output, (_ROWS_FILE, *SCORE_FILES, *display.files), inputs) as draft:
        dataset = naming_cells(load_dataset(path, options, log))
        arguments = dataset, path.name, map_path, map_columns, draft / _ROWS_FILE
        run = partial(assess_map, *arguments, metric=metric, k=k, seed=seed)
        result = run_and_draw(run, dataset, path.parent, draft, display)
    show_map_summary(result, output)
