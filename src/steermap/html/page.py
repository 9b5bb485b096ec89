"""`report`: one offline HTML page that shows where a map can be believed."""

import html
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from steermap.analysis.comparison_result import Comparison
from steermap.analysis.shuffle import ShuffleTestResult
from steermap.analysis.twin import TwinTestResult
from steermap.groups.islands import Islands
from steermap.groups.islands import islands as find_islands
from steermap.html.arguments import (
    check_same_rows,
    first_coloring,
    row_features,
    row_ids,
    row_texts,
)
from steermap.html.columns import as_columns
from steermap.html.evidence import gather_evidence
from steermap.html.findings import Fit
from steermap.html.rendering import render
from steermap.html.sections import Content, comparison_content, map_content
from steermap.html.source import Source
from steermap.html.thumbnails import as_images
from steermap.indicators.audit import LabelAudit
from steermap.indicators.curves import Curves, compute_curves, figure_sample_size
from steermap.indicators.inputs import data_space, scoring_inputs
from steermap.indicators.quality import Quality, compute_quality, usable_k
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.space import Metric
from steermap.plots.series import first_maps
from steermap.plots.targets import name_of, read_targets
from steermap.runtime.files import user_path, whole_file
from steermap.runtime.threads import using_threads
from steermap.runtime.wording import counted
from steermap.validation.matrix import Array, as_map
from steermap.validation.targets import TargetKind

# With fewer sampled rows, the error bands of the curves are too wide to be useful.
_MIN_CURVE_ROWS = 200


@dataclass(frozen=True)
class Report:
    """The result of `report`: a self-contained HTML page, which a notebook displays inline.

    Attributes
    ----------
    title : str
        The heading of the page.
    html : str
        The whole file.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> Z = sm.PCA().fit_transform(X)
    >>> sm.report(X, Z).html.startswith("<!doctype html>")
    True
    """

    title: str
    html: str = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the page to a file. If writing fails, an existing file is left unchanged.

        Parameters
        ----------
        path : str or path-like
            The file to write.

        Returns
        -------
        Path
            The same path.

        Examples
        --------
        >>> import steermap as sm
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> Z = sm.PCA().fit_transform(X)
        >>> sm.report(X, Z).save("iris.html").name
        'iris.html'
        """
        with whole_file(path) as draft:
            draft.write_bytes(self.html.encode(errors="replace"))
        return user_path(path)

    def _repr_html_(self) -> str:
        # In a sandboxed frame, the page and the notebook cannot disturb each other.
        return (
            f'<iframe title="{html.escape(self.title)}" sandbox="allow-scripts allow-downloads" '
            f'style="width: 100%; height: 900px; border: 0" srcdoc="{html.escape(self.html)}">'
            "</iframe>"
        )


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
    text: Any = None,
    features: Any = None,
    images: Any = None,
    unsteered: Any = None,
    color_by: str | None = None,
    n_jobs: int | None = None,
) -> Report:
    """Make an interactive, offline HTML report on a map or on a comparison of maps.

    The page shows the map with its scores, its islands, each point's true neighbours and suspect
    labels. A reader can search it, compare groups and correct labels. It contains the data that it
    shows, so sharing it shares that data.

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
        False leaves islands out.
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
        if unsteered is not None and is_comparison:
            raise ValueError("unsteered goes with one map. Add that method to the comparison.")
        unsteered = None if unsteered is None else as_map(unsteered, n_rows)
        check_same_rows(n_rows, quality=quality, curves=curves, audit=audit, islands=islands)
        labels, measurements = read_targets(Z, y, n_rows, target)
        originals = row_features(X, features, feature_names, space)
        source = Source(
            space=space,
            labels=labels,
            measurements=measurements,
            target_name=name_of(y, target_name),
            ids=row_ids(X, ids, n_rows),
            columns=as_columns(columns, n_rows),
            features=originals,
            text=row_texts(text, n_rows),
            images=None if images is None else as_images(images, n_rows),
            islands=islands or None,
            evidence=gather_evidence(space, labels, audit, originals),
        )
        settings = {"metric": getattr(metric, "__name__", metric), **(settings or {})}
        if is_comparison:
            content, k, settings = comparison_content(source, Z), Z.k, _with_seeds(settings, Z)
        else:
            if islands is None and space.has_all_pairs:
                source = replace(source, islands=_islands_of(source, maps[0]))
            k = usable_k(k, n_rows) if quality is None else quality.k
            fit = Fit(shuffle, twin, settings.get("steering_"))
            content = _scored_map(source, Z, k, quality, curves, fit, unsteered)

    if color_by is not None:
        data = content["data"]
        data["colorBy"] = first_coloring(color_by, data, list(source.columns), originals)
    title = title or ("Maps compared" if is_comparison else "Map report")
    notes = [notes] if isinstance(notes, str) else list(notes) or [_described(source)]
    settings["k"] = k
    page = Report(title, render(title=title, notes=notes, settings=settings, **content))
    if path is not None:
        page.save(path)
    return page


def _with_seeds(settings: dict[str, Any], comparison: Comparison) -> dict[str, Any]:
    """Name the seeds in full, as "seeds 0" would read as none."""
    seeds = comparison.table["seed"].unique().sort().to_list()
    others = {name: value for name, value in settings.items() if name != "seeds"}
    return others | {"random seed" + "s" * (len(seeds) > 1): ", ".join(map(str, seeds))}


def _islands_of(source: Source, positions: Array) -> Islands:
    space, features = source.space, source.features
    return find_islands(
        space.matrix,
        positions,
        source.text,
        None if features is None else features.names,
        y=source.labels,
        features=None if features is None else features.values,
        metric=space.metric,
        graph=space.given_graph,
    )


def _scored_map(
    source: Source,
    Z: Any,
    k: int,
    quality: Quality | None,
    curves: Curves | None,
    fit: Fit,
    unsteered: Array | None,
) -> Content:
    inputs = scoring_inputs(source.space, Z, source.labels, source.measurements)
    if quality is None:
        quality = compute_quality(inputs, k, "auto", np.random.default_rng(0))
    if curves is None:
        n_scored = figure_sample_size(inputs.n_rows, _MIN_CURVE_ROWS)
        curves = compute_curves(inputs, n_scored, np.random.default_rng(0))
    return map_content(source, inputs.layout.matrix, quality, curves, fit, unsteered)


def _described(source: Source) -> str:
    n_features = source.n_features
    held = counted(n_features, "feature") if n_features else "distances"
    given = [("labels", source.labels), ("a continuous target", source.measurements)]
    labelled = " and ".join(name for name, column in given if column is not None) or "no labels"
    return f"{source.space.n_rows:,} rows of {held}, with {labelled}."
