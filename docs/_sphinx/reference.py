"""Write a page in docs/reference for every public name, and link the other pages to them."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from docutils import nodes
from sphinx.addnodes import pending_xref
from sphinx.application import Sphinx

import steermap

SECTIONS = ("Estimators", "Recipes", "Functions", "Results and graphs")
# The pages name scikit-learn's own methods, and leave their description to its manual.
SKLEARN_METHODS = (
    "fit_transform",
    "get_feature_names_out",
    "get_params",
    "set_params",
    "set_output",
)


def public_names(module: ModuleType) -> Iterator[tuple[str, Any]]:
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.ismodule(value):
            yield from public_names(value)
        else:
            yield f"{module.__name__}.{name}", value


PUBLIC = dict(public_names(steermap))


def short(name: str) -> str:
    return name.removeprefix("steermap.")


def file_stem(name: str) -> str:
    """`curves` and `Curves` need different files even where file names ignore case."""
    return f"{name}-class" if inspect.isclass(PUBLIC[name]) else name


def section_of(name: str) -> str:
    value = PUBLIC[name]
    if not inspect.isclass(value):
        return "Functions"
    if not hasattr(value, "fit"):
        return "Results and graphs"
    return "Recipes" if name.endswith("Recipe") else "Estimators"


def own_methods(cls: type) -> list[str]:
    """The public methods that steermap defines, with `fit` first."""
    bases = [base for base in cls.__mro__ if base.__module__.startswith("steermap")]
    names = {name for base in bases for name in vars(base) if name[0] != "_"}
    methods = [
        name
        for name in names
        if inspect.isroutine(member := getattr(cls, name, None))
        and callable(member)  # A cached property counts as a routine.
        and member.__module__.startswith("steermap")
    ]
    return sorted(methods, key=lambda name: (not name.startswith("fit"), name))


def heading(title: str, rule: str = "=") -> str:
    return f"{title}\n{rule * len(title)}\n\n"


def page(name: str) -> str:
    value, (module, _, last) = PUBLIC[name], name.rpartition(".")
    text = heading(short(name)) + f".. currentmodule:: {module}\n\n"
    if not inspect.isclass(value):
        return text + f".. autofunction:: {last}\n"
    # Users do not construct results, so their signatures would only mislead.
    is_result = "Parameters\n" not in (value.__doc__ or "") and not hasattr(value, "fit")
    text += f".. autoclass:: {last}{'()' if is_result else ''}\n\n"
    methods = own_methods(value)
    text += "".join(f"   .. automethod:: {method}\n" for method in methods)
    if others := [f"``{m}``" for m in SKLEARN_METHODS if hasattr(value, m) and m not in methods]:
        text += f"\nFrom scikit-learn it also has {', '.join(others)}.\n"
    return text


def index() -> str:
    text = heading("Classes and functions")
    for section in SECTIONS:
        names = sorted((name for name in PUBLIC if section_of(name) == section), key=str.lower)
        text += heading(section, "-") + ".. list-table::\n\n"
        for name in names:
            summary = " ".join(inspect.getdoc(PUBLIC[name]).partition("\n\n")[0].split())
            text += f"   * - :doc:`{file_stem(name)}`\n     - {summary}\n"
        text += "\n.. toctree::\n   :hidden:\n\n"
        text += "".join(f"   {file_stem(name)}\n" for name in names) + "\n"
    return text


def write_pages(app: Sphinx) -> None:
    folder = Path(app.srcdir, "reference")
    folder.mkdir(exist_ok=True)
    for stale in folder.glob("*.rst"):
        stale.unlink()
    pages = {"index": index()} | {file_stem(name): page(name) for name in PUBLIC}
    for stem, text in pages.items():
        (folder / f"{stem}.rst").write_text(text, "utf-8")


def escape_plain_text(
    app: Sphinx, what: str, name: str, obj: Any, _: Any, lines: list[str]
) -> None:
    """Docstrings are written for `help`: |x| is a length, and (n_features_in_,) is a shape."""
    prose = lines.index("Examples") if "Examples" in lines else len(lines)
    for number, line in enumerate(lines[:prose]):
        lines[number] = re.sub(r"(`+[^`]*`+)|(\||_(?=[,)]))", escaped, line)


def escaped(match: re.Match[str]) -> str:
    code, markup = match.groups()
    return code or f"\\{markup}"


def is_of_a_peer(code: nodes.literal) -> bool:
    """As in "scikit-learn's `MDS`"."""
    before = code.previous_sibling()
    return before is not None and before.astext().rstrip().endswith("-learn's")


def link_names(app: Sphinx, tree: nodes.document) -> None:
    """A bare `apply` or `compare` may be the command, so only api.md has those linked."""
    if app.env.docname.startswith("reference/"):
        return
    targets = {f"sm.{short(name)}": name for name in PUBLIC}
    for name, value in PUBLIC.items():
        if inspect.isclass(value) or app.env.docname == "api":
            targets[name.rpartition(".")[2]] = name
    for code in list(tree.findall(nodes.literal)):
        target = targets.get(code.astext().partition("(")[0])
        if target and isinstance(code.parent, nodes.paragraph) and not is_of_a_peer(code):
            link = pending_xref("", refdomain="py", reftype="obj", reftarget=target, refwarn=True)
            code.replace_self(link)
            link += code


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("builder-inited", write_pages)
    app.connect("autodoc-process-docstring", escape_plain_text, priority=100)  # Before numpydoc.
    app.connect("doctree-read", link_names)
    return {"parallel_read_safe": True}
