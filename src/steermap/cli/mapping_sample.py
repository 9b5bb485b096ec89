"""`steermap map --fit-sample`: fit on a sample of the rows, then place them all in batches."""

from functools import partial
from pathlib import Path
from typing import Any

from steermap.analysis.output import results_folder
from steermap.analysis.pipeline.mapping import make_map
from steermap.analysis.pipeline.reading import read_options
from steermap.analysis.pipeline.sampling import load_sample, place_all_rows
from steermap.cli.cell_names import naming_cells
from steermap.cli.console import log, show
from steermap.cli.display import Display
from steermap.cli.mapping import MAP_FILES, Plan
from steermap.cli.reporting import run_and_draw
from steermap.cli.summary import show_map_summary
from steermap.runtime.wording import counted


def map_sample(
    path: Path,
    reading: dict[str, Any],
    plan: Plan,
    output: Path,
    display: Display,
    size: int,
    scheduler: str | None,
) -> None:
    options = read_options(reading, plan.parameters.get("metric"))
    if options.labels or options.precomputed:
        raise ValueError("--fit-sample needs features and labels in one table, without --labels")
    if path.is_dir() and output.resolve().is_relative_to(path.resolve()):
        raise ValueError(f"-o {output} lies inside the input folder. Choose one outside it.")
    with results_folder(output, [*MAP_FILES, *display.files], [path]) as draft:
        dataset = naming_cells(load_sample(path, options, size, plan.seed, log))
        run = partial(make_map, dataset, f"a sample of {path.name}", plan, draft / "sample.csv")
        result = run_and_draw(run, dataset, path.parent, draft, display)
        n_rows = place_all_rows(path, reading, draft, output, scheduler, log)
    show(f"Placed {counted(n_rows, 'row')} in map.csv.")
    show_map_summary(result, output)
