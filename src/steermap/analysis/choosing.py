"""Choose the estimator for a data set, check that it suits the data, and record its settings."""

from typing import Any

from sklearn.base import clone

from steermap.analysis.fitting import accepts_continuous_target
from steermap.methods.base import Embedding
from steermap.methods.compatibility import parameters_to_show
from steermap.methods.growing import GrowingEmbedding
from steermap.methods.registry import make_method
from steermap.neighbors.space import Metric
from steermap.runtime.arguments import argument
from steermap.tables.dataset import Dataset

# These parameters do not change the map.
_NOT_RECORDED = ("verbose", "n_jobs", "callback")
_AUTO_CHOICES = ("epsilon_", "engine_", "steering_")


def choose_model(method: Any, data: Dataset, metric: Metric | None, random_state: int) -> Any:
    """Return a new estimator. `method` is one to copy, or a name, or None for SteerMap."""
    if isinstance(method, str | None):
        model = make_method(method or "steermap", random_state=random_state)
    elif isinstance(method, Embedding):
        model = clone(method)
    else:
        raise ValueError(
            f"method must be a name or a steermap estimator; got {method!r}. To judge the map of "
            "another tool, pass it as `embedding=`."
        )
    name = type(model).__name__.lower()
    check_accepts_target(model, data)
    if model.needs_labels and data.labels is None:
        raise ValueError(
            f"{name} needs labels. Name their column with {argument('label')}, or use "
            f"{model.unsupervised_alternative.lower()}, which needs none."
        )
    if metric is not None and hasattr(model, "metric"):
        model.set_params(metric=metric)
    elif metric == "precomputed":
        raise ValueError(f"the data holds distances, but {name} needs features. Try mds or tsne.")
    return model


def check_can_grow(model: Any, job: str) -> None:
    if not isinstance(model, GrowingEmbedding):
        raise ValueError(
            f"{job} needs steermap, tsne, umap or supervisedumap, and the method is "
            f"{type(model).__name__.lower()}. `steermap apply` places new rows on any map."
        )


def check_accepts_target(model: Any, data: Dataset) -> None:
    if data.target is not None and model.uses_labels and not accepts_continuous_target(model):
        raise ValueError(
            f"{type(model).__name__.lower()} is steered by classes only, and {argument('target')} "
            f"gives a number. Use steermap; or pass the column as {argument('color')}, which only "
            f"shades and scores the map; or as {argument('label')}, if it holds classes."
        )


def used_settings(model: Any) -> dict[str, Any]:
    """Return a fitted model's parameters, and the values that it chose for "auto"."""
    parameters = {k: v for k, v in parameters_to_show(model).items() if k not in _NOT_RECORDED}
    chosen = {k: getattr(model, k) for k in _AUTO_CHOICES if hasattr(model, k)}
    return {"estimator": type(model).__name__, **parameters, **chosen}
