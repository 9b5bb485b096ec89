"""Parameters that exist only so that scripts for umap-learn and scikit-learn run here.

Each either tunes the other library's implementation and has no effect, or asks for something that
is not done here and is refused. Its text is written once, for the docstring and for the error.
"""

# ruff: noqa: RUF009 (the calls in the defaults return dataclass fields)

from collections.abc import Callable, Mapping
from dataclasses import Field, dataclass, field, fields
from functools import wraps
from inspect import get_annotations, signature
from textwrap import fill, indent
from typing import Any, TypeVar

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from steermap.neighbors.graph import NeighborGraph
from steermap.validation.parameters import check_choice

Class = TypeVar("Class", bound=type)


def _no_effect(default: Any, reason: str) -> Any:
    return field(default=default, metadata={"compatibility": f"No effect. {reason}"})


def _refused(default: Any, advice: str, *same: Any) -> Any:
    """Only the default is allowed, and values that mean the `same`."""
    text = f"Other values raise an error. {advice}"
    metadata = {"compatibility": text, "advice": advice, "allowed": (default, *same)}
    return field(default=default, metadata=metadata)


_SEARCH = "It tunes umap-learn's neighbour search."
_OPTIMISER = "It tunes umap-learn's optimiser."
_START = "It tunes how umap-learn computes its starting layout."
_FLAT = "Maps are Euclidean here. Use n_components=3 for more room, or umap-learn for other spaces."
_TARGET = 'To steer by a number, use SteerMap(target="continuous"); by classes, SupervisedUMAP.'
_UMATO = "It belongs to `umato`."
_STOPPING = "A fit takes all its steps, unless `callback` stops it."
_SOLVER = "It tunes scikit-learn's solver. Here the solver is chosen from the shape of the data."


@dataclass(kw_only=True, repr=False, eq=False)
class UMAPCompatibility:
    low_memory: bool = _no_effect(True, _SEARCH)
    angular_rp_forest: bool = _no_effect(False, _SEARCH)
    force_approximation_algorithm: bool = _no_effect(False, _SEARCH)
    nearest_neighbor_backend: str = _no_effect("auto", _SEARCH)
    transform_queue_size: float = _no_effect(4.0, _SEARCH)
    transform_seed: int = _no_effect(42, "`transform` gives the same result every time.")
    tqdm_kwds: dict[str, Any] | None = _no_effect(None, "It styles umap-learn's progress bar.")
    compatibility_layout: bool | None = _no_effect(None, _OPTIMISER)
    optimizer: str | None = _no_effect(None, _OPTIMISER)
    negative_selection_range: str | float = _no_effect("auto", _OPTIMISER)
    negative_sample_scale_adaptation_samples: int = _no_effect(128, _OPTIMISER)
    exclude_graph_neighbors: bool = _no_effect(False, _OPTIMISER)
    recursive_coarsening_ratio: int = _no_effect(4, _START)
    recursive_init_kwds: dict[str, Any] | None = _no_effect(None, _START)
    coarse_layout_weights: str = _no_effect("transition", _START)
    coarsen_on_layout_weights: bool = _no_effect(True, _START)
    init_rescale: str = _no_effect("balance", _START)
    init_scale_factor: float = _no_effect(1.0, _START)
    umato_n_hubs: int | None = _no_effect(None, _UMATO)
    umato_global_epochs: int | None = _no_effect(None, _UMATO)
    target_n_neighbors: int = _no_effect(-1, "umap-learn uses it only for a numeric target.")
    target_weight: float = _no_effect(
        0.5, "If y is given, other values raise an error. Use SupervisedUMAP."
    )
    target_metric: str = _refused("categorical", _TARGET)
    target_metric_kwds: dict[str, Any] | None = _refused(None, _TARGET, {})
    output_metric: str = _refused("euclidean", _FLAT, "l2")
    output_metric_kwds: dict[str, Any] | None = _refused(None, _FLAT, {})
    transform_mode: str = _refused(
        "embedding", "Use `graph_` for the graph, and `place` for the neighbours of new rows."
    )
    unique: bool = _refused(
        False,
        "Equal rows always share one position. To count them once, fit on "
        "numpy.unique(X, axis=0), and then transform X.",
    )
    disconnection_distance: float | None = _refused(
        None,
        "To cut long edges, use `precomputed_knn` with their distances set to infinity.",
        float("inf"),
    )
    negative_sample_scale: float | None = _refused(None, "Use `repulsion_strength`.", 1)
    umato: bool = _refused(False, "To keep the arrangement of clusters, use `global_weight`.")


@dataclass(kw_only=True, repr=False, eq=False)
class TSNECompatibility:
    angle: float = _no_effect(0.5, "It tunes scikit-learn's Barnes-Hut tree. See `engine`.")
    n_iter_without_progress: int = _no_effect(300, _STOPPING)
    min_grad_norm: float = _no_effect(1e-7, _STOPPING)


@dataclass(kw_only=True, repr=False, eq=False)
class PCACompatibility:
    copy: bool = _no_effect(True, "X is never overwritten.")
    svd_solver: str = _no_effect("auto", _SOLVER)
    tol: float = _no_effect(0.0, _SOLVER)
    iterated_power: int | str = _no_effect("auto", _SOLVER)
    n_oversamples: int = _no_effect(10, _SOLVER)
    power_iteration_normalizer: str = _no_effect("auto", _SOLVER)


def compatibility_fields(model: Any) -> dict[str, Field[Any]]:
    """Return the parameters of an estimator, or of its class, that are declared above."""
    return {each.name: each for each in fields(model) if "compatibility" in each.metadata}


def with_other_parameters(cls: Class) -> Class:
    """Document them as `$other_parameters`, and move them to the end of the signature."""
    others, construct = compatibility_fields(cls), vars(cls)["__init__"]
    # As in the docstring, a parameter stands with those of the last class that declares it.
    bases = enumerate(reversed(cls.__mro__), 1)
    depths = {name: depth for depth, base in bases for name in get_annotations(base)}
    found = signature(construct)
    in_order = sorted(
        found.parameters.values(), key=lambda p: (p.kind, p.name in others, depths.get(p.name, 0))
    )
    construct.__signature__ = found.replace(parameters=in_order)
    entries = "\n".join(map(_entry, others.values()))
    cls.__doc__ = cls.__doc__ and cls.__doc__.replace("$other_parameters", entries)
    return cls


def _entry(declared: Field[Any]) -> str:
    kind = declared.type.__name__ if isinstance(declared.type, type) else str(declared.type)
    kind = " or ".join(part.partition("[")[0] for part in kind.split(" | "))
    default = repr(declared.default).replace("'", '"')
    text = indent(fill(declared.metadata["compatibility"], 88), "    ")
    return f"{declared.name} : {kind}, default={default}\n{text}"


def check_compatibility(model: Any) -> None:
    """Raise ValueError if a parameter asks for something that is not done here."""
    for name, declared in compatibility_fields(model).items():
        value, allowed = getattr(model, name), declared.metadata.get("allowed")
        if allowed and not _is_among(value, allowed):
            advice = declared.metadata["advice"].replace("`", "")
            raise ValueError(f"{name}={value!r} is not supported. {advice}")


def parameters_to_show(model: Any) -> dict[str, Any]:
    """Return `get_params()` without the compatibility parameters that have their defaults."""
    declared = compatibility_fields(model)
    return {
        name: value
        for name, value in model.get_params(deep=False).items()
        if name not in declared or not _is_among(value, [declared[name].default])
    }


def check_parameter_name(model: Any, name: str) -> None:
    """Accept any parameter of the model, but list and suggest only those that have an effect."""
    if name not in model.get_params():
        check_choice(f"a parameter of {type(model).__name__}", name, parameters_to_show(model))


def _is_among(value: Any, allowed: Any) -> bool:
    return getattr(value, "ndim", 0) == 0 and value in allowed


def graph_from_knn(knn: Any, n_rows: int) -> NeighborGraph | None:
    """Read umap-learn's `precomputed_knn`. Its third item, a search index, is not needed."""
    if knn is None:
        return None
    if not isinstance(knn, tuple | list) or len(knn) not in (2, 3):
        raise ValueError(
            "precomputed_knn must be a tuple (indices, distances) or (indices, distances, index); "
            f"got a {type(knn).__name__}. Pass a NeighborGraph or a sparse matrix to fit as graph=."
        )
    if knn[0] is None and knn[1] is None:
        return None
    try:
        graph = NeighborGraph(knn[0], knn[1])
    except ValueError as error:
        raise ValueError(f"precomputed_knn is not a neighbour graph: {error}") from None
    if len(graph.indices) != n_rows:
        raise ValueError(
            f"precomputed_knn has {len(graph.indices):,} rows, but the data has {n_rows:,}. "
            "Compute it on the same rows, or set it to None."
        )
    return graph


def refusing(advice: Mapping[str, str]) -> Callable[[Class], Class]:
    """Make a constructor say what to do about these parameters, which it does not have."""

    def decorate(cls: Any) -> Any:
        construct = cls.__init__

        @wraps(construct)
        def checked(self: Any, *args: Any, **parameters: Any) -> None:
            for name in parameters:
                if name in advice:
                    raise TypeError(f"{cls.__name__} has no parameter {name!r}. {advice[name]}")
            construct(self, *args, **parameters)

        cls.__init__ = checked
        return cls

    return decorate


def accepting_finite_flags(cls: Class) -> Class:
    """Let methods take umap-learn's `ensure_all_finite`, and its older name `force_all_finite`."""
    for name in "fit", "fit_transform", "transform", "update":
        setattr(cls, name, _with_finite_flags(getattr(cls, name)))
    return cls


def _with_finite_flags(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def call(self: Any, X: Any, *args: Any, **options: Any) -> Any:
        flags = [options.pop(name, True) for name in ("ensure_all_finite", "force_all_finite")]
        if flags != [True, True]:
            matrix = check_array(X, "csr", ensure_all_finite=False)
            if not np.isfinite(matrix.data if sparse.issparse(matrix) else matrix).all():
                raise ValueError(
                    "X holds NaN or infinity, which ensure_all_finite cannot allow here. Fill them "
                    "in, for example with sklearn.impute.SimpleImputer. To leave out some "
                    "precomputed distances, pass the others as a sparse matrix."
                )
        return method(self, X, *args, **options)

    return call
