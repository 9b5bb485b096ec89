"""Refuse a job that cannot fit, before it allocates."""

import sys
from pathlib import Path

import psutil

_SURELY_FITS = 64 << 20
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class TooLargeError(MemoryError, ValueError):
    """The job needs more memory than this process can have."""


def available_memory() -> int:
    """Bytes left, under the machine's, the container's and the process's own limits."""
    used = psutil.Process().memory_info()
    room = [psutil.virtual_memory().available]
    for path in map(Path, _CGROUP_LIMITS):
        if path.is_file() and (limit := path.read_text().strip()).isdigit():
            room.append(int(limit) - used.rss)
    if sys.platform != "win32":
        import resource

        for kind, spent in (resource.RLIMIT_AS, used.vms), (resource.RLIMIT_DATA, used.rss):
            if (cap := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                room.append(cap - spent)
    return max(0, min(room))


def require_memory(n_bytes: float, job: str, instead: str) -> None:
    """Raise unless `n_bytes` fit. `instead` is a sentence that says what to do."""
    if n_bytes > _SURELY_FITS and n_bytes > (available := available_memory()):
        raise TooLargeError(
            f"{job} would need {n_bytes / 1e9:,.1f} GB of memory, "
            f"and {available / 1e9:,.1f} GB is available. {instead}"
        )
