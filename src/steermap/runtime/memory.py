"""Refuse a job that cannot fit, before it allocates."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

_SURELY_FITS = 64 << 20
_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")


class TooLargeError(MemoryError, ValueError):
    """The job needs more memory than this process can have."""


def available_memory() -> int:
    """Bytes left, under the machine's, the container's and the process's own limits."""
    used = psutil.Process().memory_info()
    room = [psutil.virtual_memory().available]
    room.extend(limit - used.rss for limit in _cgroup_limits())
    if sys.platform != "win32":
        import resource

        for kind, spent in (resource.RLIMIT_AS, used.vms), (resource.RLIMIT_DATA, used.rss):
            if (cap := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                room.append(cap - spent)
    return max(0, min(room))


def _cgroup_limits() -> Iterator[int]:
    """Yield the limits of this process's cgroups and their ancestors, such as a Slurm job's."""
    lines = re.findall(r"^\d+:(?:[^:]*memory[^:]*)?:/.*", _read(_OWN_CGROUPS), re.MULTILINE)
    groups = {PurePosixPath(line.partition(":/")[2]) for line in [*lines, ""]}
    for folder in {each for group in groups for each in (group, *group.parents)}:
        version_1 = _CGROUP_ROOT / "memory" / folder / "memory.limit_in_bytes"
        for path in version_1, _CGROUP_ROOT / folder / "memory.max":
            if (limit := _read(path).strip()).isdigit():
                yield int(limit)


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""


def require_memory(n_bytes: float, job: str, instead: str) -> None:
    """Raise unless `n_bytes` fit. `instead` is a sentence that says what to do."""
    if n_bytes > _SURELY_FITS and n_bytes > (available := available_memory()):
        raise TooLargeError(
            f"{job} would need {n_bytes / 1e9:,.1f} GB of memory, "
            f"and {available / 1e9:,.1f} GB is available. {instead}"
        )
