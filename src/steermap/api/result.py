"""`Analysis`: the result of `analyze`, and its views."""

import json
import os
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property, partial
from html import escape
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from steermap.analysis import result_tables as tables
from steermap.analysis.conditions import ABUNDANCE_FILE
from steermap.analysis.h5ad import H5AD_FILE, write_h5ad, writes_h5ad
from steermap.analysis.of_map import MapAnalysis
from steermap.analysis.output import MODEL_FILE, results_folder
from steermap.analysis.summary import map_summary
from steermap.api.figure_files import FIGURE_FILES, FigureOptions, colors_by_class
from steermap.html.page import map_page
from steermap.html.rendering import Report
from steermap.model_file.saving import save_bundle
from steermap.runtime.background import in_background
from steermap.runtime.files import user_path, whole_file
from steermap.runtime.notices import warn
from steermap.runtime.progress import stage
from steermap.runtime.threads import using_threads
from steermap.runtime.wording import listed
from steermap.tables.csv_writer import write_csv
from steermap.validation.labels import Labels
from steermap.validation.matrix import to_dense
from steermap.validation.stored import StoredMatrix
from steermap.validation.targets import Measurements

if TYPE_CHECKING:
    from steermap.html.widget import View

_SCORE_FILES = (
    *("quality.json", tables.CLUSTERS_FILE, tables.ISLANDS_FILE),
    *(tables.GAPS_FILE, tables.SUSPECTS_FILE, tables.DUPLICATES_FILE, ABUNDANCE_FILE),
)


@dataclass(kw_only=True, eq=False, repr=False)
class Analysis(MapAnalysis):
    """The result of `analyze`: a map, and the evidence of what can be believed in it.

    Print it for a summary. As the last value of a notebook cell, it shows the figure too.

    Attributes
    ----------
    data : Dataset
        What was mapped.
    embedding : ndarray of shape (n_samples, n_components)
        The map.
    model : estimator or None
        The fitted estimator, or None if the map was given.
    quality : Quality
        The map's scores.
    clusters : Clusters
        The groups that the data has, or as many as were asked for.
    abundance : Abundance or None
        The regions and clusters that differ between the conditions, or None without any.
    islands : Islands
        The map's islands, and whether the data supports the gaps between them.
    audit : LabelAudit or None
        The labels that are probably wrong, or None without labels.
    duplicates : polars.DataFrame
        The pairs of rows that are exact or near copies, as from `steermap.duplicates`.
    shuffle : ShuffleTestResult or None
        The shuffle test of a map that labels steered.
    twin : TwinTestResult or None
        The twin test of such a map.
    unsteered : ndarray of shape (n_samples, n_components) or None
        The same data mapped without labels.
    batches : BatchEffect or None
        How well the batches mix, and the neighbours kept, before and after the correction.
    uncorrected : ndarray of shape (n_samples, n_components) or None
        The same data mapped without the correction.
    cautions : list of str
        Any reasons to doubt the classes or the trend that the map shows.
    rows : polars.DataFrame
        Each row's id, position, label, scores and cluster, as in map.csv.

    Examples
    --------
    >>> import steermap as sm
    >>> from sklearn.datasets import load_iris
    >>> result = sm.analyze(*load_iris(return_X_y=True), method="pca")
    >>> result.rows.columns[:4]
    ['id', 'map_1', 'map_2', 'label']
    """

    @cached_property
    def rows(self) -> pl.DataFrame:
        """Each row's id, position, label, scores and cluster, as in map.csv."""
        return tables.rows_table(self)

    def plot(self, color: str | None = None, **options: Any) -> Any:
        """Draw the map, with its classes or its clusters named.

        Parameters
        ----------
        color : str, optional
            The name of a feature, a kept column or a column of `rows`, to colour the map by.
        **options
            Any argument of `steermap.plot`, such as `highlight`, `size` or `ax`. `split` may be
            a name too.

        Returns
        -------
        Axes
            The axes drawn on.

        Examples
        --------
        >>> import steermap as sm
        >>> from sklearn.datasets import load_iris
        >>> sm.analyze(load_iris().data, method="pca").plot(title="Iris").get_title()
        'Iris'
        """
        from steermap.plots.figures import plot  # Matplotlib is slow to import.
        from steermap.plots.groups import as_names

        if color is not None:
            options = {"y": self._column(color), "target_name": color} | options
        if isinstance(options.get("split"), str):
            options["split"] = self._column(options["split"])
        y = options.get("y", self.data.shown)
        highlights = bool(as_names(options.get("highlight")))
        shows_clusters = (highlights or not isinstance(y, Labels)) and "islands" not in options
        own: dict[str, Any] = {
            "y": y,
            "title": self.title,
            "target_name": self.data._name_of(y) if y is self.data.shown else None,
            "clusters": self.clusters if shows_clusters else None,
            "islands": self.islands if highlights else None,
            "steered": self.quality if self.is_steered else None,
            "palette": self.palette,
        }
        return plot(self.embedding, **(own | options))

    def _column(self, name: str) -> Any:
        data = self.data
        columns: dict[str, Any] = {c.name: c for c in (*self.rows, *data.study, *self.columns)}
        columns |= {data._name_of(c): c for c in (self.classes, self.measurements) if c}
        if name in columns:
            return columns[name]
        features = self.features
        names = (
            features and not isinstance(features.values, StoredMatrix) and features.names
        ) or []
        if features is None or name not in names:
            near = get_close_matches(name, [*columns, *names]) or list(columns)
            raise ValueError(f"the result has no column {name!r}. It has {listed(near)}.")
        return Measurements(to_dense(features.values[:, [names.index(name)]]).ravel().astype(float))

    def report(self, path: str | os.PathLike[str] | None = None) -> Report:
        """Make the interactive, offline page on this map.

        Parameters
        ----------
        path : str or path-like, optional
            The file to write the page to. By default, no file is written.

        Returns
        -------
        Report
            The page, which a notebook displays inline.

        Examples
        --------
        >>> import steermap as sm
        >>> from sklearn.datasets import load_iris
        >>> sm.analyze(load_iris().data, method="pca").report("iris.html")
        Report(title='PCA map of an array')
        """
        with using_threads(None):
            page = map_page(self)
        if path is not None:
            page.save(path)
        return page

    def explore(self) -> "View":
        """Show the page as a notebook widget, to select rows and correct labels by hand.

        Returns
        -------
        widget
            As from `steermap.explore`, with `selection`, `labels` and `decisions`.

        Examples
        --------
        >>> import steermap as sm
        >>> from sklearn.datasets import load_iris
        >>> sm.analyze(load_iris().data, method="pca").explore().selection
        []
        """
        from steermap.html.widget import View  # It needs an extra.

        return View(self.report(), self.classes, len(self.embedding))

    def write(
        self,
        folder: str | os.PathLike[str],
        *,
        figure: str | Sequence[str] = (),
        highlight: Any = None,
        size: Any = None,
        model_rows: int | None = None,
    ) -> Path:
        """Write the files of ``steermap map``, or of ``steermap assess`` if the map was given.

        Earlier results in the folder are replaced only once all the new ones are complete.

        Parameters
        ----------
        folder : str or path-like
            Where the results go. It is made if it does not exist.
        figure : {"svg", "pdf"} or list of these, default=()
            The formats in which to write the figure, besides PNG.
        highlight : name or sequence of names, optional
            The classes, or the clusters, to colour and name in the figure.
        size : float or pair of float, optional
            The figure's width, or its width and height, in millimetres.
        model_rows : int, optional
            Keep only this many representative rows in the model file.

        Returns
        -------
        Path
            The folder.

        Examples
        --------
        >>> import steermap as sm
        >>> from sklearn.datasets import load_iris
        >>> folder = sm.analyze(load_iris().data, method="pca").write("iris")
        >>> (folder / "map.csv").exists()
        True
        """
        folder, names = user_path(folder), result_files(self.model is not None)
        figures = FigureOptions.of(figure, highlight, size)
        with results_folder(folder, names, self.data.files) as unfinished:
            self._write_files(unfinished / names[0], figures, model_rows)
        return folder

    def _write_files(self, rows_file: Path, figures: FigureOptions, model_rows: int | None) -> None:
        beside, data = rows_file.with_name, self.data
        drawing = in_background(partial(self._write_figures, rows_file.parent, figures))
        with stage("Writing the results", by_tasks=False), drawing:
            if self.model is not None:
                self._write_model(beside(MODEL_FILE), model_rows)
            write_csv(self.rows, rows_file)
            if writes_h5ad(self):
                write_h5ad(self, self.rows, beside(H5AD_FILE))
            write_csv(tables.clusters_table(self.clusters), beside(tables.CLUSTERS_FILE))
            write_csv(tables.islands_table(self.islands), beside(tables.ISLANDS_FILE))
            write_csv(tables.gaps_table(self.islands), beside(tables.GAPS_FILE))
            write_csv(tables.duplicates_table(self), beside(tables.DUPLICATES_FILE))
            if self.abundance is not None:
                write_csv(tables.abundance_table(self.abundance), beside(ABUNDANCE_FILE))
            if self.audit is not None:
                suspects = tables.suspects_table(self.rows, self.audit, data.text)
                write_csv(suspects, beside(tables.SUSPECTS_FILE))
            with whole_file(beside("quality.json")) as file:
                document = tables.quality_document(self) | {"colors": colors_by_class(self)}
                file.write_text(json.dumps(document, indent=2, default=str) + "\n")
            self.report(beside("report.html"))

    def _write_model(self, path: Path, max_rows: int | None) -> None:
        try:
            save_bundle(self._bundle(), path, max_rows)
        except ValueError as error:  # Such as a function as the metric. The rest is still wanted.
            warn(f"{MODEL_FILE} is not written: {error}")

    def _write_figures(self, folder: Path, figures: FigureOptions) -> None:
        from steermap.plots.canvas import OFFSCREEN
        from steermap.plots.conditions import plot_effect, plot_shares
        from steermap.plots.images import write_figure
        from steermap.plots.markers import plot_markers

        def write(name: str, ax: Any) -> None:
            write_figure([folder / f"{name}.{suffix}" for suffix in figures.formats], ax)

        plot = partial(self.plot, ax=OFFSCREEN, highlight=figures.highlight, size=figures.size)
        write("map", plot())
        if len(self.clusters.markers):
            write("markers", plot_markers(self.clusters, ax=OFFSCREEN))
        if self.abundance is not None:
            write("abundance", plot_effect(self.embedding, self.abundance))
            write("shares", plot_shares(self.abundance))
        if "split" in self.data.study:
            write("split", plot(split=self.data.study["split"])[0])

    def __repr__(self) -> str:
        return map_summary(self)

    def _repr_html_(self) -> str:
        from steermap.plots.images import map_axes

        picture = BytesIO()
        self.plot(ax=map_axes()).figure.savefig(picture, format="png", dpi=110)
        source = f"data:image/png;base64,{b64encode(picture.getvalue()).decode()}"
        return f'<pre>{escape(repr(self))}</pre><img alt="The map" src="{source}">'


def result_files(is_fitted: bool) -> list[str]:
    """The files that an analysis can write, with that of its rows first."""
    # A map that was given often lies in map.csv, which must stay.
    own = ["map.csv", "sample.csv", MODEL_FILE, H5AD_FILE] if is_fitted else ["rows.csv"]
    return [*own, *_SCORE_FILES, *FIGURE_FILES, "report.html"]
