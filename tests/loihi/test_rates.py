"""Whole steps make neurons slower and cap their rates, and voltages have a floor."""

import nengo
import nir
import numpy as np
import pytest

import neurocompile as nc
from tests.passes.graphs import fed, relative_error

DT = 0.001


def test_filtered_spikes_give_the_declared_rates_and_bare_ones_say_how_slow_they_are():
    model, rates = nc.Model(), np.linspace(200, 400, 60)
    u = model.input("u", signal=lambda t: np.sin(2 * np.pi * t))
    x = fed(model, u, neurons=60, radius=1, max_rates=rates, intercepts=-0.2)
    model.probe("rates", x.neurons, synapse=0.02)
    model.probe("spikes", x.neurons)
    program = nc.compile(model, "loihi")
    ours, wanted = program.run(1.0), nc.compile(model).run(1.0)
    assert relative_error(ours["rates"].mean(axis=0), wanted["rates"].mean(axis=0)) < 0.05
    assert set(np.unique(ours["spikes"])) == {0, 1 / DT}
    (note,) = (note for note in program.circuit.notes if note.origin.name == "spikes")
    said = float(note.text.split("%")[0].split()[-1]) / 100
    assert 1 - ours["spikes"].sum() / wanted["spikes"].sum() == pytest.approx(said, abs=0.03)


def rectifiers(value, synapse=0.05):
    model = nc.Model()
    tuning = {"neuron": "relu", "max_rates": 50.0, "intercepts": 0.0, "radius": 1}
    x = fed(model, model.input("u", signal=value), neurons=4, **tuning)
    model.probe("rates", x.neurons, synapse=synapse)
    return nc.compile(model, "loihi")


def test_rectifiers_follow_a_strong_input_while_whole_steps_allow():
    assert rectifiers(2.0).run(0.5)["rates"][300:].mean(axis=0).max() == pytest.approx(100, rel=0.1)


@pytest.mark.parametrize(("value", "synapse"), [(6.0, 0.05), (25.0, None)])
def test_a_rate_that_the_cores_cannot_follow_stops_the_run(value, synapse):
    with pytest.raises(nc.RunError, match=r"population 'x'.*only at 1,000 Hz.*\nLower"):
        rectifiers(value, synapse).run(0.5)


def test_weights_learned_on_the_cores_serve_nengos_neurons():
    def network(**link):
        with nengo.Network(seed=2) as net:
            u, x = nengo.Node(lambda t: 0.8 * np.sin(6 * t)), nengo.Ensemble(80, 1, seed=5)
            nengo.Connection(u, x)
            net.u, net.out = u, nengo.Node(size_in=1)
            net.link = nengo.Connection(x, net.out, function=lambda x: 0, **link)
            net.probe = nengo.Probe(net.out, synapse=0.02)
        return net

    with network(learning_rule_type=nengo.PES(3e-4)) as net:
        nengo.Connection(net.out, net.link.learning_rule)
        nengo.Connection(net.u, net.link.learning_rule, transform=-1)
        weights = nengo.Probe(net.link, "weights", sample_every=4.0)
    outputs = []
    for target in ("loihi", "reference"):
        with nc.Simulator(net, target=target, progress_bar=False) as sim:
            sim.run(4.0)
        frozen = network(solver=nengo.solvers.NoSolver(sim.data[weights][-1].T))
        with nc.Simulator(frozen, progress_bar=False) as sim:
            sim.run(1.0)
        outputs.append(np.linalg.norm(sim.data[frozen.probe]))
    assert outputs[0] == pytest.approx(outputs[1], rel=0.03)


def inhibited(target, steps):
    """A neuron loses 4 thresholds in each of so many steps, and then gains 7/8 in each."""
    neuron = nir.IF(r=np.full(1, 1 / DT), v_threshold=np.ones(1))
    graph = nir.NIRGraph.from_list(nir.Linear(np.array([[-4, 0.875]])), neuron)
    rows = np.repeat([[1, 0], [0, 1]], [steps, 5 * steps], axis=0)
    return nc.compile(graph, target, dt=DT).run(inputs={"input": rows})["output"]


def test_a_deeply_inhibited_neuron_wakes_on_time_or_stops_the_run():
    wanted = inhibited("reference", 100)
    assert wanted.any()
    np.testing.assert_array_equal(inhibited("loihi", 100), wanted)
    with pytest.raises(nc.RunError, match=r"IF node.*floor.*wake too early.*\nRun"):
        inhibited("loihi", 400)


def test_a_leaky_neuron_may_touch_the_floor_now_and_then():
    """Each bout of inhibition takes the model to -60, past the floor. It is soon forgotten."""
    one = np.ones(1)
    neuron = nir.LIF(tau=0.01 * one, r=10 * one, v_leak=0 * one, v_threshold=one)
    graph = nir.NIRGraph.from_list(nir.Linear(np.array([[-0.25] * 24 + [0.25]])), neuron)

    def spikes(target, period):
        rows = np.ones((6000, 25))
        rows[np.arange(6000) % period < period - 50, :24] = 0
        rows = np.roll(rows, period // 2, axis=0)
        return nc.compile(graph, target, dt=DT).run(inputs={"input": rows})["output"].sum()

    assert spikes("loihi", 6000) == pytest.approx(spikes("reference", 6000), rel=0.005)
    with pytest.raises(nc.RunError, match="wake too early"):
        spikes("loihi", 100)
