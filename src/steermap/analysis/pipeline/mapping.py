"""Fit a map of a table, or read one that another tool made; then score it and write the results."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from steermap.analysis.fitting import as_y, declare_target
from steermap.analysis.output import MODEL_FILE
from steermap.analysis.pipeline.controls import unsteered_map, with_control_fits
from steermap.analysis.pipeline.growth import Growth
from steermap.analysis.pipeline.hooks import Hooks
from steermap.analysis.pipeline.plan import MapPlan, used_settings
from steermap.analysis.pipeline.reading import metric_of
from steermap.analysis.pipeline.results import MapResult, write_results
from steermap.analysis.pipeline.scoring import score_map
from steermap.analysis.sharing import fit_sharing_graph, shared_graph
from steermap.methods.growing import GrowingEmbedding
from steermap.model_file.saving import bundle, save_bundle
from steermap.neighbors.graph import NeighborGraph
from steermap.runtime.wording import counted
from steermap.tables.coordinates import read_earlier_map, read_map
from steermap.tables.dataset import Dataset


def make_map(
    dataset: Dataset, source: str, plan: MapPlan, rows_path: Path, hooks: Hooks
) -> MapResult:
    """Fit and score a map. Write its rows, and next to them the other results and the model file.

    `source` names the data in the map's title.
    """
    model = plan.model_for(dataset, hooks.log)
    near: dict[str, Any] = {}
    if plan.like:
        like, note = read_earlier_map(plan.like, dataset)
        near = {"like": like, "hold": plan.hold}
        dataset = _noted(dataset, note, hooks)
    hooks.log(f"Fitting {type(model).__name__}.")
    y, kind = as_y(dataset.labels, dataset.target)
    declare_target(model, kind)
    before_fit = partial(hooks.before_fit, model, len(dataset.ids))
    labels, metric = dataset.scored_labels, _metric(model, dataset)
    _, graph = fit_sharing_graph(
        model, dataset.X, y, labels, metric, plan.k, before_fit=before_fit, **near
    )
    return _finish_map(model, dataset, graph, source, plan, rows_path, hooks)


def update_map(
    model: GrowingEmbedding,
    dataset: Dataset,
    source: str,
    plan: MapPlan,
    rows_path: Path,
    hooks: Hooks,
) -> MapResult:
    """Add rows to a model's map. `dataset` holds the model's own rows, and then the new ones."""
    new = np.arange(len(model.embedding_), len(dataset.ids))
    hooks.log(f"Adding {counted(len(new), 'row')} to the map.")
    y, kind = as_y(
        dataset.labels and dataset.labels.take(new), dataset.target and dataset.target.take(new)
    )
    declare_target(model, kind)
    model.update(dataset.X[new], y if model.uses_labels else None, hold=plan.hold)
    graph = shared_graph(dataset.X, dataset.scored_labels, model._metric, plan.k)
    return _finish_map(model, dataset, graph, source, plan, rows_path, hooks)


def _finish_map(
    model: Any,
    dataset: Dataset,
    graph: NeighborGraph,
    source: str,
    plan: MapPlan,
    rows_path: Path,
    hooks: Hooks,
) -> MapResult:
    metric, log = _metric(model, dataset), hooks.log
    scored = score_map(dataset, model.embedding_, metric, graph, plan.k, plan.seed, log)
    has_y = dataset.labels is not None or dataset.target is not None
    is_steered = has_y and model.uses_labels and getattr(model, "steering_", 1) > 0
    title = f"{type(model).__name__} map of {source}"
    growth = Growth(model.moved_, model.new_groups_) if hasattr(model, "moved_") else None
    result = MapResult(scored, title, used_settings(model), is_steered, growth=growth)
    hooks.once_scored(result)
    result = replace(
        result,
        scored=with_control_fits(scored, model, plan.control_fits, plan.seed, log),
        unsteered=unsteered_map(scored, model, plan.unsteered, log) if is_steered else None,
    )
    model.set_params(verbose=False)
    ids = dataset.ids.to_list() if dataset.preparation.id else None
    saved = bundle(model, dataset.scored_labels, dataset.preparation, ids)
    save_bundle(saved, rows_path.with_name(MODEL_FILE), plan.model_rows)
    write_results(result, rows_path, hooks.warnings())
    return result


def _metric(model: Any, dataset: Dataset) -> Any:
    """Return the model's metric with its parameters, so that it is also the one that scores."""
    return model._metric if hasattr(model, "metric") else metric_of(dataset, None)


def _noted(dataset: Dataset, note: str, hooks: Hooks) -> Dataset:
    hooks.log(note)
    return replace(dataset, notes=[*dataset.notes, note])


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
    dataset = _noted(dataset, note, hooks)
    metric = metric_of(dataset, metric)
    graph = shared_graph(dataset.X, dataset.scored_labels, metric, k)
    scored = score_map(dataset, positions, metric, graph, k, seed, hooks.log)
    settings = {"map": map_path.name, "metric": metric}
    result = MapResult(scored, f"{map_path.name}, a map of {source}", settings)
    hooks.once_scored(result)
    write_results(result, rows_path, hooks.warnings())
    return result
