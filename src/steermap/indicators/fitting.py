"""Getting a map out of an estimator from any library."""

from inspect import signature
from typing import Any

from sklearn.base import clone

from steermap.neighbors.graph import NeighborGraph


def unfitted_copy(model: Any) -> Any:
    if isinstance(model, type) or not (hasattr(model, "fit_transform") or hasattr(model, "fit")):
        raise ValueError(f"expected an estimator, such as steermap.ClassNeRV(); got {model!r}")
    return clone(model, safe=False)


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
