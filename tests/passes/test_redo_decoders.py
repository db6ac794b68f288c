import nengo
import numpy as np
import pytest

import neurocompile as nc


@pytest.mark.parametrize("takes_currents", [False, True])
def test_decoders_that_bind_their_neurons_keep_their_gain_on_loihi(takes_currents):
    with nengo.Network(seed=0) as network:
        steep = np.append(np.linspace(-0.9, 0.8, 79), 0.99999)
        cells = nengo.Ensemble(80, 1, intercepts=steep, eval_points=nengo.dists.Uniform(-1, 1))
        nengo.Connection(nengo.Node(0.8), cells)
        if takes_currents:
            nengo.Connection(nengo.Node(0.001), cells.neurons, transform=np.ones((80, 1)))
        squared = nengo.Node(size_in=1)
        nengo.Connection(cells, squared, function=np.square)
        probes = nengo.Probe(cells), nengo.Probe(squared)
    with nc.Simulator(network, target="loihi", progress_bar=False) as sim:
        sim.run(0.5)
    assert "refitted" in str(sim.program.report.notes)
    means = [sim.data[probe][100:].mean() for probe in probes]
    with nengo.Simulator(network, progress_bar=False) as own:
        own.run(0.5)
    assert means == pytest.approx([own.data[probe][100:].mean() for probe in probes], abs=0.04)
