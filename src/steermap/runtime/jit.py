"""The two ways in which steermap compiles a function."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

from steermap.runtime.sources import fingerprint

Function = TypeVar("Function", bound=Callable[..., Any])


def _options() -> dict[str, Any]:
    """Return Numba's options. The undocumented ones only save time, so a Numba may lack them.

    Without Numba's runtime, arrays are not reference-counted, so threads that share one don't
    fight over its counter. The price is that compiled code cannot allocate: callers pass scratch.
    """
    undocumented = {"_nrt": False, "no_cfunc_wrapper": True, "no_cpython_wrapper": True}
    known = None
    with suppress(AttributeError):
        known = numba.core.registry.cpu_target.options
    offered = {name: value for name, value in undocumented.items() if hasattr(known, name)}
    return {"nogil": True, "error_model": "numpy", **offered}


_HELPER_OPTIONS = _options()
_OPTIONS = {name: value for name, value in _HELPER_OPTIONS.items() if name != "no_cpython_wrapper"}


def compiled(function: Function) -> Function:
    """Compile a loop that Python calls, and keep it on disk."""
    # Numba names the cache's files after the function, and watches only the function's own file.
    function.__qualname__ += f"_{fingerprint(function.__module__)}"
    try:
        return cast(Function, _ignoring_full_disk(numba.njit(cache=True, **_OPTIONS)(function)))
    except RuntimeError:  # Neither the install nor the user's cache folder can be written.
        return cast(Function, numba.njit(**_OPTIONS)(function))


def inline(function: Function) -> Function:
    """Compile a helper that only compiled functions call, and that becomes part of them."""
    helper = numba.njit(forceinline=True, **_HELPER_OPTIONS)(function)
    return cast(Function, _ignoring_constants(helper))


def _ignoring_full_disk(function: Any) -> Any:
    """Run the compiled code even if saving it fails."""
    with suppress(AttributeError):
        function._cache.save_overload = _without_os_errors(function._cache.save_overload)
    return function


def _without_os_errors(save: Callable[..., None]) -> Callable[..., None]:
    def try_to_save(*arguments: Any) -> None:
        with suppress(OSError):
            save(*arguments)

    return try_to_save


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
