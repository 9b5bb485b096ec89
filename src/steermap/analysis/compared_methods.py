"""What `compare` was asked to run: the models, their seeds, and what each may be given."""

from collections.abc import Collection, Iterable, Mapping
from numbers import Integral
from typing import Any

from steermap.analysis.fitting import (
    accepts_continuous_target,
    as_y,
    declare_target,
    unfitted_copy,
)
from steermap.methods.base import Embedding
from steermap.methods.neighborhoods import neighbors_used
from steermap.methods.registry import make_method
from steermap.neighbors.space import Metric
from steermap.validation.labels import Labels
from steermap.validation.parameters import check_choice, check_whole
from steermap.validation.targets import Measurements


def steering_for(
    model: Any, labels: Labels | None, values: Measurements | None, guessed: bool
) -> Any:
    """Return the y for `model`, and declare its kind. A model with one column gets the classes."""
    if accepts_continuous_target(model):
        y, kind = as_y(labels, values)
        declare_target(model, kind)
        return y
    if labels is not None:
        declare_target(model, "classes")
        return labels.codes
    if values is None:
        return None
    # Where we only guessed that y is continuous, the method warns and takes it as classes.
    if isinstance(model, Embedding) and not guessed:
        raise ValueError(f"{type(model).__name__} is steered by classes only, and y is continuous")
    declare_target(model, "continuous")
    return values.values


def seeds_by_method(seeds: Any, names: Collection[str]) -> dict[str, list[int]]:
    if not isinstance(seeds, Mapping):
        return dict.fromkeys(names, _as_seeds(seeds))
    for name in seeds:
        check_choice("each key of seeds", name, names)
    return {name: _as_seeds(seeds.get(name, 1)) for name in names}


def _as_seeds(seeds: Any) -> list[int]:
    if isinstance(seeds, Integral) or not isinstance(seeds, Iterable):
        return list(range(check_whole("seeds", seeds)))
    chosen = list(dict.fromkeys(check_whole("each seed", seed, least=0) for seed in seeds))
    if not chosen:
        raise ValueError("seeds is empty; give a number of seeds, or a list of them")
    return chosen


def as_models(methods: Any, metric: Metric) -> dict[str, Any]:
    if isinstance(methods, Mapping):
        models = {str(name): _as_model(method, metric) for name, method in methods.items()}
    else:
        models = {}
        several = isinstance(methods, Iterable) and not isinstance(methods, str)
        for method in methods if several else [methods]:
            model = _as_model(method, metric)
            name, copies = type(model).__name__.lower(), 1
            while name in models:
                copies += 1
                name = f"{type(model).__name__.lower()}_{copies}"
            models[name] = model
    if not models:
        raise ValueError('methods is empty; give names such as "tsne", or estimators')
    return models


def _as_model(method: Any, metric: Metric) -> Any:
    if not isinstance(method, str):
        return unfitted_copy(method)
    model: Any = make_method(method)
    return model.set_params(metric=metric) if hasattr(model, "metric") else model


def check_input_kind(model: Any, metric: Metric) -> None:
    """A method that needs features would silently treat a distance matrix as features."""
    if metric == "precomputed" and isinstance(model, Embedding) and not _uses(model, metric):
        raise ValueError(f'{type(model).__name__} does not have metric="precomputed"')


def ignores_labels(model: Any) -> bool:
    return isinstance(model, Embedding) and not model.uses_labels


def _uses(model: Embedding, metric: Metric) -> bool:
    try:
        return hasattr(model, "metric") and model._metric == metric
    except ValueError:  # Its fit raises this again, and is then listed among the failures.
        return False


def neighbors_needed(model: Any, metric: Metric, n_rows: int) -> int:
    """How many of the shared neighbours the model would use; 0 if it must find its own."""
    shares = isinstance(model, Embedding) and _uses(model, metric)
    return neighbors_used(model, n_rows) if shares else 0
