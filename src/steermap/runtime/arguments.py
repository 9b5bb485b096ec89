"""How a message names an argument: as Python code writes it, unless a caller chooses a style.

The name is formatted when the message is built. A finished message is never searched or edited,
so a column name or a cell that it quotes stays as the user wrote it.
"""

from collections.abc import Callable
from contextvars import ContextVar

# What Python code uses in place of an option that only the command has.
_PYTHON_EQUIVALENTS = {"fit_sample": "steermap.sample"}


def _as_keyword(name: str, value: object) -> str:
    keyword = f"{name}={'' if value is None else repr(value)}"
    return f"`{_PYTHON_EQUIVALENTS.get(name, keyword)}`"


argument_style: ContextVar[Callable[[str, object], str]] = ContextVar(
    "steermap_argument_style", default=_as_keyword
)


def argument(name: str, value: object = None) -> str:
    """Return an argument as an error, a warning or a note should show it, such as `sep=';'`."""
    return argument_style.get()(name, value)
