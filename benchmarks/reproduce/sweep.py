"""ClassNeRV across τ, which trades tears for overlaps, and ε, which steers both by class."""

import steermap as sm
from benchmarks.reproduce.results import Result
from benchmarks.reproduce.study import PERPLEXITIES, Study, compare_all

DATA_SETS = ("globe", "digits_true")

TAUS = (0.1, 0.3, 0.5, 0.7, 0.9)
SHARES_OF_MAX_EPSILON = (0.0, 0.5, 1.0)


def run(study: Study) -> Result:
    settings = [(tau, share * min(tau, 1 - tau)) for share in SHARES_OF_MAX_EPSILON for tau in TAUS]
    for name in DATA_SETS:
        k = PERPLEXITIES[name]
        methods = {
            f"τ = {tau:g}, ε = {epsilon:g}": sm.ClassNeRV(perplexity=k, tau=tau, epsilon=epsilon)
            for tau, epsilon in settings
        }
        comparison = compare_all(*study.load(name), methods, 1, k)
        study.save_table(f"sweep-{name}", comparison.medians)
        study.save_maps(f"sweep-{name}", comparison, across=len(TAUS))
    return Result({})
