"""The networks of examples/time, at small sizes, on every target."""

import numpy as np
import pytest

import neurocompile as nc
from benchmarks.time import example
from neurocompile.target import target_names

every_target = pytest.mark.parametrize("target", [t for t in target_names() if t != "ideal"])
synapses, cells, product, pendulum, ball, tuning, motion, memories, lmu = map(
    example,
    [
        "synapses",
        "time_cells",
        "product",
        "pendulum",
        "ball",
        "tuning",
        "motion",
        "memories",
        "lmu",
    ],
)


def slack(target):
    return 1.5 if target == "loihi" else 1.0


@every_target
@pytest.mark.parametrize("kind", synapses.KINDS)
def test_a_memory_keeps_its_state_through_any_synapse(kind, target):
    error, _ = synapses.measure(synapses.build(kind, neurons=120), target, duration=6)
    assert error < 0.13 * slack(target)


@every_target
@pytest.mark.parametrize(
    ("kind", "least"), [("hand-specified", 0.8), ("legendre", 0.4), ("fourier", 0.3)]
)
def test_later_time_fields_are_wider(kind, least, target):
    correlation, fields = cells.measure(cells.build(kind), target)
    assert correlation > least
    assert len(fields) > 90


@every_target
def test_two_delayed_signals_are_multiplied(target):
    errors, _ = product.measure(product.build(neurons=300, training=60), target, duration=10)
    assert np.mean(errors) < 0.55  # A linear read-out scores 1.


@every_target
def test_pes_predicts_the_pendulum(target):
    error, _ = pendulum.measure(pendulum.build(duration=40, neurons=200), target)
    assert error < 0.82


@every_target
@pytest.mark.parametrize(("context", "bound"), [("legendre", 0.24), ("ssp", 0.5)])
def test_the_predictor_learns_the_path_of_a_ball(context, bound, target):
    neuron = "lif" if target == "loihi" else "lif-rate"
    curve, _ = ball.measure(ball.build(context, neuron, duration=12, neurons=100), target)
    assert curve[0] > 0.45
    assert curve[-1] < bound


@every_target
@pytest.mark.parametrize("kind", tuning.TURNS)
def test_fields_are_bells_of_the_expected_width(kind, target):
    width, rates = tuning.measure(tuning.build(kind, neurons=4), target)
    assert width == pytest.approx(tuning.expected_width(kind), rel=0.05)
    assert rates[0, 0] == pytest.approx(100, rel=0.12)
    assert rates[len(rates) // 2, 0] == pytest.approx(100 * (kind == "orientation"), rel=0.12)


@every_target
def test_a_neuron_prefers_one_direction_of_motion(target):
    ratio, results = motion.measure(motion.build(pixels=11), target, pixels=11)
    assert ratio == pytest.approx(9.5, rel=0.3 if target == "loihi" else 0.12)
    assert results["down"]["rate"].std() > 4 * results["up"]["rate"].std()


@every_target
@pytest.mark.parametrize("basis", memories.WITHOUT_NEURONS)
def test_a_memory_plays_back_every_delay(basis, target):
    result = nc.compile(memories.build(basis, neurons=300), target).run(6)
    assert np.mean(memories.errors(result)) < 0.22


@every_target
def test_a_legendre_memory_unit_follows_its_equations(target):
    errors, _ = lmu.measure(target, neurons=700)
    assert errors["exact"] < 1e-12
    assert errors["spiking"] < 0.06


@pytest.mark.parametrize(
    "build",
    [
        *(lambda kind=kind: synapses.build(kind, neurons=120) for kind in synapses.KINDS),
        lambda: ball.build("legendre", "lif", duration=12, neurons=100),
    ],
)
def test_brian2_equals_the_reference(build):
    first, second = (nc.compile(build(), target).run(2) for target in ("reference", "brian2"))
    for name, values in first.items():
        np.testing.assert_allclose(second[name], values, rtol=0, atol=1e-9)
