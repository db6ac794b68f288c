"""Refusing what will not fit in memory, before any of it is allocated."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil

from neurocompile.errors import Error, ModelError

# Anything smaller goes unasked, so that a check costs nothing in a loop.
TRIFLE = 2**26


@cache
def installed_memory() -> int:
    """The computer's, or a container's or a batch job's share of it."""
    return min([psutil.virtual_memory().total, *group_limits()])


def group_limits(root: Path = Path("/")) -> Iterator[int]:
    """Those of the Linux control groups, of version 1 or 2, that hold this process."""
    groups = root / "proc/self/cgroup"
    for line in groups.read_text(errors="replace").splitlines() if groups.is_file() else []:
        _, controllers, group = line.split(":", 2)
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        for folder in (own := Path(group.lstrip("/")), *own.parents):
            # A group with no limit has no such file, or "max" in it.
            with suppress(OSError, ValueError):
                yield int((root / "sys/fs/cgroup" / controllers / folder / name).read_text())


def memory_at_hand() -> int:
    """The installed memory, or what `ulimit -v` leaves to this process if that is less."""
    process = psutil.Process()
    cap = process.rlimit(psutil.RLIMIT_AS)[0] if psutil.LINUX else -1
    return (
        installed_memory() if cap < 0 else min(installed_memory(), cap - process.memory_info().vms)
    )


def require_memory(needed: float, what: str, way_out: str, kind: type[Error] = ModelError) -> None:
    """`what` is the subject of "would need"."""
    if needed > TRIFLE and needed > (at_hand := memory_at_hand()):
        raise kind(
            f"{what} would need about {in_gibibytes(needed)} of memory, "
            f"and there are {in_gibibytes(at_hand)}.\n{way_out}."
        )


def in_gibibytes(size: float) -> str:
    return f"{size / 2**30:,.1f} GiB"


@contextmanager
def within_memory(what: str, way_out: str, kind: type[Error] = ModelError) -> Iterator[None]:
    """For what no estimate foresaw."""
    try:
        yield
    except MemoryError as error:
        raise kind(f"there is not enough memory for {what}.\n{way_out}.") from error
