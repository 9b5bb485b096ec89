"""Add the rows of a file, or of several, to a saved map, and analyze the whole."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from steermap.analysis.choosing import check_can_grow
from steermap.analysis.conditions import check_design
from steermap.analysis.fitting import as_y, declare_target
from steermap.analysis.grown_table import grown_dataset
from steermap.api.analyze import analyzing, check_cluster_count, complete, of_model, with_cautions
from steermap.api.figure_files import earlier_colors
from steermap.api.result import Analysis
from steermap.model_file.saving import open_model
from steermap.plots.palette import palette_colors
from steermap.runtime.notices import recorded_warnings
from steermap.runtime.wording import counted

log = logging.getLogger(__name__)


def update(
    model_file: Path,
    path: Path | list[Path],
    reading: dict[str, Any],
    *,
    hold: float,
    clusters: int | None = None,
    shuffle_test: bool | None,
    unsteered: bool | None,
    uncorrected: bool | None = None,
    title: str | None = None,
    palette: Any = None,
    **shared: Any,
) -> Analysis:
    palette_colors(palette, 0)  # A mistake shows before the fit.
    saved = open_model(model_file)
    check_can_grow(saved.model, "update")
    with recorded_warnings() as of_reading:
        data = grown_dataset(saved, model_file.parent, path, reading)
    data.warnings.extend(of_reading)
    check_cluster_count(clusters, data)
    check_design(data.study)
    model: Any = saved.model.set_params(verbose=True)
    vars(model).pop("feature_names_in_", None)  # The preparation has matched them.
    new = np.arange(len(model.embedding_), len(data.ids))
    for note in *data.notes, f"Adding {counted(len(new), 'row')} to the map.":
        log.info(note)
    with analyzing(data) as warnings:
        y, kind = as_y(data.labels and data.labels.take(new), data.target and data.target.take(new))
        declare_target(model, kind)
        model.update(data.X[new], y if model.uses_labels else None, hold=hold)
        result = of_model(model, data, warnings=warnings, n_clusters=clusters, **shared)
        result.title, result.palette = title or result.title, palette or earlier_colors(model_file)
        complete(result, shuffle_test, unsteered, uncorrected)
    return with_cautions(result)
