"""The imported graph, with no simulator."""

import pickle
import subprocess
import sys

import nengo
import numpy as np
import pytest

import neurocompile as nc
from neurocompile.cli import main
from neurocompile.frontends.nengo import import_nengo
from neurocompile.frontends.nengo.sharing import reach_of
from neurocompile.ir.nodes import Host, Input, Probe
from tests.nengo_backend.networks import NETWORKS, World, driven, follower, made

SCRIPT = """
import nengo
import numpy as np

model = nengo.Network(seed=4)
with model:
    stimulus = nengo.Node(nengo.processes.WhiteSignal(1, high=3, rms=0.3))
    cells = nengo.Ensemble(100, 1, noise=nengo.processes.WhiteNoise(nengo.dists.Gaussian(0, 0.01)))
    square = nengo.Ensemble(100, 1)
    nengo.Connection(stimulus, cells)
    nengo.Connection(cells, square, function=np.square)
    out = nengo.Probe(square, synapse=0.02)
"""


@pytest.fixture
def script(tmp_path):
    (path := tmp_path / "squaring.py").write_text(SCRIPT)
    names = {}
    exec(SCRIPT, names)
    with nengo.Simulator(names["model"]) as sim:
        sim.run(0.2)
    return path, sim.data[names["out"]]


def test_names_come_from_labels_then_attributes_then_places():
    with nengo.Network() as network:
        network.held = nengo.Node(0.5)
        nengo.Probe(nengo.Node(np.sin, label="t"))
        for side in ("left", "right"):
            with nengo.Network(label=side):
                cells = nengo.Ensemble(5, 1, label="cells")
                nengo.Node(1.0)
        nengo.Probe(cells.neurons, "voltage")
        nengo.Probe(cells)
        nengo.Probe(cells, label="right.cells")
    graph = import_nengo(network)
    assert [node.name for node in graph.all(Input)] == ["held", "t", "left.node1", "right.node1"]
    probes = ["t_2", "right.cells.neurons.voltage", "right.cells_2", "right.cells"]
    assert [probe.origin.name for probe in graph.all(Probe)] == probes


def test_a_script_runs_under_its_own_names(script, tmp_path):
    path, wanted = script
    assert main(["run", str(path), "--time", "0.2", "-o", str(tmp_path / "out.npz")]) == 0
    np.testing.assert_allclose(np.load(tmp_path / "out.npz")["out"], wanted, atol=1e-9)
    held = nc.compile(path).run(0.3, {"stimulus": [0.7]})["out"]
    assert held[-100:].mean() == pytest.approx(0.49, abs=0.05)
    assert not np.allclose(nc.compile(path, seed=5).run(0.2)["out"], wanted, atol=1e-3)


def test_files_keep_processes_and_noise(script, tmp_path):
    path, wanted = script
    program = nc.compile(path)
    for item in (program, program.graph):
        nc.save(item, tmp_path / "saved.h5")
        result = nc.compile(tmp_path / "saved.h5").run(0.2)
        np.testing.assert_allclose(result["out"], wanted, atol=1e-9)


def test_a_brian2_export_gives_nengos_result(script, tmp_path):
    path, wanted = script
    assert main(["compile", str(path), "-t", "brian2", "-o", str(tmp_path / "export")]) == 0
    command = [sys.executable, "run.py", "--time", "0.2"]
    subprocess.run(command, cwd=tmp_path / "export", check=True)
    np.testing.assert_allclose(np.load(tmp_path / "export/results.npz")["out"], wanted, atol=1e-9)


def test_check_scores_a_network_against_its_ideal():
    def fill():
        nengo.Connection(driven(200), follower(200), function=np.negative)

    checked = nc.check(made(fill), ["reference", "loihi"], duration=0.6)
    assert checked.passed
    assert any(score.nrmse for score in checked.scores["loihi"])


def test_defaults_are_left_open_and_choices_kept():
    with nengo.Network() as network:
        plain = nengo.Ensemble(5, 1, label="plain")
        nengo.Ensemble(5, 1, radius=1.0, intercepts=nengo.dists.Uniform(0.1, 0.5), label="chosen")
        nengo.Connection(nengo.Node(1.0), plain.neurons, transform=[[-2]] * 5)
        nengo.Connection(nengo.Ensemble(5, 1, label="read").neurons[0], plain)
    graph = import_nengo(network)
    assert (graph["plain"].radius, graph["plain"].tuning.intercepts) == (None, None)
    assert (graph["chosen"].radius, graph["chosen"].tuning.intercepts.low) == (1, 0.1)
    assert [graph[name].built.is_binding for name in ("plain", "read")] == [False, True]
    assert import_nengo(pickle.loads(pickle.dumps(network)))["plain"].radius is None


@pytest.mark.parametrize(("drive", "least", "most"), [(1.4, 1.35, 1.45), (4, 1.0, 1.8)])
def test_under_intent_only_a_far_larger_value_saturates(drive, least, most):
    def fill():
        nengo.Connection(nengo.Node(drive), follower(100, label="cells"))

    settled = nc.compile(made(fill), fidelity="intent").run(0.2)["cells"][-100:]
    assert least < settled.mean() < most


def test_weights_learned_on_one_target_run_frozen_on_another():
    with nengo.Network(seed=2) as network:
        u = nengo.Node(lambda t: 0.8 * np.sin(10 * t), label="u")
        cells, out = nengo.Ensemble(100, 1), nengo.Node(size_in=1, label="out")
        nengo.Connection(u, cells)
        learned = nengo.Connection(cells, out, transform=0, learning_rule_type=nengo.PES(5e-4))
        nengo.Connection(out, learned.learning_rule)
        nengo.Connection(u, learned.learning_rule)
        nengo.Probe(out, synapse=0.02)
    with nc.Simulator(network) as sim:
        sim.run(6)
        frozen = sim.stepper.learned_model(frozen=True)
    here, there = (
        nc.compile(frozen, target).run(0.3, {"u": [0.5]})["out"][-100:].mean()
        for target in ("reference", "loihi")
    )
    assert -0.55 < here < -0.35  # It had been learning to give -u, from nothing.
    assert there == pytest.approx(here, abs=0.02)


def test_only_nodes_that_take_input_or_share_state_are_hosted():
    table, log = np.arange(100.0), []

    def fill():
        for name, function in (("a", lambda t: table[int(t)]), ("b", lambda t: -table[int(t)])):
            nengo.Node(function, label=name)
        nengo.Node(lambda t: len(log), label="reads")
        nengo.Node(lambda t, x: log.append(x), size_in=1, label="writes")

    assert [node.name for node in import_nengo(made(fill)).all(Host)] == ["reads", "writes"]
    assert not import_nengo(made(NETWORKS["processes_and_noise"])).all(Host)


level = 0.0


def set_level(t, x):
    global level
    level = x[0]


def test_state_is_followed_through_globals_cells_and_objects():
    count, world = 0, World()

    def step(t):
        nonlocal count
        count += 1

    assert reach_of(set_level).meets(reach_of(lambda t: level))
    assert reach_of(step).meets(reach_of(lambda t: count))
    assert reach_of(lambda t, x: world.push(t, x)).meets(reach_of(world.sense))
    assert not reach_of(step).meets(reach_of(lambda t: level))
    assert not reach_of(lambda t: np.sin(t * level)).has_effects
    log = []
    assert not reach_of(lambda t, x: log.append(level * x)).meets(reach_of(lambda t: level))
