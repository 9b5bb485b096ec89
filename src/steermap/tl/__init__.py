"""Tools that read and write AnnData objects by scanpy's conventions."""

from numbers import Integral
from typing import Any, Literal, TypeAlias

import polars as pl

from steermap.analysis.fitting import accepts_continuous_target
from steermap.api.analyze import analyze
from steermap.methods.compatibility import parameters_to_show
from steermap.methods.registry import make_method
from steermap.methods.umap import UMAP
from steermap.tables.dataset import Dataset
from steermap.tables.originals import Originals
from steermap.tl._groups import group_columns, pair_columns, stored_genes
from steermap.tl._metrics import without_keywords
from steermap.tl._source import Source, adopt_graph_settings, choose_source, reduced_counts
from steermap.tl._storing import as_categorical, check_keys, check_writable, storable, store_scores
from steermap.validation.labels import Labels, as_labels
from steermap.validation.parameters import check_choice
from steermap.validation.targets import Target, as_target

__all__ = ["embed"]

MethodName: TypeAlias = Literal[
    "steermap", "classnerv", "nerv", "sne", "symmetricsne", "tsne", "largevis", "umap",
    "graphcoupling", "pca", "ccpca", "kernelpca", "mds", "isomap", "laplacianeigenmaps", "lle",
    "diffusionmap", "ddhds", "nca", "supervisedisomap", "classimap", "supervisedumap", "catsne",
]  # fmt: skip


def embed(
    adata: Any,
    method: MethodName = "steermap",
    *,
    label: str | None = None,
    use_rep: str | None = None,
    n_pcs: int | None = None,
    neighbors_key: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
    k: int = 30,
    clusters: int | None = None,
    recipe: Literal["auto", "none"] = "auto",
    **parameters: Any,
) -> Any:
    """Map the cells of an AnnData object, and score the map.

    The map is stored in ``obsm["X_<method>"]``, and its settings and scores in ``uns["<method>"]``.
    ``obs`` gets ``<method>_false_neighbors``, ``_missed_neighbors``, ``_island``, ``_island_name``,
    ``_cluster`` and ``_cluster_name``, and with classes also ``_label_suspicion``,
    ``_suggested_label``, ``_error_score`` and ``_outlier_score``. A call that fails changes
    nothing. A result of another kind, such as scanpy's ``X_pca``, is never replaced.

    Parameters
    ----------
    adata : AnnData
        The annotated data matrix.
    method : str, default="steermap"
        An estimator's class name in lower case.
    label : str, optional
        A column of ``obs``. It steers a supervised method, and is scored for any method. With
        "steermap" it may hold a number for each cell, such as pseudotime; pass `target` to say
        which it is. Other methods treat it as classes.
    use_rep : str, optional
        "X", or a key of ``obsm`` or ``layers``. The default is the representation of the stored
        neighbour graph; otherwise the stored principal components; otherwise "X".
    n_pcs : int, optional
        The number of leading columns to use of a representation in ``obsm``. By default, those
        of the stored graph, or all. As in scanpy, it is ignored for genes.
    neighbors_key : str, optional
        The ``key_added`` of ``sc.pp.neighbors``, to fit on that graph. By default, UMAP reuses
        ``uns["neighbors"]`` unless that graph conflicts with the other arguments.
    key_added : str, optional
        The key in ``obsm`` and ``uns``, and the prefix in ``obs``, in place of those above.
    copy : bool, default=False
        Whether to return a changed copy and leave `adata` unchanged.
    k : int, default=30
        The neighbourhood size of the scores.
    clusters : int, optional
        Cut the cells into this many clusters. By default, there are as many as the data has.
    recipe : {"auto", "none"}, default="auto"
        By default, raw counts in ``X`` or a layer go through `CountsRecipe`, which leaves
        `adata` as it is. "none" maps them as they are.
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
    >>> sm.tl.embed(adata)
    >>> adata.obsm["X_steermap"].shape
    (150, 2)
    """
    if not hasattr(adata, "obsm"):
        raise ValueError(f"expected an AnnData object; got a {type(adata).__name__}")
    name = str(method).lower()
    model = make_method(name, **parameters)
    y = _target(adata, label, model)
    labels = y if isinstance(y, Labels) else None

    check_choice("recipe", recipe, ("auto", "none"))
    graph_is_named = neighbors_key is not None
    asked = Source(use_rep, n_pcs, parameters.get("metric"))
    source, graph, neighbors_key = choose_source(adata, name, asked, neighbors_key, parameters)
    key, map_key = key_added or name, key_added or f"X_{name}"
    check_keys(adata, name, key, map_key, source.use_rep)
    if copy:
        adata = adata.to_memory(copy=True) if adata.isbacked else adata.copy()
    check_writable(adata)
    adopt_graph_settings(model, adata, source, graph, neighbors_key, parameters)
    settings = parameters_to_show(model) | {"method": name, "label": label}
    settings.pop("precomputed_knn", None)
    settings |= {"use_rep": source.use_rep, "n_pcs": source.n_pcs, "neighbors_key": neighbors_key}

    matrix, metric = source.matrix(adata), model._metric
    as_stored = recipe == "none" or graph_is_named or source.metric_kwds
    if not as_stored and (reduced := reduced_counts(adata, source, matrix, metric)) is not None:
        matrix, graph = reduced, None
        settings |= {"recipe": "counts", "neighbors_key": None}
    if source.metric_kwds and hasattr(model, "metric"):
        matrix, metric = without_keywords(matrix, metric, source.metric_kwds)
        model.set_params(metric=metric)
        settings["metric_kwds"] = source.metric_kwds
    data = Dataset(
        matrix,
        pl.Series("id", adata.obs_names.to_list()),
        labels=labels,
        target=None if isinstance(y, Labels) else y,
        load_originals=lambda: stored_genes(adata) or Originals(matrix, None),
    )
    result = analyze(
        data,
        method=model,
        k=k,
        clusters=clusters,
        graph=graph,
        shuffle_test=False,
        unsteered=False,
        images="none",
    )
    quality, audit, found, model = result.quality, result.audit, result.islands, result.model
    scores = [quality.false_neighbors, quality.missed_neighbors]
    scores += [*group_columns(found), *group_columns(result.clusters)]
    if audit is not None and labels is not None:
        scores += [audit.suspicion, as_categorical(adata.obs[label], labels, audit.suggestions)]
        scores += [audit.error_score, audit.outlier_score]
    record = storable({"params": settings | _fitted_settings(model), "quality": quality.to_dict()})
    record["island_pairs"] = pair_columns(found)

    adata.obsm[map_key] = result.embedding
    adata.uns[key] = record
    store_scores(adata, key, scores)
    return adata if copy else None


def _fitted_settings(model: Any) -> dict[str, Any]:
    if not isinstance(model, UMAP):
        return {"steering_": getattr(model, "steering_", None)}
    # sc.tl.ingest reads these three, and takes only a number as the seed.
    kernel = model._kernel()
    seed = model.random_state if isinstance(model.random_state, Integral) else None
    return {"a": kernel.a, "b": kernel.b, "random_state": seed}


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
