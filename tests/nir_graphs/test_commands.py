"""NIR through `nc.compile`, `nc.save` and the command line."""

import subprocess
import sys
from pathlib import Path
from runpy import run_path

import nir
import numpy as np

import neurocompile as nc
from tests.nir_graphs.graphs import DT, assert_same, every_kind, spikes_for
from tests.nir_graphs.oracle import stepped


def test_compile_takes_the_options_and_save_keeps_them(tmp_path):
    graph, late = every_kind()
    inputs = spikes_for(graph)
    nc.save(nc.compile(graph, dt=DT, reset="subtract"), path := tmp_path / "model.NIR")
    assert_same(nc.compile(path).run(inputs=inputs), stepped(graph, inputs, DT, "subtract", late))


def test_the_command_asks_for_the_step_and_then_writes_it_into_a_file(tmp_path):
    graph = nir.NIRGraph.from_list(nir.LIF(*np.array([[0.01], [2.0], [0.0], [1.0]])))
    nir.write(tmp_path / "bare.nir", graph)

    def command(*words):
        words = [sys.executable, "-m", "neurocompile.cli", "compile", "bare.nir", *words]
        return subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)

    refused = command("-o", "full.nir")
    assert refused.returncode == 2 and "dt=1e-4" in refused.stderr
    assert command("-O", "dt=1e-3", "-O", "reset=subtract", "-o", "full.nir").returncode == 0
    inputs = spikes_for(graph)
    result = nc.compile(tmp_path / "full.nir").run(inputs=inputs)
    assert_same(result, stepped(graph, inputs, 1e-3, "subtract"))


def test_a_graph_can_be_inspected_on_loihi(tmp_path):
    nir.write(path := tmp_path / "one.nir", nir.NIRGraph.from_list(nir.IF(np.ones(2), np.ones(2))))
    words = [sys.executable, "-m", "neurocompile.cli", "inspect", path, "-t", "loihi"]
    assert "NeuronGroup" in subprocess.run(words, capture_output=True, text=True).stdout


def test_the_example_tells_right_from_left(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_path(str(Path(__file__).parents[2] / "examples/nir_direction.py"), run_name="__main__")
    votes = nc.compile("direction.nir").run(inputs={"input": "sweeps.npy"})["output"]
    assert votes.reshape(2, -1, 2).sum(axis=1).tolist() == [[11, 0], [0, 11]]
