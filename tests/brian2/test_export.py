import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import neurocompile as nc
from neurocompile.errors import TargetError
from neurocompile.ir.htm import SequenceMemory
from neurocompile.ir.nodes import Host, Probe
from neurocompile.ir.signals import Sine, Table
from neurocompile.ir.values import Box
from neurocompile.maths.htm import MemoryParameters
from neurocompile_brian2 import Brian2
from tests.brian2.circuits import (
    AWKWARD,
    DT,
    assert_same,
    edge,
    menagerie,
    menagerie_inputs,
    node,
    on_reference,
    relay,
)

WITHOUT_NEUROCOMPILE = """
import runpy, sys
sys.modules.update(neurocompile=None, neurocompile_brian2=None)
runpy.run_path("run.py", run_name="__main__")
"""


def run_script(folder, *arguments):
    command = [sys.executable, "-c", WITHOUT_NEUROCOMPILE, *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def results_of(folder, *arguments):
    done = run_script(folder, *arguments)
    assert (done.returncode, done.stderr) == (0, "")
    with np.load(folder / "results.npz") as file:
        return dict(file)


def test_the_script_equals_the_reference_engine(tmp_path):
    circuit, inputs = menagerie(), menagerie_inputs(1000)
    expected = on_reference(circuit, 1000, inputs) | {"t": np.arange(1, 1001) * DT}
    stored = replace(circuit[AWKWARD], signal=Table(inputs[AWKWARD]))
    guard = node(Probe, "guard", size=1, limits=Box.unit(1).widened(100))
    circuit = circuit.with_changed([stored, guard])
    circuit = circuit.with_parts(edges=[*circuit.edges, edge("kick", "guard", 1.0)])
    np.save(tmp_path / "kick.npy", inputs["kick"].ravel())
    assert Brian2().export(circuit, tmp_path)
    assert_same(results_of(tmp_path, "-i", "kick=kick.npy"), expected, 1e-9)
    assert "'relu' is `neurons_3[0:19]`" in (tmp_path / "README.md").read_text("utf-8")


def test_an_endless_signal_is_stored_for_ten_seconds(tmp_path):
    Brian2().export(relay(2, signal=Sine(np.ones(1), np.ones(1), np.zeros(1))), tmp_path)
    results = results_of(tmp_path, "--time", "0.25")
    assert results["out"].shape == (250, 2)
    np.testing.assert_allclose(results["out"][:, 1], 2 * np.sin(2 * np.pi * results["t"]))
    assert "the inputs end at 10 s" in run_script(tmp_path, "--time", "11").stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "input 'u' needs -i"),
        (["-i", "u=wide.npy"], "1 finite number"),
        (["-i", "u=absent.npy"], "cannot read 'absent.npy'"),
        (["-i", "w=wide.npy"], "no input 'w'"),
    ],
)
def test_the_script_refuses_bad_input(tmp_path, arguments, message):
    Brian2().export(relay(), tmp_path)
    np.save(tmp_path / "wide.npy", np.ones((5, 2)))
    done = run_script(tmp_path, *arguments)
    assert done.returncode == 2 and message in done.stderr


@pytest.mark.parametrize(("level", "message"), [(0.9, "left its range"), (50, "past the headroom")])
def test_the_script_stops_where_a_run_does(tmp_path, level, message):
    model = nc.Model("integrator")
    total = model.lti("total", [[0]], [[10]], [[1]], neurons=50, range=(-1, 1))
    model.connect(model.input("u", 1), total, synapse=None)
    model.probe("out", total)
    program, rows = nc.compile(model), np.full(400, float(level))
    with pytest.raises(nc.Error, match=message) as refusal:
        program.run(inputs={"u": rows}, steps=len(rows))

    Brian2().export(program.circuit, tmp_path)
    np.save(tmp_path / "u.npy", rows)
    done = run_script(tmp_path, "-i", "u=u.npy")
    assert done.returncode == 2 and str(refusal.value).splitlines()[0] in done.stderr
    assert not (tmp_path / "results.npz").exists()


def test_the_script_stops_if_a_probe_grows_without_bound(tmp_path):
    Brian2().export(relay(gain=1e300), tmp_path)
    np.save(tmp_path / "u.npy", np.full(3, 1e300))
    done = run_script(tmp_path, "-i", "u=u.npy")
    assert done.returncode == 2 and "probe 'out' grew without bound" in done.stderr


@pytest.mark.parametrize(
    ("part", "message"),
    [
        (node(Host, "plant", size_in=1, size_out=1), "host 'plant': it calls Python"),
        (node(SequenceMemory, "layer", parameters=MemoryParameters()), "'layer'.*cannot hold"),
    ],
)
def test_what_a_script_cannot_hold_is_refused_by_name(tmp_path, part, message):
    with pytest.raises(TargetError, match=message):
        Brian2().export(relay().with_changed([part]), tmp_path)
    assert not list(tmp_path.iterdir())
