"""The cache of compiled work. An entry is one file that appears whole, so it needs no locks."""

import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from platformdirs import user_cache_dir

from neurocompile.errors import FileError
from neurocompile.files import replacing

CIRCUITS, BUILDS = KINDS = "circuits", "builds"  # the second are a target's own
SIZE_LIMIT, MOST_ENTRIES = 256 * 2**20, 500  # of each kind
ABANDONED_AFTER = 24 * 3600  # seconds

# Programs that this process still holds, with what identifies each. The latest is held for the
# cache's sake.
living: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()
latest: list[Any] = []
latest_import: list[Any] = []  # of a Nengo network


def cache_root() -> Path:
    return Path(os.environ.get("NEUROCOMPILE_CACHE") or user_cache_dir("neurocompile")).resolve()


def found(kind: str, key: str) -> Path | None:
    entry = cache_root() / kind / key
    if not entry.is_file():
        return None
    # Mark it as used, unless the cache is read-only.
    with suppress(OSError):
        os.utime(entry)
    return entry


def cached(kind: str, key: str, make: Callable[[Path], object]) -> Path:
    return found(kind, key) or store(kind, key, make)


def store(kind: str, key: str, make: Callable[[Path], object]) -> Path:
    """`make` writes the entry, at a path in a scratch folder."""
    entry = cache_root() / kind / key
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(
            f"cannot make the cache '{entry.parent}': {error.strerror}.\n"
            "Set NEUROCOMPILE_CACHE to a folder that you can write to."
        ) from error
    with replacing(entry) as scratch:
        make(scratch)
        trim(kind, SIZE_LIMIT - scratch.stat().st_size)
    return entry


def clear_cache() -> None:
    """Delete every cached circuit and build. Runs and builds that are under way go on."""
    living.clear()
    latest.clear()
    latest_import.clear()
    for kind in KINDS:
        trim(kind, 0)


def trim(kind: str, limit: int) -> None:
    """Keep the most recently used entries that fit, and sweep up after killed builds."""
    entries = []
    for path in (cache_root() / kind).glob("*"):
        # Another process may be trimming too.
        with suppress(FileNotFoundError):
            status = path.stat()
            if path.is_file():
                entries.append((status.st_mtime, status.st_size, path))
            elif status.st_mtime < time.time() - ABANDONED_AFTER:
                shutil.rmtree(path, ignore_errors=True)
    for rank, (_, size, path) in enumerate(sorted(entries, reverse=True), 1):
        limit -= size
        if limit < 0 or rank >= MOST_ENTRIES:
            path.unlink(missing_ok=True)
