import numpy as np
import pytest

import neurocompile as nc
from neurocompile.passes.observe_blocks import observe_blocks
from tests.passes.graphs import applied


def observed(signal, A=0, input_range=None, **options):
    model = nc.Model()
    block = model.lti("x", A, 1, neurons=40, **options)
    model.connect(model.input("u", 1, signal, range=input_range), block, synapse=None)
    return applied(model, observe_blocks)["x"].range


def test_an_integrator_takes_the_range_of_its_data_with_a_margin():
    box = observed(np.repeat([500.0, -1500.0], 1000))
    np.testing.assert_allclose([box.low, box.high], [[-1200], [600]])


def test_an_endless_signal_counts_only_once_the_state_stops_growing():
    assert observed(nc.signals.pulse(4.0, 0.5)).high == pytest.approx(2.4)
    assert observed(1.0) is None


@pytest.mark.parametrize("reason", [{"A": -5}, {"input_range": 10}, {"signal": np.cos}])
def test_fast_blocks_declared_inputs_and_code_are_left_alone(reason):
    assert observed(**{"signal": nc.signals.pulse(4.0, 0.5)} | reason) is None


def test_a_declared_range_stays():
    assert observed(nc.signals.pulse(4.0, 0.5), range=7).high == 7
