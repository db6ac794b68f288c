import numpy as np
import pytest

import neurocompile as nc
from neurocompile.ir.nodes import SPIKES
from neurocompile.maths.lti import legendre_delay
from neurocompile.report.tuning import plot_tuning, temporal_encoders, tuning_curves

SYSTEMS = {
    "integrator": (0, 1, nc.signals.steps({0.2: 1, 0.9: 0}), {"range": 1}),
    "oscillator": ([[0, -6], [6, 0]], [1, 0], nc.signals.pulse(8, 0.1), {"range": 1}),
    "delay": (*legendre_delay(4, 0.5), nc.signals.noise(), {}),
    # The exact mapping onto a second-order synapse would be unstable here.
    "faster than its synapse": (-100, 100, nc.signals.noise(high=5), {}),
}
MIXED = nc.Mixed((0.03, 0.1))
HARDWARE = {
    "alpha": {"synapse": nc.Alpha(0.05)},
    "ringing": {"synapse": nc.Filter([1], [0.0025, 0.06, 1])},
    "mixed": {"synapse": MIXED},
    "adaptive": {"neuron": "adaptive-lif"},
}


def block(system, neurons=160, **options):
    A, B, signal, bounds = SYSTEMS[system]
    model = nc.Model(seed=1)
    x = model.lti("x", A, B, neurons=neurons, **bounds, **options)
    model.connect(model.input("u", 1, signal), x, synapse=None)
    model.probe("out", x, synapse=0.05)
    return model


def error(model, target="reference", **options):
    found = nc.compile(model, target, **options).run(2)["out"]
    wanted = nc.compile(model, "ideal").run(2)["out"]
    return np.linalg.norm(found - wanted) / np.linalg.norm(wanted)


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("hardware", HARDWARE)
def test_a_block_follows_its_ideal(system, hardware):
    assert error(block(system, **HARDWARE[hardware])) < 0.07


@pytest.mark.parametrize("hardware", HARDWARE)
def test_stages_on_loihi_take_a_kick_that_training_did_not_hold(hardware):
    assert error(block("oscillator", **HARDWARE[hardware]), "loihi") < 0.1


def test_adaptation_on_loihi_is_given_back_through_its_own_filter():
    assert error(block("integrator", **HARDWARE["adaptive"]), "loihi") < 0.07


def test_izhikevich_neurons_hold_a_memory():
    assert error(block("delay", neurons=400, neuron="izhikevich")) < 0.2


def test_an_integrator_of_izhikevich_neurons_is_refused():
    with pytest.raises(nc.TargetError, match="adapt less"):
        nc.compile(block("integrator", neuron="izhikevich"))


def test_literal_fidelity_solves_too():
    assert error(block("delay", **HARDWARE["alpha"]), fidelity="literal") < 0.15


def test_a_loop_through_another_population_and_a_function_still_holds():
    model = block("delay", **HARDWARE["alpha"])
    other = model.population("other", 100)
    model.connect(model._port("x")[0], other, function=np.tanh)
    model.connect(other, "x", transform=-0.3)
    assert error(model) < 0.07


def test_only_mixed_time_constants_need_full_weights():
    def full_weights(synapse):
        edges = nc.compile(block("delay", synapse=synapse)).circuit.edges
        return [edge.transform.toarray() != 0 for edge in edges if edge.source_port == SPIKES]

    assert not full_weights(nc.Alpha(0.05))
    fast, slow = full_weights(MIXED)
    assert not np.any(fast & slow)
    assert np.mean(fast[:, fast.any(axis=0)], axis=0) == pytest.approx(0.5, abs=0.2)


def test_the_report_gives_the_residual():
    assert "residual of 0.0" in str(nc.compile(block("delay", synapse=MIXED)).report)


@pytest.mark.parametrize(
    "options",
    [
        {"neurons": 3, "synapse": 0.1, "tuning": nc.TemporalTuning()},
        {
            "neurons": 100,
            "synapse": 0.1,
            "tuning": nc.TemporalTuning(np.tile([0, 0, 0, 1], (100, 1))),
        },
    ],
)
def test_a_tuning_that_cannot_be_realised_is_refused(options):
    with pytest.raises(nc.TargetError, match=r"'x'.*cannot realise.*residual of \d"):
        nc.compile(block("delay", **options))


def test_an_input_far_past_the_training_ends_the_run():
    quiet = nc.TemporalTuning(training=nc.signals.noise(rms=0.01, period=30))
    with pytest.raises(nc.RunError, match="trained on"):
        nc.compile(block("delay", tuning=quiet)).run(2)


@pytest.mark.parametrize("training", [np.ones(100), 0.0])
def test_a_useless_training_signal_is_refused(training):
    with pytest.raises(nc.ModelError, match="training"):
        nc.compile(block("delay", tuning=nc.TemporalTuning(training=training)))


def test_a_saved_model_keeps_its_tuning_and_its_function(tmp_path):
    tuning = nc.TemporalTuning(training=nc.signals.noise(period=30, seed=5))
    model = block("delay", synapse=MIXED, tuning=tuning)
    model.probe("square", model._port("x")[0], function=np.square, synapse=0.05)
    nc.save(model, tmp_path / "model.h5")
    loaded, first = (nc.compile(m).run(1) for m in (nc.load(tmp_path / "model.h5"), model))
    np.testing.assert_array_equal(loaded["out"], first["out"])
    np.testing.assert_allclose(loaded["square"], first["square"], atol=0.01)


@pytest.mark.parametrize("options", [{}, {"tuning": nc.TemporalTuning()}])
def test_neurons_fire_as_their_temporal_encoders_say(options, tmp_path):
    model = block("delay", neurons=400, **options)
    model.probe("state", model._port("x").state)
    model.probe("u", "u")
    ideal = nc.compile(model, "ideal").run(2)
    model = block("delay", neurons=400, **options)
    model.probe("rates", model._port("x").neurons)
    program = nc.compile(model)
    expected = tuning_curves(program, "x", ideal["state"])
    assert np.corrcoef(program.run(2)["rates"].mean(axis=0), expected.mean(axis=0))[0, 1] > 0.995

    ago, curves = temporal_encoders(program, "x", window=2)
    past = ideal["u"][::-10, 0]
    current = np.trapezoid(curves[: len(past), :, 0] * past[:, None], ago[: len(past)], axis=0)
    rates = nc.LIF().rates(current + program.circuit["x"].bias)
    assert np.corrcoef(rates, expected[-1])[0, 1] > 0.99
    plot_tuning(program, "x", tmp_path / "tuning.png")
    assert (tmp_path / "tuning.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("dimensions", [1, 2])
def test_spatial_tuning_is_drawn(dimensions, tmp_path):
    model = nc.Model()
    encoders = np.ones((4, dimensions))
    x = model.population("x", 4, dimensions, radius=2, max_rates=80, encoders=encoders)
    model.probe("out", x)
    program = nc.compile(model)
    np.testing.assert_allclose(tuning_curves(program, "x", 2 * encoders[:1] / dimensions**0.5), 80)
    plot_tuning(program, "x", tmp_path / "tuning.svg")
    assert ("angle" in (tmp_path / "tuning.svg").read_text()) == (dimensions == 2)
    with pytest.raises(nc.InputError, match="It has: x"):
        plot_tuning(program, "y", tmp_path / "tuning.svg")
