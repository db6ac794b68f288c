import numpy as np
import pytest

import neurocompile as nc
from tests.passes.graphs import fed


def played(signal, steps, dimensions=1):
    model = nc.Model()
    model.probe("out", model.input("u", dimensions, signal))
    return nc.compile(model, "ideal").run(steps=steps)["out"]


def test_noise_has_its_rms_its_band_and_its_period():
    rows = played(nc.signals.noise(high=5, rms=0.4, period=2), 4000, 2)
    np.testing.assert_array_equal(rows[:2000], rows[2000:])
    np.testing.assert_allclose(rows.std(axis=0), 0.4)
    spectrum = abs(np.fft.rfft(rows[:2000, 0]))
    assert np.flatnonzero(spectrum > 1e-9).tolist() == list(range(1, 11))
    assert not np.allclose(rows[:, 0], rows[:, 1])


def test_a_sine_takes_a_value_for_each_dimension():
    t = 0.001 * np.arange(1, 51)
    expected = np.column_stack([2 * np.sin(6 * np.pi * t), 2 * np.cos(10 * np.pi * t)])
    np.testing.assert_allclose(
        played(nc.signals.sine([3, 5], 2, [0, np.pi / 2]), 50, 2), expected, atol=1e-12
    )


def test_steps_and_pulses_last_exactly_their_time():
    assert played(nc.signals.steps({0.004: -1, 0.002: 3}), 6)[:, 0].tolist() == [0, 0, 3, 3, -1, -1]
    assert played(nc.signals.pulse(2, 0.003, start=0.001), 6)[:, 0].tolist() == [0, 2, 2, 2, 0, 0]


BAD_SIGNALS = {
    "negative rms": lambda: nc.signals.noise(rms=-1),
    "noise past half the step rate": lambda: nc.signals.noise(high=600),
    "NaN": lambda: nc.signals.sine(np.nan),
    "unlike sizes": lambda: nc.signals.sine([1, 2], [1, 2, 3]),
    "too many dimensions": lambda: nc.signals.sine([1, 2]),
    "no steps": lambda: nc.signals.steps({}),
    "steps as pairs": lambda: nc.signals.steps([(0.1, 1.0)]),
    "empty pulse": lambda: nc.signals.pulse(1, 0),
    "signal that was not called": lambda: nc.signals.noise,
}


@pytest.mark.parametrize("name", BAD_SIGNALS)
def test_a_bad_signal_is_refused_with_a_way_out(name):
    model = nc.Model()
    with pytest.raises(nc.Error, match=r"(signal '|input 'u'|noise).*\n."):
        model.probe("out", fed(model, model.input("u", 1, BAD_SIGNALS[name]())))
        nc.compile(model).run(0.01)
