"""Clear errors for a damaged file, and for a format whose library is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from steermap.runtime.wording import first_line


@contextmanager
def damage_errors(
    path: Path, kind: str, *errors: type[BaseException], advice: str = "Copy or save it again."
) -> Iterator[None]:
    """Explain the `errors` that a library raises for a file that is not a whole one of its kind."""
    try:
        yield
    except MemoryError:
        raise
    except errors as error:
        raise ValueError(
            f"{path.name} is damaged, cut short or not {kind} "
            f"({first_line(error)[:120].rstrip('.')}). {advice}"
        ) from error


def import_extra(module: str, extra: str, subject: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise ValueError(
            f"{subject} need {module}, which is missing. Run `pip install {module}`, or install "
            f"steermap with its extra: `pip install 'steermap[{extra}]'`."
        ) from error
