"""The work of `steermap compare`."""

from pathlib import Path
from typing import Any

import polars as pl

from steermap.analysis.batches import corrected
from steermap.analysis.choosing import check_accepts_target
from steermap.analysis.comparison import compare
from steermap.analysis.comparison_result import Comparison
from steermap.analysis.fitting import as_y
from steermap.analysis.of_data import DataAnalysis, shared_graph
from steermap.analysis.output import results_folder
from steermap.analysis.summary import comparison_summary
from steermap.api.analyze import analyzing
from steermap.cli.console import log, show
from steermap.cli.mapping import files_read, show_location
from steermap.cli.settings import models_with_settings, refuse_target_setting
from steermap.coupling.affinities import Entropic
from steermap.html.page import comparison_page
from steermap.indicators.audit import PERPLEXITY
from steermap.methods.registry import make_method
from steermap.plots.images import write_comparison_images
from steermap.tables.coordinates import coordinate_columns
from steermap.tables.csv_writer import write_csv
from steermap.tables.reading import read, with_metric

_FILES = ("comparison.csv", "maps.csv", "maps.png", "curves.png", "tradeoffs.png", "report.html")


def compare_file(
    paths: list[Path],
    reading: dict[str, Any],
    names: list[str],
    parameters: dict[str, Any],
    output: Path,
    *,
    seeds: range,
    k: int,
) -> None:
    refuse_target_setting(parameters)
    for name in names:  # A mistyped name is reported before a large file is read.
        make_method(name)
    if not names and parameters.keys() - {"metric"}:
        raise ValueError("--set needs to know the methods. List them with --methods.")
    inputs = files_read(paths, reading)
    with results_folder(output, _FILES, inputs) as unfinished:
        data = read(paths, **with_metric(reading, parameters.get("metric")))
        metric = parameters.get("metric", "precomputed" if data.precomputed else "euclidean")
        models = models_with_settings(names, parameters, metric) if names else None
        # Given both, a method for classes uses the labels alone.
        for model in models.values() if models and data.labels is None else ():
            check_accepts_target(model, data)
        with analyzing(data) as warnings:
            data = corrected(data, metric)
            # Enough neighbours for any method at the default perplexity.
            graph = shared_graph(data, metric, max(k, Entropic(PERPLEXITY).n_neighbors))
            y, kind = as_y(data.labels, data.target)
            shared = {"k": k, "metric": metric, "graph": graph, "color": data.color}
            comparison = compare(data.X, y, models, seeds, target=kind, verbose=True, **shared)
        if not comparison.maps:
            raise ValueError("every method failed, for the reasons above")
        log("Writing the report.")
        write_csv(comparison.table, unfinished / "comparison.csv")
        write_csv(_coordinates(comparison, data.ids), unfinished / "maps.csv")
        write_comparison_images(unfinished, comparison, data.shown, data._name_of(data.shown))
        title = f"Maps of {data.name}"
        result = DataAnalysis(
            data=data, title=title, metric=metric, settings=parameters, warnings=warnings
        )
        comparison_page(result._reusing(graph=graph), comparison).save(unfinished / "report.html")
    show(comparison_summary(comparison, title, len(data.ids)))
    show(f"Data in the report: {', '.join(result.contents['report'])}. maps.csv holds the ids.")
    show_location(output)


def _coordinates(comparison: Comparison, ids: pl.Series) -> pl.DataFrame:
    maps = [
        pl.DataFrame({"method": method, "seed": seed, "id": ids, **coordinate_columns(positions)})
        for method, runs in comparison.maps.items()
        for seed, positions in runs.items()
    ]
    return pl.concat(maps, how="diagonal")
