"""Read back what `apply` did, for its picture and its page."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from steermap.model_file.saving import SavedModel
from steermap.tables.parts import Part
from steermap.tables.sampling import choose_rows
from steermap.validation.matrix import Matrix, stacked_rows


@dataclass(frozen=True)
class PlacedSample:
    """Some rows of `apply`'s output, and the same rows of the input as the model saw them."""

    rows: pl.DataFrame
    matrix: Matrix


def read_placed(path: Path) -> pl.LazyFrame:
    if path.suffix.lower() == ".parquet":
        return pl.scan_parquet(path, glob=False)
    numbers = pl.col(r"^map_\d+$", "novelty", "neighbor_share").cast(pl.Float64)
    return pl.scan_csv(path, infer_schema=False, glob=False).with_columns(numbers)


def sample_placed(
    saved: SavedModel, parts: Iterable[Part], placed: pl.LazyFrame, n_rows: int, size: int
) -> PlacedSample:
    """`parts` are those of the job's input, which has `n_rows` rows."""
    assert saved.preparation is not None
    chosen, pieces, ids, start = choose_rows(n_rows, size, 0), [], [], 0
    for part in parts:
        table = part.read()
        own = chosen[(start <= chosen) & (chosen < start + table.n_rows)] - start
        pieces.append(saved.preparation.matrix(table)[own])
        ids.append(saved.preparation.ids(table).gather(own))
        start += table.n_rows
    rows = placed.filter(pl.int_range(pl.len()).is_in(pl.Series(chosen).implode())).collect()
    return PlacedSample(rows.with_columns(pl.concat(ids)), stacked_rows(pieces))
