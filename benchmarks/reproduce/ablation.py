"""ClassNeRV's stress with each of its four terms left out in turn."""

import steermap as sm
from benchmarks.reproduce.results import Check, Claim, Result, by_method
from benchmarks.reproduce.study import PERPLEXITIES, Study, compare_all

DATA_SETS = ("globe", "digits_true")

WHOLE = "all four terms"
WEIGHTS = {
    WHOLE: (1, 1, 1, 1),
    "w1 = 0": (0, 1, 1, 1),
    "w2 = 0": (1, 0, 1, 1),
    "w3 = 0": (1, 1, 0, 1),
    "w4 = 0": (1, 1, 1, 0),
}
TERMS = {
    "w1 = 0": "missed neighbours within classes",
    "w2 = 0": "false neighbours within classes",
    "w3 = 0": "missed neighbours between classes",
    "w4 = 0": "false neighbours between classes",
}

# The rules, set before the first run.
GROWTH, PARTING_GAIN, OVERLAP_DROP = 1.5, 0.03, 0.05

Scores = dict[str, dict[str, float]]


def run(study: Study) -> Result:
    scores = {}
    for name in DATA_SETS:
        k = PERPLEXITIES[name]
        methods = {
            case: sm.ClassNeRV(perplexity=k, weights=weights) for case, weights in WEIGHTS.items()
        }
        comparison = compare_all(*study.load(name), methods, 1, k)
        study.save_table(f"ablation-{name}", comparison.medians)
        study.save_maps(f"ablation-{name}", comparison, across=5)
        scores[name] = by_method(comparison.medians)
    return Result({}, claims(scores["globe"], scores["digits_true"]))


def claims(globe: Scores, digits: Scores) -> list[Claim]:
    w1, w2, w3, w4 = TERMS
    gain = globe[w3]["knn_gain"]
    parted = Check(gain >= PARTING_GAIN, f"the kNN gain is {gain:+.3f}")
    return [
        Claim(f"Globe, {w1}: a class is torn", [_grows(globe, w1), _leads(globe, w1)]),
        Claim(f"Globe, {w2}: the hemispheres collapse", [_grows(globe, w2), _leads(globe, w2)]),
        Claim(f"Globe, {w3}: the hemispheres part at the equator", [_grows(globe, w3), parted]),
        Claim(f"Globe, {w4}: the hemispheres overlap", [_grows(globe, w4), _overlaps(globe, w4)]),
        Claim(f"Digits, {w4}: classes overlap", [_grows(digits, w4), _overlaps(digits, w4)]),
    ]


def costs(row: dict[str, float]) -> dict[str, float]:
    """What a map loses of C and T, split into the four distortions that the terms punish."""
    within, between = row["within_class_continuity"], row["between_class_trustworthiness"]
    parts = 1 - within, between - row["trustworthiness"], within - row["continuity"], 1 - between
    return dict(zip(TERMS, parts, strict=True))


def _grows(scores: Scores, case: str) -> Check:
    before, after = costs(scores[WHOLE])[case], costs(scores[case])[case]
    return Check(after > GROWTH * before, f"{TERMS[case]} cost {after:.4f}, from {before:.4f}")


def _leads(scores: Scores, case: str) -> Check:
    found = costs(scores[case])
    largest = max(found, key=found.__getitem__)
    return Check(largest == case, f"the largest cost is {TERMS[largest]}")


def _overlaps(scores: Scores, case: str) -> Check:
    before, after = scores[WHOLE]["knn_accuracy"], scores[case]["knn_accuracy"]
    return Check(before - after >= OVERLAP_DROP, f"map accuracy is {after:.3f}, from {before:.3f}")
