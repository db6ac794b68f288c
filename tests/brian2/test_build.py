import shutil

import numpy as np
import pytest

from neurocompile import clear_cache
from neurocompile.cache import BUILDS
from neurocompile.errors import FileError, TargetError
from neurocompile_brian2 import Brian2
from neurocompile_brian2.build import Toolchain
from neurocompile_brian2.generator.unit import vectorised
from tests.brian2.circuits import assert_same, menagerie, menagerie_inputs, on_reference, relay


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NEUROCOMPILE_CACHE", str(tmp_path))
    return tmp_path / BUILDS


def program(circuit, **options):
    return Toolchain().program_for(Brian2(**options).lower(circuit).structure)


def test_a_new_seed_reuses_the_build_with_its_own_weights():
    assert program(menagerie(0)) == program(menagerie(1)) != program(menagerie(), precision="fast")
    inputs = menagerie_inputs(50)
    results = Brian2().lower(menagerie(1)).start().advance(50, inputs)
    assert_same(results, on_reference(menagerie(1), 50, inputs), 1e-9)


def test_a_cleared_build_runs_on_and_is_made_again(shared_cache, empty_cache, monkeypatch, caplog):
    with monkeypatch.context() as warm:
        warm.setenv("NEUROCOMPILE_CACHE", str(shared_cache))
        executable = Brian2().lower(relay())
    shutil.copytree(shared_cache / BUILDS, empty_cache)
    caplog.clear()
    running = executable.start()
    clear_cache()
    assert not list(empty_cache.iterdir())
    for device in (running, executable.start()):
        assert device.advance(1, {"u": np.ones((1, 1))})["out"] == 2
    assert caplog.text.count("Building the model") == 1


@pytest.mark.parametrize("compiler", ["no-such-compiler", "false", "'unclosed"])
def test_an_unusable_compiler_is_named_with_the_way_out(compiler, monkeypatch):
    monkeypatch.setenv("CXX", compiler)
    with pytest.raises(TargetError, match=f"(?s){compiler}.*CXX"):
        Brian2().lower(relay())


def test_a_failed_build_gives_its_cause_and_leaves_nothing(empty_cache, monkeypatch):
    monkeypatch.setenv("CXX", "c++ -Dreal=1")
    with pytest.raises(TargetError, match=r"could not build the model \(.*error"):
        Brian2().lower(relay())
    assert not list(empty_cache.iterdir())


def test_a_cache_that_cannot_be_made_is_named(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NEUROCOMPILE_CACHE", str(tmp_path / "file"))
    with pytest.raises(FileError, match="NEUROCOMPILE_CACHE"):
        Brian2().lower(relay())


def test_the_neuron_loop_is_rewritten_and_its_surroundings_are_not():
    head = "T _clip(const char a) { return 1.0; }\nvoid _run_x(%s) {\n"
    loop = "for(int _idx=0; _idx<_N; _idx++) const char b = 1.0f*_clip(v0, - 1.0, 2);"
    assert vectorised(head % "" + loop) == head % "int _first, int _last" + (
        "#pragma omp simd\nfor(int _idx=_first; _idx<_last; _idx++) "
        "const bool b = 1.0f*nc::clip(v0, - real(1.0), 2);"
    )


def test_a_loop_that_is_not_recognised_stops_the_build():
    with pytest.raises(ValueError, match="this Brian2 release"):
        vectorised("while (true) {}")
