"""The opening sentences of the report."""

from numbers import Real
from typing import NamedTuple

from steermap.analysis.batches import advice_on_samples
from steermap.analysis.cautions import MAX_PAIRS_NAMED
from steermap.analysis.conditions import condition_finding
from steermap.analysis.of_data import DataAnalysis
from steermap.analysis.of_map import MapAnalysis
from steermap.analysis.votes import Votes
from steermap.groups.clusters import Clusters
from steermap.groups.drift_evidence import LEVEL
from steermap.indicators.layout import distance_verdict
from steermap.indicators.quality import Quality
from steermap.plots.targets import UNNAMED_TARGET
from steermap.plots.wording import class_names
from steermap.runtime.wording import counted

# A difference in accuracy, and a share of two classes' rows, below which neither is mentioned.
_NOTABLE_GAP, _NOTABLE_OVERLAP = 0.03, 0.05
# The same for an R², or a difference between two.
_NOTABLE_R2 = 0.05


class Finding(NamedTuple):
    """A caution is always in view, and so is the lead of an answer. The rest is folded away."""

    lead: str
    detail: str
    caution: bool = False
    is_answer: bool = False


def cluster_findings(clusters: Clusters | None) -> list[Finding]:
    if clusters is None:
        return []
    n_found, n_shown = clusters.n_found, len(clusters.names)
    if n_found == 1:
        lead = "The data has one group."
        detail = "The test finds no gap that parts its rows, however the map draws them."
    else:
        lead = f"The data has {n_found:,} groups."
        detail = "It thins out between these clusters, which were found without the map or labels."
    if n_shown != n_found:
        detail += f" As asked, the page shows a cut into {counted(n_shown, 'cluster')}."
    return [Finding(lead, detail, is_answer=True)]


def map_findings(result: MapAnalysis) -> list[Finding]:
    quality = result.quality
    findings = [_neighbors(quality), *(Finding("Caution.", text, True) for text in result.cautions)]
    findings += _batches(result)
    if result.abundance is not None:
        findings.append(Finding(*condition_finding(result.abundance), is_answer=True))
    if result.drift is not None:
        lead = "have drifted" if result.drift.p_value < LEVEL else "show no drift"
        findings.append(Finding(f"The new rows {lead}.", str(result.drift), is_answer=True))
    findings += _distances(result)
    if result.votes is not None:
        findings += [*_separation(quality), overlap(result.votes)]
    findings += _prediction(quality, target_phrase(result))
    has_target = result.classes is not None or result.measurements is not None
    findings += _steering(result.settings.get("steering_"), has_target)
    return findings + _passed_tests(result)


def target_phrase(result: DataAnalysis) -> str:
    """What a sentence calls the continuous target."""
    name = result.measurements and result.data._name_of(result.measurements)
    return "the target" if name in (None, UNNAMED_TARGET) else str(name)


def map_caption(result: MapAnalysis) -> str:
    """What a picture of a steered or a corrected map must say, wherever it is shown."""
    steered = _steering_caption(result.quality, result.settings.get("steering_"))
    is_corrected = result.batches is not None and result.batches.n_shifted > 0
    return f"{steered} Batches are corrected.".lstrip() if is_corrected else steered


def _steering_caption(quality: Quality, strength: object) -> str:
    if not isinstance(strength, Real) or strength == 0:
        return ""
    caption = f"Labels or a target shaped this map (strength {float(strength):.2g})."
    if quality.knn_accuracy is not None and quality.data_knn_accuracy is not None:
        scores = f"{quality.knn_accuracy:.0%} in the map, {quality.data_knn_accuracy:.0%}"
        return f"{caption} Neighbour accuracy: {scores} in the data."
    if quality.knn_r2 is not None and quality.data_knn_r2 is not None:
        scores = f"{quality.knn_r2:.2f} in the map, {quality.data_knn_r2:.2f}"
        return f"{caption} Neighbour R²: {scores} in the data."
    return caption


def _steering(strength: object, has_target: bool) -> list[Finding]:
    # The page may be coloured by another column than the one that steered, so none is named.
    if not isinstance(strength, Real):
        return []
    if strength == 0:
        detail = "It comes from the features alone, so no label or target has shaped it."
        return [Finding("The map was not steered.", detail)] if has_target else []
    detail = (
        "Neighbours with different labels or target values attract each other less, but only "
        "where the data supports the difference. 0 is no steering, and 1 is the most."
    )
    return [Finding(f"The map was steered with strength {float(strength):.2g}.", detail)]


def _passed_tests(result: MapAnalysis) -> list[Finding]:
    """A test that fails is among the cautions."""
    findings = []
    if result.shuffle is not None and not result.shuffle.invents_classes:
        detail = (
            f"Fitted again on shuffled labels, it leaves them mixed (kNN gain "
            f"{result.shuffle.knn_gain:+.3f}, where 0 is right)."
        )
        findings.append(Finding("The method passes the shuffle test.", detail))
    if result.twin is not None and not result.twin.invents_classes:
        detail = (
            "Fitted again with the largest class split in two at random, it leaves the halves "
            f"mixed (purity {result.twin.purity:.2f}, where 0.5 is right)."
        )
        findings.append(Finding("The method passes the twin test.", detail))
    return findings


def _neighbors(quality: Quality) -> Finding:
    lead = (
        f"The map keeps {quality.recall:.0%} of a point's {quality.k} nearest neighbours, with a "
        f"trustworthiness of {quality.trustworthiness:.3f}."
    )
    detail = (
        f"Trustworthiness is {quality.trustworthiness:.3f} (are neighbours in the map near in the "
        f"data?) and continuity {quality.continuity:.3f} (the reverse), where 1 is perfect and a "
        "random map scores about 0.5."
    )
    if quality.sampled:
        detail += f" These are means over {quality.n_scored:,} sampled points."
    return Finding(lead, detail, is_answer=True)


def _batches(result: MapAnalysis) -> list[Finding]:
    if (effect := result.batches) is None:
        if not (samples := result.samples_apart):
            return []
        return [Finding("Samples form clusters of their own.", advice_on_samples(samples), True)]
    detail = (
        f"Their mixing is {effect.mixing:.2f}, and was {effect.mixing_before:.2f}, where 1 is "
        f"fully mixed. Within its batch, a point keeps {effect.neighbors_kept:.0%} of its "
        "neighbours. Features are shown uncorrected."
    )
    lead = f"The data is corrected for {effect.n_batches:,} batches."
    lead = lead if effect.n_shifted else "No batch shows a shift to correct."
    return [Finding(lead, detail, is_answer=True)]


def _distances(result: MapAnalysis) -> list[Finding]:
    if (agreement := result.distance_agreement) is None:
        return []
    which = "Distances between clusters" if len(result.clusters.names) > 1 else "Long distances"
    detail = (
        f"Of two such distances, the longer on the map is the longer in the data {agreement:.0%} "
        "of the time. A random map scores 50%."
    )
    return [Finding(f"{which} {distance_verdict(agreement)}.", detail)]


def _separation(quality: Quality) -> list[Finding]:
    in_map, in_data = quality.knn_accuracy, quality.data_knn_accuracy
    if in_map is None or in_data is None:
        return []
    if abs(in_map - in_data) < _NOTABLE_GAP:
        lead = "Classes separate about as well in the map as in the data."
    else:
        lead = f"Classes separate {'better' if in_map > in_data else 'less well'} in the map than "
        lead += "in the data."
    detail = (
        f"A point's nearest neighbours predict its class {in_data:.0%} of the time in the data and "
        f"{in_map:.0%} in the map; always predicting the largest class scores "
        f"{quality.chance_accuracy:.0%}."
    )
    return [Finding(lead, detail)]


def _prediction(quality: Quality, name: str) -> list[Finding]:
    in_map, in_data = quality.knn_r2, quality.data_knn_r2
    if in_map is None or in_data is None:
        return []
    if max(in_map, in_data) < _NOTABLE_R2:
        lead = f"Neighbours say little about {name}, in the map or in the data."
    elif abs(in_map - in_data) < _NOTABLE_R2:
        lead = f"Neighbours predict {name} about as well in the map as in the data."
    else:
        how = "better" if in_map > in_data else "less well"
        lead = f"Neighbours predict {name} {how} in the map than in the data."
    detail = (
        f"The mean of a point's nearest neighbours predicts its value with R² {in_map:.2f} in the "
        f"map and {in_data:.2f} in the data. 1 is perfect, and always guessing the overall mean "
        "scores 0."
    )
    return [Finding(lead, detail)]


def overlap(votes: Votes) -> Finding:
    names, sizes, tally = class_names(votes.labels), votes.labels.counts, votes.tally
    pairs = {(min(pair), max(pair)) for pair in tally if pair[0] != pair[1]}
    shares = {(a, b): (tally[a, b] + tally[b, a]) / (sizes[a] + sizes[b]) for a, b in sorted(pairs)}
    worst = sorted(shares, key=shares.__getitem__, reverse=True)[:MAX_PAIRS_NAMED]
    worst = [pair for pair in worst if shares[pair] >= _NOTABLE_OVERLAP]
    outvoted = f"The confusion matrix has {counted(votes.n_outvoted, 'error')} in all."
    if not worst:
        detail = f"In every pair, under {_NOTABLE_OVERLAP:.0%} of points are taken for the other."
        return Finding("No two classes overlap much in the data.", f"{detail} {outvoted}")
    (a, b), *others = worst
    detail = f"{shares[a, b]:.0%} of their points are taken for the other class."
    if others:
        named = [f"{names[c]} and {names[d]} ({shares[c, d]:.0%})" for c, d in others]
        detail += f" Next: {'; '.join(named)}."
    lead = f"Classes {names[a]} and {names[b]} overlap most in the data."
    return Finding(lead, f"{detail} {outvoted}")
