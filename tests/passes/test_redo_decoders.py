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


def test_rates_are_not_worked_out_again_for_each_edge(monkeypatch):
    def evaluations(edges):
        with nengo.Network(seed=0) as network:
            cells = nengo.Ensemble(61, 1, eval_points=nengo.dists.Uniform(-1, 1))
            nengo.Connection(nengo.Node(0.5), cells)
            sums = nengo.Node(size_in=edges)
            for index in range(edges):
                nengo.Connection(cells, sums[index], function=lambda x, i=index: x * x + i * x)
            probe = nengo.Probe(sums)
        calls.clear()
        with nc.Simulator(network, target="loihi", progress_bar=False, cache=False) as sim:
            sim.run(0.3)
        means = sim.data[probe][100:].mean(axis=0)
        assert means == pytest.approx(0.25 + 0.5 * np.arange(edges), rel=0.05, abs=0.05)
        return len(calls)

    calls, rates = [], nc.LIF.rates
    monkeypatch.setattr(nc.LIF, "rates", lambda *given: calls.append(1) or rates(*given))
    assert 0 < evaluations(8) == evaluations(2)
