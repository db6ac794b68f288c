import nengo
import numpy as np
import pytest

import neurocompile as nc


def from_a_node(gate, cells):
    nengo.Connection(gate, cells.neurons, transform=np.full((cells.n_neurons, 1), -1000))


def unfiltered(gate, cells):
    weights = np.full((cells.n_neurons, 1), -1000)
    nengo.Connection(gate, cells.neurons, transform=weights, synapse=None)


def from_neurons(gate, cells):
    on = {"encoders": np.ones((50, 1)), "intercepts": nengo.dists.Uniform(0.2, 0.9)}
    senders = nengo.Ensemble(50, 1, **on)
    nengo.Connection(gate, senders)
    nengo.Connection(senders.neurons, cells.neurons, transform=-np.ones((cells.n_neurons, 50)))


def beside_a_weak_one(gate, cells):
    both = nengo.Node(lambda t: [0.2 < t < 0.4, np.sin(20 * t)])
    nengo.Connection(both, cells.neurons, transform=[[-1000, -0.3]] * cells.n_neurons)


@pytest.mark.parametrize("inhibit", [from_a_node, unfiltered, from_neurons, beside_a_weak_one])
def test_overwhelming_inhibition_silences_and_lets_go(inhibit):
    with nengo.Network(seed=3) as network:
        cells = nengo.Ensemble(80, 1)
        nengo.Connection(nengo.Node(0.7), cells)
        inhibit(nengo.Node(lambda t: 0.2 < t < 0.4), cells)
        value, spikes = nengo.Probe(cells, synapse=0.02), nengo.Probe(cells.neurons)
    with nengo.Simulator(network, progress_bar=False) as own:
        own.run(0.8)
    with nc.Simulator(network, target="loihi", progress_bar=False) as sim:
        sim.run(0.8)
    assert not sim.data[spikes][230:399].any()  # Row 399 is at 0.4 s.
    error = (sim.data[value] - own.data[value])[np.r_[100:200, 550:800]]
    assert np.sqrt(np.mean(error**2)) < 0.05
    assert "inhibition is cut" in str(sim.program.report)
