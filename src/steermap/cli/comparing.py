"""The work of `steermap compare`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from steermap.analysis.batches import corrected
from steermap.analysis.changes import GROUPS_FILE, ROWS_FILE, Changes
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
from steermap.cli.spaces import read_spaces, space_names
from steermap.coupling.affinities import Entropic
from steermap.html.page import comparison_page
from steermap.indicators.audit import PERPLEXITY
from steermap.methods.registry import make_method
from steermap.plots.images import write_comparison_images, write_overlap_image
from steermap.tables.coordinates import coordinate_columns
from steermap.tables.csv_writer import write_csv
from steermap.tables.dataset import Dataset
from steermap.tables.reading import read, with_metric

_FILES = (
    *("comparison.csv", "maps.csv", "maps.png", "curves.png", "tradeoffs.png", "report.html"),
    *(ROWS_FILE, GROUPS_FILE, "overlap.png"),
)


def compare_file(
    paths: list[Path],
    reading: dict[str, Any],
    names: list[str],
    parameters: dict[str, Any],
    output: Path,
    *,
    seeds: range,
    k: int,
    spaces: str | None = None,
) -> None:
    refuse_target_setting(parameters)
    embeddings = [] if spaces is None else space_names(spaces, names, reading)
    names = ["steermap"] if embeddings else names
    for name in names:  # A mistyped name is reported before a large file is read.
        make_method(name)
    if not names and parameters.keys() - {"metric"}:
        raise ValueError("--set needs to know the methods. List them with --methods.")
    inputs = files_read(paths, reading)
    with results_folder(output, _FILES, inputs) as unfinished:
        reading = with_metric(reading, parameters.get("metric"))
        both = read_spaces(paths, embeddings, reading) if embeddings else {}
        data = both[embeddings[0]] if both else read(paths, **reading)
        metric = parameters.get("metric", "precomputed" if data.precomputed else "euclidean")
        models = models_with_settings(names, parameters, metric) if names else None
        # Given both, a method for classes uses the labels alone.
        for model in models.values() if models and data.labels is None and not both else ():
            check_accepts_target(model, data)
        with analyzing(data) as warnings:
            data = corrected(data, metric)
            # Enough neighbours for any method at the default perplexity.
            graph = shared_graph(data, metric, max(k, Entropic(PERPLEXITY).n_neighbors))
            y, kind = as_y(data.labels, data.target)
            shared: dict[str, Any] = {"k": k, "metric": metric, "graph": graph, "color": data.color}
            shared |= {"y": y, "target": kind, "methods": models, "seeds": seeds, "verbose": True}
            if both:
                other = corrected(both[embeddings[1]], metric)
                comparison = _compare_spaces(dict(zip(both, [data, other], strict=True)), shared)
            else:
                comparison = compare(data.X, **shared)
        if not comparison.maps:
            raise ValueError("every method failed, for the reasons above")
        log("Writing the report.")
        heading = {"method": "space"} if both else {}
        write_csv(comparison.table.rename(heading), unfinished / "comparison.csv")
        write_csv(_coordinates(comparison, data.ids).rename(heading), unfinished / "maps.csv")
        write_comparison_images(unfinished, comparison, data.shown, data._name_of(data.shown))
        title = f"{' and '.join(both)} in {data.name}" if both else f"Maps of {data.name}"
        result = DataAnalysis(
            data=data, title=title, metric=metric, settings=parameters, warnings=warnings
        )._reusing(graph=graph)
        comparison_page(result, comparison).save(unfinished / "report.html")
        if changes := Changes.of(comparison, result):
            write_csv(changes.rows, unfinished / ROWS_FILE)
            write_csv(changes.groups.drop("code"), unfinished / GROUPS_FILE)
            write_overlap_image(unfinished / "overlap.png", comparison, changes.overlap)
    show(comparison_summary(comparison, title, len(data.ids)))
    held = f"Data in the report: {', '.join(result.contents)}. maps.csv holds the ids."
    if changes:
        show("\n".join(changes.lines))
        columns = [name for name in changes.rows.columns if name != "overlap"]
        held += f" {ROWS_FILE} holds each row's {', '.join(columns)}."
    show(held)
    show_location(output)


def _compare_spaces(both: dict[str, Dataset], options: dict[str, Any]) -> Comparison:
    """A row that lacks a vector has no overlap. It would else be listed as the most changed."""
    comparison = compare(spaces={name: data.X for name, data in both.items()}, **options)
    blank = np.any([data.blank_rows for data in both.values()], axis=0)
    return replace(comparison, overlap=np.where(blank, np.nan, np.asarray(comparison.overlap)))


def _coordinates(comparison: Comparison, ids: pl.Series) -> pl.DataFrame:
    maps = [
        pl.DataFrame({"method": method, "seed": seed, "id": ids, **coordinate_columns(positions)})
        for method, runs in comparison.maps.items()
        for seed, positions in runs.items()
    ]
    return pl.concat(maps, how="diagonal")
