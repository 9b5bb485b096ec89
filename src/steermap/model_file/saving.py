"""Save a fitted model, and load it again. docs/model-files.md describes the format."""

import os
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from steermap.methods.base import Embedding
from steermap.methods.registry import METHODS, make_method
from steermap.model_file.archive import (
    ModelFileError,
    damaged,
    read_archive,
    too_new,
    write_archive,
)
from steermap.model_file.codec import decode_fields, encode_fields
from steermap.runtime.files import whole_file
from steermap.tables.recipes.preparation import Preparation
from steermap.validation.labels import Labels, as_labels
from steermap.validation.matrix import Array
from steermap.validation.parameters import as_generator


@dataclass(frozen=True)
class SavedModel:
    """All that a model file holds. `labels` are those of the training rows."""

    model: Embedding
    labels: Labels | None = None
    preparation: Preparation | None = None


def save(model: Embedding, path: str | os.PathLike[str], *, labels: Any = None) -> None:
    """Write a fitted estimator to one file, which holds its training rows too.

    The file is written whole or not at all, and every later release opens it. A callback is left
    out, a random generator becomes a seed, and a function as `metric` is refused.

    Parameters
    ----------
    model
        Any fitted steermap estimator.
    path
        The file to write; by custom its name ends in ``.steermap``.
    labels
        One label for each training row, from which ``steermap apply`` names the neighbours of
        new rows. A supervised model knows its own.
    """
    save_bundle(bundle(model, labels), path)


def save_bundle(saved: SavedModel, path: str | os.PathLike[str]) -> None:
    with whole_file(path) as draft, draft.open("w+b") as file:
        write_model(saved, file)


def load(path: str | os.PathLike[str]) -> Embedding:
    """The fitted estimator in a file from `save` or ``steermap map``. No code in it is run.

    Its `transform` takes rows as its `fit` did. To have a raw table filled and scaled as
    ``steermap map`` did, give the file to `apply` instead.

    Raises ValueError if the file is damaged, is no model file or comes from a newer release.
    """
    return open_model(path).model


def bundle(
    model: Embedding, labels: Any = None, preparation: Preparation | None = None
) -> SavedModel:
    """Check that the three belong in one file."""
    name = type(model).__name__.lower()
    if name not in METHODS or type(make_method(name)) is not type(model):
        raise ValueError(
            f"expected one of steermap's own estimators; got a {type(model).__name__}. "
            "Keep a pipeline or a subclass with joblib.dump."
        )
    check_is_fitted(model, "embedding_")
    if labels is not None:
        labels = as_labels(labels, len(model.embedding_))
    elif model._label_codes is not None and model._classes is not None:
        labels = Labels(model._label_codes, model._classes)
    return SavedModel(model, labels, preparation)


def open_model(path: str | os.PathLike[str]) -> SavedModel:
    with Path(path).open("rb") as file:
        return read_model(file, str(path))


def write_model(saved: SavedModel, file: IO[bytes]) -> None:
    parameters = saved.model.get_params(deep=False)
    state = {
        name: value
        for name, value in vars(saved.model).items()
        if name not in parameters and name != "_cache"
    }
    arrays: dict[str, Array] = {}
    document = {
        "method": type(saved.model).__name__.lower(),
        "parameters": encode_fields(_savable(parameters), arrays),
        "state": encode_fields(state, arrays),
        "labels": saved.labels and encode_fields(vars(saved.labels), arrays),
        "preparation": saved.preparation and saved.preparation.to_dict(),
    }
    write_archive(file, document, arrays)


def read_model(file: IO[bytes], name: str) -> SavedModel:
    document, arrays = read_archive(file, name)
    try:
        model = _rebuild(document["method"], decode_fields(document["parameters"], arrays), name)
        model.__dict__.update(decode_fields(document["state"], arrays), _cache={})
        labels, preparation = document["labels"], document["preparation"]
        return bundle(
            model,
            labels and Labels(**decode_fields(labels, arrays)),
            preparation and Preparation.from_dict(preparation),
        )
    except ModelFileError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise damaged(name, f"it does not describe a fitted model: {error}") from error


def _savable(parameters: dict[str, Any]) -> dict[str, Any]:
    """Callbacks and generators steer only a fit, so a saved model can do without them."""
    kept = {name: value for name, value in parameters.items() if name != "callback"}
    if isinstance(source := kept["random_state"], np.random.RandomState | np.random.Generator):
        kept["random_state"] = int(as_generator(deepcopy(source)).integers(2**31))
    return kept


def _rebuild(method: str, parameters: dict[str, Any], name: str) -> Embedding:
    if method not in METHODS:
        raise too_new(name, f"it holds the method {method!r}")
    model = make_method(method)
    if unknown := sorted(parameters.keys() - model.get_params(deep=False).keys()):
        raise too_new(name, f"it sets the parameter {unknown[0]!r}")
    return model.set_params(**parameters)
