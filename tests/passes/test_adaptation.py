import numpy as np
import pytest

import neurocompile as nc
from tests.passes.graphs import fed, relative_error

STRONG = nc.AdaptiveLIF(tau_n=0.1, inc_n=0.05)


def channel(neuron, function=None):
    model = nc.Model(seed=11)
    x = fed(
        model, model.input("u", 1, nc.signals.sine(1.0, 0.8), range=1), neurons=200, neuron=neuron
    )
    model.probe("out", x, function=function, synapse=0.02)
    return model, x


def error(model):
    output, wanted = (nc.compile(model, t).run(2.0)["out"] for t in ("reference", "ideal"))
    return relative_error(output, wanted)


@pytest.mark.parametrize("neuron", [nc.Izhikevich(), nc.Izhikevich(b=0.25, d=2.0), STRONG])
def test_neurons_that_adapt_carry_their_value(neuron):
    assert error(channel(neuron)[0]) < 0.035  # over 0.1 from their spikes alone


def test_the_slow_term_of_a_gate_gets_the_same_gains():
    model, x = channel("izhikevich", function=np.abs)
    y = model.population("y", 20)
    model.connect(x, y.neurons, transform=-1)
    model.probe("y", y.spikes)
    circuit = nc.compile(model).circuit
    fast, slow = (edge.transform.toarray() for edge in circuit.edges_into("y"))
    np.testing.assert_array_equal(slow, fast[:, : slow.shape[1]])


def test_they_still_adapt():
    model = nc.Model()
    x = fed(model, model.input("u", 1, 1.0), neuron=STRONG, encoders=np.ones(40))
    model.probe("out", x)
    model.probe("spikes", x.spikes)
    spikes = nc.compile(model).run(0.5)["spikes"]
    assert spikes[-30:].sum() < 0.85 * spikes[10:40].sum()


@pytest.mark.parametrize(("neuron", "bound"), [("sigmoid", 0.01), (nc.Regular(nc.Sigmoid()), 0.08)])
def test_squashing_neurons_are_steep_enough_for_a_function(neuron, bound):
    assert error(channel(neuron, np.square)[0]) < bound
