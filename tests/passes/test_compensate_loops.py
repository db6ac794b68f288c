import nengo
import numpy as np
import pytest

import neurocompile as nc
from tests.passes.graphs import after, between, relative_error


def rotating(rate, neuron="lif-rate"):
    model = nc.Model()
    block = model.lti("x", [[-1, -rate], [rate, -1]], [1, 0], neurons=20, neuron=neuron, range=1)
    model.connect(model.input("u"), block, synapse=None)
    return model


def test_the_discrete_loop_has_the_poles_of_the_declared_one():
    edge = between(after("compensate_loops", rotating(60)), "x", "x")
    pole = edge.synapse.pole(0.001)
    step = pole * np.eye(2) + (1 - pole) * edge.transform.toarray()
    poles = np.sort_complex(np.log(np.linalg.eigvals(step)) / 0.001)
    np.testing.assert_allclose(poles, [-1 - 60j, -1 + 60j], rtol=1e-9)


def test_a_literal_loop_is_left_alone():
    edge = between(after("compensate_loops", rotating(60), fidelity="literal"), "x", "x")
    np.testing.assert_allclose(edge.transform.toarray(), [[0.9, -6], [6, 0.9]])


def test_dynamics_faster_than_a_step_are_refused():
    with pytest.raises(nc.TargetError, match=r"(?s)lti 'x'.*Slow the dynamics"):
        after("compensate_loops", rotating(1e5, "lif"))


def test_a_feedback_synapse_shorter_than_a_step_is_refused_or_followed():
    model = nc.Model()
    block = model.lti("block", -1, 1, neurons=200, synapse=0.0002)
    model.connect(model.input("u", 1, nc.signals.noise()), block)
    model.probe("out", block, synapse=0.02)
    try:
        actual = nc.compile(model).run(1.5)["out"]
    except nc.Error as error:
        assert "lti 'block'" in str(error)
    else:
        assert relative_error(actual, nc.compile(model, "ideal").run(1.5)["out"]) < 0.5


def gated():
    difference = nengo.Ensemble(100, 1)
    nengo.Connection(nengo.Node(lambda t: 0.6 if t < 0.5 else -0.6), difference)
    gate = nengo.Node(lambda t: t > 0.4)
    nengo.Connection(gate, difference.neurons, transform=np.full((100, 1), -3))
    return difference, 1


def saturated():
    difference = nengo.Ensemble(100, 1)
    nengo.Connection(nengo.Node(15), difference)
    return difference, 20


def below_its_threshold():
    cells = nengo.Ensemble(
        100, 1, encoders=np.ones((100, 1)), intercepts=np.linspace(0.6, 0.9, 100)
    )
    nengo.Connection(nengo.Node(0.5), cells)
    return cells, 1


@pytest.mark.parametrize("switch", [gated, saturated, below_its_threshold])
def test_a_refit_sends_nothing_round_a_switch(switch):
    with nengo.Network(seed=0) as network:
        difference, radius = switch()
        memory = nengo.Ensemble(400, 1, radius=radius)
        nengo.Connection(difference, memory, synapse=0.1)
        nengo.Connection(memory, memory, synapse=0.1)
        nengo.Connection(memory, difference, transform=-1)
        probe = nengo.Probe(memory, synapse=0.02)
    with nengo.Simulator(network, progress_bar=False) as own:
        own.run(0.8)
    with nc.Simulator(network, target="loihi", progress_bar=False) as sim:
        sim.run(0.8)
    assert sim.data[probe][-1] == pytest.approx(own.data[probe][-1], abs=0.08 * radius)
