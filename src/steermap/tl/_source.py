"""Choose the matrix to map, and the stored neighbour graph to map it with."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from steermap.neighbors.graph import NeighborGraph
from steermap.preprocessing.counts import are_counts
from steermap.runtime.notices import warn
from steermap.tl._storing import holds_our_map
from steermap.validation.matrix import Matrix, as_matrix
from steermap.validation.parameters import check_choice, check_whole

# These reuse scanpy's neighbour graph by default, as `sc.tl.umap` does.
_ON_STORED_GRAPH = ("umap", "supervisedumap")
_MAX_GENES_WITHOUT_PCA = 50  # Up to this many, scanpy builds its graph on X and not on X_pca.


@dataclass(frozen=True)
class Source:
    """The data that a map or a graph is built on. None means not specified."""

    use_rep: str | None
    n_pcs: int | None
    metric: Any
    metric_kwds: dict[str, Any] = field(default_factory=dict)

    def with_default(self, adata: Any, default: str) -> "Source":
        """As in scanpy, `n_pcs` of 0 means X, and `n_pcs` never selects among genes."""
        name = self.use_rep or ("X" if self.n_pcs == 0 else default)
        has_components = name != "X" and name in adata.obsm
        return replace(self, use_rep=name, n_pcs=(self.n_pcs or None) if has_components else None)

    def matrix(self, adata: Any) -> Matrix:
        stored = ["X"] * (adata.X is not None) + [*adata.obsm, *filter(None, adata.layers)]
        name = check_choice("use_rep", self.use_rep, stored)
        if name == "X":
            values = adata.X[:] if adata.isbacked else adata.X
        else:
            values = adata.obsm[name] if name in adata.obsm else adata.layers[name]
        if hasattr(values, "dask"):
            values = values.compute()
        matrix = as_matrix(values, name)
        if self.n_pcs is None:
            return matrix
        if check_whole("n_pcs", self.n_pcs) > matrix.shape[1]:
            raise ValueError(f"n_pcs is {self.n_pcs}, but {name} has {matrix.shape[1]} columns")
        return matrix[:, : self.n_pcs]


def choose_source(
    adata: Any, method: str, asked: Source, key: str | None, parameters: dict[str, Any]
) -> tuple[Source, NeighborGraph | None, str | None]:
    """Return the data to map, and its stored graph and that graph's key if one is to be used."""
    is_optional = key is None
    if is_optional and (method not in _ON_STORED_GRAPH or _distances(adata, "neighbors") is None):
        return _without_graph(adata, asked), None, None
    key = key or "neighbors"
    if (distances := _distances(adata, key)) is None:
        raise ValueError(
            f"uns[{key!r}] names no matrix of distances in obsp. "
            f"Run sc.pp.neighbors(adata, key_added={key!r}) first."
        )
    graph, built = NeighborGraph.from_sparse(distances), _graph_source(adata, key)
    offered = vars(built) | {"n_neighbors": graph.n_neighbors + 1}
    wanted = vars(_demands(adata, asked)) | {
        "n_neighbors": max(offered["n_neighbors"], _requested_neighbors(parameters)),
        "metric_kwds": None,
    }
    conflicts = [name for name, value in wanted.items() if value not in (None, offered[name])]
    for name in "metric_kwds", "metric_params":  # The caller's own need a new search.
        if parameters.get(name):
            wanted[name], offered[name] = parameters[name], built.metric_kwds
            conflicts.append(name)
    if not conflicts:
        return built, graph, key
    if is_optional:
        return _without_graph(adata, asked), None, None
    name = conflicts[0]
    raise ValueError(
        f"{name} is {wanted[name]!r}, but the graph {key!r} has {offered[name]!r}. "
        f"Leave out either {name} or neighbors_key."
    )


def warn_of_raw_counts(adata: Any, source: Source, matrix: Matrix, metric: Any) -> None:
    """A matrix of 0 and 1, or one of distances, is not counts."""
    has_genes = source.use_rep == "X" or source.use_rep not in adata.obsm
    if has_genes and metric != "precomputed" and are_counts(matrix) and matrix.max() > 1:
        warn(
            f"{source.use_rep} looks like raw counts, whose map mostly shows sequencing depth. "
            "Normalise and reduce them first, with scanpy or with "
            'adata.obsm["X_pca"] = steermap.CountsRecipe().fit_transform(adata.X).'
        )


def _demands(adata: Any, asked: Source) -> Source:
    """Return what a graph must match: `asked`, less an `n_pcs` that would be ignored."""
    if asked.use_rep or asked.n_pcs == 0:
        return asked.with_default(adata, "X")
    return asked if "X_pca" in adata.obsm else replace(asked, n_pcs=None)


def _without_graph(adata: Any, asked: Source) -> Source:
    """A map that `embed` stored as X_pca is not data."""
    has_components = "X_pca" in adata.obsm and not holds_our_map(adata, "X_pca")
    if asked.n_pcs and not (asked.use_rep or has_components):
        warn("n_pcs is ignored, as no principal components are stored. Run sc.pp.pca first.")
    return asked.with_default(adata, "X_pca" if has_components else "X")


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


def _graph_source(adata: Any, key: str) -> Source:
    recorded = adata.uns[key].get("params", {})
    # Old files hold each setting as an array of one value.
    use_rep, n_pcs, metric = (
        np.ravel(recorded.get(name)).tolist()[0] for name in ("use_rep", "n_pcs", "metric")
    )
    on_components = "X_pca" in adata.obsm and adata.n_vars > _MAX_GENES_WITHOUT_PCA
    source = Source(use_rep, n_pcs, metric or "euclidean", dict(recorded.get("metric_kwds", {})))
    return source.with_default(adata, "X_pca" if on_components else "X")


def adopt_graph_settings(
    model: Any, source: Source, graph: NeighborGraph, parameters: dict[str, Any]
) -> None:
    """Take the graph's metric, and for UMAP its size, which counts the cell itself."""
    if hasattr(model, "metric"):
        model.set_params(metric=source.metric)
    if type(model).__name__.lower() in _ON_STORED_GRAPH and "n_neighbors" not in parameters:
        model.set_params(n_neighbors=graph.n_neighbors + 1)
