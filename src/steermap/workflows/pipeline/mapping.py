"""Fit a map of a table, or read one that another tool made; then score it and write the results."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from steermap.model_file.saving import bundle, save_bundle
from steermap.tables.coordinates import read_map
from steermap.tables.dataset import Dataset
from steermap.workflows.fitting import as_y, declare_target
from steermap.workflows.pipeline.controls import unsteered_map, with_control_fits
from steermap.workflows.pipeline.hooks import Hooks
from steermap.workflows.pipeline.plan import MapPlan, used_settings
from steermap.workflows.pipeline.reading import metric_of
from steermap.workflows.pipeline.results import MapResult, write_results
from steermap.workflows.pipeline.scoring import score_map
from steermap.workflows.sharing import fit_sharing_graph, shared_graph

MODEL_FILE = "model.steermap"


def make_map(
    dataset: Dataset, source: str, plan: MapPlan, rows_path: Path, hooks: Hooks
) -> MapResult:
    """Fit and score a map. Write its rows, and next to them the other results and the model file.

    `source` names the data in the map's title.
    """
    model = plan.model_for(dataset, hooks.log)
    name, metric = type(model).__name__, metric_of(dataset, plan.parameters.get("metric"))
    hooks.log(f"Fitting {name}.")
    y, kind = as_y(dataset.labels, dataset.target)
    declare_target(model, kind)
    labels = dataset.scored_labels
    before_fit = partial(hooks.before_fit, model, len(dataset.ids))
    positions, graph = fit_sharing_graph(
        model, dataset.matrix, y, labels, metric, plan.k, before_fit=before_fit
    )
    scored = score_map(dataset, positions, metric, graph, plan.k, plan.seed, hooks.log)
    is_steered = y is not None and model.uses_labels and getattr(model, "steering_", 1) > 0
    result = MapResult(scored, f"{name} map of {source}", used_settings(model), is_steered)
    hooks.once_scored(result)
    result = replace(
        result,
        scored=with_control_fits(scored, model, plan.control_fits, plan.seed, hooks.log),
        unsteered=unsteered_map(scored, model, plan.unsteered, hooks.log) if is_steered else None,
    )
    model.set_params(verbose=False)
    ids = dataset.ids.to_list() if dataset.preparation.id else None
    save_bundle(bundle(model, labels, dataset.preparation, ids), rows_path.with_name(MODEL_FILE))
    write_results(result, rows_path, hooks.warnings())
    return result


def assess_map(
    dataset: Dataset,
    source: str,
    map_path: Path,
    map_columns: list[str],
    rows_path: Path,
    hooks: Hooks,
    *,
    metric: str | None,
    k: int,
    seed: int,
) -> MapResult:
    """Score the map in a file. Write its rows, and next to them the other results."""
    positions, note = read_map(map_path, dataset, map_columns)
    hooks.log(note)
    dataset = replace(dataset, account=[*dataset.account, note])
    metric = metric_of(dataset, metric)
    graph = shared_graph(dataset.matrix, dataset.scored_labels, metric, k)
    scored = score_map(dataset, positions, metric, graph, k, seed, hooks.log)
    settings = {"map": map_path.name, "metric": metric}
    result = MapResult(scored, f"{map_path.name}, a map of {source}", settings)
    hooks.once_scored(result)
    write_results(result, rows_path, hooks.warnings())
    return result
