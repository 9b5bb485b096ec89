"""The names of metrics, and a metric together with its parameters."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from steermap.validation.matrix import Array
from steermap.validation.parameters import check_choice, check_positive, nearest_match

BOOLEAN_METRICS = (
    *("dice", "jaccard", "kulsinski", "rogerstanimoto", "russellrao", "sokalsneath", "yule"),
)
_NAMES = (
    *("euclidean", "cosine", "precomputed", "braycurtis", "canberra", "chebyshev", "correlation"),
    *("hamming", "haversine", "hellinger", "mahalanobis", "manhattan", "matching", "minkowski"),
    *("poincare", "seuclidean", "softmax_hellinger", "sqeuclidean", "symmetric_kl"),
    *BOOLEAN_METRICS,
)
_ALIASES = {
    **dict.fromkeys(["l2", "nan_euclidean"], "euclidean"),
    **dict.fromkeys(["l1", "cityblock", "taxicab"], "manhattan"),
    **dict.fromkeys(["linf", "linfty", "linfinity"], "chebyshev"),
    **dict.fromkeys(["wminkowski", "weighted_minkowski"], "minkowski"),
    "standardised_euclidean": "seuclidean",
    "sokalmichener": "rogerstanimoto",
}
# Names that umap-learn takes, itself or through pynndescent, and what to use in their place.
_ALTERNATIVES = {
    **dict.fromkeys(["ll_dirichlet", "jensen_shannon"], '"hellinger", which also compares shares'),
    **dict.fromkeys(["categorical", "hierarchical_categorical"], '"hamming" on category numbers'),
    **dict.fromkeys(["ordinal", "count"], '"manhattan"'),
    **dict.fromkeys(["string", "myers"], '"precomputed" with a matrix of edit distances'),
    **dict.fromkeys(["dot", "true_angular"], '"cosine"'),
    "spearmanr": '"correlation" on scipy.stats.rankdata(X, axis=1)',
    "bit_hamming": '"hamming" on numpy.unpackbits(X, axis=1)',
    "bit_jaccard": '"jaccard" on numpy.unpackbits(X, axis=1)',
}
# The parameters of each metric: SciPy's name for each name that SciPy or umap-learn has.
_PARAMETERS = {
    "minkowski": {"p": "p", "w": "w"},
    "seuclidean": {"V": "V", "sigma": "V"},
    "mahalanobis": {"VI": "VI", "vinv": "VI"},
    "symmetric_kl": {"z": "z"},
    **{name: {"w": "w"} for name in ("euclidean", "manhattan", "chebyshev")},
}
_POWERS = {"manhattan": 1.0, "euclidean": 2.0, "chebyshev": np.inf}


@dataclass(frozen=True, eq=False, repr=False)
class MetricWithParameters:
    """A named metric and its checked parameters, under SciPy's names."""

    name: str
    parameters: dict[str, Any]

    def __repr__(self) -> str:
        shown = (
            f"{name}={'...' if np.ndim(value) else format(value, 'g')}"
            for name, value in self.parameters.items()
        )
        return f"{self.name}({', '.join(shown)})"


Metric: TypeAlias = str | Callable[[Array, Array], float] | MetricWithParameters


def standard_name(metric: Any) -> str:
    """Check the name of a metric, and return the one that stands for all its aliases."""
    if isinstance(metric, str):
        if metric in _ALTERNATIVES:
            raise ValueError(
                f"the metric {metric!r} is not supported. Use {_ALTERNATIVES[metric]}, or pass a "
                "function of two rows."
            )
        metric = _ALIASES.get(metric, metric)
    return check_choice("metric", metric, _NAMES)


def minkowski(power: float) -> Metric:
    """Return the Minkowski distance, by its own name if it has one: those are faster."""
    named = (name for name, own in _POWERS.items() if own == power)
    return next(named, MetricWithParameters("minkowski", {"p": power}))


def with_parameters(metric: Metric, given: Any, argument: str) -> Metric:
    """Return the metric with the parameters that were `given` as the argument of that name."""
    if given is not None and not isinstance(given, Mapping):
        raise ValueError(f"{argument} must be a dict, such as {{'p': 3}}, or None; got {given!r}")
    if not given:
        return metric
    if callable(metric):
        return partial(metric, **given)
    name = standard_name(metric)
    known = _PARAMETERS.get(name, {})
    parameters: dict[str, Any] = {}
    for key, value in given.items():
        if key not in known:
            raise ValueError(
                f"{argument} has {key!r}, but the {metric} metric takes "
                f"{' or '.join(known) or 'no parameters'}.{nearest_match(str(key), known)} "
                "For other parameters, pass a function of two rows as the metric."
            )
        if known[key] in parameters:
            raise ValueError(f"{argument} has both {' and '.join(known)}; give only one")
        parameters[known[key]] = _checked(f"{argument}[{key!r}]", known[key], value)
    if name in _POWERS or name == "minkowski":
        name, parameters = "minkowski", {"p": _POWERS.get(name, 2.0)} | parameters
        if "w" not in parameters:
            return minkowski(parameters["p"])
    return MetricWithParameters(name, parameters)


def _checked(title: str, name: str, value: Any) -> float | Array:
    if name in ("p", "z"):
        is_infinite = name == "p" and isinstance(value, float) and value == np.inf
        return value if is_infinite else check_positive(title, value)
    try:
        values = np.asarray(value, np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"{title} must be an array of numbers; got {value!r}") from None
    if not np.isfinite(values).all():
        raise ValueError(f"{title} must be finite, but it holds NaN or infinity")
    if name == "w" and (values < 0).any():
        raise ValueError(f"{title} must not be negative; found {values.min():g}")
    if name == "V" and (values <= 0).any():
        raise ValueError(f"{title} must hold variances above 0; found {values.min():g}")
    return values
