"""Choose the matrix to map, and the stored neighbour graph to map it with."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from steermap.neighbors.graph import NeighborGraph
from steermap.preprocessing.count_signs import METRICS_OF_COUNTS, are_gene_counts
from steermap.preprocessing.counts import CountsRecipe
from steermap.runtime.notices import warn
from steermap.tables.formats.feature_types import features_of_type
from steermap.tables.formats.h5ad import components_key, feature_types
from steermap.tl._storing import holds_our_map
from steermap.validation.matrix import Array, Matrix, as_matrix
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
    """Return the data to map, any stored graph to use, and the key of the graph to follow."""
    is_optional, key = key is None, key or "neighbors"
    if (distances := _distances(adata, key)) is None:
        if is_optional:
            return _without_graph(adata, asked), None, None
        raise ValueError(
            f"uns[{key!r}] names no matrix of distances in obsp. "
            f"Run sc.pp.neighbors(adata, key_added={key!r}) first."
        )
    built, takes_graph = _graph_source(adata, key), method in _ON_STORED_GRAPH or not is_optional
    if not takes_graph or _has_lost_cells(adata, key, distances):
        source = _afresh(adata, key, asked, built, takes_graph, parameters)
        # For a subset of the cells, the graph is built again with its own settings.
        return source, None, key if takes_graph and source == built else None
    graph = NeighborGraph.from_sparse(distances)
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
        return _afresh(adata, key, asked, built, takes_graph, parameters), None, None
    name = conflicts[0]
    raise ValueError(
        f"{name} is {wanted[name]!r}, but the graph {key!r} has {offered[name]!r}. "
        f"Leave out either {name} or neighbors_key."
    )


def reduced_counts(adata: Any, source: Source, matrix: Matrix, metric: Any) -> Array | None:
    """Return the principal components of the matrix, if it holds raw counts of genes."""
    has_genes = source.use_rep == "X" or source.use_rep not in adata.obsm
    if not (has_genes and are_gene_counts(matrix)) or metric in ("precomputed", *METRICS_OF_COUNTS):
        return None
    genes, _ = features_of_type(feature_types(adata.var), None)
    counts = matrix if genes is None else matrix[:, genes]
    return np.asarray(CountsRecipe().fit(counts).transform(counts))


def _has_lost_cells(adata: Any, key: str, distances: Any) -> bool:
    """Whether the graph is what is left of a larger one, after the cells were subsetted."""
    lengths, size = np.diff(distances.tocsr().indptr), _recorded(adata, key, "n_neighbors")
    if size is None:
        return not lengths.all()
    full = min(size, adata.n_obs) - 1  # scanpy counts the cell itself.
    return bool(lengths.min() < full / 2 or lengths.mean() < 0.85 * full)


def _afresh(
    adata: Any,
    key: str,
    asked: Source,
    built: Source,
    with_metric: bool,
    parameters: dict[str, Any],
) -> Source:
    """Return the data for a new search: that of the stored graph, but for what was asked."""
    if asked.use_rep or asked.n_pcs == 0:
        return _without_graph(adata, asked)
    if "bbknn" in adata.uns[key].get("params", {}):
        raise ValueError(
            "BBKNN corrected the batches only in its graph, which this call would not use. Pass "
            f"neighbors_key={key!r}, after running BBKNN on exactly these cells; or "
            f"use_rep={built.use_rep!r} to map them uncorrected."
        )
    if built.use_rep not in ("X", *adata.obsm, *adata.layers):
        raise ValueError(
            f"the graph {key!r} was built on {built.use_rep!r}, which is no longer stored. "
            "Name the data to map with use_rep."
        )
    if built.use_rep == "X" and asked.n_pcs:
        return _without_graph(adata, asked)
    own_metric = asked.metric or parameters.get("metric_kwds") or parameters.get("metric_params")
    source = (
        built
        if with_metric and not own_metric
        else replace(built, metric=asked.metric, metric_kwds={})
    )
    return replace(source, n_pcs=asked.n_pcs or built.n_pcs)


def _demands(adata: Any, asked: Source) -> Source:
    """Return what a graph must match: `asked`, less an `n_pcs` that would be ignored."""
    if asked.use_rep or asked.n_pcs == 0:
        return asked.with_default(adata, "X")
    return asked if adata.obsm else replace(asked, n_pcs=None)


def _without_graph(adata: Any, asked: Source) -> Source:
    components = _components(adata)
    if asked.n_pcs and not (asked.use_rep or components):
        warn("n_pcs is ignored, as no principal components are stored. Run sc.pp.pca first.")
    return asked.with_default(adata, components or "X")


def _components(adata: Any) -> str | None:
    """A map that `embed` stored as X_pca is not data."""
    return components_key([key for key in adata.obsm if not holds_our_map(adata, key)], adata.varm)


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


def _recorded(adata: Any, key: str, name: str) -> Any:
    """Old files hold each setting of a graph as an array of one value."""
    return np.ravel(adata.uns[key].get("params", {}).get(name)).tolist()[0]


def _graph_source(adata: Any, key: str) -> Source:
    use_rep, n_pcs, metric = (
        _recorded(adata, key, name) for name in ("use_rep", "n_pcs", "metric")
    )
    # BBKNN records Annoy's name for the cosine, and 50 components even if there are fewer.
    metric = "cosine" if metric == "angular" else metric or "euclidean"
    keywords = dict(adata.uns[key].get("params", {}).get("metric_kwds", {}))
    on_components = adata.n_vars > _MAX_GENES_WITHOUT_PCA and _components(adata)
    source = Source(use_rep, n_pcs, metric, keywords).with_default(adata, on_components or "X")
    if source.n_pcs:
        return replace(source, n_pcs=min(source.n_pcs, adata.obsm[source.use_rep].shape[1]))
    return source


def adopt_graph_settings(
    model: Any,
    adata: Any,
    source: Source,
    graph: NeighborGraph | None,
    key: str | None,
    parameters: dict[str, Any],
) -> None:
    """Take the graph's metric, and for UMAP its size, which counts the cell itself."""
    if source.metric and hasattr(model, "metric"):
        model.set_params(metric=source.metric)
    is_umap = type(model).__name__.lower() in _ON_STORED_GRAPH
    if key and is_umap and "n_neighbors" not in parameters:
        size = _recorded(adata, key, "n_neighbors") if graph is None else graph.n_neighbors + 1
        model.set_params(n_neighbors=size or model.n_neighbors)
