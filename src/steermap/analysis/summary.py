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

_LISTED_GROUPS, _NAMED_CLUSTERS = 6, 4
_NEIGHBOR_SCORES = (
    "trustworthiness",
    "continuity",
    "between_class_trustworthiness",
    "within_class_continuity",
    "recall",
)


def map_summary(result: MapAnalysis) -> str:
    quality, shuffle, twin = result.quality, result.shuffle, result.twin
    lines = _answer_lines(result) | _batch_lines(result) | condition_lines(result.abundance)
    lines |= {
        TERMS[score].title.lower(): f"{value:.3f}"
        for score in _NEIGHBOR_SCORES
        if (value := getattr(quality, score)) is not None
    }
    if quality.knn_gain is not None:
        lines[TERMS["knn_gain"].title] = f"{quality.knn_gain:+.3f}"
    lines |= _in_map_and_data(quality)
    if result.color_quality is not None:
        by_color = _in_map_and_data(result.color_quality)
        color = result.data._name_of(result.data.color)
        lines |= {f"{name} of {color}": value for name, value in by_color.items()}
    if shuffle is not None:
        gain = f"kNN gain {shuffle.knn_gain:+.3f} on shuffled labels"
        lines["shuffle test"] = f"{gain}: {_verdict(shuffle)}"
    if twin is not None:
        purity = f"purity {twin.purity:.3f}, where 0.5 is right"
        lines["twin test"] = f"{purity}: {_verdict(twin)}"
        if twin.purity > MAX_TWIN_PURITY and not twin.invents_classes:
            lines["twin test"] += f", as luck can do that in a class of {twin.n_split:,} rows"
    if result.cell_quality:
        lines |= result.cell_quality.summary_lines(result.clusters)
    if result.growth:
        lines |= _growth_lines(result.growth, result.data.text)
    for result_kind, columns in result.contents.items():
        if columns and (result_kind != "model" or result.model is not None):
            lines[f"data in the {result_kind}"] = ", ".join(columns)
    if writes_h5ad(result):
        lines[f"data in {H5AD_FILE}"] = "the same as in the report and the tables"
    sampled = f", scored on a sample of {quality.n_scored:,}" if quality.sampled else ""
    heading = f"{result.title}: {quality.n_rows:,} rows{sampled}, k = {quality.k}"
    return "\n".join([heading, *(f"  {name:<30} {value}" for name, value in lines.items())])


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


def _answer_lines(result: MapAnalysis) -> dict[str, str]:
    found = quality_document(result)
    lines = _cluster_lines(result) | {"islands": f"{found['n_islands']:,}, in {ISLANDS_FILE}"}
    names = result.clusters.names
    if found["n_islands"] > 1:
        torn = [names[each["cluster"]] for each in found["torn_clusters"]]
        lines["clusters that the map tore"] = _counted_names(torn, 2)
    if len(names) > 1:
        merged = [each["clusters"] for each in found["merged_clusters"]]
        joined = [_first([names[at] for at in own], 2, " + ") for own in merged]
        lines["clusters that it drew together"] = _counted_names(joined, 1)
    if (agreement := result.distance_agreement) is not None:
        which = "distances between clusters" if len(names) > 1 else "long distances"
        order = f"{agreement:.0%} are in the data's order, and 50% would be by chance"
        lines[which] = f"{distance_verdict(agreement)}: {order}"
    if found["n_islands"] > 1:
        lines["gaps that the data lacks"] = _gaps(found["false_gaps"])
    if found["untested_gaps"]:
        lines["gaps too small to test"] = _gaps(found["untested_gaps"])
    if found["torn_classes"]:
        lines["classes that the map tore"] = _first(found["torn_classes"], 3)
    if found["n_suspects"] is not None:
        confused = [f"{pair['a']} and {pair['b']}" for pair in found["confused_classes"]]
        lines["most confused classes"] = "; ".join(confused[:3]) or "none"
        lines["suspect labels"] = f"{found['n_suspects']:,}, listed in {SUSPECTS_FILE}"
    return lines | {"copies": _copies(duplicates_table(result))}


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
    return {
        f"mixing of {effect.n_batches:,} batches": f"{effect.mixing:.3f} corrected, "
        f"{effect.mixing_before:.3f} before, where 1 is fully mixed",
        "neighbours kept in a batch": f"{effect.neighbors_kept:.3f} corrected, 1 before",
    }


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
        return {"clusters": count, "  rows in each": _first(sizes, 10)}
    largest = table.select("cluster", "n_rows", "name").rows()
    return {"clusters": count} | {f"  {at}: {counted(n, 'row')}": name for at, n, name in largest}


def _counted_names(names: list[str], count: int) -> str:
    return f"{len(names):,} ({_first(names, count, '; ')})" if names else "none"


def _gaps(pairs: list[dict[str, Any]]) -> str:
    listed = _first([f"{pair['a']}–{pair['b']}" for pair in pairs], 4)
    return f"{len(pairs):,}: islands {listed} (see {GAPS_FILE})" if pairs else "none"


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
