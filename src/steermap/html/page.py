"""`report`: one offline HTML page that shows where a map can be believed."""

import html
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from steermap.html.columns import as_column, as_columns
from steermap.html.evidence import gather_evidence
from steermap.html.findings import Fit
from steermap.html.payload import Source
from steermap.html.rendering import render
from steermap.html.sections import Content, comparison_content, map_content
from steermap.indicators.audit import Audit
from steermap.indicators.curves import Curves, quick_sample, subject_curves
from steermap.indicators.quality import Quality, assess_subject, usable_k
from steermap.indicators.subject import as_subject, data_space
from steermap.neighbors.graph import NeighborGraph
from steermap.neighbors.space import Metric, Space
from steermap.plots.series import first_maps
from steermap.plots.targets import name_of, read_targets
from steermap.runtime.files import whole_file
from steermap.runtime.threads import using_threads
from steermap.tables.table import counted
from steermap.validation.matrix import as_map
from steermap.workflows.comparison import Comparison
from steermap.workflows.shuffle import ShuffleTest
from steermap.workflows.twin import TwinTest

_FEWEST_CURVE_ROWS = 200


@dataclass(frozen=True)
class Report:
    """A finished page. A notebook shows it inline; `html` is the whole file."""

    title: str
    html: str = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the page, whole or not at all."""
        with whole_file(path) as draft:
            draft.write_bytes(self.html.encode(errors="replace"))
        return Path(path)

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
    target: str | Sequence[str] = "auto",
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
    audit: Audit | None = None,
    shuffle: ShuffleTest | None = None,
    twin: TwinTest | None = None,
    notes: Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    title: str | None = None,
    n_jobs: int | None = None,
) -> Report:
    """Make the page for a map from any tool, or for a comparison.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The data; or its distances, with `metric="precomputed"`.
    Z : array-like of shape (n_samples, n_components), or Comparison
        The map, or what `compare` returned.
    y : array-like of shape (n_samples,) or (n_samples, 2), optional
        A class or a number for each row, or one column of each. Some may be missing. A comparison
        brings its own.
    target : {"auto", "classes", "continuous"} or a list of them, default="auto"
        How to read `y`, or each of its columns. "auto" shades by numbers that look like
        measurements, not class codes.
    target_name : str, optional
        What the page calls a continuous `y`. By default its name, if it is a series.
    path : str or path, optional
        Where to write the page.
    ids : array-like of shape (n_samples,), optional
        A name for each row. By default a pandas frame's index, or row numbers from 0.
    columns : data frame or dict, optional
        More to show of each row and to colour by.
    feature_names : sequence of str, optional
        By default a data frame's own, or column numbers from 0.
    metric, k
        As for `assess`.
    graph, quality, curves, audit : optional
        Results already at hand for this data and map, which are then not computed again.
    shuffle, twin : optional
        The results of `shuffle_test` and `twin_test`, which are never run unasked.
    notes : sequence of str
        Sentences for the page's "What was read".
    settings : dict, optional
        Names and values for its "Settings", such as `model.get_params()`. If they include
        SteerMap's `steering_`, the page says whether the map was steered, and how strongly.
    title : str, optional
        The page's heading.
    n_jobs : int, optional
        The number of threads; all cores by default.

    Returns
    -------
    Report
    """
    with using_threads(n_jobs):
        space = data_space(X, metric, graph)
        _check_rows(Z, space.n_rows, quality=quality, curves=curves, audit=audit)
        labels, measurements = read_targets(Z, y, space.n_rows, target)
        source = Source(
            space=space,
            labels=labels,
            measurements=measurements,
            target_name=name_of(y, target_name),
            ids=as_column("ids", _default_ids(X, space) if ids is None else ids, space.n_rows),
            columns=as_columns(columns, space.n_rows),
            feature_names=_feature_names(X, feature_names, space),
            evidence=gather_evidence(space, labels, audit),
        )
        if _compares(Z):
            content, k = comparison_content(source, Z), Z.k
        else:
            k = usable_k(k, space.n_rows) if quality is None else quality.k
            fit = Fit(shuffle, twin, (settings or {}).get("steering_"))
            content = _scored_map(source, Z, k, quality, curves, fit)

    title = title or ("Maps compared" if _compares(Z) else "Map report")
    notes = [notes] if isinstance(notes, str) else list(notes) or [_described(source)]
    settings = {"metric": getattr(metric, "__name__", metric), **(settings or {}), "k": k}
    page = Report(title, render(title=title, notes=notes, settings=settings, **content))
    if path is not None:
        page.save(path)
    return page


def _compares(Z: Any) -> bool:
    return isinstance(Z, Comparison)


def _scored_map(
    source: Source,
    Z: Any,
    k: int,
    quality: Quality | None,
    curves: Curves | None,
    fit: Fit,
) -> Content:
    subject = as_subject(source.space, Z, source.labels, source.measurements)
    if quality is None:
        quality = assess_subject(subject, k, "auto", np.random.default_rng(0))
    if curves is None:
        n_scored = quick_sample(subject.n_rows, _FEWEST_CURVE_ROWS)
        curves = subject_curves(subject, n_scored, np.random.default_rng(0))
    return map_content(source, subject.layout.matrix, quality, curves, fit)


def _check_rows(Z: Any, n_rows: int, **results: Quality | Curves | Audit | None) -> None:
    """Before any work, refuse a map or a result that is of other data."""
    for positions in first_maps(Z).values() if _compares(Z) else [Z]:
        as_map(positions, n_rows)
    for name, result in results.items():
        if result is not None and result.n_rows != n_rows:
            raise ValueError(f"{name} is of {result.n_rows} rows, but the data has {n_rows}")


def _default_ids(X: Any, space: Space) -> Any:
    return X.index if hasattr(X, "iloc") else np.arange(space.n_rows)


def _feature_names(X: Any, given: Sequence[str] | None, space: Space) -> list[str]:
    if space.metric == "precomputed":
        return []
    n_features = space.matrix.shape[1]
    names = getattr(X, "columns", None) if given is None else given
    if names is None:
        return [f"feature {index}" for index in range(n_features)]
    if len(names) != n_features:
        raise ValueError(f"feature_names has {len(names)} names, but X has {n_features} columns")
    return [str(name) for name in names]


def _described(source: Source) -> str:
    n_features = len(source.feature_names)
    held = counted(n_features, "feature") if n_features else "distances"
    given = [("labels", source.labels), ("a continuous target", source.measurements)]
    labelled = " and ".join(name for name, column in given if column is not None) or "no labels"
    return f"{source.space.n_rows:,} rows of {held}, with {labelled}."
