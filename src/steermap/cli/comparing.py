"""The work of `steermap compare`."""

from pathlib import Path
from typing import Any

import polars as pl

from steermap.cli.console import say, show
from steermap.cli.findings import pictured_column, write_report
from steermap.cli.inputs import (
    announced,
    check_takes_target,
    input_files,
    metric_of,
    read_options,
    refuse_target_setting,
)
from steermap.methods.registry import make_method
from steermap.plots.images import write_comparison_images
from steermap.tables.coordinates import coordinate_columns
from steermap.tables.csv_writer import write_csv
from steermap.tables.dataset import read_dataset
from steermap.validation.parameters import check_choice
from steermap.workflows.comparison import Comparison, compare
from steermap.workflows.fitting import as_y
from steermap.workflows.output import results_folder
from steermap.workflows.sharing import shared_graph

_FILES = ("comparison.csv", "maps.csv", "maps.png", "curves.png", "tradeoffs.png", "report.html")
_HEADINGS = {
    "trustworthiness": "T",
    "continuity": "C",
    "between_class_trustworthiness": "T between",
    "within_class_continuity": "C within",
    "recall": "recall",
    "knn_gain": "kNN gain",
    "knn_accuracy": "map acc.",
    "data_knn_accuracy": "data acc.",
    "knn_r2": "map R²",
    "data_knn_r2": "data R²",
    "seconds": "seconds",
}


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
        dataset = announced(read_dataset(path, options))
        metric = metric_of(dataset, parameters.get("metric"))
        models = _models(names, parameters, metric) if names else None
        if models and dataset.labels is None:  # With both, such a method takes the label alone.
            for model in models.values():
                check_takes_target(model, dataset)
        X, (y, kind) = dataset.matrix, as_y(dataset.labels, dataset.target)
        graph = shared_graph(X, dataset.scored_labels, metric, max(k, 90))
        comparison = compare(
            X,
            y,
            models,
            seeds,
            target=kind,
            color=dataset.color,
            k=k,
            metric=metric,
            graph=graph,
            verbose=True,
        )
        if not comparison.maps:
            raise ValueError("every method failed, for the reasons above")
        say("Writing the report.")
        write_csv(comparison.table, draft / "comparison.csv")
        write_csv(_coordinates(comparison, dataset.ids), draft / "maps.csv")
        column_name, column = pictured_column(dataset)
        write_comparison_images(draft, comparison, column, column_name)
        settings = {"seeds": ", ".join(map(str, seeds)), **parameters}
        write_report(
            dataset, comparison, draft, metric=metric, graph=graph, settings=settings, title=title
        )
    show(f"{title}: {len(dataset.ids):,} rows, k = {comparison.k}, medians over the seeds")
    _show_medians(comparison)
    show(f"The results are in {output}. Open {output / 'report.html'} in a browser.")


def _models(names: list[str], parameters: dict[str, Any], metric: str) -> dict[str, Any]:
    """A setting goes to every method that has it; one written tsne.perplexity, to that method."""
    models = {name.lower(): make_method(name) for name in names}
    takers: dict[str, list[tuple[Any, str]]] = {"metric": []}
    for method, model in models.items():
        for name in model.get_params():
            takers.setdefault(name, []).append((model, name))
            takers[f"{method}.{name}"] = [(model, name)]
    general_first = sorted({**parameters, "metric": metric}.items(), key=lambda p: "." in p[0])
    for setting, value in general_first:
        if setting not in takers:
            check_choice("--set", setting, [s for s in takers if ("." in s) == ("." in setting)])
        for model, name in takers[setting]:
            model.set_params(**{name: value})
    return models


def _coordinates(comparison: Comparison, ids: pl.Series) -> pl.DataFrame:
    maps = [
        pl.DataFrame({"method": method, "seed": seed, "id": ids, **coordinate_columns(positions)})
        for method, runs in comparison.maps.items()
        for seed, positions in runs.items()
    ]
    return pl.concat(maps, how="diagonal")


def _show_medians(comparison: Comparison) -> None:
    medians = comparison.medians
    scores = [score for score in _HEADINGS if score in medians and medians[score].count()]
    width = max(map(len, ["method", *medians["method"]]))
    show(f"  {'method':<{width}}" + "".join(f"{_HEADINGS[score]:>11}" for score in scores))
    for method, *values in medians.select("method", pl.col(scores).fill_null(float("nan"))).rows():
        show(f"  {method:<{width}}" + "".join(f"{value:>11.3f}" for value in values))
    for method in comparison.failures:
        show(f"  {method:<{width}}  failed")
