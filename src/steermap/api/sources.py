"""From whatever `analyze` was given to a `Dataset`, in the form that its map needs."""

import logging
import os
from dataclasses import replace
from typing import Any

from steermap.analysis.given_map import best_fitting_form, form_as_made, own_model
from steermap.api.arrays import as_dataset, study_arrays, with_study
from steermap.indicators.inputs import labels_and_values
from steermap.neighbors.space import Metric
from steermap.plots.targets import name_of
from steermap.runtime.arguments import argument
from steermap.runtime.files import user_path
from steermap.runtime.notices import held_back, warn
from steermap.tables.coordinates import in_data_order, read_map
from steermap.tables.dataset import Dataset
from steermap.tables.formats.prose import texts_as_frame
from steermap.tables.reading import read, with_metric
from steermap.tables.sample_names import are_paths
from steermap.validation.matrix import Array, as_map, as_matrix

log = logging.getLogger(__name__)


def dataset_of(source: Any, y: Any, metric: Any, reading: dict[str, Any]) -> Dataset:
    source = texts_as_frame(source)
    arrays = study_arrays(source, reading)
    reading = {name: value for name, value in reading.items() if name not in arrays}
    return with_study(_with_targets(source, y, metric, reading), arrays)


def _with_targets(source: Any, y: Any, metric: Any, reading: dict[str, Any]) -> Dataset:
    kind = "auto" if y is None else reading.pop("target", "auto")
    is_table = are_paths(source) or hasattr(source, "columns")
    if isinstance(source, Dataset):
        if reading:
            raise ValueError(f"the data is already read, so give {next(iter(reading))}= to read")
        data = source
    elif reading or is_table or hasattr(source, "obsm"):
        # An estimator's default metric does not say that a square table holds features.
        data = read(source, **with_metric(reading, None if metric == "euclidean" else metric))
    else:
        matrix = as_matrix(source, metric=metric or "euclidean").copy()
        targets = labels_and_values(y, matrix.shape[0], kind)
        return as_dataset(source, matrix, *targets, target_name=name_of(y, None))
    if y is None:
        return data
    labels, target = labels_and_values(y, len(data.ids), kind)
    return replace(data, labels=labels or data.labels, target=target or data.target)


def as_mapped(
    source: Any,
    y: Any,
    embedding: Any,
    columns: list[str],
    metric: Metric | None,
    reading: dict[str, Any],
) -> tuple[Dataset, Array, Metric | None]:
    """Return the data in the form that a given map was made from, its positions, and the metric."""
    with held_back():
        data = dataset_of(source, y, metric, reading)
    saved, notes, files = None, [], []
    if isinstance(embedding, str | os.PathLike):
        path = user_path(embedding)
        id_name = data.preparation.id if data.preparation else None
        found = read_map(path, columns, argument("map", path.name), id_name)
        embedding, note = in_data_order(found, data)
        saved, notes, files = own_model(found), [note], [path]
    positions = as_map(embedding, len(data.ids)).copy()
    if saved and saved.model._metric != "precomputed":
        metric = metric or saved.model._metric

    form: dict[str, Any] = {}
    if data.preparation and not isinstance(source, Dataset):
        form = form_as_made(saved.preparation if saved else None, data.preparation)
        why = "as it was for this map"
        if not form and all(reading.get(name) is None for name in ("scale", "recipe", "pca")):
            form = best_fitting_form(data, positions, metric or "euclidean")
            why = "in the form that the map fits best"
    if form:
        given = {name: value for name, value in reading.items() if value is not None}
        data = dataset_of(source, y, metric, form | given)
        if not form.keys() & given.keys():
            notes.append(f"The table is prepared {why}.")
    elif not isinstance(source, Dataset):
        for warning in data.warnings:
            warn(warning)
        for note in data.notes:
            log.info(note)
    for note in notes:
        data = noted(data, note)
    return replace(data, files=[*data.files, *files]), positions, metric


def noted(data: Dataset, note: str) -> Dataset:
    log.info(note)
    return replace(data, notes=[*data.notes, note])
