"""Read back what `apply` did, to find new groups and to draw the new rows."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from steermap.analysis.excluding import kept_names
from steermap.analysis.new_batches import corrected_rows, new_study
from steermap.analysis.placing import new_texts
from steermap.model_file.saving import SavedModel
from steermap.placement.groups import NO_GROUP
from steermap.preprocessing.rows import choose_rows
from steermap.tables.columns.numbers import as_text
from steermap.tables.parts import Part
from steermap.validation.matrix import Matrix, stacked_rows

# The features of these rows are held in memory.
MAX_SAMPLED_ROWS = 100_000
_ROWS_FOR_DRIFT = 5000


@dataclass(frozen=True)
class PlacedSample:
    """Rows of `apply`'s output with their `new_group`, and their features as the model saw them."""

    rows: pl.DataFrame
    matrix: Matrix
    texts: pl.Series | None = None

    @property
    def grouped(self) -> pl.DataFrame:
        """The rows that are in a new group, from the largest group to the smallest."""
        rows = self.rows
        if (texts := self.texts) is not None:
            rows = rows.with_columns(texts.alias("text") if texts.name in rows else texts)
        rows = rows.drop_nulls("new_group").sort("new_group", maintain_order=True)
        return rows.select("id", "new_group", pl.exclude("id", "new_group"))


def read_placed(path: Path) -> pl.LazyFrame:
    if path.suffix.lower() == ".parquet":
        return pl.scan_parquet(path, glob=False)
    numbers = pl.col(r"^map_\d+$", "novelty", "neighbor_share", "nearest_distance")
    return pl.scan_csv(path, infer_schema=False, glob=False).with_columns(
        numbers.cast(pl.Float64), pl.col("is_copy") == "true"
    )


def sample_placed(
    saved: SavedModel, parts: Iterable[Part], output: Path, n_rows: int, finds_groups: bool = True
) -> PlacedSample:
    """`parts` are those of the job's input, which has `n_rows` rows."""
    assert saved.preparation is not None
    size = MAX_SAMPLED_ROWS if finds_groups else _ROWS_FOR_DRIFT
    chosen, pieces, ids, start = choose_rows(n_rows, size, 0), [], [], 0
    text_name, texts, kept = saved.preparation.text, [], []
    steps, genes = saved.preparation.steps, []
    # Residuals are not corrected, so a new batch would stand out in them as a new group.
    is_corrected = hasattr(saved.model, "batch_correction_")
    recipe = None if steps.shrinkage is None or is_corrected else steps.counts
    with warnings.catch_warnings(action="ignore"):  # Placing the rows has shown them already.
        for part in parts:
            table = part.read()
            own = chosen[(start <= chosen) & (chosen < start + table.n_rows)] - start
            matrix = saved.preparation.matrix(table)
            pieces.append(corrected_rows(saved, matrix, new_study(saved, table))[own])
            if recipe is not None:
                genes.append(saved.preparation.logged_genes(table)[own])
            ids.append(saved.preparation.ids(table).gather(own))
            if (all_texts := new_texts(saved, table)) is not None:
                texts.append(all_texts.gather(own))
            names = kept_names(saved, table, saved.preparation.options)
            kept.append(
                pl.DataFrame([as_text(table.frame[n].gather(own)) for n in names if n != text_name])
            )
            start += table.n_rows
    matrix, is_chosen = (
        stacked_rows(pieces),
        pl.int_range(pl.len()).is_in(pl.Series(chosen).implode()),
    )
    has_features = saved.model._training_rows is not None
    groups = np.full(len(chosen), NO_GROUP)
    if has_features and finds_groups:
        residuals = recipe and recipe._residuals(stacked_rows(genes))
        groups = saved.model.new_groups(matrix, residuals=residuals)
    rows = read_placed(output).filter(is_chosen).collect()
    column = pl.Series("new_group", groups).replace(NO_GROUP, None)
    rows = rows.with_columns(pl.concat(ids), column)
    rows = rows.with_columns(
        c.alias(f"{c.name} (table)") if c.name in rows else c for c in pl.concat(kept)
    )
    return PlacedSample(rows, matrix, pl.concat(texts) if texts else None)
