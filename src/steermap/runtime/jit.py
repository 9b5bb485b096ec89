"""The two ways in which steermap compiles a function."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime, arrays are not reference-counted, so threads that share one don't
# fight over its counter. The price is that compiled code cannot allocate: callers pass scratch.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def compiled(function: Function) -> Function:
    """Compile a loop that Python calls, and keep it on disk."""
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # Neither the install nor the user's cache folder can be written.
        return cast(Function, numba.njit(**_OPTIONS)(function))


def inline(function: Function) -> Function:
    """Compile a helper that only compiled functions call, and that becomes part of them."""
    compile_ = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)
    return cast(Function, _ignoring_constants(compile_(function)))


def _ignoring_constants(helper: Any) -> Any:
    """Compile once for all integers, not again for each constant that a caller passes.

    Numba also takes a counter for its first value, until it has seen the loop. LLVM folds true
    constants anyway. The method is not a documented one: without it, compiling only takes longer.
    """
    resolve = getattr(helper, "get_call_template", None)

    def resolve_plainly(kinds: Any, *others: Any, **options: Any) -> Any:
        if isinstance(kinds, tuple | list):
            kinds = tuple(getattr(kind, "literal_type", kind) for kind in kinds)
        return cast(Any, resolve)(kinds, *others, **options)

    if resolve is not None:
        helper.get_call_template = resolve_plainly
    return helper
