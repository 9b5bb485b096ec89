"""Make the library's errors, warnings and notes name flags instead of Python arguments."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager

from steermap.runtime.arguments import argument_style


def as_flag(name: str, value: object) -> str:
    """Return an argument as it is typed in a shell: `header=True` is `--header yes`."""
    flag = "--" + name.replace("_", "-")
    if isinstance(value, bool):
        value = "yes" if value else "no"
    return flag if value is None else f"{flag} {shlex.quote(str(value))}"


@contextmanager
def arguments_as_flags() -> Iterator[None]:
    token = argument_style.set(as_flag)
    try:
        yield
    finally:
        argument_style.reset(token)
