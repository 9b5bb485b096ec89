"""Getting a map out of an estimator from any library."""

from inspect import signature
from typing import Any

import numpy as np
from sklearn.base import clone

from steermap.methods.base import Embedding
from steermap.neighbors.graph import NeighborGraph
from steermap.validation.labels import Labels
from steermap.validation.targets import Measurements


def unfitted_copy(model: Any) -> Any:
    if isinstance(model, type) or not (hasattr(model, "fit_transform") or hasattr(model, "fit")):
        raise ValueError(f"expected an estimator, such as steermap.ClassNeRV(); got {model!r}")
    return clone(model, safe=False)


def takes_numbers(model: Any) -> bool:
    """Whether `model` is one of ours that a continuous target can steer."""
    return isinstance(model, Embedding) and hasattr(model, "target")


def declare_target(model: Any, kind: str | list[str]) -> None:
    """Say what y holds to a model that would otherwise guess, alone or inside a pipeline."""
    parts = model.get_params().values() if hasattr(model, "get_params") else ()
    for part in filter(takes_numbers, (model, *parts)):
        part.set_params(target=kind)


def as_y(labels: Labels | None, values: Measurements | None) -> tuple[Any, str | list[str]]:
    """Classes, numbers or both as one of our functions takes them: its `y` and its `target`."""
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
        return model.fit_transform(X, y, **options)
    model.fit(X, y, **options)
    if hasattr(model, "embedding_"):
        return model.embedding_
    if hasattr(model, "transform"):
        return model.transform(X)
    raise ValueError(
        f"{type(model).__name__} makes no map: it has no fit_transform, embedding_ or transform"
    )
