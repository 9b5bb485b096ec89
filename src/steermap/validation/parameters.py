"""Checks on parameters, with errors that say what was found and what is allowed."""

import math
from collections.abc import Collection
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, TypeAlias, TypeVar

import numpy as np

from steermap.runtime.notices import warn

Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None
Number = TypeVar("Number", int, float)


def check_whole(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number, at least {least}; got {value!r}")
    return int(value)


def check_range(name: str, value: Any, least: float = 0, most: float = math.inf) -> float:
    if not _is_number(value) or not least <= value <= most:
        allowed = f"at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
        raise ValueError(f"{name} must be a number, {allowed}; got {value!r}")
    return float(value)


def check_auto_or_range(name: str, value: Any, most: float = math.inf) -> float | None:
    """None stands for "auto"."""
    if isinstance(value, str):
        check_choice(f"{name}, if it is not a number,", value, ["auto"])
        return None
    return check_range(name, value, most=most)


def check_positive(name: str, value: Any) -> float:
    if not _is_number(value) or value <= 0:
        raise ValueError(f"{name} must be a number above 0; got {value!r}")
    return float(value)


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, Integral | np.bool_) or value not in (True, False):
        raise ValueError(f"{name} must be True or False; got {value!r}")
    return bool(value)


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(
            f"{name} must be one of {', '.join(choices)}; got {value!r}."
            + nearest_match(str(value), choices)
        )
    return value


def nearest_match(typed: str, choices: Collection[str]) -> str:
    """A sentence to end an error with, or nothing if no choice is close."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    close = get_close_matches(typed.lower(), by_lower_case, n=1)
    return f" Did you mean {by_lower_case[close[0]]!r}?" if close else ""


def lowered(name: str, value: Number, most: Number, n_rows: int) -> Number:
    """`value`, or with a warning the most that so few rows allow."""
    if value > most:
        warn(f"{name} is lowered from {value:g} to {most:g}, as there are only {n_rows} rows")
    return min(value, most)


def as_generator(random_state: Seed) -> np.random.Generator:
    """A generator that never touches NumPy's global state."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31))
    if random_state is not None and not isinstance(random_state, np.random.Generator):
        check_whole("random_state", random_state, least=0)
    return np.random.default_rng(random_state)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
