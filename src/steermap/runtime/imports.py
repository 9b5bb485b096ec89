"""Faster imports for the command, which has its process to itself. The library never uses this."""

import builtins
import gc
import importlib
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any

# Modules that take as long to import as all the rest, and that the default map does not use.
# With each go the functions that are imported from it by name. Any other name loads it at once.
_RARELY_USED = {
    "pandas": (),  # scikit-learn imports these two.
    "scipy.stats": (),
    "scipy.optimize": ("curve_fit", "minimize"),
    "sklearn.metrics": ("pairwise_distances",),
}


class _Deferred:
    """Stands for a module, and imports it when it is first used."""

    def __init__(self, module: str, functions: Sequence[str] = ()) -> None:
        self._module = module
        for function in functions:
            setattr(self, function, partial(self._call, function))

    def __getattr__(self, name: str) -> Any:
        return getattr(importlib.import_module(self._module), name)

    def _call(self, function: str, /, *arguments: Any, **options: Any) -> Any:
        return self.__getattr__(function)(*arguments, **options)


@contextmanager
def quick_imports(deferred: Mapping[str, Sequence[str]] = _RARELY_USED) -> Iterator[None]:
    """Imports in this block put off those of the `deferred` modules, and collect no garbage."""
    usual_import, was_collecting = builtins.__import__, gc.isenabled()

    def import_(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        if level == 0 and name in deferred and name not in sys.modules:
            package = name.partition(".")[0]
            if fromlist and set(fromlist) <= set(deferred[name]):
                return _Deferred(name, fromlist)
            if not fromlist and name == package and find_spec(name):
                return _Deferred(name)
            if not fromlist and package == "scipy":  # It imports its subpackages on first use.
                return usual_import(package)
        return usual_import(name, globals, locals, fromlist, level)

    builtins.__import__ = import_
    gc.disable()
    try:
        yield
    finally:
        builtins.__import__ = usual_import
        gc.freeze()  # What imports create never dies, so later collections can skip it.
        if was_collecting:
            gc.enable()
