import numpy as np
import pytest
from scipy import signal

import neurocompile as nc

DT = 0.001
ROWS = np.random.default_rng(0).uniform(-1, 1, (200, 2))


def filtered(synapse, **options):
    model = nc.Model()
    model.probe("y", model.input("u", 2, ROWS), synapse=synapse)
    return nc.compile(model, **options).run()["y"]


@pytest.mark.parametrize("target", ["ideal", "reference"])
@pytest.mark.parametrize(
    ("above", "below"),
    [
        ((1,), (1e-7, 1e-4, 0.02, 1)),
        ((0.004, 1), (1e-4, 0.02, 1)),
        ((3,), (0.01, 1)),
        ((1,), (1, 0)),
        ((0.01, 0), (0.01, 1)),
        ((2,), (1,)),
    ],
)
def test_analog_filter_holds_its_input_over_a_step(above, below, target):
    (taps,), feedback, _ = signal.cont2discrete((above, below), DT)
    if len(above) < len(below):
        taps = taps[1:]  # A row belongs to the end of its step.
    wanted = signal.lfilter(taps, feedback, ROWS, axis=0)
    np.testing.assert_allclose(filtered(nc.Filter(above, below), target=target), wanted, atol=1e-8)


@pytest.mark.parametrize(("b", "a"), [((0.5, 0.3, 0.2), (1,)), ((0, 0.2), (2, -1.5)), ((3,), (1,))])
def test_discrete_filter_is_its_taps_and_takes_a_step_if_literal(b, a):
    synapse, wanted = nc.Filter(b, a, analog=False), signal.lfilter(b, a, ROWS, axis=0)
    np.testing.assert_allclose(filtered(synapse), wanted, atol=1e-12)
    np.testing.assert_allclose(filtered(synapse, fidelity="literal")[1:], wanted[:-1], atol=1e-12)


def test_filter_that_needs_the_future_is_refused():
    with pytest.raises(nc.ModelError, match="future"):
        filtered(nc.Filter((1, 0), (1,)))
