"""Write the pipeline's results as report.html."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from steermap.analysis.cautions import cautions
from steermap.analysis.pipeline.growth import Growth
from steermap.analysis.pipeline.hooks import Hooks
from steermap.analysis.pipeline.results import MapResult, label_column
from steermap.cli.console import log, warnings_so_far
from steermap.cli.display import Display, color_column, command_hooks
from steermap.html.page import report
from steermap.runtime.wording import counted
from steermap.tables.dataset import Dataset
from steermap.tables.row_images import row_images
from steermap.validation.labels import Labels


def run_and_draw(
    run: Callable[[Hooks], MapResult], dataset: Dataset, source: Path, draft: Path, display: Display
) -> MapResult:
    """Run the pipeline, and add its figure and its report. `source` is the table's folder."""
    images = row_images(dataset, source, display.images)  # A mistake shows before the fit.
    display.check_highlight(dataset)
    with command_hooks(draft, display) as hooks:
        result = run(hooks)
        _write_map_report(result, draft, images)
    return result


def _write_map_report(result: MapResult, folder: Path, images: Any) -> None:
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
        islands=scored.islands,
        images=images,
        unsteered=result.unsteered,
        added=_growth_columns(result.growth) if result.growth else [],
        notes=[_growth_note(result.growth)] if result.growth else [],
    )


def _growth_note(growth: Growth) -> str:
    found = growth.to_dict()
    moved = f"Half of the old rows moved less than {found['median_moved']:.1%} of the map's radius"
    if not found["n_new"]:
        return f'{moved}: colour by "moved" to see which moved most.'
    n_groups = len(found["new_group_sizes"])
    groups = f', and by "new_group" for the {counted(n_groups, "new group")}' if n_groups else ""
    return f'{moved}. Colour by "rows" to see the {counted(found["n_new"], "new row")}{groups}.'


def _growth_columns(growth: Growth) -> list[pl.Series]:
    columns = growth.columns.with_columns(new_group="group " + pl.col("new_group").cast(pl.String))
    return [column for column in columns if column.count()]


def write_report(
    dataset: Dataset,
    Z: Any,
    folder: Path,
    warnings: Sequence[str] = (),
    added: Sequence[pl.Series] = (),
    notes: Sequence[str] = (),
    **arguments: Any,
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
    text_name = dataset.preparation.text
    own = [*others, *(kept for kept in dataset.kept if kept.name != text_name)]
    taken = {column.name for column in own}
    columns = pl.DataFrame(
        [*own, *(c.alias(f"{c.name} (map)") if c.name in taken else c for c in added)]
    )
    originals = None if dataset.precomputed else dataset.originals
    report(
        dataset.X,
        Z,
        colors,
        target_name=name,
        path=folder / "report.html",
        ids=dataset.ids,
        columns=columns if columns.width else None,
        text=dataset.text,
        features=originals.values if originals else None,
        feature_names=originals.names if originals else None,
        notes=[
            *dataset.notes,
            *notes,
            *(f"Warning: {text}" for text in [*warnings_so_far(), *warnings]),
        ],
        **arguments,
    )
