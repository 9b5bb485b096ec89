"""Tools that read and write AnnData objects by scanpy's conventions."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy import sparse

from steermap.indicators.quality import assess
from steermap.methods.registry import make_method
from steermap.neighbors.graph import NeighborGraph
from steermap.runtime.threads import using_threads
from steermap.validation.labels import Labels, as_labels
from steermap.validation.matrix import Matrix, as_matrix
from steermap.validation.parameters import check_choice, check_whole
from steermap.validation.targets import Target, as_target
from steermap.workflows.fitting import accepts_continuous_target
from steermap.workflows.sharing import default_audit, fit_sharing_graph

__all__ = ["embed"]

MethodName: TypeAlias = Literal[
    "steermap", "classnerv", "nerv", "sne", "symmetricsne", "tsne", "largevis", "umap",
    "graphcoupling", "pca", "ccpca", "kernelpca", "mds", "isomap", "laplacianeigenmaps", "lle",
    "diffusionmap", "ddhds", "nca", "supervisedisomap", "classimap", "supervisedumap", "catsne",
]  # fmt: skip

# These reuse scanpy's neighbour graph by default, as `sc.tl.umap` does.
_ON_STORED_GRAPH = ("umap", "supervisedumap")
_MAX_GENES_WITHOUT_PCA = 50  # Up to this many, scanpy builds its graph on X and not on X_pca.
_CELL_SCORES = ("false_neighbors", "missed_neighbors", "label_suspicion", "suggested_label")


def embed(
    adata: Any,
    method: MethodName | None = None,
    *,
    label: str | None = None,
    use_rep: str | None = None,
    n_pcs: int | None = None,
    neighbors_key: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
    k: int = 30,
    **parameters: Any,
) -> Any:
    """Map the cells of an AnnData object, and score the map.

    The map is stored in ``obsm["X_<method>"]``, and its settings and scores in ``uns["<method>"]``.
    ``obs`` gets ``<method>_false_neighbors`` and ``<method>_missed_neighbors``, and with classes
    also ``<method>_label_suspicion`` and ``<method>_suggested_label``. A call that fails
    changes nothing.

    Parameters
    ----------
    adata : AnnData
        The annotated data matrix.
    method : str, optional
        An estimator's class name in lower case. The default is "classnerv" with a label and "tsne"
        without. We recommend "steermap", which needs no label, and uses one only as far as the data
        supports it.
    label : str, optional
        A column of ``obs``. It steers a supervised method, and is scored for any method. With
        "steermap" it may hold a number for each cell, such as pseudotime; pass `target` to say
        which it is. Other methods treat it as classes.
    use_rep : str, optional
        "X", or a key of ``obsm`` or ``layers``. The default is the representation of a reused
        graph; otherwise "X_pca" if it is stored; otherwise "X".
    n_pcs : int, optional
        The number of leading columns of the representation to use. By default, all.
    neighbors_key : str, optional
        The ``key_added`` of ``sc.pp.neighbors``, to fit on that graph. By default, UMAP reuses
        ``uns["neighbors"]`` unless that graph conflicts with the other arguments.
    key_added : str, optional
        The key in ``obsm`` and ``uns``, and the prefix in ``obs``, in place of those above.
    copy : bool, default=False
        Whether to return a changed copy and leave `adata` unchanged.
    k : int, default=30
        The neighbourhood size of the scores.
    **parameters
        Parameters of the estimator, such as `perplexity` or `random_state`.

    Returns
    -------
    AnnData or None
        The changed copy if `copy` is true.

    Examples
    --------
    >>> import anndata
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> adata = anndata.AnnData(X)
    >>> sm.tl.embed(adata, "steermap")
    >>> adata.obsm["X_steermap"].shape
    (150, 2)
    """
    if not hasattr(adata, "obsm"):
        raise ValueError(f"expected an AnnData object; got a {type(adata).__name__}")
    name = str(method or ("tsne" if label is None else "classnerv")).lower()
    model = make_method(name, **parameters)
    y = _target(adata, label, model)
    labels = y if isinstance(y, Labels) else None
    check_whole("k", k)

    asked = _Source(use_rep, n_pcs, parameters.get("metric"))
    source, graph, neighbors_key = _choose_source(adata, name, asked, neighbors_key, parameters)
    key, map_key = key_added or name, key_added or f"X_{name}"
    if map_key == source.use_rep:
        raise ValueError(
            f"the map would overwrite its own input, obsm[{map_key!r}]. Set key_added."
        )
    if graph is not None:
        _adopt_graph_settings(model, source, graph, parameters)

    with using_threads(model.n_jobs):
        matrix, metric = source.matrix(adata), getattr(model, "metric", "euclidean")
        positions, found = fit_sharing_graph(model, matrix, y, labels, metric, k, stored=graph)
        quality = assess(matrix, positions, y, k, metric=metric, graph=found)
        audit = default_audit(matrix, labels, metric, found)
        scores = [quality.false_neighbors, quality.missed_neighbors]
    if audit is not None:
        scores += [audit.suspicion, _as_categorical(adata.obs[label], audit.suggestions)]
    settings = model.get_params() | {"method": name, "label": label}
    settings |= {"use_rep": source.use_rep, "n_pcs": source.n_pcs, "neighbors_key": neighbors_key}
    settings["steering_"] = getattr(model, "steering_", None)

    if copy:
        adata = adata.to_memory(copy=True) if adata.isbacked else adata.copy()
    adata.obsm[map_key] = positions
    adata.uns[key] = _storable({"params": settings, "quality": quality.to_dict()})
    _store_scores(adata, key, scores)
    return adata if copy else None


@dataclass(frozen=True)
class _Source:
    """The data that a map or a graph is built on. None means not specified."""

    use_rep: str | None
    n_pcs: int | None
    metric: Any

    def resolved(self, adata: Any) -> "_Source":
        has_components = "X_pca" in adata.obsm and self.n_pcs != 0  # In scanpy 0 means "use X".
        name = self.use_rep or ("X_pca" if has_components else "X")
        return _Source(name, self.n_pcs or None, self.metric)

    def matrix(self, adata: Any) -> Matrix:
        stored = ["X"] * (adata.X is not None) + [*adata.obsm, *filter(None, adata.layers)]
        name = check_choice("use_rep", self.use_rep, stored)
        if name == "X":
            values = adata.X[:] if adata.isbacked else adata.X
        else:
            values = adata.obsm[name] if name in adata.obsm else adata.layers[name]
        matrix = as_matrix(values, name)
        if self.n_pcs is None:
            return matrix
        if check_whole("n_pcs", self.n_pcs) > matrix.shape[1]:
            raise ValueError(f"n_pcs is {self.n_pcs}, but {name} has {matrix.shape[1]} columns")
        return matrix[:, : self.n_pcs]


def _target(adata: Any, label: str | None, model: Any) -> Target | None:
    if label is not None:
        column = adata.obs[check_choice("label", label, list(map(str, adata.obs.columns)))]
        if accepts_continuous_target(model):
            return as_target(column, adata.n_obs, model.target)
        return as_labels(column.astype(object), adata.n_obs)
    if model.needs_labels:
        raise ValueError(
            f"{type(model).__name__} needs label=, a column of obs. "
            f"Without labels, use method={model.unsupervised_alternative.lower()!r}."
        )
    return None


def _choose_source(
    adata: Any, method: str, asked: _Source, key: str | None, parameters: dict[str, Any]
) -> tuple[_Source, NeighborGraph | None, str | None]:
    """Return the data to map, and its stored graph and that graph's key if one is to be used."""
    is_optional = key is None
    if is_optional and (method not in _ON_STORED_GRAPH or _distances(adata, "neighbors") is None):
        return asked.resolved(adata), None, None
    key = key or "neighbors"
    if (distances := _distances(adata, key)) is None:
        raise ValueError(
            f"uns[{key!r}] names no matrix of distances in obsp. "
            f"Run sc.pp.neighbors(adata, key_added={key!r}) first."
        )
    graph, built = NeighborGraph.from_sparse(distances), _graph_source(adata, key)
    offered = vars(built) | {"n_neighbors": graph.n_neighbors + 1}
    wanted = vars(asked) | {
        "n_neighbors": max(offered["n_neighbors"], _requested_neighbors(parameters))
    }
    conflicts = [name for name, value in wanted.items() if value not in (None, offered[name])]
    if not conflicts:
        return built, graph, key
    if is_optional:
        return asked.resolved(adata), None, None
    name = conflicts[0]
    raise ValueError(
        f"{name} is {wanted[name]!r}, but the graph {key!r} has {offered[name]!r}. "
        f"Leave out either {name} or neighbors_key."
    )


def _requested_neighbors(parameters: dict[str, Any]) -> int:
    width = parameters.get("n_neighbors")
    return 0 if width is None else check_whole("n_neighbors", width)


def _distances(adata: Any, key: str) -> Any:
    record = adata.uns.get(key)
    if not hasattr(record, "get"):
        return None
    name = record.get("distances_key", "distances" if key == "neighbors" else None)
    distances = adata.obsp.get(name)
    # With knn=False, scanpy stores every distance, in a dense array.
    return distances if distances is None or sparse.issparse(distances) else None


def _graph_source(adata: Any, key: str) -> _Source:
    recorded = adata.uns[key].get("params", {})
    # Old files hold each setting as an array of one value.
    use_rep, n_pcs, metric = (
        np.ravel(recorded.get(name)).tolist()[0] for name in ("use_rep", "n_pcs", "metric")
    )
    if use_rep is None and adata.n_vars <= _MAX_GENES_WITHOUT_PCA:
        use_rep, n_pcs = "X", None
    return _Source(use_rep, n_pcs, metric or "euclidean").resolved(adata)


def _adopt_graph_settings(
    model: Any, source: _Source, graph: NeighborGraph, parameters: dict[str, Any]
) -> None:
    """Take the graph's metric, and for UMAP its size, which counts the cell itself."""
    if hasattr(model, "metric"):
        model.set_params(metric=source.metric)
    if type(model).__name__.lower() in _ON_STORED_GRAPH and "n_neighbors" not in parameters:
        model.set_params(n_neighbors=graph.n_neighbors + 1)


def _as_categorical(column: Any, suggestions: Any) -> Any:
    """The suggestions as a categorical column, in the label's own order of classes."""
    import pandas as pd  # A dependency of AnnData, but not of steermap.

    return pd.Categorical(suggestions, column.astype("category").cat.categories)


def _store_scores(adata: Any, key: str, scores: list[Any]) -> None:
    names = [f"{key}_{score}" for score in _CELL_SCORES]
    for name, values in zip(names, scores, strict=False):
        adata.obs[name] = values
    for name in adata.obs.columns.intersection(names[len(scores) :]):  # From a run with a label.
        del adata.obs[name]


def _storable(record: dict[str, Any]) -> dict[str, Any]:
    """Keep what write_h5ad can write: drop None, and replace other objects by their names."""
    return {name: _storable_value(value) for name, value in record.items() if value is not None}


def _storable_value(value: Any) -> Any:
    if isinstance(value, dict):
        return _storable(value)
    if isinstance(value, list | tuple):
        return np.array(value)
    if isinstance(value, str | int | float | np.generic | np.ndarray):
        return value
    return getattr(value, "__name__", type(value).__name__)
