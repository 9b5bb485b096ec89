"""Import a library that only an extra installs."""

from importlib import import_module
from typing import Any


def import_extra(module: str, extra: str, subject: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise ValueError(
            f"{subject} need {module}, which is missing. Run `pip install {module}`, or install "
            f"steermap with its extra: `pip install 'steermap[{extra}]'`."
        ) from error
