"""The cache of builds. An entry is one file that appears whole, so it needs no locks."""

import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_dir

from neurocompile.errors import TargetError
from neurocompile.files import replacing

SIZE_LIMIT = 100 * 2**20  # bytes
ABANDONED_AFTER = 24 * 3600  # seconds


def cache_folder() -> Path:
    root = os.environ.get("NEUROCOMPILE_CACHE") or user_cache_dir("neurocompile")
    return Path(root).resolve() / "brian2"


def cached(key: str, make: Callable[[Path], None]) -> Path:
    """The entry for `key`. If there is none, `make` writes it, at a path in a scratch folder."""
    entry = cache_folder() / key
    if entry.is_file():
        # Mark it as used, unless the cache is read-only.
        with suppress(OSError):
            os.utime(entry)
        return entry
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise TargetError(
            f"target 'brian2' cannot make its cache '{entry.parent}': {error.strerror}.\n"
            "Set NEUROCOMPILE_CACHE to a folder that you can write to."
        ) from error
    with replacing(entry) as scratch:
        make(scratch)
        trim(SIZE_LIMIT - scratch.stat().st_size)
    return entry


def clear_cache() -> int:
    """Delete every cached build, and give the bytes freed. Runs and builds under way go on."""
    return trim(0)


def trim(limit: int) -> int:
    """Keep the most recently used entries that fit, and sweep up after killed builds."""
    entries, freed = [], 0
    for path in cache_folder().glob("*"):
        # Another process may be trimming too.
        with suppress(FileNotFoundError):
            status = path.stat()
            if path.is_file():
                entries.append((status.st_mtime, status.st_size, path))
            elif status.st_mtime < time.time() - ABANDONED_AFTER:
                shutil.rmtree(path, ignore_errors=True)
    for _, size, path in sorted(entries, reverse=True):
        limit -= size
        if limit < 0:
            path.unlink(missing_ok=True)
            freed += size
    return freed
