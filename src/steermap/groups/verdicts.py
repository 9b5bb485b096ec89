"""What the data says of each pair of related islands, and of each class."""

import numpy as np
import polars as pl
from scipy.cluster.hierarchy import DisjointSet

from steermap.groups.basins import Basins
from steermap.groups.gaps import GapTest, Pair, Partition, joined_pairs
from steermap.groups.valleys import MIN_LINKS, Valley
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array

_PARTNERS = 4  # The most groups that one is tested against, apart from those that it touches.
_MAX_TESTED_CLASSES = 300  # The largest. With more, most classes are too small for the test.
_MIN_PART_SHARE, _MIN_PART_ROWS = 0.2, 10  # Of a class, for a part that lies apart to count.
_SCHEMA = {"a": int, "b": int, "valley": float, "p_value": float, "distinct": bool, "verdict": str}


def verdict_table(valleys: dict[Pair, Valley]) -> pl.DataFrame:
    rows = [(*pair, v.ratio, v.p_value, v.is_distinct, v.verdict) for pair, v in valleys.items()]
    return pl.DataFrame(rows, _SCHEMA, orient="row")


def island_pairs(test: GapTest, basins: Basins) -> pl.DataFrame:
    islands = Partition(test, basins.labels, basins.labels.max() + 1)
    valleys = islands.valleys(basins.touching | joined_pairs(islands.links, _PARTNERS))
    closest = joined_pairs(islands.links, 1)
    relations = {
        "touching": [pair in basins.touching for pair in valleys],
        "joined": [bool(islands.links[pair] >= MIN_LINKS) for pair in valleys],
        "closest": [pair in closest for pair in valleys],
    }
    return verdict_table(valleys).hstack(pl.DataFrame(relations, dict.fromkeys(relations, bool)))


def class_pairs(test: GapTest, labels: Labels) -> pl.DataFrame:
    """Test the classes that the data's graph joins. The least distinct pairs come first."""
    groups = Partition(test, labels.codes, len(labels.classes))
    largest = set(np.argsort(-labels.counts, kind="stable")[:_MAX_TESTED_CLASSES].tolist())
    pairs = filter(largest.issuperset, joined_pairs(groups.links, _PARTNERS))
    table, names = verdict_table(groups.valleys(pairs)), pl.Series(labels.classes.tolist())
    table = table.with_columns(names.gather(table[end]).alias(end) for end in "ab")
    return table.sort("valley", descending=True, maintain_order=True)


def split_classes(test: GapTest, labels: Labels, basins: Basins) -> pl.DataFrame:
    """Find the classes whose two largest parts lie apart on the map, and test those parts."""
    n_classes, codes, found = len(labels.classes), labels.codes.copy(), {}
    for code in np.argsort(-labels.counts, kind="stable")[:_MAX_TESTED_CLASSES].tolist():
        rows = np.flatnonzero(labels.codes == code)
        if parts := _two_parts(np.bincount(basins.labels[rows]), basins.touching):
            codes[rows[np.isin(basins.labels[rows], parts[1])]] += n_classes
            found[code, code + n_classes] = parts[0][0], parts[1][0]
    tests = Partition(test, codes, 2 * n_classes).valleys(found)
    names = pl.Series("label", labels.classes.tolist()).gather([code for code, _ in tests])
    table = verdict_table(tests).with_columns(
        pl.Series(end, [found[pair][side] for pair in tests], pl.Int64)
        for side, end in enumerate("ab")
    )
    return table.insert_column(0, names)


def _two_parts(counts: Array, touching: set[Pair]) -> list[list[int]]:
    """Return the islands of a class's two largest parts, the fullest first; or none."""
    order = np.argsort(-counts, kind="stable")
    held = order[counts[order] >= max(1, _MIN_PART_SHARE / 4 * counts.sum())].tolist()
    parts = DisjointSet(held)
    for pair in filter(set(held).issuperset, touching):
        parts.merge(*pair)
    ranked = sorted(
        ([island for island in held if island in part] for part in parts.subsets()),
        key=lambda part: -counts[part].sum(),
    )
    least = max(_MIN_PART_ROWS, _MIN_PART_SHARE * counts.sum())
    return ranked[:2] if len(ranked) > 1 and counts[ranked[1]].sum() >= least else []
