"""ClassNeRV against the methods of its paper, and the paper's seven claims."""

from typing import Any

import steermap as sm
from benchmarks.reproduce.results import Check, Claim, Result, by_method, scores_table
from benchmarks.reproduce.study import PERPLEXITIES, TITLES, Study, compare_all
from steermap.plots.canvas import OFFSCREEN
from steermap.plots.comparison_figures import plot_tradeoffs

DATA_SETS = tuple(TITLES)

UNSUPERVISED = ("PCA", "Isomap", "UMAP", "t-SNE", "t-SNE, random start", "NeRV")
SUPERVISED = ("NCA", "supervised Isomap", "ClassiMap", "supervised UMAP")
STOCHASTIC = ("UMAP", "t-SNE", "t-SNE, random start", "ClassiMap", "supervised UMAP")
STEERED: dict[str, float | str] = {"ClassNeRV, ε = 0.5": 0.5, "ClassNeRV, default ε": "auto"}

# The rules, set before the first run.
KEEPING = {
    "neighbours": ("trustworthiness", "continuity"),
    "classes": ("between_class_trustworthiness", "within_class_continuity"),
}
ABOUT_AS_GOOD = {"neighbours": 0.02, "classes": 0.005}
NEAR_ZERO_GAIN = 0.02

Scores = dict[str, dict[str, float]]


def run(study: Study) -> Result:
    tables, scores = {}, {}
    seeds = dict.fromkeys(STOCHASTIC, study.seeds)
    for name in DATA_SETS:
        k = PERPLEXITIES[name]
        comparison = compare_all(*study.load(name), methods(k), seeds, k)
        study.save_table(name, comparison.table)
        study.save_maps(f"{name}-maps", comparison, across=4)
        curves = sm.plot_curves(comparison, ax=OFFSCREEN)
        study.save_figure(f"{name}-curves", curves[0])
        pairs = plot_tradeoffs(comparison, ax=OFFSCREEN)
        study.save_figure(f"{name}-pairs", pairs[0])
        tables[TITLES[name]] = scores_table(comparison.medians)
        scores[name] = by_method(comparison.medians)
    return Result(tables, [claim for ours in STEERED for claim in claims(scores, ours)])


def methods(perplexity: int) -> dict[str, Any]:
    unsupervised = (
        sm.PCA(),
        sm.Isomap(n_neighbors=5),
        sm.UMAP(n_neighbors=15, init="spectral"),
        sm.TSNE(perplexity=30, init="pca"),
        sm.TSNE(perplexity=30, init="random"),
        sm.NeRV(perplexity=perplexity),
    )
    supervised = (
        sm.NCA(init="lda"),
        sm.SupervisedIsomap(n_neighbors=5),
        sm.ClassiMap(),
        sm.SupervisedUMAP(n_neighbors=15),
    )
    steered = {name: sm.ClassNeRV(perplexity=perplexity, epsilon=e) for name, e in STEERED.items()}
    extension = {"SteerMap (our extension)": sm.SteerMap(perplexity=perplexity)}
    return (
        steered
        | extension
        | dict(zip(UNSUPERVISED + SUPERVISED, unsupervised + supervised, strict=True))
    )


def claims(scores: dict[str, Scores], ours: str) -> list[Claim]:
    def against(rivals: tuple[str, ...], kept: str, better: bool, *names: str) -> list[Check]:
        return [_keeps(name, scores[name], ours, rivals, kept, better) for name in names]

    both = "globe", "isolet5"
    checks = {
        "keeps neighbours about as well as the best unsupervised method": against(
            UNSUPERVISED, "neighbours", False, *both
        ),
        "keeps classes better than every unsupervised method": against(
            UNSUPERVISED, "classes", True, *both
        ),
        "keeps neighbours better than every supervised method": against(
            SUPERVISED, "neighbours", True, *both
        ),
        "keeps classes about as well as the best supervised method": against(
            SUPERVISED, "classes", False, *both
        ),
        "gains nothing on random labels, unlike the other supervised methods": _on_random_labels(
            scores["digits_random"], ours
        ),
        "on digits, keeps neighbours about as well as unsupervised methods, and classes better": [
            *against(UNSUPERVISED, "neighbours", False, "digits_true"),
            *against(UNSUPERVISED, "classes", True, "digits_true"),
        ],
        "on digits, gains more than unsupervised methods and less than most supervised ones": (
            _on_true_labels(scores["digits_true"], ours)
        ),
    }
    return [
        Claim(f"{number}. {ours}: {statement}", found)
        for number, (statement, found) in enumerate(checks.items(), start=1)
    ]


def _keeps(
    name: str, scores: Scores, ours: str, rivals: tuple[str, ...], kept: str, better: bool
) -> Check:
    means = {method: sum(row[s] for s in KEEPING[kept]) / 2 for method, row in scores.items()}
    best = max(rivals, key=means.__getitem__)
    lead = means[ours] - means[best]
    return Check(
        lead > 0 if better else lead >= -ABOUT_AS_GOOD[kept],
        f"{TITLES[name]}, {kept}: {means[ours]:.4f} against {means[best]:.4f} ({best})",
    )


def _on_random_labels(scores: Scores, ours: str) -> list[Check]:
    gain = scores[ours]["knn_gain"]
    least = min(scores[method]["knn_gain"] for method in SUPERVISED)
    return [
        Check(abs(gain) <= NEAR_ZERO_GAIN, f"its gain is {gain:+.3f}"),
        Check(least > NEAR_ZERO_GAIN, f"theirs: {_gains(scores, SUPERVISED)}"),
    ]


def _on_true_labels(scores: Scores, ours: str) -> list[Check]:
    gains = {method: row["knn_gain"] for method, row in scores.items()}
    best = max(UNSUPERVISED, key=gains.__getitem__)
    above = sum(gains[method] > gains[ours] for method in SUPERVISED)
    return [
        Check(gains[ours] > gains[best], f"{gains[ours]:+.3f} against {_gains(scores, (best,))}"),
        Check(2 * above > len(SUPERVISED), f"against {_gains(scores, SUPERVISED)}"),
    ]


def _gains(scores: Scores, methods: tuple[str, ...]) -> str:
    return ", ".join(f"{scores[method]['knn_gain']:+.3f} ({method})" for method in methods)
