"""Fit an estimator from any library, and get its map."""

from inspect import signature
from typing import Any

import numpy as np
from sklearn.base import clone

from steermap.methods.base import Embedding
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.metrics import Metric, with_parameters
from steermap.validation.labels import Labels
from steermap.validation.targets import Measurements, TargetKind


def unfitted_copy(model: Any) -> Any:
    if isinstance(model, type) or not (hasattr(model, "fit_transform") or hasattr(model, "fit")):
        raise ValueError(f"expected an estimator, such as steermap.ClassNeRV(); got {model!r}")
    return clone(model, safe=False)


def accepts_continuous_target(model: Any) -> bool:
    """Whether `model` is a steermap estimator that a continuous target can steer."""
    return isinstance(model, Embedding) and hasattr(model, "target")


def declare_target(model: Any, kind: TargetKind | list[TargetKind]) -> None:
    """Tell a model, alone or inside a pipeline, what y holds, so that it does not guess."""
    parts = model.get_params().values() if hasattr(model, "get_params") else ()
    for part in filter(accepts_continuous_target, (model, *parts)):
        part.set_params(target=kind)


def as_y(
    labels: Labels | None, values: Measurements | None
) -> tuple[Any, TargetKind | list[TargetKind]]:
    """Return classes, numbers or both as the `y` and `target` arguments of `assess`."""
    if labels is not None and values is not None:
        columns = labels.decode(labels.codes), values.values
        return np.column_stack(columns), ["classes", "continuous"]
    if values is not None:
        return values, "continuous"
    return labels, "auto" if labels is None else "classes"


def fit_on_codes(model: Any, X: Any, labels: Labels, graph: NeighborGraph | None) -> Any:
    """Fit on class numbers, which every library takes, and return the map."""
    declare_target(model, "classes")
    return fit_map(model, X, labels.codes.copy(), graph)


def fit_map(model: Any, X: Any, y: Any, graph: NeighborGraph | None = None) -> Any:
    """Fit `model`, and return its map of X. Only a model that takes `graph` is given it."""
    takes_graph = hasattr(model, "fit") and "graph" in signature(model.fit).parameters
    options = {"graph": graph} if graph is not None and takes_graph else {}
    if hasattr(model, "fit_transform"):
        output = model.fit_transform(X, y, **options)
        return output[0] if getattr(model, "output_dens", False) else output
    model.fit(X, y, **options)
    if hasattr(model, "embedding_"):
        return model.embedding_
    if hasattr(model, "transform"):
        return model.transform(X)
    raise ValueError(
        f"{type(model).__name__} makes no map: it has no fit_transform, embedding_ or transform"
    )


def model_metric(model: Any) -> Metric:
    """Return the metric of any library's estimator, with its parameters."""
    if isinstance(model, Embedding):
        return model._metric
    metric = getattr(model, "metric", "euclidean")
    for argument in "metric_kwds", "metric_params":
        metric = with_parameters(metric, getattr(model, argument, None), argument)
    return metric
