"""`report`: one offline HTML page that shows where a map can be believed."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from steermap.analysis.comparison_result import Comparison
from steermap.analysis.of_data import DataAnalysis
from steermap.analysis.of_map import MapAnalysis
from steermap.analysis.shuffle import ShuffleTestResult
from steermap.analysis.twin import TwinTestResult
from steermap.api.arrays import as_dataset, check_same_rows
from steermap.groups.clusters import Clusters
from steermap.groups.drift import Drift
from steermap.groups.islands import Islands, judged_against
from steermap.html.page import comparison_page, map_page
from steermap.html.rendering import Report
from steermap.html.thumbnails import as_images
from steermap.indicators.audit import LabelAudit
from steermap.indicators.curves import Curves
from steermap.indicators.inputs import data_space
from steermap.indicators.quality import Quality
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.space import Metric
from steermap.plots.series import first_maps
from steermap.plots.targets import name_of, read_targets
from steermap.runtime.forks import fork_safe
from steermap.runtime.threads import using_threads
from steermap.validation.matrix import as_map
from steermap.validation.targets import TargetKind


@fork_safe
def report(
    X: Any,
    Z: Any,
    y: Any = None,
    *,
    target: TargetKind | Sequence[TargetKind] = "auto",
    target_name: str | None = None,
    path: str | os.PathLike[str] | None = None,
    ids: Any = None,
    columns: Any = None,
    feature_names: Sequence[str] | None = None,
    metric: Metric = "euclidean",
    k: int = 30,
    graph: NeighborGraph | None = None,
    quality: Quality | None = None,
    curves: Curves | None = None,
    audit: LabelAudit | None = None,
    shuffle: ShuffleTestResult | None = None,
    twin: TwinTestResult | None = None,
    notes: Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    title: str | None = None,
    islands: Islands | Literal[False] | None = None,
    clusters: Clusters | None = None,
    text: Any = None,
    features: Any = None,
    images: Any = None,
    unsteered: Any = None,
    color_by: str | None = None,
    palette: Any = None,
    drift: Drift | None = None,
    n_jobs: int | None = None,
) -> Report:
    """Make an interactive, offline HTML report on a map or on a comparison of maps.

    The page shows the map with its scores, its islands, each point's true neighbours and suspect
    labels. A reader can search it, compare groups and correct labels. It contains the data that it
    shows, so sharing it shares that data. For a table or a file, `analyze` is the shorter way.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The data, or the matrix of all its distances if `metric="precomputed"`.
    Z : array-like of shape (n_samples, n_components), or Comparison
        A map from any tool, or the result of `compare`.
    y : array-like of shape (n_samples,) or (n_samples, 2), optional
        A class or a number for each row, or one column of each. Values may be missing. For a
        comparison, the default is what it was scored on.
    target : {"auto", "classes", "continuous"} or list of these, default="auto"
        What `y` holds; a list gives the kind of each column. "auto" treats numbers as continuous
        if they take many different values and do not look like class codes.
    target_name : str, optional
        The name of a continuous `y` on the page. By default, its own name if it is a series.
    path : str or path-like, optional
        The file to write the page to. By default, no file is written.
    ids : array-like of shape (n_samples,), optional
        A name for each row. By default, the index of a pandas frame, or row numbers from 0.
    columns : data frame or dict, optional
        Extra columns to show for each row and to colour by.
    feature_names : sequence of str, optional
        The names of the columns of `features`, or else of `X`. By default, those of a data frame.
    metric : str or callable, default="euclidean"
        The distance in the data: a scikit-learn metric, a function of two rows, or "precomputed".
    k : int, default=30
        The neighbourhood size of the scores. `quality` and a comparison bring their own.
    graph : NeighborGraph, optional
        The nearest neighbours in `X`, if they are already known. This saves the search.
    quality : Quality, optional
        The result of `assess` for this map, so that it is not computed again.
    curves : Curves, optional
        The result of `curves` for this map, so that it is not computed again.
    audit : LabelAudit, optional
        The result of `audit_labels` for this data, so that it is not computed again.
    shuffle : ShuffleTestResult, optional
        The result of `shuffle_test`, to show on the page. The report never runs the test itself.
    twin : TwinTestResult, optional
        The result of `twin_test`, likewise.
    notes : sequence of str, default=()
        Sentences for the section "What was read".
    settings : dict, optional
        Names and values for the section "Settings", such as `model.get_params()`. If they include
        SteerMap's `steering_`, the page says whether the map was steered, and how strongly.
    title : str, optional
        The heading of the page.
    islands : Islands or False, optional
        The result of `islands` for this map. By default it is computed, except for a comparison.
        False leaves islands out, and clusters too.
    clusters : Clusters, optional
        The result of `clusters` for this data, or a cut of it, to show in place of those that
        would be found. The islands are judged against it.
    text : array-like of shape (n_samples,), optional
        A text for each row, to show, to search, and to describe groups by their words.
    features : array-like or sparse matrix of shape (n_samples, n_columns), optional
        The features to show in place of `X`, in their own units, such as genes where `X` holds
        principal components. NaN is a missing value.
    images : array-like, optional
        A picture for each row: the path of a local file, or pixels in an array of shape
        (n_samples, height, width) or (n_samples, height, width, 3 or 4).
    unsteered : array-like of shape (n_samples, n_components), optional
        A map of the same rows that was made without labels. A switch shows it, aligned to `Z`.
    color_by : str, optional
        The column, feature or score that colours the map at first. By default, `y`.
    palette : str, list or dict, optional
        The colours of the classes and the clusters, as in `plot`.
    drift : Drift, optional
        The result of `drift`, to show on a page of old rows and new ones.
    n_jobs : int, optional
        The number of threads. By default, all cores are used.

    Returns
    -------
    Report
        The page, which a notebook displays inline.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> Z = sm.PCA().fit_transform(X)
    >>> sm.report(X, Z, y, path="iris.html", title="Iris")
    Report(title='Iris')
    """
    with using_threads(n_jobs):
        space = data_space(X, metric, graph)
        n_rows, is_comparison = space.n_rows, isinstance(Z, Comparison)
        maps = [as_map(each, n_rows) for each in (first_maps(Z).values() if is_comparison else [Z])]
        if not isinstance(clusters, Clusters | None):
            raise ValueError(f"clusters must be the result of clusters; got {clusters!r}")
        groups: dict[str, Any] = {"islands": islands, "clusters": clusters}
        check_same_rows(n_rows, quality=quality, curves=curves, audit=audit, **groups)
        if islands is False:
            groups["clusters"] = False
        elif islands and clusters:
            groups["islands"] = judged_against(islands, clusters.labels)
        data = as_dataset(
            X,
            space.matrix,
            *read_targets(Z, y, n_rows, target),
            target_name=name_of(y, target_name),
            ids=ids,
            columns=columns,
            text=text,
            features=features,
            feature_names=feature_names,
            notes=[notes] if isinstance(notes, str) else notes,
        )
        shared: dict[str, Any] = {"data": data, "metric": metric, "k": k, "palette": palette}
        shared["settings"] = dict(settings or {})
        shared["images"] = None if images is None else as_images(images, n_rows)
        known = {"graph": space.given_graph, "audit": audit}
        if is_comparison and unsteered is not None:
            raise ValueError("unsteered goes with one map. Add that method to the comparison.")
        if is_comparison:
            compared = DataAnalysis(title=title or "Maps compared", **shared)._reusing(**known)
            page = comparison_page(compared, Z, color_by)
        else:
            result = MapAnalysis(
                title=title or "Map report",
                embedding=maps[0],
                shuffle=shuffle,
                twin=twin,
                drift=drift,
                unsteered=None if unsteered is None else as_map(unsteered, n_rows),
                **shared,
            )._reusing(quality=quality, curves=curves, **groups, **known)
            page = map_page(result, color_by)
    if path is not None:
        page.save(path)
    return page
