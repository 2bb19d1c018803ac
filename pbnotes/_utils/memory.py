"""Keep temporary arrays small, and refuse what cannot fit in memory before allocating it."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

GIB = 2**30
SYSTEM = Path("/")
#: For control groups of version 2 and 1: their folder, the limit's file, and the name of the use.
_CGROUPS = {"": ("memory.max", "anon"), "memory": ("memory.limit_in_bytes", "total_rss")}


def _room_in_containers() -> Iterator[int]:
    """Yield the bytes left under the limit of each Linux control group that holds this process."""
    membership = SYSTEM / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controller, path = line.split(":", 2)
        own = PurePosixPath(path.lstrip("/"))
        for group in (own, *own.parents) if controller in _CGROUPS else ():
            folder, (limit, use) = (
                SYSTEM / "sys/fs/cgroup" / controller / group,
                _CGROUPS[controller],
            )
            with suppress(OSError, ValueError, KeyError):  # Hidden from here, or "max".
                uses = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield int((folder / limit).read_text()) - int(uses[use])


def free_memory() -> int:
    """Return the bytes that the host, the container and `ulimit` all leave to this process."""
    room = [psutil.virtual_memory().available, *_room_in_containers()]
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        if (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            room.append(limit - process.memory_info().vms)
    return max(min(room), 0)


def require_floats(count: int, purpose: str, way_out: str) -> None:
    """Raise ValueError unless `count` float64 numbers fit in the memory that is free now."""
    needed = 8 * count
    if needed > GIB / 16 and needed > (free := free_memory()):
        raise ValueError(
            f"{purpose} needs {needed / GIB:,.1f} GiB, and the limit is the {free / GIB:,.1f} GiB "
            f"of free memory. {way_out}"
        )


def batches(n: int, width: int) -> list[slice]:
    """Split n rows of `width` numbers into slices of about 16 MB."""
    step = max(1, 2**21 // max(width, 1))
    return [slice(start, start + step) for start in range(0, n, step)]
