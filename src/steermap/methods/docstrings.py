"""Completes an estimator's docstring, so that text for shared parameters is written once."""

import re
import textwrap
from collections.abc import Collection
from dataclasses import Field, fields
from inspect import cleandoc, signature
from typing import Any, TypeVar

from steermap.methods.compatibility import compatibility_fields

Class = TypeVar("Class", bound=type)

# Fields that several estimators have, though no common base class does.
_SHARED = """
Parameters
----------
perplexity : float, default=30.0
    The effective number of neighbours of each point. Larger values keep more of the
    coarse structure and take longer. It is lowered, with a warning, on small data.
global_weight : float, default=0.0
    The strength of a pull towards the PCA layout, which keeps clusters where the data has
    them. 0.0005 costs little local detail.
n_landmarks : int, "auto" or None, default="auto"
    The number of random rows from which shortest paths are computed. None uses all rows.
    "auto" uses all rows up to 3,000, and 300 on larger data.

Attributes
----------
landmarks_ : ndarray of shape (n_landmarks,)
    The indices of the rows that were used as landmarks.
n_neighbors_ : int
    The number of neighbours used, which is below `n_neighbors` on very small data.
repulsion_weight_ : float
    The weight of absent edges in the loss.
"""

_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
_ENTRY = re.compile(r"^(\w+)( : .*)((?:\n +.*|\n(?=\n +))*)", re.MULTILINE)


def with_shared_docs(cls: Class) -> Class:
    """Add the inherited and shared entries to the Parameters and Attributes of a dataclass.

    A class's own entry wins. One with no description changes only the type or the default.
    Parameters that exist only for compatibility go under Other Parameters.
    """
    others = compatibility_fields(cls)
    _list_last(cls, others)
    summary, own = _split(cls.__doc__)
    if not own:  # Python was run with -OO, which removes docstrings.
        return cls
    shared = _split(_SHARED)[1]
    bases = [base for base in reversed(cls.__mro__[1:]) if "__dataclass_fields__" in vars(base)]
    sources = [*(_split(base.__doc__)[1] for base in bases), own]
    declared: Any = fields(cls)

    parameters = _entries("Parameters", [shared, *sources])
    taken = (field for field in declared if field.init and field.name not in others)
    in_order = sorted(taken, key=lambda field: field.kw_only)
    attributes = _entries("Attributes", sources)
    for name, entry in _entries("Attributes", [shared]).items():
        if any(field.name == name for field in declared):
            attributes.setdefault(name, entry)

    merged = {
        "Parameters": "\n".join(parameters[field.name] for field in in_order),
        "Attributes": "\n".join(attributes.values()),
    }
    if others:
        merged["Other Parameters"] = "\n".join(map(_other_entry, others.values()))
    sections = merged | {title: text for title, text in own.items() if title not in merged}
    blocks = [f"{title}\n{'-' * len(title)}\n{text}" for title, text in sections.items()]
    cls.__doc__ = "\n\n".join([summary, *blocks]) + "\n"
    return cls


def _list_last(cls: Any, names: Collection[str]) -> None:
    """Move these keyword-only parameters to the end of the signature that help() shows."""
    if names:
        found = signature(cls.__init__)
        in_order = sorted(found.parameters.values(), key=lambda each: each.name in names)
        cls.__init__.__signature__ = found.replace(parameters=in_order)


def _other_entry(field: Field[Any]) -> str:
    kind = field.type.__name__ if isinstance(field.type, type) else str(field.type)
    kind = re.sub(r"\[.*\]", "", kind).replace(" | ", " or ")
    text = textwrap.indent(textwrap.fill(field.metadata["compatibility"], 88), "    ")
    default = repr(field.default).replace("'", '"')
    return f"{field.name} : {kind}, default={default}\n{text}"


def _split(docstring: str | None) -> tuple[str, dict[str, str]]:
    """Return the text before the first heading, and the text under each heading."""
    summary, *rest = (part.strip("\n") for part in _HEADING.split(cleandoc(docstring or "")))
    return summary, dict(zip(rest[::2], rest[1::2], strict=True))


def _entries(title: str, sources: list[dict[str, str]]) -> dict[str, str]:
    """Return each name's whole entry in a section. Later sources override earlier ones."""
    types: dict[str, str] = {}
    descriptions: dict[str, str] = {}
    for sections in sources:
        for name, kind, description in _ENTRY.findall(sections.get(title, "")):
            types[name], descriptions[name] = kind, description or descriptions[name]
    return {name: name + types[name] + descriptions[name] for name in types}
