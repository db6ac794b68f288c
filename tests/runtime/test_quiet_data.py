import numpy as np
import pytest

import neurocompile as nc

NOISE = nc.signals.noise(high=5, rms=0.3).rows(np.arange(2000), 0.001, 1)
LINE = nc.SspSpace.of([2.0], (-1, 1))


def lowpass(tau, input_range=None, **options):
    model = nc.Model(seed=1)
    block = model.lti("x", -1 / tau, 1 / tau, neurons=100, **options)
    model.connect(model.input("u", 1, range=input_range), block, synapse=None)
    model.probe("y", block, synapse=0.05)
    return model


def temporal(rms):
    tuning = nc.TemporalTuning(training=nc.signals.noise(rms=rms, period=20))
    return lowpass(0.2, input_range=1, tuning=tuning)


def path_integrator():
    model = nc.Model(seed=1)
    velocity = model.input("u", range=1)
    place = nc.space.path_integrator(model, "x", velocity, LINE, 70, top_speed=1, start=0)
    model.probe("y", place.pointer, synapse=0.05)
    return model


@pytest.mark.parametrize(
    ("model", "data"),
    [(lowpass(10), NOISE), (temporal(0.3), NOISE / 50), (path_integrator(), NOISE / 50)],
    ids=["slow", "temporal", "path"],
)
def test_the_part_that_data_barely_moves_is_named(model, data, caplog):
    nc.compile(model).run(0.01, inputs={"u": data})
    assert "'x" in caplog.text and "uses only" in caplog.text


def test_compiling_with_the_data_is_the_way_out(caplog):
    programs = (nc.compile(lowpass(10), on, inputs={"u": NOISE}) for on in ("reference", "ideal"))
    got, ideal = (program.run()["y"] for program in programs)
    assert np.linalg.norm(got - ideal) < 0.03 * np.linalg.norm(ideal)
    assert "uses only" not in caplog.text


def test_an_input_with_a_declared_range_is_followed_too(caplog):
    nc.compile(lowpass(10, input_range=2), inputs={"u": NOISE}).run(0.01)
    assert "uses only 0.5%" in caplog.text


@pytest.mark.parametrize(
    ("model", "data"),
    [(lowpass(10), 0.5), (lowpass(10), 0.0), (lowpass(10, range=1), NOISE), (temporal(0.01), 0.01)],
    ids=["loud enough", "silence", "declared", "trained on the like"],
)
def test_other_runs_say_nothing(model, data, caplog):
    nc.compile(model).run(0.01, inputs={"u": data})
    assert "uses only" not in caplog.text
