"""Draw the pipeline's results: map.png and report.html."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from steermap.cli.console import log, warnings_so_far
from steermap.cli.warmup import share_compiling
from steermap.html.page import report
from steermap.runtime.background import in_background
from steermap.tables.dataset import Dataset
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array
from steermap.validation.targets import Target
from steermap.workflows.cautions import cautions
from steermap.workflows.pipeline.hooks import Hooks
from steermap.workflows.pipeline.results import MapResult, label_column

PICTURE_FILES = ("map.png", "report.html")


def command_hooks(folder: Path) -> Hooks:
    """Log to the terminal, and draw map.png into `folder` while the map is scored."""
    return Hooks(
        log=log,
        warnings=warnings_so_far,
        before_fit=share_compiling,
        while_scoring=partial(_drawing_map, folder / "map.png"),
    )


def _drawing_map(
    path: Path, dataset: Dataset, positions: Array, title: str
) -> AbstractContextManager[Any]:
    """Drawing can use only one core, so it runs in the background."""
    name, column = color_column(dataset)
    return in_background(partial(write_map_image, path, positions, column, title, name))


def write_map_image(*arguments: Any) -> None:
    """Importing Matplotlib takes as long as drawing, so it goes into the background too."""
    from steermap.plots import images

    images.write_map_image(*arguments)


def color_column(dataset: Dataset) -> tuple[str | None, Target | None]:
    """Return the name and the values of the column that colours the pictures."""
    return next(iter(dataset.named_targets.items()), (None, None))


def write_map_report(result: MapResult, folder: Path) -> None:
    log("Writing the report.")
    scored, dataset = result.scored, result.scored.dataset
    # The report's sections on classes are about the column that colours it, and no other.
    shows_labels = color_column(dataset)[1] is dataset.scored_labels
    quality = scored.color_quality or scored.quality
    shuffle, twin = (scored.shuffle, scored.twin) if shows_labels else (None, None)
    on_page = cautions(quality, shuffle, twin)
    write_report(
        dataset,
        scored.positions,
        folder,
        metric=scored.metric,
        graph=scored.graph,
        warnings=[caution for caution in scored.cautions if caution not in on_page],
        quality=quality,
        audit=scored.audit if shows_labels else None,
        shuffle=shuffle,
        twin=twin,
        settings=result.settings,
        title=result.title,
    )


def write_report(
    dataset: Dataset, Z: Any, folder: Path, warnings: Sequence[str] = (), **arguments: Any
) -> None:
    """Write report.html for a map or a comparison. `arguments` go to `report`."""
    name, colors = color_column(dataset)
    others = [
        label_column(column).alias(other)
        if isinstance(column, Labels)
        else pl.Series(other, column.values, nan_to_null=True)
        for other, column in dataset.named_targets.items()
        if other != name
    ]
    if dataset.text is not None and dataset.text.name not in (
        *dataset.kept.columns,
        *dataset.named_targets,
    ):
        others.append(dataset.text)
    columns = pl.DataFrame([*others, *dataset.kept])
    report(
        dataset.matrix,
        Z,
        colors,
        target_name=name,
        path=folder / "report.html",
        ids=dataset.ids,
        columns=columns if columns.width else None,
        feature_names=dataset.preparation.matrix_names,
        notes=[*dataset.account, *(f"Warning: {text}" for text in [*warnings_so_far(), *warnings])],
        **arguments,
    )
