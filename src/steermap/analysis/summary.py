"""The few lines that sum up a map, or a comparison of maps."""

from typing import Any

import polars as pl

from steermap.analysis.batches import advice_on_samples
from steermap.analysis.comparison_result import Comparison
from steermap.analysis.conditions import condition_lines
from steermap.analysis.growth import Growth
from steermap.analysis.h5ad import H5AD_FILE, writes_h5ad
from steermap.analysis.of_map import MapAnalysis
from steermap.analysis.result_tables import (
    CLUSTERS_FILE,
    DUPLICATES_FILE,
    GAPS_FILE,
    ISLANDS_FILE,
    SUSPECTS_FILE,
    duplicates_table,
    quality_document,
)
from steermap.analysis.shuffle import ShuffleTestResult
from steermap.analysis.texts import group_words
from steermap.analysis.twin import MAX_TWIN_PURITY, TwinTestResult
from steermap.indicators.layout import distance_verdict
from steermap.indicators.names import TERMS
from steermap.indicators.quality import Quality
from steermap.runtime.wording import counted

_LISTED_GROUPS, _NAMED_CLUSTERS = 6, 3


def map_summary(result: MapAnalysis) -> str:
    """What the data has, then how far the map shows it, and last what the files give away."""
    quality, found = result.quality, quality_document(result)
    sampled = f", on a sample of {quality.n_scored:,}" if quality.sampled else ""
    sections = {
        f"{result.title}: {quality.n_rows:,} rows": _data_lines(result, found),
        f"How far to believe the map (k = {quality.k}{sampled}):": _map_lines(result, found),
    }
    lines = []
    for heading, entries in sections.items():
        lines += [heading, *(f"  {name:<24} {value}" for name, value in entries.items())]
    return "\n".join([*lines, f"The results hold this data: {', '.join(result.contents)}."])


def comparison_summary(comparison: Comparison, title: str, n_rows: int) -> str:
    medians = comparison.medians
    headings = {
        score: term.abbreviation
        for score, term in TERMS.items()
        if term.abbreviation and score in medians and medians[score].count()
    }
    kind = "method" if comparison.overlap is None else "space"
    width = max(map(len, [kind, *medians["method"]]))
    lines = [f"{title}: {n_rows:,} rows, k = {comparison.k}, medians over the seeds"]
    lines += [f"  {kind:<{width}}" + "".join(f"{name:>11}" for name in headings.values())]
    scores = pl.col(list(headings)).fill_null(float("nan"))
    for method, *values in medians.select("method", scores).rows():
        lines += [f"  {method:<{width}}" + "".join(f"{value:>11.3f}" for value in values)]
    return "\n".join(lines + [f"  {method:<{width}}  failed" for method in comparison.failures])


def _data_lines(result: MapAnalysis, found: dict[str, Any]) -> dict[str, str]:
    lines = condition_lines(result.abundance)
    if result.growth:
        lines |= _growth_lines(result.growth, result.data.text)
    lines |= _cluster_lines(result) | _batch_lines(result)
    if result.cell_quality:
        lines |= result.cell_quality.summary_lines(result.clusters)
    if (n_suspects := found["n_suspects"]) is not None:
        lines["suspect labels"] = f"{n_suspects:,}, in {SUSPECTS_FILE}" if n_suspects else "none"
    if confused := [f"{pair['a']} and {pair['b']}" for pair in found["confused_classes"] or []]:
        lines["most confused classes"] = _first(confused, 2, "; ")
    lines["copies"] = _copies(duplicates_table(result))
    return lines | ({"for scanpy": H5AD_FILE} if writes_h5ad(result) else {})


def _map_lines(result: MapAnalysis, found: dict[str, Any]) -> dict[str, str]:
    quality = result.quality
    scores = f"trustworthiness {quality.trustworthiness:.3f}, continuity {quality.continuity:.3f}"
    lines = {"neighbours kept": f"{quality.recall:.0%}; {scores}"} | _in_map_and_data(quality)
    if result.color_quality is not None:
        color = result.data._name_of(result.data.color)
        by_color = _in_map_and_data(result.color_quality)
        lines |= {f"{name} of {color}": value for name, value in by_color.items()}
    if result.shuffle is not None:
        gain = f"kNN gain {result.shuffle.knn_gain:+z.3f} on shuffled labels"
        lines["shuffle test"] = f"{_verdict(result.shuffle)}: {gain}"
    if (twin := result.twin) is not None:
        lines["twin test"] = f"{_verdict(twin)}: purity {twin.purity:.3f}, where 0.5 is right"
        if twin.purity > MAX_TWIN_PURITY and not twin.invents_classes:
            lines["twin test"] += f"; luck can do that in a class of {twin.n_split:,} rows"
    if (agreement := result.distance_agreement) is not None:
        order = f"{agreement:.0%} are in the data's order, and 50% by chance"
        lines["long distances"] = f"{distance_verdict(agreement)}: {order}"
    return lines | _island_lines(found, result.clusters.names)


def _island_lines(found: dict[str, Any], names: list[str]) -> dict[str, str]:
    """The number of islands, and a line for each way in which they mislead."""
    torn = [names[each["cluster"]] for each in found["torn_clusters"]]
    merged = [[names[at] for at in each["clusters"]] for each in found["merged_clusters"]]
    faults = {
        "clusters torn apart": torn,
        "clusters drawn together": [_first(own, 2, " + ") for own in merged],
        "classes torn apart": found["torn_classes"] or [],
    }
    lines = {"islands": f"{found['n_islands']:,}, in {ISLANDS_FILE}"}
    lines |= {name: f"{len(own):,} ({_first(own, 2, '; ')})" for name, own in faults.items() if own}
    if found["n_islands"] > 1:
        gaps = [f"{pair['a']}–{pair['b']}" for pair in found["false_gaps"]]
        listed = f"{len(gaps):,} (islands {_first(gaps, 3)})" if gaps else "none"
        if found["untested_gaps"]:
            listed += f"; {len(found['untested_gaps']):,} too small to test"
        lines["gaps that the data lacks"] = f"{listed}; see {GAPS_FILE}"
    return lines


def _copies(pairs: pl.DataFrame) -> str:
    if pairs.is_empty():
        return "none"
    kinds = f"{pairs['exact'].sum():,} exact"
    if "labels_conflict" in pairs:
        kinds += f", {pairs['labels_conflict'].sum():,} with two labels"
    return f"{counted(len(pairs), 'pair')} ({kinds}), in {DUPLICATES_FILE}"


def _batch_lines(result: MapAnalysis) -> dict[str, str]:
    if (effect := result.batches) is None:
        samples = result.samples_apart
        return {"samples that lie apart": advice_on_samples(samples)} if samples else {}
    mixing = f"{effect.mixing:.2f} corrected, {effect.mixing_before:.2f} before (1 is full)"
    kept = f"{effect.neighbors_kept:.0%} of neighbours kept"
    return {f"mixing of {effect.n_batches:,} batches": f"{mixing}; {kept}"}


def _cluster_lines(result: MapAnalysis) -> dict[str, str]:
    found = result.clusters
    count = f"{len(found.names):,}, in {CLUSTERS_FILE}"
    if result.n_clusters is not None:
        n_gaps = len(found.pairs.filter(boundary="gap"))
        count = f"{len(found.names):,}, as asked; boundaries that are gaps: {n_gaps:,}"
        count += f" of {len(found.pairs):,} (see {CLUSTERS_FILE})"
    if len(found.names) == 1:
        why = ", as asked" if result.n_clusters else ": the data has no gap"
        return {"clusters": f"one group{why}"}
    table = found.table.head(_NAMED_CLUSTERS)
    if table["words"].count() + table["markers"].count() == 0:  # Their names are only numbers.
        sizes = [f"{size:,}" for size in found.table["n_rows"]]
        return {"clusters": count, "  rows in each": _first(sizes, 8)}
    largest = table.select("cluster", "n_rows", "name").rows()
    return {"clusters": count} | {f"  {at}: {counted(n, 'row')}": name for at, n, name in largest}


def _growth_lines(change: Growth, texts: pl.Series | None) -> dict[str, str]:
    growth = change.to_dict()
    lines = {
        "old rows moved": f"{growth['median_moved']:.3f} of the map's radius (median of "
        f"{growth['n_old']:,}; 95% moved less than {growth['moved_95th_percentile']:.3f})",
        "new rows": f"{growth['n_new']:,}",
    }
    if growth["n_new"]:
        sizes = growth["new_group_sizes"]
        found = f"{len(sizes):,}, of {_first(sizes, _LISTED_GROUPS)} rows; see new_group in map.csv"
        lines["new groups"] = found if sizes else "none"
        words = group_words(change.groups, texts)[:_LISTED_GROUPS]
        lines |= {f"  words of group {number}": own for number, own in enumerate(words) if own}
    return lines


def _first(items: list[Any], count: int, separator: str = ", ") -> str:
    return separator.join(map(str, items if len(items) <= count else [*items[:count], "..."]))


def _in_map_and_data(quality: Quality) -> dict[str, str]:
    pairs = {
        "kNN accuracy": (quality.knn_accuracy, quality.data_knn_accuracy),
        "kNN R²": (quality.knn_r2, quality.data_knn_r2),
    }
    return {
        name: f"{in_map:.3f} in the map, {in_data:.3f} in the data"
        for name, (in_map, in_data) in pairs.items()
        if in_map is not None
    }


def _verdict(test: ShuffleTestResult | TwinTestResult) -> str:
    return "the method invents classes" if test.invents_classes else "passed"
