"""The data's clusters, the map's islands, and what the page needs to test any two groups."""

import polars as pl

from steermap.groups import gaps, sample, valleys
from steermap.groups.clusters import Clusters
from steermap.groups.islands import Islands
from steermap.html.columns import level_column
from steermap.html.packing import Json, pack_counts, pack_floats
from steermap.plots.palette import class_colors
from steermap.validation.matrix import Array


def packed_clusters(clusters: Clusters, points: Array) -> Json:
    label = pl.col("label").cast(pl.String)
    return {
        "column": _column("cluster", clusters, points),
        "table": _records(clusters.table.select("n_rows", label, "label_share", "words")),
        "markers": _records(clusters.markers),
        "pairs": _records(clusters.pairs.select("a", "b", "valley", "verdict", "boundary")),
    }


def packed_islands(islands: Islands, points: Array) -> Json:
    shown = "a", "b", "valley", "verdict"
    untested = islands.pairs.filter(pl.col("touching") | pl.col("closest"), verdict="too few rows")
    false_gaps = islands.false_gaps.sort("valley", descending=True, maintain_order=True)
    return {
        "column": _column("island", islands, points),
        "count": len(islands.names),
        "torn": _records(islands.torn_clusters),
        "merged": _records(islands.merged_clusters),
        "gaps": _records(false_gaps.select(shown)),
        "untested": _records(untested.select(shown)),
    }


def packed_gap_test(test: gaps.GapTest) -> Json:
    """What assets/valley.js reads. The points keep every digit, or a verdict could differ."""
    return {
        "spots": pack_counts(test.sample.spots + 1),
        "points": pack_floats(test.sample.points),
        "neighbors": pack_counts(test.sample.neighbors),
        "clusters": pack_counts(test.spot_clusters),
        "isSampled": test.is_sampled,
        "looksCloser": test.is_sampled and test.space.has_all_pairs,
        "constants": {
            name.lstrip("_"): value
            for module in (sample, valleys, gaps)
            for name, value in vars(module).items()
            if name.isupper() and isinstance(value, int | float)
        },
    }


def _column(name: str, groups: Clusters | Islands, points: Array) -> Json:
    colors = class_colors(points, groups.labels, len(groups.names))
    return level_column(name, groups.names, groups.labels) | {"order": None, "colors": colors}


def _records(table: pl.DataFrame) -> list[Json]:
    return table.fill_nan(None).to_dicts()
