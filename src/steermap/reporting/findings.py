"""The plain sentences with which a page opens."""

from typing import NamedTuple

from steermap.indicators.cautions import cautions
from steermap.indicators.quality import Quality
from steermap.indicators.shuffle import ShuffleTest
from steermap.io.table import counted
from steermap.reporting.evidence import Evidence
from steermap.reporting.wording import class_names

# A difference in accuracy, and a share of two classes' rows, below which neither is remarked on.
_NOTABLE_GAP, _NOTABLE_OVERLAP = 0.03, 0.05
_MOST_PAIRS_NAMED = 3


class Finding(NamedTuple):
    lead: str
    detail: str
    caution: bool = False


def map_findings(
    quality: Quality, shuffle: ShuffleTest | None, evidence: Evidence | None
) -> list[Finding]:
    warnings = [Finding("Caution.", text, caution=True) for text in cautions(quality, shuffle)]
    findings = [_neighbors(quality), *warnings]
    if evidence is not None:
        findings += [*_separation(quality), overlap(evidence)]
    if shuffle is not None and not shuffle.invents_classes:
        detail = (
            f"Fitted again on shuffled labels, it leaves them mixed (kNN gain "
            f"{shuffle.knn_gain:+.3f}), so it does not invent classes from nothing."
        )
        findings.append(Finding("The method passes the shuffle test.", detail))
    return findings


def _neighbors(quality: Quality) -> Finding:
    lead = f"On average, {quality.recall:.0%} of a point's {quality.k} nearest neighbours survive."
    detail = (
        f"Trustworthiness is {quality.trustworthiness:.3f} (are neighbours in the map near in the "
        f"data?) and continuity {quality.continuity:.3f} (the reverse), where 1 is perfect and a "
        "random map scores about 0.5."
    )
    if quality.sampled:
        detail += f" These are means over {quality.n_scored:,} sampled points."
    return Finding(lead, detail)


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
        f"A point's nearest neighbours name its class {in_data:.0%} of the time in the data and "
        f"{in_map:.0%} in the map; always naming the largest class scores "
        f"{quality.chance_accuracy:.0%}."
    )
    return [Finding(lead, detail)]


def overlap(evidence: Evidence) -> Finding:
    names, sizes, tally = class_names(evidence.labels), evidence.labels.counts, evidence.tally
    pairs = {(min(pair), max(pair)) for pair in tally if pair[0] != pair[1]}
    shares = {(a, b): (tally[a, b] + tally[b, a]) / (sizes[a] + sizes[b]) for a, b in sorted(pairs)}
    worst = sorted(shares, key=shares.__getitem__, reverse=True)[:_MOST_PAIRS_NAMED]
    worst = [pair for pair in worst if shares[pair] >= _NOTABLE_OVERLAP]
    suspects = f"Neighbours disagree with {counted(len(evidence.suspects), 'label')}."
    if not worst:
        detail = f"In every pair, under {_NOTABLE_OVERLAP:.0%} of points are taken for the other."
        return Finding("No two classes overlap much in the data.", f"{detail} {suspects}")
    (a, b), *others = worst
    detail = f"{shares[a, b]:.0%} of their points are taken for the other class."
    if others:
        named = [f"{names[c]} and {names[d]} ({shares[c, d]:.0%})" for c, d in others]
        detail += f" Next: {'; '.join(named)}."
    lead = f"Classes {names[a]} and {names[b]} overlap most in the data."
    return Finding(lead, f"{detail} {suspects}")
