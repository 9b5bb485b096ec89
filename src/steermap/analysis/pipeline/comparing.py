"""Compare methods on a table, and write their scores and coordinates."""

from pathlib import Path
from typing import Any

import polars as pl

from steermap.analysis.comparison import compare
from steermap.analysis.comparison_result import Comparison
from steermap.analysis.fitting import as_y
from steermap.analysis.pipeline.plan import check_accepts_target
from steermap.analysis.sharing import shared_graph
from steermap.coupling.affinities import Entropic
from steermap.indicators.audit import PERPLEXITY
from steermap.neighbors.graph import NeighborGraph
from steermap.tables.coordinates import coordinate_columns
from steermap.tables.csv_writer import write_csv
from steermap.tables.dataset import Dataset

SCORES_FILE, MAPS_FILE = "comparison.csv", "maps.csv"


def compare_methods(
    dataset: Dataset,
    models: dict[str, Any] | None,
    folder: Path,
    *,
    metric: str,
    seeds: range,
    k: int,
) -> tuple[Comparison, NeighborGraph]:
    """Write the two tables to `folder`. Return the comparison and the data's neighbour graph."""
    if models and dataset.labels is None:  # Given both, a method for classes uses the labels alone.
        for model in models.values():
            check_accepts_target(model, dataset)
    X, (y, kind) = dataset.X, as_y(dataset.labels, dataset.target)
    # Enough neighbours for any method at the default perplexity.
    n_neighbors = max(k, Entropic(PERPLEXITY).n_neighbors)
    graph = shared_graph(X, dataset.scored_labels, metric, n_neighbors)
    comparison = compare(
        X,
        y,
        models,
        seeds,
        target=kind,
        color=dataset.color,
        k=k,
        metric=metric,
        graph=graph,
        verbose=True,
    )
    if not comparison.maps:
        raise ValueError("every method failed, for the reasons above")
    write_csv(comparison.table, folder / SCORES_FILE)
    write_csv(_coordinates(comparison, dataset.ids), folder / MAPS_FILE)
    return comparison, graph


def _coordinates(comparison: Comparison, ids: pl.Series) -> pl.DataFrame:
    maps = [
        pl.DataFrame({"method": method, "seed": seed, "id": ids, **coordinate_columns(positions)})
        for method, runs in comparison.maps.items()
        for seed, positions in runs.items()
    ]
    return pl.concat(maps, how="diagonal")
