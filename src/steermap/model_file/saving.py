"""Save a fitted model, and load it again. docs/model-files.md describes the format."""

import os
from copy import deepcopy
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np
import polars as pl
from sklearn.utils.validation import check_is_fitted

from steermap.methods.base import Embedding
from steermap.methods.compatibility import parameters_to_show
from steermap.methods.registry import METHODS, make_method
from steermap.methods.state import fitted_state, restore_state
from steermap.methods.steered import remember_steering
from steermap.model_file.archive import (
    ModelFileError,
    damaged,
    read_archive,
    too_new,
    write_archive,
)
from steermap.model_file.codec import decode_fields, encode_fields
from steermap.model_file.shrinking import shrunk
from steermap.preprocessing.batches import BatchCorrection
from steermap.runtime.files import user_path, whole_file
from steermap.runtime.notices import warn
from steermap.tables.preparation import Preparation
from steermap.validation.labels import Labels, as_labels
from steermap.validation.matrix import Array
from steermap.validation.parameters import as_generator

_OUTPUT_SETTING = "_sklearn_output_config"  # Where scikit-learn keeps the choice of `set_output`.
_CORRECTION = "batch_correction_"  # `analyze` gives it to the model of corrected data.
_NOT_SAVED = ("callback", "tqdm_kwds")  # The second often holds an open file.


@dataclass(frozen=True)
class SavedModel:
    """All that a model file holds. All but `preparation` describes the training rows."""

    model: Embedding
    labels: Labels | None = None
    preparation: Preparation | None = None
    ids: list[str] | None = None
    clusters: Labels | None = None  # Its classes are the clusters' names.
    study: pl.DataFrame = field(default_factory=pl.DataFrame)
    uncorrected: Array | None = None  # The rows before the batch correction, for `update`.

    @property
    def correction(self) -> BatchCorrection | None:
        """What new rows must go through, after the preparation."""
        return getattr(self.model, _CORRECTION, None)


def save(
    model: Embedding,
    path: str | os.PathLike[str],
    *,
    labels: Any = None,
    max_rows: int | None = None,
) -> None:
    """Save a fitted estimator to one file, which every later release can open.

    The file holds the training rows too, so share it only with people who may see them. It is
    written completely or not at all. An earlier file's permissions are kept, and a symbolic
    link is followed. A callback and metadata requests are left out, and a random generator is
    replaced by a seed.

    Parameters
    ----------
    model : estimator
        Any fitted steermap estimator.
    path : str or path-like
        The file to write. By convention its name ends in ``.steermap``.
    labels : array-like of shape (n_samples,), default=None
        The labels of the training rows, from which `apply` predicts those of new rows. None
        uses the labels that a supervised model was fitted with.
    max_rows : int, default=None
        Keep at most this many representative training rows, for a smaller file that places
        rows faster and a little less accurately. They are still real rows of the data. It works
        for the neighbour embeddings, `PCA` and `NCA`.

    Raises
    ------
    ValueError
        If the model is a subclass or a pipeline, or has a function as its `metric`.

    See Also
    --------
    load : Read the file again.

    Examples
    --------
    >>> import tempfile
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sm.save(sm.PCA().fit(X), f"{folder}/iris.steermap", labels=y)
    """
    save_bundle(bundle(model, labels), path, max_rows)


def save_bundle(
    saved: SavedModel, path: str | os.PathLike[str], max_rows: int | None = None
) -> None:
    if max_rows is not None:
        model, rows = shrunk(saved.model, saved.labels, max_rows)
        ids = saved.ids and [saved.ids[row] for row in rows]
        labels, clusters = (each and each.take(rows) for each in (saved.labels, saved.clusters))
        # Only `update` needs the rest, and it takes no small model.
        if model is not saved.model:
            saved = SavedModel(model, labels, saved.preparation, ids, clusters)
    with whole_file(path) as draft, draft.open("w+b") as file:
        write_model(saved, file)


def load(path: str | os.PathLike[str]) -> Embedding:
    """Load the fitted estimator from a model file. No code in the file is run.

    Its `transform` takes rows in the form that its `fit` did. To have a raw table filled and
    scaled as ``steermap map`` did, give the file to `apply` instead. That corrects batches too.
    The estimator does not, so a corrected map warns, and has its step in `batch_correction_`.

    Parameters
    ----------
    path : str or path-like
        A file written by `save` or by ``steermap map``.

    Returns
    -------
    estimator
        The fitted estimator.

    Raises
    ------
    ValueError
        If the file is damaged, is not a model file, or comes from a newer release.

    See Also
    --------
    save : Write a model file.

    Examples
    --------
    >>> import tempfile
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sm.save(sm.PCA().fit(X[::2]), f"{folder}/iris.steermap")
    ...     model = sm.load(f"{folder}/iris.steermap")
    >>> model.transform(X[1::2]).shape
    (75, 2)
    """
    saved = open_model(path)
    if saved.correction is not None:
        warn(
            "this map was fitted on rows whose batches were corrected, and transform does not "
            "correct new ones. Give the file to apply, or pass the rows through "
            f"model.{_CORRECTION}.transform(X, batch=...) first."
        )
    return saved.model


def bundle(
    model: Embedding,
    labels: Any = None,
    preparation: Preparation | None = None,
    ids: list[str] | None = None,
    clusters: Labels | None = None,
    study: pl.DataFrame | None = None,
    uncorrected: Array | None = None,
) -> SavedModel:
    """Check that the model can be saved, and that the labels fit it."""
    name = type(model).__name__.lower()
    if name not in METHODS or type(make_method(name)) is not type(model):
        raise ValueError(
            f"expected one of steermap's own estimators; got a {type(model).__name__}. "
            "Save a pipeline or a subclass with joblib.dump."
        )
    check_is_fitted(model, "embedding_")
    if labels is not None:
        labels = as_labels(labels, len(model.embedding_))
    elif model._label_codes is not None and model._classes is not None:
        labels = Labels(model._label_codes, model._classes)
    if ids is not None and len(ids) != len(model.embedding_):
        raise ValueError(f"there are {len(ids):,} ids for {len(model.embedding_):,} rows")
    if clusters is not None:
        are_named = np.isin(clusters.codes, np.arange(len(clusters.classes)))
        if are_named.shape != (len(model.embedding_),) or not are_named.all():
            raise ValueError("the clusters are not those of its rows")
    study = pl.DataFrame() if study is None else study
    if study.width and len(study) != len(model.embedding_):
        raise ValueError("the samples and batches are not those of its rows")
    return SavedModel(model, labels, preparation, ids, clusters, study, uncorrected)


def open_model(path: str | os.PathLike[str]) -> SavedModel:
    with user_path(path).open("rb") as file:
        return read_model(file, str(path))


def write_model(saved: SavedModel, file: IO[bytes]) -> None:
    parameters = parameters_to_show(saved.model)
    state = fitted_state(saved.model)
    state.pop(_CORRECTION, None)
    if hasattr(saved.model, _OUTPUT_SETTING):
        state[_OUTPUT_SETTING] = getattr(saved.model, _OUTPUT_SETTING)
    arrays: dict[str, Array] = {}
    document = {
        "method": type(saved.model).__name__.lower(),
        "parameters": encode_fields(_savable(parameters), arrays),
        "state": encode_fields(state, arrays),
        "labels": saved.labels and encode_fields(vars(saved.labels), arrays),
        "preparation": saved.preparation and _encode_preparation(saved.preparation, arrays),
        "ids": saved.ids,
        "clusters": saved.clusters and encode_fields(vars(saved.clusters), arrays),
    }
    if saved.study.width:
        document["study"] = encode_fields({c.name: _coded(c) for c in saved.study}, arrays)
    if saved.correction is not None:
        batches = {"correction": vars(saved.correction), "uncorrected": saved.uncorrected}
        document["batches"] = encode_fields(batches, arrays)
    write_archive(file, document, arrays)


def read_model(file: IO[bytes], name: str) -> SavedModel:
    document, arrays = read_archive(file, name)
    try:
        model = _rebuild(document["method"], decode_fields(document["parameters"], arrays), name)
        restore_state(model, decode_fields(document["state"], arrays))
        remember_steering(model)
        labels, preparation = document["labels"], document["preparation"]
        clusters = document.get("clusters")  # Formats 1 and 2 have none.
        study, batches = (decode_fields(document.get(k, {}), arrays) for k in ("study", "batches"))
        if batches:
            model.batch_correction_ = BatchCorrection()
            vars(model.batch_correction_).update(batches["correction"])
        return bundle(
            model,
            labels and Labels(**decode_fields(labels, arrays)),
            preparation and _decode_preparation(preparation, arrays),
            document.get("ids"),  # Format 1 has none.
            clusters and Labels(**decode_fields(clusters, arrays)),
            pl.DataFrame({name: _decoded(**column) for name, column in study.items()}),
            batches.get("uncorrected"),
        )
    except ModelFileError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise damaged(name, f"it does not describe a fitted model: {error}") from error


def _coded(column: pl.Series) -> dict[str, Any]:
    values = column.unique(maintain_order=True).to_list()
    codes = column.replace_strict(values, range(len(values)), return_dtype=pl.Int32)
    return {"values": values, "codes": codes.to_numpy()}


def _decoded(values: list[Any], codes: Array) -> pl.Series:
    return pl.Series(values).gather(np.arange(len(values))[codes])


def _encode_preparation(preparation: Preparation, arrays: dict[str, Array]) -> dict[str, Any]:
    plain = preparation.to_dict()
    return plain | {"steps": encode_fields(plain["steps"], arrays)}


def _decode_preparation(saved: dict[str, Any], arrays: dict[str, Array]) -> Preparation:
    steps = decode_fields(saved.get("steps", {}), arrays)  # Format 1 has none.
    return Preparation.from_dict(saved | {"steps": steps})


def _savable(parameters: dict[str, Any]) -> dict[str, Any]:
    """Callbacks, generators and search indexes affect only a fit, so a file does not need them."""
    kept = {name: value for name, value in parameters.items() if name not in _NOT_SAVED}
    if isinstance(knn := kept.get("precomputed_knn"), tuple | list):
        kept["precomputed_knn"] = knn[:2]
    if isinstance(source := kept["random_state"], np.random.RandomState | np.random.Generator):
        kept["random_state"] = int(as_generator(deepcopy(source)).integers(2**31))
    return kept


def _rebuild(method: str, parameters: dict[str, Any], name: str) -> Embedding:
    if method not in METHODS:
        raise too_new(name, f"it holds the method {method!r}")
    model = make_method(method)
    if unknown := sorted(parameters.keys() - model.get_params(deep=False).keys()):
        raise too_new(name, f"it sets the parameter {unknown[0]!r}")
    if method == "tsne" and parameters.get("learning_rate") is None:  # Some files say None.
        parameters["learning_rate"] = "auto"
    return model.set_params(**parameters)
