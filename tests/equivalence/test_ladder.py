"""One suite for all targets, found by their entry points. Each rung is held by the one before."""

from functools import cache

import numpy as np
import pytest

import neurocompile as nc
from neurocompile.target import target_names
from tests.equivalence.models import CASES, DURATION

TARGETS = [name for name in target_names() if name != "ideal"]
SETTLED = 100  # steps

every_model = pytest.mark.parametrize("name", CASES)


@cache
def program(name, target, **options):
    return nc.compile(CASES[name].model(), target, **options)


@cache
def result(name, target, **options):
    return program(name, target, **options).run(DURATION)


def error(output, wanted):
    return np.sqrt(np.mean((output - wanted)[SETTLED:] ** 2) / np.mean(wanted[SETTLED:] ** 2))


def wanted(name):
    if CASES[name].expected:
        return CASES[name].expected(result(name, "reference").t)[:, None]
    return result(name, "ideal")["out"]


def assert_same(first, second, tolerance=0.0):
    assert list(first) == list(second)
    for probe, values in first.items():
        scale = np.abs(values).max()
        np.testing.assert_allclose(second[probe], values, rtol=0, atol=tolerance * scale)


@every_model
@pytest.mark.parametrize("target", TARGETS)
def test_follows_the_ideal(name, target):
    assert error(result(name, target)["out"], wanted(name)) < CASES[name].bound(target)


@every_model
@pytest.mark.parametrize("target", ["brian2", "brian2-cuda"])
def test_brian2_equals_the_reference_spike_for_spike(name, target):
    # One spike that moved by a step would show as about 1e-3.
    assert_same(result(name, "reference"), result(name, target), tolerance=1e-9)


@pytest.mark.parametrize("name", ["channel", "rate_neurons", "product", "delay_network"])
@pytest.mark.parametrize("target", ["reference", "brian2", "brian2-cuda"])
def test_fast_precision_stays_close_to_exact(name, target):
    assert error(result(name, target, precision="fast")["out"], result(name, target)["out"]) < 0.03


@every_model
def test_fast_loihi_engine_equals_the_emulator_bit_for_bit(name):
    fast, emulator = (program(name, "loihi", engine=e) for e in ("fast", "nengo-loihi"))
    assert_same(fast.run(0.3), emulator.run(0.3))


@every_model
@pytest.mark.parametrize("target", TARGETS)
def test_pieces_equal_an_unbroken_run(name, target):
    with program(name, target).start() as stepper:
        pieces = [stepper.advance(steps) for steps in (1, 0, 2, 97, 1, 299)]
    for probe, whole in result(name, target).items():
        np.testing.assert_array_equal(np.vstack([piece[probe] for piece in pieces]), whole[:400])
    np.testing.assert_array_equal(np.hstack([p.t for p in pieces]), result(name, target).t[:400])


@pytest.mark.parametrize("name", ["delay_network", "declared_delay", "host_between_populations"])
@pytest.mark.parametrize("target", target_names())
def test_another_stepper_goes_on_from_a_saved_state(name, target):
    with program(name, target).start() as first, program(name, target).start() as second:
        first.advance(150)
        second.restore(first.state())
        continued = second.advance(100)
    np.testing.assert_array_equal(continued["out"], result(name, target)["out"][150:250])


@pytest.mark.parametrize("name", ["delay_network", "square", "inhibited_neurons"])
@pytest.mark.parametrize("target", TARGETS)
def test_a_saved_program_and_a_saved_model_run_as_before(name, target, tmp_path):
    nc.save(program(name, target), tmp_path / "program.h5")
    assert_same(result(name, target), nc.compile(tmp_path / "program.h5").run(DURATION))
    nc.save(CASES[name].model(), tmp_path / "model.h5")
    assert_same(result(name, target), nc.compile(tmp_path / "model.h5", target).run(DURATION))


@pytest.mark.parametrize("target", TARGETS)
def test_a_written_bias_takes_effect(target):
    with program("inhibited_neurons", target).start() as stepper:
        assert stepper.advance(100)["spikes"].any(axis=0).mean() > 0.3
        bias = stepper.read("x.bias")
        stepper.write("x.bias", np.where(np.arange(150) < 75, bias.min(), bias))
        stepper.write("x.voltage", 0.0)
        firing = stepper.advance(100)["spikes"].sum(axis=0)
        np.testing.assert_allclose(stepper.read("x.bias")[:75], bias.min(), rtol=1e-3)
    unchanged = result("inhibited_neurons", target)["spikes"][100:200].sum(axis=0)
    encoders = program("inhibited_neurons", target).circuit["x"].clusters[0].encoders[:75, 0]
    is_silenced = np.abs(encoders) * 1.5 + bias.min() < 0  # even at the end of the headroom
    assert unchanged[:75][is_silenced].sum() > 0 == firing[:75][is_silenced].sum()
    assert firing[75:].sum() == pytest.approx(unchanged[75:].sum(), rel=0.05)
