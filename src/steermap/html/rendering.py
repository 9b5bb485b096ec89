"""The page as one string: its template filled, with every style and script inside."""

from importlib.resources import files
from typing import Any

import jinja2

import steermap

_STYLES = ("page.css", "sections.css", "explorer.css", "side.css", "print.css")
# They become one script, in this order, and share its scope.
_SCRIPTS = (
    *("data.js", "columns.js", "features.js", "state.js", "labels.js"),  # What the page knows.
    *("valley.js", "contrast.js"),  # Statistics of two groups.
    *("dom.js", "thumbnails.js", "download.js"),  # Building blocks.
    *("view.js", "dots.js", "annotations.js", "map.js", "gestures.js", "figure.js"),  # The map.
    *("legend.js", "search.js", "point.js", "selection.js", "comparison.js"),  # Beside it.
    *("islands.js", "curves.js", "audit.js", "notebook.js", "main.js"),  # Below it, and the start.
)


def render(**content: Any) -> str:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    # A browser would refuse JSON with NaN in it, and show an empty page.
    environment.policies["json.dumps_kwargs"] = {"allow_nan": False}
    return environment.from_string(assets("page.html")).render(
        style=assets(*_STYLES), script=assets(*_SCRIPTS), version=steermap.__version__, **content
    )


def assets(*names: str) -> str:
    folder = files("steermap.html") / "assets"
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in names)
