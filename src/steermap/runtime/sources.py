"""A key for compiled code, which changes with any source file that the code may depend on."""

import hashlib
import re
from functools import cache
from pathlib import Path

_PACKAGES = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (steermap[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def fingerprint(module: str) -> str:
    """Return a hash of a module's source, and of all that it imports from steermap in turn."""
    seen, waiting = {module}, [module]
    while waiting:
        found = _read(waiting.pop())[1] - seen
        seen |= found
        waiting.extend(found)
    return hashlib.sha256(b"".join(_read(name)[0] for name in sorted(seen))).hexdigest()[:12]


@cache
def _read(module: str) -> tuple[bytes, frozenset[str]]:
    """Return a module's hash, and the names of the modules that it may import."""
    try:
        source = (_PACKAGES / f"{module.replace('.', '/')}.py").read_bytes()
    except OSError:  # A package, or a name that is not a module.
        return b"", frozenset()
    imported = set()
    for parent, names in _IMPORT.findall(source):
        imported.add(parent.decode())
        if (_PACKAGES / parent.decode().replace(".", "/")).is_dir():
            imported.update(f"{parent.decode()}.{n}" for n in re.findall(r"\w+", names.decode()))
    return hashlib.sha256(source).digest(), frozenset(imported)
