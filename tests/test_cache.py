import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from neurocompile import cache
from neurocompile.cache import clear_cache


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NEUROCOMPILE_CACHE", str(tmp_path))
    return tmp_path / "builds"


def store(key, size=10):
    return cache.cached("builds", key, lambda path: path.write_bytes(bytes(size)))


def test_builds_at_once_do_not_see_each_other(empty_cache):
    both_started = Barrier(2, timeout=60)

    def make(path):
        with path.open("a") as file:
            file.write("half,")
            file.flush()
            assert not (empty_cache / "key").exists()
            both_started.wait()
            file.write("whole")

    with ThreadPoolExecutor() as pool:
        entries = list(pool.map(cache.cached, ["builds"] * 2, ["key"] * 2, [make] * 2))
    assert [entry.read_text() for entry in entries] == ["half,whole"] * 2


def test_the_least_recently_used_go_first(empty_cache, monkeypatch):
    monkeypatch.setattr(cache, "SIZE_LIMIT", 25)
    for age, key in enumerate(["used", "idle"]):
        os.utime(store(key), (age, age))
    store("used")
    store("new")
    assert {path.name for path in empty_cache.iterdir()} == {"used", "new"}


def test_killed_builds_are_swept_up_and_running_ones_are_not(empty_cache):
    for name in (".killed", ".running"):
        (empty_cache / name).mkdir(parents=True)
    os.utime(empty_cache / ".killed", (0, 0))
    clear_cache()
    assert [path.name for path in empty_cache.iterdir()] == [".running"]


def test_with_nowhere_to_keep_kernels_a_command_says_so():
    # Numba then looks only where NUMBA_CACHE_DIR says, and that is not set.
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    environment["NUMBA_CACHE_LOCATOR_CLASSES"] = "UserProvidedCacheLocator"
    line = [sys.executable, "-m", "neurocompile.cli", "run", "examples/delay.py"]
    done = subprocess.run(line, env=environment, capture_output=True, text=True)
    assert done.returncode == 2 and "Set NUMBA_CACHE_DIR" in done.stderr
