"""What the data says of each pair of related islands, and of each class."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from scipy.cluster.hierarchy import DisjointSet

from steermap.groups.basins import Basins
from steermap.groups.valleys import MAX_VALLEY, MIN_LEVEL_ROWS, MIN_LINKS, Sample, Valley, Valleys
from steermap.runtime.threads import run_chunks
from steermap.validation.labels import Labels
from steermap.validation.matrix import Array

_PARTNERS = 8  # The most groups that one is tested against, apart from those that it touches.
_MAX_TESTED_CLASSES = 300  # The largest. With more, most classes are too small for the test.
_MIN_PART_SHARE, _MIN_PART_ROWS = 0.2, 10  # Of a class, for a part that lies apart to count.
_SCHEMA = {"a": int, "b": int, "valley": float, "p_value": float, "distinct": bool, "verdict": str}
Pair = tuple[int, int]


def island_pairs(sample: Sample, basins: Basins) -> tuple[pl.DataFrame, list[int | None]]:
    """Return the table of pairs, and for each island the lowest number in its continuum."""
    n_islands = basins.labels.max() + 1
    valleys = Valleys(sample, basins.labels[sample.rows], n_islands)
    tests = _tested(valleys, basins.touching | valleys.joined_pairs(_PARTNERS))
    continua = DisjointSet(range(n_islands))
    for pair, valley in tests.items():
        if not continua.connected(*pair) and valleys.is_seamless(*pair, valley):
            continua.merge(*pair)
    closest = valleys.joined_pairs(1)
    verdicts = [
        _verdict(valley, pair in basins.touching, pair in closest, continua.connected(*pair))
        for pair, valley in tests.items()
    ]
    touching = [pair in basins.touching for pair in tests]
    joined = [bool(valleys.links[pair] >= MIN_LINKS) for pair in tests]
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


def _tested(valleys: Valleys, pairs: Iterable[Pair]) -> dict[Pair, Valley]:
    ordered = sorted(pairs)

    def test(start: int, stop: int) -> list[Valley]:
        return [valleys.between(*pair) for pair in ordered[start:stop]]

    found = (valley for chunk in run_chunks(test, len(ordered), 16) for valley in chunk)
    return dict(zip(ordered, found, strict=True))


def class_pairs(sample: Sample, labels: Labels) -> pl.DataFrame:
    """Test the classes that the data's graph joins. The least distinct pairs come first."""
    valleys = _class_valleys(sample, labels.codes, len(labels.classes))
    largest = set(np.argsort(-labels.counts, kind="stable")[:_MAX_TESTED_CLASSES].tolist())
    tests = _tested(valleys, filter(largest.issuperset, valleys.joined_pairs(_PARTNERS // 2)))
    names = pl.Series(labels.classes.tolist())
    verdicts = ["no gap" if _verdict(each) == "torn" else _verdict(each) for each in tests.values()]
    table = _table(tests, tests.values(), verdicts)
    table = table.with_columns(names.gather(table[end]).alias(end) for end in "ab")
    return table.sort("valley", descending=True, maintain_order=True)


def split_classes(sample: Sample, labels: Labels, basins: Basins) -> pl.DataFrame:
    """Find the classes whose two largest parts lie apart on the map, and test those parts."""
    n_classes, codes, found = len(labels.classes), labels.codes.copy(), {}
    for code in np.argsort(-labels.counts, kind="stable")[:_MAX_TESTED_CLASSES].tolist():
        rows = np.flatnonzero(labels.codes == code)
        if parts := _two_parts(np.bincount(basins.labels[rows]), basins.touching):
            codes[rows[np.isin(basins.labels[rows], parts[1])]] += n_classes
            found[code, code + n_classes] = parts[0][0], parts[1][0]
    tests = _tested(_class_valleys(sample, codes, n_classes), found)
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


def _class_valleys(sample: Sample, codes: Array, n_classes: int) -> Valleys:
    """The unlabelled rows are the last group, after the classes and their second parts."""
    return Valleys(sample, codes[sample.rows] % (2 * n_classes + 1), 2 * n_classes + 1)


def _table(pairs: Iterable[Pair], tests: Iterable[Valley], verdicts: Iterable[str]) -> pl.DataFrame:
    rows = [
        (*pair, valley.ratio, valley.p_value, valley.is_distinct, verdict)
        for pair, valley, verdict in zip(pairs, tests, verdicts, strict=True)
    ]
    return pl.DataFrame(rows, _SCHEMA, orient="row")
