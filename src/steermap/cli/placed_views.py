"""The picture and the page of `steermap apply`: the new rows over the old map."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from steermap.cli.console import log, warnings_so_far
from steermap.html.page import report
from steermap.model_file.saving import SavedModel, open_model
from steermap.plots.images import write_placement_image
from steermap.validation.labels import UNLABELLED, Labels
from steermap.validation.matrix import Array, stacked_rows
from steermap.workflows.applying import job_input
from steermap.workflows.placed_rows import PlacedSample, read_placed, sample_placed

# The page needs the new rows' features in memory, and the picture only their positions.
_MAX_ROWS_IN_PAGE, _MAX_ROWS_IN_PICTURE = 100_000, 1_000_000


def write_placed_views(
    model: Path, source: Path, reading: dict[str, Any], output: Path, n_rows: int
) -> list[Path]:
    """Write them beside `output`, the file of `n_rows` placed rows, and return their paths."""
    saved, placed = open_model(model), read_placed(output)
    picture, page = output.with_suffix(".png"), output.with_suffix(".html")
    title = f"{source.name} on the map of {model.name}"
    step = -(-n_rows // _MAX_ROWS_IN_PICTURE)
    drawn = placed.drop("id").gather_every(step).collect()
    caption = title if step == 1 else f"{title}: one new row in {step:,}"
    old = saved.model.embedding_
    novelty = drawn["novelty"].to_numpy()
    write_placement_image(picture, old, saved.labels, _positions(drawn), novelty, caption)
    if saved.model._training_rows is None:
        log("No page: it needs features, and the model was fitted on distances.")
        return [picture]
    with warnings.catch_warnings(action="ignore"):  # Placing the rows has shown them already.
        saved, parts = job_input(saved, source, reading)
        sample = sample_placed(saved, parts, placed, n_rows, _MAX_ROWS_IN_PAGE)
    _write_page(page, saved, sample, n_rows, title)
    return [picture, page]


def _positions(rows: pl.DataFrame) -> Array:
    return rows.select(r"^map_\d+$").to_numpy()


def _write_page(
    path: Path, saved: SavedModel, new: PlacedSample, n_placed: int, title: str
) -> None:
    model, labels = saved.model, saved.labels
    assert saved.preparation is not None
    n_old, n_new = len(model.embedding_), len(new.rows)
    old_ids = pl.int_range(n_old, eager=True) if saved.ids is None else pl.Series(saved.ids)
    old = pl.DataFrame({"id": "old " + old_ids.cast(pl.String)})
    rows = pl.concat(
        [old.with_columns(rows=pl.lit("old")), new.rows.with_columns(rows=pl.lit("new"))],
        how="diagonal",
    )
    shown = "all" if n_new == n_placed else f"a random {n_new:,}"
    note = (
        f"The map's own {n_old:,} rows, and {shown} of the {n_placed:,} new rows. New rows have "
        "no label here. Features are shown as the model sees them, after any scaling."
    )
    report(
        stacked_rows([model._training_rows, new.matrix]),
        np.vstack([model.embedding_, _positions(new.rows)]),
        labels and Labels(np.append(labels.codes, [UNLABELLED] * n_new), labels.classes),
        target_name=saved.preparation.label,
        path=path,
        ids=rows["id"],
        columns=pl.DataFrame([c for c in rows.drop("id", r"^map_\d+$") if c.count()]),
        color_by="novelty",
        feature_names=saved.preparation.matrix_names,
        metric=model._metric,
        notes=[note, *(f"Warning: {text}" for text in warnings_so_far())],
        title=title,
    )
