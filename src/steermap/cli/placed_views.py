"""What `steermap apply` tells of the placed rows: their new groups, a picture and a page."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from steermap.analysis.applying import placed_sample
from steermap.analysis.copied_rows import is_small
from steermap.analysis.drifting import drift_verdict
from steermap.analysis.output import MODEL_FILE
from steermap.analysis.placed_rows import MAX_SAMPLED_ROWS, PlacedSample, read_placed
from steermap.analysis.texts import group_words, joined_texts
from steermap.api.report import report
from steermap.cli.console import log, show
from steermap.model_file.saving import SavedModel, open_model
from steermap.placement.groups import NO_GROUP
from steermap.runtime.wording import counted
from steermap.tables.csv_writer import write_csv
from steermap.tables.inputs import input_name
from steermap.tables.originals import Originals
from steermap.validation.labels import UNLABELLED, Labels
from steermap.validation.matrix import Array, stacked_rows

_MAX_ROWS_IN_PICTURE = 1_000_000
_LISTED_GROUPS = 10
_NOT_IN_PAGE = [
    "id",
    "cluster",
    r"^map_\d+$",
    "nearest_id",
    "nearest_distance",
    "is_copy",
    "copy_of",
]


def describe_placed(
    model: Path,
    source: Path | list[Path],
    reading: dict[str, Any],
    output: Path,
    n_rows: int,
    draws: bool,
    warnings: list[str],
) -> None:
    """`output` is the file of the `n_rows` placed rows. The other files go beside it."""
    groups_file = output.with_name(f"{output.stem}_new_groups.csv")
    saved, finds_groups = open_model(model), draws or n_rows <= MAX_SAMPLED_ROWS
    _report_copies(saved, output, n_rows)
    if not finds_groups:
        log(f"Above {MAX_SAMPLED_ROWS:,} rows, only --report looks for new groups, in a sample.")
    saved, sample = placed_sample(saved, source, reading, output, n_rows, finds_groups)
    verdict, drift = drift_verdict(saved, sample.matrix, sample.texts)
    show(verdict)
    has_features = saved.model._training_rows is not None
    if has_features and finds_groups:
        _report_groups(sample, groups_file)
    if not draws:
        return
    # Every folder of results has a model file of the same name, so the folder says more.
    map_name = f"{model.absolute().parent.name}/" if model.name == MODEL_FILE else model.name
    title = f"{input_name(source)}, placed on the map in {map_name}"
    picture, page = output.with_suffix(".png"), output.with_suffix(".html")
    _write_picture(picture, saved, output, n_rows, title)
    if has_features:
        old_rows = model.with_name("map.csv")
        _write_page(page, saved, sample, n_rows, old_rows, warnings, title=title, drift=drift)
        show(f"The rows are drawn in {picture} and {page}.")
    else:
        show(
            f"The rows are drawn in {picture}. A page needs features, and the model has distances."
        )


def _report_copies(saved: SavedModel, output: Path, n_rows: int) -> None:
    count = read_placed(output).select(pl.col("is_copy").sum()).collect(engine="streaming").item()
    line = f"Copies of training rows: {count:,} of {n_rows:,}" + " (see copy_of)" * (count > 0)
    if is_small(saved):
        line += f", among the {len(saved.model.embedding_):,} that this small model kept"
    show(f"{line}.")


def _report_groups(sample: PlacedSample, path: Path) -> None:
    rows = sample.grouped
    if rows.is_empty():
        if path.exists():  # It would tell of another input.
            write_csv(rows, path)
        return
    write_csv(rows, path)
    groups = rows.partition_by("new_group")
    show(f"Found {counted(len(groups), 'new group')}, unlike the training rows, in {path}:")
    words = group_words(sample.rows["new_group"].fill_null(NO_GROUP).to_numpy(), sample.texts)
    for number, group in enumerate(groups[:_LISTED_GROUPS]):
        near = group["neighbor_label"].drop_nulls().mode().sort()
        line = f"  {number}: {len(group):,} rows" + (f", nearest to {near[0]}" if len(near) else "")
        show(line + (f"; words: {words[number]}" if words[number] else ""))


def _write_picture(path: Path, saved: SavedModel, output: Path, n_rows: int, title: str) -> None:
    from steermap.plots.images import write_placement_image  # Matplotlib is slow to import.

    step = -(-n_rows // _MAX_ROWS_IN_PICTURE)
    drawn = read_placed(output).drop("id").gather_every(step).collect()
    title = title if step == 1 else f"{title}: one new row in {step:,}"
    old, novelty = saved.model.embedding_, drawn["novelty"].to_numpy()
    write_placement_image(path, old, saved.labels, _positions(drawn), novelty, title)


def _positions(rows: pl.DataFrame) -> Array:
    return rows.select(r"^map_\d+$").to_numpy()


def _write_page(
    path: Path,
    saved: SavedModel,
    new: PlacedSample,
    n_placed: int,
    old_rows: Path,
    warnings: list[str],
    **options: Any,
) -> None:
    model, labels = saved.model, saved.labels
    assert saved.preparation is not None
    n_old, n_new = len(model.embedding_), len(new.rows)
    old_ids = pl.int_range(n_old, eager=True) if saved.ids is None else pl.Series(saved.ids)
    old_ids = old_ids.cast(pl.String)
    old = pl.DataFrame({"id": "old " + old_ids})
    rows = pl.concat(
        [old.with_columns(rows=pl.lit("old")), new.rows.with_columns(rows=pl.lit("new"))],
        how="diagonal",
    ).with_columns(new_group="group " + pl.col("new_group").cast(pl.String))
    shown = "all" if n_new == n_placed else f"a random {n_new:,}"
    note = (
        f"The map's own {n_old:,} rows, and {shown} of the {n_placed:,} new rows. Old rows "
        "have no novelty, and new rows no label. Features are shown as the model sees them, after "
        "any scaling."
    )
    matrix = stacked_rows([model._training_rows, new.matrix])
    features = Originals(matrix, saved.preparation.matrix_names)
    columns = pl.DataFrame([c for c in rows.drop(_NOT_IN_PAGE) if c.count()])
    roles = [saved.preparation.label, saved.preparation.text, *columns.columns]
    show(f"Data in the page: {', '.join(filter(None, ['the features', 'the ids', *roles]))}.")
    report(
        matrix,
        np.vstack([model.embedding_, _positions(new.rows)]),
        labels and Labels(np.append(labels.codes, [UNLABELLED] * n_new), labels.classes),
        target_name=saved.preparation.label,
        path=path,
        ids=rows["id"],
        columns=columns,
        text=joined_texts(new.texts, old_rows, old_ids),
        color_by="novelty",
        feature_names=features.names if features.have_names else None,
        metric=model._metric,
        notes=[note, *(f"Warning: {text}" for text in warnings)],
        **options,
    )
