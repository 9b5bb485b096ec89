"""The page as one file: its template filled, with every style and script inside."""

import html
import os
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

import steermap
from steermap.runtime.files import user_path, whole_file

_STYLES = ("page.css", "sections.css", "explorer.css", "side.css", "print.css")
# They become one script, in this order, and share its scope.
_SCRIPTS = (
    *("data.js", "columns.js", "features.js", "cuts.js", "state.js"),  # What the page knows.
    *("work.js", "storage.js"),  # What the reader decides.
    *("sample.js", "valley.js", "contrast.js"),  # Statistics of two groups.
    *("dom.js", "thumbnails.js", "download.js"),  # Building blocks.
    *("view.js", "dots.js", "names.js", "annotations.js", "map.js", "gestures.js"),  # The map.
    *("figure.js", "export.js"),  # Its pictures.
    *("legend.js", "search.js", "filters.js", "point.js", "review.js"),  # Beside it.
    *("selection.js", "comparison.js"),
    *("table.js", "clusters.js", "groups.js", "changes.js", "curves.js", "audit.js"),  # Below it.
    *("notebook.js", "main.js"),  # The start.
)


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
    # Each row's group in the finest cut that the page offers.
    _leaves: Any = field(default=None, repr=False, compare=False)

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
            f'<iframe title="{html.escape(self.title)}" srcdoc="{html.escape(self.html)}" '
            'sandbox="allow-scripts allow-downloads allow-modals" '
            'style="width: 100%; height: 900px; border: 0"></iframe>'
        )


def render(**content: Any) -> Report:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    # A browser would refuse JSON with NaN in it, and show an empty page.
    environment.policies["json.dumps_kwargs"] = {"allow_nan": False}
    page = environment.from_string(assets("page.html")).render(
        style=assets(*_STYLES), script=assets(*_SCRIPTS), version=steermap.__version__, **content
    )
    return Report(content["title"], page)


def assets(*names: str) -> str:
    folder = files("steermap.html") / "assets"
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in names)
