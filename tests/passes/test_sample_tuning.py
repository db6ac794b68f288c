import numpy as np
import pytest

import neurocompile as nc
from tests.passes.graphs import after, fed


def group(target="reference", dt=0.001, **options):
    model = nc.Model(dt=dt)
    fed(model, model.input("u"), neurons=4, synapse=None, **options)
    return after("sample_tuning", model, target)["x"]


@pytest.mark.parametrize("neuron", [nc.LIF(), nc.ReLU()])
def test_neurons_have_the_tuning_that_the_user_gave(neuron):
    rates, intercepts = np.array([50.0, 100, 150, 200]), np.array([-0.5, 0, 0.3, 0.8])
    signs = np.array([1, -1, -1, 1])
    x = group(neuron=neuron, radius=2.0, max_rates=rates, intercepts=intercepts, encoders=3 * signs)
    encoders = x.encoder_matrix().toarray()[:, 0]
    np.testing.assert_allclose(neuron.rates(encoders * 2 * signs + x.bias), rates)
    onset = encoders * 2 * signs * intercepts + x.bias
    np.testing.assert_allclose(onset, neuron.threshold, atol=1e-9)


@pytest.mark.parametrize("options", [{"dt": 0.01}, {"neuron": nc.LIF(tau_ref=0.01)}], ids=str)
def test_chosen_rates_are_ones_that_the_neuron_and_the_step_allow(options):
    x = group(**options)
    top = x.neuron.rates(abs(x.encoder_matrix().toarray()[:, 0]) + x.bias)
    assert np.all((top > 0) & (top < 100))


def test_rates_too_low_to_tune_are_refused_by_name():
    model = nc.Model()
    model.probe("out", model.population("slow", 20, max_rates=(0.5, 1)))
    with pytest.raises(nc.ModelError, match=r"(?s)'slow'.*Use higher max_rates"):
        nc.compile(model)
