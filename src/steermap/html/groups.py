"""The data's clusters, the map's islands, and what the page needs to test any two groups."""

from typing import Any

import numpy as np
import polars as pl

from steermap.groups import gaps, sample, valleys
from steermap.groups.clusters import Clusters
from steermap.groups.islands import Islands
from steermap.groups.tree import ClusterTree
from steermap.html.columns import level_column
from steermap.html.packing import Json, pack_counts, pack_floats, pack_texts
from steermap.plots.palette import class_colors
from steermap.validation.matrix import Array


def packed_clusters(clusters: Clusters, tree: ClusterTree, points: Array, palette: Any) -> Json:
    return {
        "leaves": pack_counts(tree.leaves),
        "groups": pack_counts(np.concatenate(list(tree.groups.values()))),
        "branches": pack_counts(np.concatenate(list(tree.branches.values()))),
        "fewest": min(tree.groups),
        "names": pack_texts(tree.names),
        "namedCuts": tree.named_cuts,
        "colors": class_colors(points, clusters.labels, clusters.names, palette),
        "words": clusters.table["words"].to_list(),
        "markers": records(clusters.markers),
        "pairs": records(clusters.pairs.select("a", "b", "valley", "verdict", "boundary")),
    }


def packed_islands(islands: Islands, points: Array, palette: Any) -> Json:
    shown = "a", "b", "valley", "verdict"
    untested = islands.pairs.filter(pl.col("touching") | pl.col("closest"), verdict="too few rows")
    false_gaps = islands.false_gaps.sort("valley", descending=True, maintain_order=True)
    colors = class_colors(points, islands.labels, islands.names, palette)
    column = level_column("island", islands.names, islands.labels)
    return {
        "column": column | {"order": None, "colors": colors},
        "count": len(islands.names),
        "torn": records(islands.torn_clusters),
        "merged": records(islands.merged_clusters),
        "gaps": records(false_gaps.select(shown)),
        "untested": records(untested.select(shown)),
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


def records(table: pl.DataFrame) -> list[Json]:
    return table.fill_nan(None).to_dicts()
