"""What the data says of each pair of related islands, and of each class."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from scipy.cluster.hierarchy import DisjointSet

from steermap.groups.basins import Basins
from steermap.groups.gaps import GapTest, Pair, Partition
from steermap.groups.valleys import MAX_VALLEY, MIN_LEVEL_ROWS, MIN_LINKS, Valley, nearest_part
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array

_PARTNERS = 8  # The most groups that one is tested against, apart from those that it touches.
_MAX_TESTED_CLASSES = 300  # The largest. With more, most classes are too small for the test.
_MIN_PART_SHARE, _MIN_PART_ROWS = 0.2, 10  # Of a class, for a part that lies apart to count.
_SCHEMA = {"a": int, "b": int, "valley": float, "p_value": float, "distinct": bool, "verdict": str}
_LEVEL_VALLEY = 0.6
_FLAT_SHARE = 0.8  # Of the variance, in two directions.


def island_pairs(test: GapTest, basins: Basins) -> tuple[pl.DataFrame, list[int | None]]:
    """Return the table of pairs, and for each island the lowest number in its continuum."""
    n_islands = basins.labels.max() + 1
    groups = Partition(test, basins.labels, n_islands)
    tests = groups.valleys(basins.touching | groups.joined_pairs(_PARTNERS))
    continua = DisjointSet(range(n_islands))
    for pair, valley in tests.items():
        if not continua.connected(*pair) and _is_seamless(groups, *pair, valley):
            continua.merge(*pair)
    closest = groups.joined_pairs(1)
    verdicts = [
        _verdict(valley, pair in basins.touching, pair in closest, continua.connected(*pair))
        for pair, valley in tests.items()
    ]
    touching = [pair in basins.touching for pair in tests]
    joined = [bool(groups.links[pair] >= MIN_LINKS) for pair in tests]
    table = _table(tests, tests.values(), verdicts).select(
        pl.exclude("distinct", "verdict"),
        distinct=pl.col("verdict") == "distinct",
        touching=pl.Series(touching, dtype=pl.Boolean),
        joined=pl.Series(joined, dtype=pl.Boolean),
        verdict="verdict",
    )
    members = map(continua.subset, range(n_islands))
    return table, [min(islands) if len(islands) > 1 else None for islands in members]


def _verdict(
    valley: Valley, touch: bool = False, are_closest: bool = True, in_one_continuum: bool = False
) -> str:
    if valley.ratio >= MAX_VALLEY and valley.peak >= MIN_LEVEL_ROWS:
        return "invented gap" if touch else "torn" if are_closest else "continuum"
    if in_one_continuum:
        return "continuum"
    return "distinct" if valley.is_distinct else "too few rows"


def _is_seamless(islands: Partition, a: int, b: int, valley: Valley) -> bool:
    """Whether there is evidence of one continuum, and not only a lack of evidence of a gap."""
    if islands.links[a, b] < MIN_LINKS or valley.is_distinct:
        return False
    if valley.ratio >= _LEVEL_VALLEY and valley.peak >= MIN_LEVEL_ROWS:
        return True
    # On a curve or a sheet, neighbours are truly near. So links alone show that it goes on.
    sample, whole = islands.test.sample, (islands.spots[a], islands.spots[b])
    near = nearest_part(sample, *whole), nearest_part(sample, *whole[::-1])
    return any(_is_flat(sample.points[np.concatenate(spots)]) for spots in (near, whole))


def _is_flat(points: Array) -> bool:
    variances = np.linalg.eigvalsh(np.atleast_2d(np.cov(points, rowvar=False)))
    return bool(variances[-2:].sum() >= _FLAT_SHARE * variances.sum())


def class_pairs(test: GapTest, labels: Labels) -> pl.DataFrame:
    """Test the classes that the data's graph joins. The least distinct pairs come first."""
    groups = Partition(test, labels.codes, len(labels.classes))
    largest = set(np.argsort(-labels.counts, kind="stable")[:_MAX_TESTED_CLASSES].tolist())
    tests = groups.valleys(filter(largest.issuperset, groups.joined_pairs(_PARTNERS // 2)))
    names = pl.Series(labels.classes.tolist())
    verdicts = ["no gap" if _verdict(each) == "torn" else _verdict(each) for each in tests.values()]
    table = _table(tests, tests.values(), verdicts)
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
    table = _table(map(found.__getitem__, tests), tests.values(), map(_verdict, tests.values()))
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


def _table(pairs: Iterable[Pair], tests: Iterable[Valley], verdicts: Iterable[str]) -> pl.DataFrame:
    rows = [
        (*pair, valley.ratio, valley.p_value, valley.is_distinct, verdict)
        for pair, valley, verdict in zip(pairs, tests, verdicts, strict=True)
    ]
    return pl.DataFrame(rows, _SCHEMA, orient="row")
