"""`steermap compare`."""

from pathlib import Path
from typing import Any

from steermap.analysis.output import results_folder
from steermap.analysis.pipeline.comparing import MAPS_FILE, SCORES_FILE, compare_methods
from steermap.analysis.pipeline.reading import input_files, load_dataset, metric_of, read_options
from steermap.cli.cell_names import naming_cells
from steermap.cli.console import log
from steermap.cli.display import color_column
from steermap.cli.reporting import write_report
from steermap.cli.settings import models_with_settings, refuse_target_setting
from steermap.cli.summary import show_comparison_summary
from steermap.methods.registry import make_method
from steermap.plots.images import write_comparison_images

_FILES = (SCORES_FILE, MAPS_FILE, "maps.png", "curves.png", "tradeoffs.png", "report.html")


def compare_file(
    path: Path,
    reading: dict[str, Any],
    names: list[str],
    parameters: dict[str, Any],
    output: Path,
    *,
    seeds: range,
    k: int,
) -> None:
    options = read_options(reading, parameters.get("metric"))
    refuse_target_setting(parameters)
    for name in names:  # A mistyped name is reported before a large file is read.
        make_method(name)
    if not names and parameters.keys() - {"metric"}:
        raise ValueError("--set needs to know the methods. List them with --methods.")
    title = f"Maps of {path.name}"
    with results_folder(output, _FILES, input_files(path, options)) as draft:
        dataset = naming_cells(load_dataset(path, options, log))
        metric = metric_of(dataset, parameters.get("metric"))
        models = models_with_settings(names, parameters, metric) if names else None
        comparison, graph = compare_methods(dataset, models, draft, metric=metric, seeds=seeds, k=k)
        log("Writing the report.")
        column_name, column = color_column(dataset)
        write_comparison_images(draft, comparison, column, column_name)
        settings = {"seeds": ", ".join(map(str, seeds)), **parameters}
        write_report(
            dataset, comparison, draft, metric=metric, graph=graph, settings=settings, title=title
        )
    show_comparison_summary(comparison, title, len(dataset.ids), output)
