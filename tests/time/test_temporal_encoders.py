import numpy as np
import pytest

import neurocompile as nc

AGO = np.linspace(0, 1, 100)
FADING = np.exp(-8 * AGO)
SINE = nc.signals.sine(frequency=1, amplitude=0.7)


def driven(signal, make):
    model = nc.Model(seed=3)
    block = make(model)
    model.connect(model.input("u", 1, signal), block, synapse=None)
    model.probe("y", block, synapse=0.05)
    return model


def error(model):
    got, ideal = (nc.compile(model, target).run(2)["y"] for target in ("reference", "ideal"))
    return np.linalg.norm(got - ideal) / np.linalg.norm(ideal)


def trained(training):
    tuning = nc.TemporalTuning(training=training)
    return lambda model: model.lti("x", [[-4]], [[4]], neurons=100, tuning=tuning)


@pytest.mark.parametrize("peaks", [[0.3, 0.6, 1.0], np.linspace(0.1, 0.4, 30)])
def test_time_cells_answer_a_pulse_with_no_options(peaks):
    assert error(driven(nc.signals.pulse(10, 0.1), lambda m: nc.time_cells(m, "x", peaks))) < 0.12


def test_neurons_that_are_all_alike_get_helpers():
    assert error(driven(SINE, lambda m: nc.temporal_population(m, "x", [FADING] * 30, 1))) < 0.08


def test_without_helpers_they_are_refused():
    model = driven(SINE, lambda m: nc.temporal_population(m, "x", [FADING] * 30, 1, helpers=0))
    with pytest.raises(nc.TargetError, match=r"cannot be read from its neurons.*residual of 0\.5"):
        nc.compile(model)


def test_a_faint_curve_keeps_its_shape_beside_a_strong_one():
    faint = np.exp(-((AGO - 0.5) ** 2) / 0.02)
    model = nc.Model()
    cells = nc.temporal_population(model, "x", [1000 * FADING, faint], 1)
    model.connect(model.input("u", 1, nc.signals.pulse(1000, 0.001)), cells, synapse=None)
    model.probe("y", cells)
    result = nc.compile(model, "ideal").run(1)
    assert np.abs(result["y"][:, 1] - np.interp(result.t, AGO, faint)).mean() < 0.03


def test_training_reaches_as_far_as_a_signal_that_moves_few_states():
    average = [np.ones(50)]
    model = driven(SINE, lambda m: nc.temporal_population(m, "x", average, 0.5, tolerance=0.1))
    assert error(model) < 0.1


def test_training_that_is_far_too_loud_is_turned_down():
    assert error(driven(SINE, trained(nc.signals.noise(rms=25, period=30)))) < 0.05


def test_constant_training_is_refused():
    with pytest.raises(nc.ModelError, match="training signal is constant"):
        nc.compile(driven(SINE, trained(0.8)))


def test_an_input_on_the_side_that_training_never_saw_ends_the_run():
    make = trained(np.repeat(np.random.default_rng(0).uniform(size=60), 500))
    assert error(driven(0.7, make)) < 0.05
    with pytest.raises(nc.Error, match="far past what they were trained on"):
        error(driven(-0.7, make))


def test_a_delay_that_rounding_puts_past_the_window_is_its_end():
    np.testing.assert_allclose(nc.window_readout(3 * 0.1, 0.3, 4), np.ones((1, 4)))
