import numpy as np
import pytest

import neurocompile as nc
from neurocompile.maths.neurons import count_spikes, encode


@pytest.mark.parametrize("spiking", [True, False])
@pytest.mark.parametrize("kind", [nc.LIF, nc.ReLU])
def test_a_second_of_steps_fires_at_the_rate_curve(kind, spiking):
    neuron, currents = kind(spiking=spiking), np.array([-5, 0.5, 1, 1.1, 3, 40, 300])
    model, constants = neuron.step_rule(0.001)
    silent = np.zeros(len(currents))
    drive = np.zeros((1, 1000, 1))
    counts = count_spikes(model, np.array(constants), silent, currents, silent.copy(), drive)
    np.testing.assert_allclose(counts[0], neuron.rates(currents), atol=1 if spiking else 1e-9)


@pytest.mark.parametrize("neuron", [nc.LIF(), nc.LIF(0.05, 0.0), nc.ReLU()])
def test_current_for_inverts_the_rate_curve(neuron):
    rates = np.array([10.0, 100, 450])
    np.testing.assert_allclose(neuron.rates(neuron.current_for(rates)), rates)


@pytest.mark.parametrize("dimensions", range(1, 9))
def test_encode_is_a_matrix_product_for_every_remainder_of_its_unrolling(dimensions):
    rng, current = np.random.default_rng(0), np.empty(5)
    bias, encoders, value = (rng.normal(size=s) for s in (5, (dimensions, 5), dimensions))
    encode(bias, encoders.ravel(), value, current)
    np.testing.assert_allclose(current, bias + value @ encoders)
