"""The two ways in which steermap compiles a function.

Every use of Numba's private interface is in this file. tests/runtime/test_jit.py checks each one.
"""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from steermap.runtime.sources import fingerprint

Function = TypeVar("Function", bound=Callable[..., Any])


def _options(**private: bool) -> dict[str, Any]:
    """Return Numba's options. The private ones only save time, so a Numba may lack them.

    Without Numba's runtime, arrays are not reference-counted, so threads that share one don't
    fight over its counter. The price is that compiled code cannot allocate: callers pass scratch.
    """
    private |= {"_nrt": False, "no_cfunc_wrapper": True}
    known = None
    with suppress(AttributeError):
        known = numba.core.registry.cpu_target.options
    offered = {name: value for name, value in private.items() if hasattr(known, name)}
    return {"nogil": True, "error_model": "numpy", **offered}


def compiled(function: Function) -> Function:
    """Compile a loop that Python calls, and keep it on disk."""
    # Numba names the cache's files after the function, and watches only the function's own file.
    function.__qualname__ += f"_{fingerprint(function.__module__)}"
    loop = numba.njit(**_options())(function)
    # RuntimeError: neither the install nor the user's cache folder can be written.
    with suppress(RuntimeError, AttributeError):
        loop.enable_caching()
        # On a full disk, run the code even though it cannot be saved.
        loop._cache.save_overload = _without_os_errors(loop._cache.save_overload)
    return cast(Function, loop)


def inline(function: Function) -> Function:
    """Compile a helper that only compiled functions call, and that becomes part of them."""
    helper = numba.njit(forceinline=True, **_options(no_cpython_wrapper=True))(function)
    with suppress(AttributeError):
        helper.get_call_template = _ignoring_constants(helper.get_call_template)
    return cast(Function, helper)


def cache_folder(function: Any) -> Path | None:
    """Where the code of a `compiled` function is kept, if anywhere."""
    with suppress(AttributeError, TypeError):
        return Path(function.stats.cache_path)
    return None


def _without_os_errors(save: Callable[..., None]) -> Callable[..., None]:
    def try_to_save(*arguments: Any) -> None:
        with suppress(OSError):
            save(*arguments)

    return try_to_save


def _ignoring_constants(resolve: Callable[..., Any]) -> Callable[..., Any]:
    """Compile once for all integers, not again for each constant that a caller passes.

    Numba also takes a counter for its first value, until it has seen the loop. LLVM folds true
    constants anyway.
    """

    def resolve_plainly(kinds: Any, *others: Any, **options: Any) -> Any:
        return resolve(tuple(getattr(k, "literal_type", k) for k in kinds), *others, **options)

    return resolve_plainly
