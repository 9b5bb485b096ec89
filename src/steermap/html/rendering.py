"""The page as one string: its template filled, with every style and script inside."""

from importlib.resources import files
from typing import Any

import jinja2
from plotly.offline import get_plotlyjs

import steermap

_STYLES = ("page.css", "sections.css", "explorer.css")
# They become one script, in this order, and share its scope.
_SCRIPTS = (
    *("data.js", "state.js", "dom.js", "download.js", "panels.js", "map.js", "legend.js"),
    *("point.js", "selection.js", "curves.js", "audit.js", "main.js"),
)


def render(**content: Any) -> str:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    # A browser would refuse JSON with NaN in it, and show an empty page.
    environment.policies["json.dumps_kwargs"] = {"allow_nan": False}
    return environment.from_string(_assets("page.html")).render(
        style=_assets(*_STYLES),
        script=_assets(*_SCRIPTS),
        plotly=get_plotlyjs(),
        version=steermap.__version__,
        **content,
    )


def _assets(*names: str) -> str:
    folder = files("steermap.html") / "assets"
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in names)
