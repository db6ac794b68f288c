import resource
import signal
import subprocess
import sys
import time
import tracemalloc
from contextlib import contextmanager

import h5py
import numpy as np
import pytest

import neurocompile as nc
from neurocompile.cli import main
from neurocompile.runtime.result import journal
from tests.formats import make

SCRIPT = """
import os, signal
import neurocompile as nc

def build(signal_at=None, number=2):
    def trip(t, x):
        if signal_at and 0.0005 < t - signal_at < 0.0015:
            os.kill(os.getpid(), number)
        return x

    model = nc.Model()
    cells = model.population("cells", 40)
    model.connect(model.input("u", 1, nc.signals.noise(high=5.0, rms=0.3)), cells)
    model.connect(cells, model.host("trip", trip))
    model.probe("out", "trip", synapse=0.02)
    model.probe("spikes", cells.spikes)
    return model
"""


class Crash(Exception):
    pass


def crash_after(step):
    def progress(done, total):
        if done >= step:
            raise Crash

    return progress


def assert_same(result, expected):
    assert list(result) == list(expected)
    np.testing.assert_array_equal(result.t, expected.t)
    for name in expected:
        assert expected[name].any()
        np.testing.assert_array_equal(result[name], expected[name], name)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.py").write_text(SCRIPT)
    return tmp_path


@pytest.fixture
def program(folder):
    return nc.compile("m.py")


@pytest.fixture(scope="module")
def plain():
    model = nc.Model()
    cells = model.population("cells", 20)
    model.connect(model.input("u", 1, nc.signals.sine(3, 0.8)), cells)
    model.probe("voltage", cells.voltage)
    model.probe("spikes", cells.spikes)
    return nc.compile(model)


def learning_layer():
    model = make.build()
    model.probe("spikes", model._port("square").spikes)
    return model


def learning_weights():
    model = nc.Model(seed=2)
    u = model.input("u", 1, nc.signals.sine(4, 0.8))
    model.connect(u, model.population("cells", 40))
    weights = model.plastic("weights", "cells", rule=nc.PES(2e-4))
    model.connect(weights, weights.error)
    model.connect(u, weights.error, transform=-1)
    model.probe("out", weights, synapse=0.01)
    return model


@pytest.mark.parametrize("target", ["reference", "brian2", "loihi"])
@pytest.mark.parametrize("build", [learning_layer, learning_weights])
def test_a_run_that_crashes_twice_resumes_to_the_very_same_results(build, target, folder):
    program = nc.compile(build(), target)
    keeping = {"output": "out.h5", "checkpoint": "run.h5", "every": 0}
    for step, resume in [(20, False), (200, True)]:
        with pytest.raises(Crash):
            program.run(steps=2500, progress=crash_after(step), resume=resume, **keeping)
    result = nc.compile(build(), target, cache=False).run(steps=2500, resume=True, **keeping)
    assert_same(result, unbroken := program.run(steps=2500))
    assert result.cost.keys() == unbroken.cost.keys()
    assert sorted(path.name for path in folder.iterdir()) == ["m.py", "out.h5", "run.h5"]


@pytest.mark.parametrize("name", ["out.csv", "out.npz", "out.h5", None])
def test_a_finished_run_can_be_made_longer_in_any_format(plain, name, folder):
    plain.run(steps=70, output=name, checkpoint="run.h5")
    result = plain.run(steps=200, output=name, checkpoint="run.h5", resume=True)
    assert_same(result, whole := plain.run(steps=200))
    if name == "out.csv":
        whole.save("whole.csv")
        assert (folder / name).read_text() == (folder / "whole.csv").read_text()
    elif name == "out.npz":
        np.testing.assert_array_equal(np.load(name)["spikes"], whole["spikes"])


def test_a_steppers_checkpoint_resumes_from_its_own_step(plain):
    with plain.start() as stepper:
        stepper.advance(30)
        stepper.save("run.h5")
    result = plain.run(steps=100, output="out.h5", checkpoint="run.h5", resume=True)
    assert_same(result, plain.run(steps=100).window(30))


def test_a_checkpoint_is_never_lost_or_misapplied(program, folder):
    with pytest.raises(Crash):
        program.run(1.0, checkpoint="run.h5", every=0, progress=crash_after(50))
    saved = (folder / "run.h5").read_bytes()
    with pytest.raises(nc.FileError, match="has not finished"):
        program.run(1.0, checkpoint="run.h5")
    with pytest.raises(nc.InputError, match="another program"):
        nc.compile("m.py", seed=5).run(1.0, checkpoint="run.h5", resume=True)
    with pytest.raises(nc.InputError, match="past the end"):
        program.run(0.01, checkpoint="run.h5", resume=True)
    (folder / "run.h5.probes.h5.partial").unlink()
    with pytest.raises(nc.FileError, match="no longer holds the probes"):
        program.run(1.0, checkpoint="run.h5", resume=True)
    with pytest.raises(nc.FileError, match="no file"):
        program.run(1.0, checkpoint="other.h5", resume=True)
    with pytest.raises(nc.FileError, match=r"m\.py"):
        program.run(1.0, checkpoint="m.py")
    assert ((folder / "run.h5").read_bytes(), (folder / "m.py").read_text()) == (saved, SCRIPT)


@pytest.mark.parametrize("target", ["ideal", "reference", "loihi"])
def test_a_saved_program_takes_the_checkpoint_of_its_source(target):
    nc.save(program := nc.compile(make.build(), target), "program.h5")
    program.run(steps=20, checkpoint="run.h5")
    assert nc.load("program.h5").run(steps=30, checkpoint="run.h5", resume=True).steps == 30


class Walk:
    def reset(self):
        self.random, self.place = np.random.default_rng(1), np.zeros(1)

    def __call__(self, t, x):
        self.place = self.place + 0.001 * self.random.normal()
        return self.place


class SavedWalk(Walk):
    def state(self):
        return {"random": self.random.bit_generator.state, "place": self.place}

    def restore(self, state):
        self.random.bit_generator.state, self.place = state["random"], state["place"]


def walking(walk):
    model = nc.Model()
    model.probe("place", model.host("walk", walk, size_in=0))
    return nc.compile(model)


def test_a_host_function_resumes_with_its_random_state_or_is_refused():
    walking(SavedWalk()).run(steps=40, checkpoint="run.h5")
    result = walking(SavedWalk()).run(steps=90, checkpoint="run.h5", resume=True)
    assert_same(result, walking(Walk()).run(steps=90))
    with pytest.raises(nc.InputError, match=r"host 'walk'.*\n.*state\(\)"):
        walking(Walk()).run(steps=40, checkpoint="other.h5")


class Leak:
    level = 0.0

    def step(self, t, x=1.0):
        self.level += 0.01 * (np.sum(x) - self.level)
        return self.level


class SavedLeak(Leak):
    def state(self):
        return self.level

    def restore(self, state):
        self.level = state


def drawing():
    random = np.random.default_rng(0)
    return lambda t, x=None: random.uniform(-0.5, 0.5)


@pytest.mark.parametrize("size_in", [0, 1])
def test_a_nengo_node_resumes_with_its_state_or_is_refused(size_in):
    nengo = pytest.importorskip("nengo")

    def resumed(make):
        results = []
        for steps, keeping in ((9, {}), (4, {"checkpoint": "run.h5"}), (9, {"resume": True})):
            with nengo.Network() as network:
                node = nengo.Node(make(), size_in=size_in, size_out=1, label="plant")
                if size_in:
                    nengo.Connection(nengo.Node(0.5), node)
                nengo.Probe(node)
            keeping = keeping and keeping | {"checkpoint": "run.h5"}
            results.append(nc.compile(network).run(steps=steps, **keeping))
        return results[::2]

    assert_same(*resumed(lambda: SavedLeak().step))
    assert_same(*resumed(lambda: lambda t, x=0: np.sin(t) + x))
    for make_function in (lambda: Leak().step, drawing):
        with pytest.raises(nc.InputError, match=r"'plant'.* changed its own variables"):
            resumed(make_function)


def test_ctrl_c_keeps_the_steps_so_far(plain):
    with pytest.raises(nc.Interrupted) as stop:
        plain.run(1000.0, progress=lambda *_: signal.raise_signal(signal.SIGINT), spill=True)
    assert_same(stop.value.result, plain.run(steps=4))
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_ctrl_c_gives_up_a_piece_that_drags_on():
    def stall(t, x):
        if t > 0.002:
            signal.raise_signal(signal.SIGINT)
            while True:
                time.sleep(0.01)
        return t

    model = nc.Model(dt=0.0001)
    model.probe("t2", model.host("stall", stall, size_in=0))
    with pytest.raises(nc.Interrupted) as stop:
        nc.compile(model).run(1.0, output="out.h5", checkpoint="run.h5")
    assert 0 < stop.value.result.steps == nc.Result.load("out.h5").steps <= 20


def test_the_command_line_stops_at_ctrl_c_and_goes_on(program, capsys):
    line = ["run", "m.py", "--time", "30", "-o", "out.h5", "--checkpoint", "run.h5", "--no-ideal"]
    assert main([*line, "-p", "signal_at=0.01"]) == 130
    assert "add --resume" in capsys.readouterr().err
    steps = nc.Result.load("out.h5").steps
    assert 10 <= steps < 30_000
    line[3] = f"{(steps + 100) / 1000}"
    assert main([*line[:-1], "--resume", "--plot", "out.png"]) == 0
    assert "NRMSE" in capsys.readouterr().out
    assert_same(nc.Result.load("out.h5"), program.run(steps=steps + 100))


def test_after_kill_9_all_files_open_and_the_run_goes_on(program):
    program.run(steps=7).save("out.h5")
    line = ["run", "m.py", "--time", "3", "-o", "out.h5", "--checkpoint", "run.h5", "--every", "0"]
    command = [sys.executable, "-m", "neurocompile.cli", *line, "-p", "number=9"]
    assert subprocess.run([*command, "-p", "signal_at=2.0"]).returncode == -signal.SIGKILL
    assert nc.Result.load("out.h5").steps == 7
    with h5py.File("out.h5.partial") as file:
        assert 0 < len(file["t"]) <= 2000
    assert main([*line, "--resume", "--no-ideal"]) == 0
    assert_same(nc.Result.load("out.h5"), program.run(3.0))


def test_a_death_in_the_middle_of_a_commit_is_mended(plain, monkeypatch, folder):
    def apply_half(changes, file, path):
        for place, content in changes[::2]:
            journal.write_at(file, place, memoryview(content))
        raise Crash

    keeping = {"output": "out.h5", "checkpoint": "run.h5", "every": 0}
    with monkeypatch.context() as patched, pytest.raises(Crash):
        plain.run(5.0, progress=lambda *_: patched.setattr(journal, "apply", apply_half), **keeping)
    assert (folder / "out.h5.partial.journal").exists()
    assert_same(plain.run(5.0, resume=True, **keeping), plain.run(5.0))


@contextmanager
def disk_of(size):
    """Past this size a write fails, as on a full disk. Python ignores the signal that comes too."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("name", ["out.h5", "out.csv"])
def test_a_full_disk_costs_only_the_steps_since_the_last_checkpoint(plain, name, folder):
    plain.run(steps=7).save(name)
    earlier, keeping = (folder / name).read_bytes(), {"checkpoint": "run.h5", "every": 0}
    with pytest.raises(nc.FileError, match="cannot write"), disk_of(700_000):
        plain.run(8.0, output=name, **keeping)
    assert (folder / name).read_bytes() == earlier
    with plain.start() as stepper:
        stepper.restore("run.h5")
        assert stepper.step > 0
    assert_same(plain.run(8.0, output=name, resume=True, **keeping), plain.run(8.0))


@pytest.mark.parametrize("size", [0, 100, 3000])
@pytest.mark.parametrize("name", ["out.h5", "out.csv", "out.npz"])
def test_a_file_that_does_not_fit_leaves_nothing_behind(plain, name, size, folder):
    result = plain.run(steps=300)
    writers = [result.save, lambda path: plain.run(steps=300, output=path)]
    for write in [*writers, lambda path: nc.save(plain, path)]:
        with pytest.raises(nc.FileError, match="cannot write"), disk_of(size):
            write(name)
        assert list(folder.iterdir()) == [folder / "m.py"]


def test_memory_does_not_grow_with_the_length_of_a_run(folder):
    (folder / "plain.py").write_text(
        SCRIPT.replace('model.host("trip", trip)', 'model.sum("trip")')
    )
    peaks = []
    for seconds in (1, 600, 1200):
        np.save("u.npy", np.sin(np.arange(seconds * 1000) / 100))
        tracemalloc.start()
        assert main(["run", "plain.py", "-i", "u=u.npy", "-o", "out.h5"]) == 0
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    # Another 600 s of a single column would be 4.8 MB.
    assert peaks[2] < peaks[1] + 2e6
