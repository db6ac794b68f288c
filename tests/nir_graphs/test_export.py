"""Exported files load in the nir package, and give the same results when they come back."""

from dataclasses import replace

import nengo
import nir
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import neurocompile as nc
from neurocompile.frontends.nir import import_nir
from neurocompile.ir.graph import Graph
from neurocompile.ir.neurons import LIF
from neurocompile.ir.nodes import Population, Tuning
from neurocompile.runtime.nir_export import export_nir, to_nir
from tests.equivalence.models import CASES, DURATION
from tests.nir_graphs.graphs import (
    DT,
    RESETS,
    assert_same,
    chain,
    elementwise,
    every_kind,
    graph_of,
    image_chains,
    networks,
    run,
    spikes_for,
)
from tests.nir_graphs.oracle import stepped


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("export") / "model.nir"


def forgetful(graph):
    """As it comes back from an .h5 file: without its NIR nodes."""
    return Graph(graph.name, graph.dt, graph.seed, graph.nodes, graph.edges, is_imported=True)


def kinds(graph):
    return sorted(type(node).__name__ for node in graph.nodes.values())


def test_an_import_gets_its_own_nodes_back_with_its_step_and_rules(path):
    graph = every_kind()[0]
    options = {"dt": DT, "reset": "subtract", "integration": "exponential", "r_unit": "second"}
    program, inputs = nc.compile(import_nir(graph, **options)), spikes_for(graph)
    assert export_nir(program, path) == ()
    written = nir.read(path)
    assert kinds(written) == kinds(graph) and written.metadata == options
    assert_same(run(path, inputs), program.run(inputs=inputs))


@settings(max_examples=15)
@given(image_chains())
def test_random_convolutions_come_back(path, graph):
    export_nir(import_nir(graph, dt=DT), path)
    inputs = spikes_for(graph)
    assert_same(run(path, inputs), stepped(graph, inputs, DT))


@settings(max_examples=25)
@given(networks(), st.sampled_from(RESETS))
def test_random_circuits_come_back(path, network, reset):
    graph, late = network
    export_nir(forgetful(import_nir(graph, dt=DT, reset=reset)), path)
    assert set(nir.read(path).inputs) == {"input"}
    inputs = spikes_for(graph)
    assert_same(run(path, inputs), stepped(graph, inputs, DT, reset, late))


def test_a_changed_import_is_written_as_it_now_is():
    graph = import_nir(chain([1], nir.Scale(np.ones(1))))
    doubled = graph.with_parts(edges=[replace(e, transform=2 * e.transform) for e in graph.edges])
    assert run(to_nir(doubled), {"input": np.ones((1, 1))})["output"].item() == 2


def test_nested_graphs_odd_names_and_metadata_can_be_written(path):
    cells = elementwise("LIF", 2, np.random.default_rng(0))
    cells.metadata = {"by": None, "epochs": 3, "more": {"tags": ["a", 1]}}
    nodes = {"in": nir.Input(np.array([2])), "a/b": chain([2], cells), "out": nir.Output(None)}
    graph = graph_of(nodes, [("in", "a/b"), ("a/b", "out")])
    notes = export_nir(import_nir(graph, dt=DT), path)
    assert "LIF node 'a/b.n0': is named 'a_b.n0' in the file" in map(str, notes)
    assert nir.read(path).nodes["a_b.n0"].metadata["epochs"] == 3
    inputs = spikes_for(graph)
    np.testing.assert_array_equal(run(path, inputs)["out"], run(graph, inputs, dt=DT)["out"])


@pytest.mark.parametrize(
    "name",
    ["square", "alpha_synapses", "two_synapses", "declared_delay", "oscillator", "delay_network"],
)
def test_a_model_solved_for_nir_neurons_follows_its_ideal(name, path):
    model = CASES[name].model()
    notes = export_nir(model, path)
    assert (
        "no refractory time" in str(notes[0]) and str(notes[0]) in nir.read(path).metadata["notes"]
    )
    output = nc.compile(import_nir(path)).run(DURATION)["out"]
    ideal = nc.compile(model, "ideal").run(DURATION)["out"]
    assert np.linalg.norm(output - ideal) < 0.06 * np.linalg.norm(ideal)


def test_a_nengo_network_keeps_its_function():
    with nengo.Network(seed=0) as network:
        x = nengo.Ensemble(200, 1)
        y = nengo.Ensemble(200, 1)
        nengo.Connection(nengo.Node(0.7), x)
        nengo.Connection(x, y, function=np.square)
        nengo.Probe(y, synapse=0.02, label="square")
    square = nc.compile(to_nir(network)).run(0.4)["square"]
    assert square[-200:].mean() == pytest.approx(0.49, abs=0.03)


def channel(signal=None, synapse=0.005, **options):
    model = nc.Model("channel")
    x = model.population("x", 50, **options)
    model.connect(model.input("u", 1, signal, range=(-2, 3)), x, synapse=synapse)
    model.probe("out", x, synapse=0.02)
    return model, x


@pytest.mark.parametrize(("synapse", "kind"), [(0.005, nir.CubaLIF), (nc.Alpha(0.005), nir.LIF)])
def test_an_exported_model_means_the_same_by_nirs_equations(synapse, kind):
    graph = to_nir(channel(synapse=synapse)[0])
    inputs = {"u": np.sin(np.arange(200) / 30)[:, None]}
    assert isinstance(graph.nodes["x"], kind)
    assert_same(run(graph, inputs), stepped(graph, inputs, 0.001))


def test_an_input_keeps_its_range_and_signal_unless_that_is_code(path):
    export_nir(channel(nc.signals.sine(2.0))[0], path)
    node = import_nir(path)["u"]
    assert (node.range.low, node.range.high, node.signal.frequency) == (-2, 3, 2)
    assert "its signal is code" in str(export_nir(channel(np.sin)[0], path)[-1])


def test_a_model_with_no_input_needs_no_data(path):
    model = nc.Model("alone")
    model.probe("out", model.population("x", 100), function=lambda x: x + 0.5, synapse=0.02)
    export_nir(model, path)
    assert len(nir.read(path).inputs) == 1
    assert nc.compile(import_nir(path)).run(0.3)["out"][-100:].mean() == pytest.approx(
        0.5, abs=0.03
    )


def test_what_nir_cannot_express_is_refused_by_name_and_leaves_no_file(tmp_path):
    with_host, x = channel()
    with_host.connect(x, with_host.host("plant", lambda t, x: x))
    with_voltage, x = channel()
    with_voltage.probe("v", x.voltage)
    with_function, _ = channel()
    with_function.probe("f", with_function.input("w", 1), function=np.exp)
    bound = import_nir(chain([1], nir.IF(np.ones(1), np.ones(1))))
    bound = bound.with_changed(replace(p, tuning=Tuning(LIF())) for p in bound.all(Population))
    for model, message in [
        (with_host, "host 'plant'.*no node"),
        (with_voltage, "probe 'v'.*not their voltage"),
        (with_function, "probe 'f'.*no node"),
        (channel(neuron="relu")[0], "population 'x'.*no spiking ReLU"),
        (channel(neuron="lif-rate")[0], "population 'x'.*no rate LIF"),
        (bound, "'n0'.*tau_ref"),
    ]:
        with pytest.raises(nc.Error, match=message):
            export_nir(model, tmp_path / "model.nir")
    assert not list(tmp_path.iterdir())


def test_weights_that_change_after_an_import_reach_only_the_next_import():
    graph, inputs = chain([1], nir.Scale(np.ones(1))), {"input": np.ones((1, 1))}
    graph.metadata = {"made_by": lambda: None}
    program = nc.compile(graph)
    graph.nodes["n0"].scale *= 5
    assert run(to_nir(program), inputs)["output"].item() == 1
    assert nc.compile(graph).run(inputs=inputs)["output"].item() == 5


def test_an_image_input_keeps_its_shape_through_h5(tmp_path):
    graph = every_kind()[0]
    nc.save(import_nir(graph, dt=DT), tmp_path / "model.h5")
    nc.save(nc.load(tmp_path / "model.h5"), tmp_path / "model.nir")
    assert nir.read(tmp_path / "model.nir").inputs["input"].input_type["input"].tolist() == [
        1,
        8,
        8,
    ]
