import numpy as np
import pytest

import neurocompile as nc

SQUASHING = [nc.Sigmoid(), nc.Tanh(), nc.Regular(nc.Tanh()), nc.Regular(nc.LIF(spiking=False))]


@pytest.mark.parametrize("neuron", [*SQUASHING, nc.Izhikevich(), nc.Izhikevich(0.1, 0.2, -65, 2)])
def test_rate_curve_is_what_the_neurons_do(neuron):
    model = nc.Model()
    rates = (210, 300) if neuron in SQUASHING else (30, 90)
    neurons = model.population("a", 40, neuron=neuron, max_rates=rates)
    model.connect(model.input("u", 1, 0.6), neurons)
    model.probe("hertz", neurons.neurons)
    program = nc.compile(model, fidelity="literal")
    group = program.circuit["a"]
    wanted = neuron.rates(group.bias + 0.6 * group.clusters[0].encoders[:, 0])
    assert np.abs(wanted).max() > 25
    np.testing.assert_allclose(program.run(2.0)["hertz"][1000:].mean(axis=0), wanted, atol=3)


def test_adaptation_follows_the_activity():
    model = nc.Model()
    neurons = model.population("a", 20, neuron=nc.AdaptiveLIF(tau_n=0.05, inc_n=0.02))
    model.probe("hertz", neurons.neurons)
    model.probe("n", neurons.adaptation)
    result = nc.compile(model, fidelity="literal").run(2.0)
    settled = {name: result[name][500:].mean(axis=0) for name in ("hertz", "n")}
    assert settled["hertz"].sum() < 0.9 * result["hertz"][:20].mean(axis=0).sum()
    np.testing.assert_allclose(settled["n"], 0.02 * settled["hertz"], atol=0.02)


@pytest.mark.parametrize("share", [0.1, 0.25, 0.75])
def test_sparsity_is_the_share_that_fires(share):
    model = nc.Model()
    neurons = model.population("a", 2000, 16, neuron="relu-rate", sparsity=share)
    model.connect(model.input("u", 16, np.full(16, 0.25)), neurons, synapse=None)
    model.probe("hertz", neurons.neurons)
    firing = nc.compile(model).run(steps=1)["hertz"] > 0
    assert firing.mean() == pytest.approx(share, abs=0.03)


@pytest.mark.parametrize(
    ("neuron", "message"),
    [
        (nc.AdaptiveLIF(tau_n=0), "tau_n is 0"),
        (nc.Izhikevich(a="fast"), "a is 'fast'"),
        (nc.Regular(nc.LIF()), "Use a rate neuron"),
    ],
)
def test_bad_neurons_are_refused(neuron, message):
    with pytest.raises(nc.ModelError, match=message):
        nc.Model().population("a", 10, neuron=neuron)
