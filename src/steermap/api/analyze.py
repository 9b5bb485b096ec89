"""`analyze`: from data to a map and all that can be said of it, in one call."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from scipy import sparse

from steermap.analysis.batches import Corrected, corrected
from steermap.analysis.cell_names import describe_cell
from steermap.analysis.choosing import check_can_grow, choose_model, used_settings
from steermap.analysis.conditions import check_design
from steermap.analysis.controls import control_tests, uncorrected_map, unsteered_map
from steermap.analysis.earlier_map import read_earlier_map
from steermap.analysis.fitting import as_y, declare_target
from steermap.analysis.of_data import shared_graph
from steermap.api.figure_files import earlier_colors
from steermap.api.result import Analysis
from steermap.api.sources import as_mapped, dataset_of, noted
from steermap.html.thumbnails import as_images
from steermap.methods.base import MIN_ROWS
from steermap.methods.neighborhoods import neighbors_used
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.space import LARGE_ROWS, Metric
from steermap.optimize.earlier import DEFAULT_HOLD
from steermap.plots.palette import palette_colors
from steermap.runtime.arguments import argument
from steermap.runtime.files import user_path
from steermap.runtime.forks import fork_safe
from steermap.runtime.memory import require_memory
from steermap.runtime.notices import recorded_warnings, warn
from steermap.runtime.progress import stage
from steermap.runtime.threads import using_threads
from steermap.tables.dataset import Dataset
from steermap.tables.row_images import row_images
from steermap.validation.extremes import describing_cells
from steermap.validation.matrix import Array, as_matrix
from steermap.validation.parameters import check_whole

_BYTES_PER_ROW, _BYTES_PER_NEIGHBOR = 200, 27  # At the peak of a fit, as measured.

log = logging.getLogger(__name__)


@fork_safe
def analyze(
    data: Any,
    y: Any = None,
    *,
    method: Any = None,
    embedding: Any = None,
    map_columns: list[str] | None = None,
    metric: Metric | None = None,
    k: int = 30,
    clusters: int | None = None,
    shuffle_test: bool | None = None,
    unsteered: bool | None = None,
    uncorrected: bool | None = None,
    like: Any = None,
    hold: float = DEFAULT_HOLD,
    graph: NeighborGraph | None = None,
    images: Any = None,
    title: str | None = None,
    palette: Any = None,
    random_state: int = 0,
    n_jobs: int | None = None,
    **reading: Any,
) -> Analysis:
    """Map data, find its clusters, score the map and audit the labels, as ``steermap map`` does.

    Progress and notes go to the logger "steermap", at the level INFO.

    Parameters
    ----------
    data : Dataset, path-like, list of paths, data frame, AnnData, array or sparse matrix
        What `read` returned, or anything that it takes. An array is mapped as it is, unless a
        keyword of `read` is given. Texts are embedded first.
    y : array-like of shape (n_samples,) or (n_samples, 2), optional
        A class or a number for each row, or one column of each, if `data` does not hold them.
        `target` may then say which it is: "classes" or "continuous".
    method : str or estimator, optional
        A method's name, such as "umap", or a steermap estimator to copy. By default, SteerMap.
    embedding : array-like of shape (n_samples, n_components) or path-like, optional
        A map from any tool, or a file of it, to judge in place of fitting one. A table is
        prepared as it was for steermap's own map.csv, or else in the form that the map fits.
    map_columns : list of str, optional
        The coordinates in that file; for h5ad, a key of `obsm`. By default they are detected.
    metric : str or callable, optional
        The distance in the data. By default the estimator's own, or else Euclidean.
    k : int, default=30
        The neighbourhood size of the scores.
    clusters : int, optional
        Cut the data into this many clusters, as `Clusters.cut` does. Every result then refers to
        that cut. By default, there are as many as the data has.
    shuffle_test : bool, optional
        Whether to run `shuffle_test` and `twin_test`. By default, they test any map that labels
        steer, on a sample above 20,000 rows.
    unsteered : bool, optional
        Whether to map the data without labels too, for the report. By default, that is done for a
        steered map of up to 20,000 rows.
    uncorrected : bool, optional
        Likewise, whether to map data that has a `batch` without the correction too.
    like : array-like of shape (n_samples, n_components) or path-like, optional
        An earlier map to stay near: its positions, a file of them, or a folder of results.
    hold : float, default=0.5
        How firmly rows are held at their places in `like`, from 0 to 1.
    graph : NeighborGraph, optional
        The neighbours to fit on. The scores never use them.
    images : str or array-like, optional
        Pictures for the report: a column of image files, a size such as "28x28" for rows that are
        pixels, "none", or an array as `report` takes. By default they are detected.
    title : str, optional
        The heading of the summary, the figure and the report.
    palette : str, list or dict, optional
        The colours of the classes and the clusters, as in `plot`. By default, classes keep the
        colours that they have in the folder `like`.
    random_state : int, default=0
        Seeds the scores, the tests, and a method that is given by name.
    n_jobs : int, optional
        The number of threads. By default, all cores are used.
    **reading
        The keywords of `read`, such as `label`, `id` or `exclude`. `sample`, `batch`, `condition`,
        `block` and `split` may also be arrays with a value for each row. With a `batch`, the map,
        its scores and the clusters all come from the data after `BatchCorrection`.

    Returns
    -------
    Analysis
        With `embedding`, `clusters`, `quality`, `islands` and `audit`, and the methods `plot`,
        `report`, `explore` and `write`.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_wine
    >>> result = sm.analyze(load_wine(as_frame=True).frame, label="target")
    >>> result.embedding.shape, result.shuffle.invents_classes
    ((178, 2), False)
    """
    check_whole("k", k)
    if embedding is not None and (method is not None or like is not None):
        raise ValueError("embedding is a finished map, so it does not go with method or like")
    if like is None and hold != DEFAULT_HOLD:
        warn(f"{argument('hold')} has no effect without an earlier map in {argument('like')}")
    if embedding is None:
        data = dataset_of(data, y, metric or getattr(method, "metric", None), reading)
    else:
        data, positions, metric = as_mapped(data, y, embedding, map_columns or [], metric, reading)
    metric = metric or ("precomputed" if data.precomputed else None)
    images = row_images(data, images) if isinstance(images, str | None) else images
    check_cluster_count(clusters, data)
    check_design(data.study)
    if graph is not None and "batch" in data.study:
        raise ValueError("graph does not go with batch: the correction changes the neighbours")
    shared: dict[str, Any] = {"k": k, "random_state": random_state, "n_clusters": clusters}
    palette_colors(palette, 0)  # A mistake shows before the fit.
    is_saved = palette is None and isinstance(like, str | os.PathLike)
    shared["palette"] = earlier_colors(user_path(like)) if is_saved else palette
    shared["images"] = None if images is None else as_images(images, len(data.ids))

    with analyzing(data, getattr(method, "n_jobs", None) or n_jobs) as warnings:
        if embedding is not None:
            data = corrected(data, metric)
            result = _given_map(data, embedding, positions, metric or "euclidean", shared)
        else:
            model, near = choose_model(method, data, metric, random_state), {}
            if like is not None:
                check_can_grow(model, argument("like"))
                if isinstance(like, str | os.PathLike):
                    like, note = read_earlier_map(user_path(like), data, model._metric)
                    data = noted(data, note)
                near = {"like": like, "hold": hold}
            data = corrected(data, model._metric)
            searched = _fit(model, data, k, graph, near)
            result = of_model(model, data, **shared)._reusing(graph=searched)
        result.title, result.warnings = title or result.title, warnings
        complete(result, shuffle_test, unsteered, uncorrected)
    return with_cautions(result)


def check_cluster_count(n_clusters: int | None, data: Dataset) -> None:
    """A mistake shows before the fit."""
    name = argument("clusters")
    if n_clusters is not None and check_whole(name, n_clusters) > len(data.ids):
        raise ValueError(f"{name} is {n_clusters:,}, but there are only {len(data.ids):,} rows")


@contextmanager
def analyzing(data: Dataset, n_jobs: int | None = None) -> Iterator[list[str]]:
    """Yield the list of all warnings about the data, which name a cell by its row and column."""
    if len(data.ids) < MIN_ROWS:
        raise ValueError(f"a map needs at least {MIN_ROWS} rows; {data.name} has {len(data.ids)}")
    with (
        using_threads(n_jobs),
        describing_cells(partial(describe_cell, data)),
        recorded_warnings(data.warnings) as warnings,
    ):
        yield warnings


def of_model(model: Any, data: Dataset, **shared: Any) -> Analysis:
    if isinstance(data, Corrected):  # Wherever the model goes, new rows must be corrected too.
        model.batch_correction_ = data.correction
    return Analysis(
        data=data,
        model=model,
        embedding=model.embedding_.copy(),
        metric=model._metric,
        settings=used_settings(model),
        title=f"{type(model).__name__} map of {data.name}",
        **shared,
    )


def complete(
    result: Analysis, shuffle_test: bool | None, unsteered: bool | None, uncorrected: bool | None
) -> None:
    """Score the map, and run the fits that check a fitted one."""
    log.info("Scoring the map.")
    with stage("Scoring and testing", by_tasks=False):
        result._score()
    if result.model is not None:
        result.shuffle, result.twin = control_tests(result, shuffle_test)
        result.unsteered = unsteered_map(result, unsteered)
        result.uncorrected = uncorrected_map(result, uncorrected)
        result.model.set_params(verbose=False)


def with_cautions(result: Analysis) -> Analysis:
    for caution in result.cautions:
        warn(caution)
    return result


def _fit(
    model: Any, data: Dataset, k: int, given: NeighborGraph | None, near: dict[str, Any]
) -> NeighborGraph | None:
    """Fit the model. If it needs a search for neighbours, return one that also serves the rest."""
    log.info(f"Fitting {type(model).__name__}.")
    y, kind = as_y(data.labels, data.target)
    declare_target(model, kind)
    needed = 0 if given else neighbors_used(model, len(data.ids))
    _announce_memory(data, max(needed, k))
    searched = shared_graph(data, model._metric, max(needed, k)) if needed else None
    model.fit(data.X, y if model.uses_labels else None, graph=given or searched, **near)
    if (
        len(data.ids) > LARGE_ROWS
        and not sparse.issparse(data.X)
        and model._metric != "precomputed"
    ):
        model._training_rows = as_matrix(data.X, metric=model._metric)  # One copy serves both.
    return searched


def _announce_memory(data: Dataset, n_neighbors: int) -> None:
    """Refuse a large job that cannot fit, or else say what it needs."""
    if (n_rows := len(data.ids)) <= LARGE_ROWS:
        return
    stored = data.X.data if sparse.issparse(data.X) else data.X
    # The model keeps a copy of the rows, but only once the graph's edges are gone.
    needed = n_rows * (_BYTES_PER_ROW + _BYTES_PER_NEIGHBOR * n_neighbors) + stored.nbytes / 2
    advice = f"Map a sample and place the other rows on it, with {argument('fit_sample')}."
    require_memory(needed, f"mapping {n_rows:,} rows", advice)
    log.info(f"This will take about {needed / 1e9:,.1f} GB of memory, beside the data.")


def _given_map(
    data: Dataset, embedding: Any, positions: Array, metric: Metric, shared: dict[str, Any]
) -> Analysis:
    title, settings = f"A map of {data.name}", {"metric": metric}
    if isinstance(embedding, str | os.PathLike):
        name = user_path(embedding).name
        title, settings = f"{name}, a map of {data.name}", {"map": name, **settings}
    return Analysis(
        data=data, embedding=positions, metric=metric, settings=settings, title=title, **shared
    )
