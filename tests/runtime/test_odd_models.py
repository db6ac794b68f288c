import numpy as np
import pytest
from scipy.signal import butter, tf2ss

import neurocompile as nc
from tests.passes.graphs import fed, relative_error

pytestmark = pytest.mark.parametrize("target", ["reference", "loihi"])


def noise(model):
    return model.input("u", 1, nc.signals.noise())


def out(model, source, **options):
    model.probe("out", source, synapse=0.02, **options)


def block(model, *matrices):
    system = model.lti("block", *matrices, neurons=400)
    model.connect(noise(model), system, synapse=None)
    out(model, system)


def no_inputs(model):
    out(model, model.population("x", 100), function=np.cos)


def no_neurons(model):
    out(model, noise(model), function=np.cos)


def short_step(model):
    model.dt = 0.0001
    out(model, fed(model, noise(model), neurons=100))


def long_step(model):
    model.dt = 0.01
    model.probe("out", fed(model, noise(model), neurons=400, synapse=0.02), synapse=0.05)


def many_inputs(model):
    x = model.population("x", 400)
    for index in range(70):
        model.connect(model.input(f"u{index}", 1, nc.signals.sine(1 + index / 100)), x)
    out(model, x)


def odd_names(model):
    x = fed(model, model.input('ввод "1"', 1, nc.signals.sine()), "it's/細胞.bias", 100)
    out(model, fed(model, x, "a -> b\n{0}", 100))


def unlike_units(model):
    u = model.input("u", 2, nc.signals.sine(1, [1e6, 1e-6]))
    out(model, fed(model, u, neurons=200, dimensions=2)[1])


def stiff_block(model):
    block(model, np.diag([-1, -200]), [1, 200], [1, 1])


def uncontrollable_block(model):
    block(model, np.diag([-5, -3]), [5, 0], [1, 1])


def companion_form(model):
    block(model, *tf2ss(*butter(4, 20, analog=True)))


def strong_read_out_of_an_undriven_state(model):
    block(model, np.diag([-5, -3]), [5, 0], [1, 100])


def strong_negative_feedback(model):
    x = fed(model, noise(model), neurons=300)
    model.connect(x, x, transform=-5)
    out(model, x)


def reciprocal_of_a_positive_input(model):
    u = model.input("u", 1, lambda t: 2 + np.sin(5 * t), range=(1, 3))
    model.connect(u, model.population("x", 150), function=np.reciprocal)
    out(model, "x")


def reciprocal_of_a_positive_population(model):
    u = model.input("u", 1, lambda t: 2 + np.sin(5 * t), range=(1, 3))
    out(model, fed(model, u, neurons=150, synapse=None), function=np.reciprocal)


def narrow_range_far_from_zero(model):
    u = model.input("u", 1, lambda t: 300 + np.sin(6 * t), range=(299, 301))
    out(model, fed(model, u, neurons=150, synapse=None), function=lambda x: x - 300)


def product_of_four_inputs(model):
    u = model.input("u", 4, nc.signals.sine())
    model.connect(u, model.population("x", 200), function=np.prod)
    out(model, "x")


def root_that_is_defined_only_in_the_declared_range(model):
    u = model.input("u", 1, lambda t: 2 + np.sin(5 * t), range=(1, 3))
    out(model, u, function=lambda x: np.sqrt(x - 1))


def stable_delayed_loop_in_small_units(model):
    x = fed(model, model.input("u", 1, nc.signals.noise(rms=3e-4)), neurons=300)
    model.connect(x, x, transform=0.3, delay=0.003)
    out(model, x)


def stable_nonlinear_loop_in_small_units(model):
    x = fed(model, model.input("u", 1, nc.signals.noise(rms=3e-4)), neurons=300)
    model.connect(x, x, transform=0.3, function=np.tanh)
    out(model, x)


def error_against_the_ideal(declare, target):
    model = nc.Model()
    declare(model)
    ideal, actual = (nc.compile(model, name).run(1.5)["out"] for name in ("ideal", target))
    return relative_error(actual, ideal)


@pytest.mark.parametrize(
    "declare",
    [
        no_inputs,
        no_neurons,
        short_step,
        long_step,
        many_inputs,
        odd_names,
        unlike_units,
        stiff_block,
        uncontrollable_block,
        companion_form,
        strong_read_out_of_an_undriven_state,
        strong_negative_feedback,
        reciprocal_of_a_positive_input,
        reciprocal_of_a_positive_population,
        narrow_range_far_from_zero,
        product_of_four_inputs,
        root_that_is_defined_only_in_the_declared_range,
        stable_delayed_loop_in_small_units,
        stable_nonlinear_loop_in_small_units,
    ],
)
def test_an_odd_model_follows_the_ideal(declare, target):
    assert error_against_the_ideal(declare, target) < 0.25


def integrator_of_sums(model):
    total = model.sum("total")
    model.connect(model.input("u", 1, 1.0), total, transform=0.3, synapse=0.1)
    model.connect(total, total, synapse=0.1)
    out(model, fed(model, total, neurons=150))


def echo_of_sums(model):
    total = model.sum("total")
    model.connect(model.input("u", 1, 1.0), total, synapse=None)
    model.connect(total, total, transform=0.9, synapse=None, delay=0.01)
    out(model, fed(model, total, neurons=150))


@pytest.mark.parametrize("declare", [integrator_of_sums, echo_of_sums])
def test_neurons_behind_a_loop_of_sums_do_not_saturate_unseen(declare, target):
    try:
        assert error_against_the_ideal(declare, target) < 0.25
    except nc.RunError as error:
        assert "left its range" in str(error)


def test_an_oscillator_of_sums_keeps_its_amplitude(target):
    def declare(model):
        x = model.sum("x", 2)
        model.connect(model.input("u", 1, nc.signals.pulse(0.5, 0.1)), x[0], synapse=0.1)
        model.connect(x, x, transform=[[1, -2], [2, 1]], synapse=0.1)
        out(model, x)

    assert error_against_the_ideal(declare, target) < 0.05


@pytest.mark.parametrize(("neurons", "dimensions"), [(1, 1), (3, 8)])
def test_too_few_neurons_still_fire_and_decode(neurons, dimensions, target):
    model = nc.Model()
    u = model.input("u", dimensions, nc.signals.sine(2))
    out(model, fed(model, u, neurons=neurons, dimensions=dimensions))
    values = nc.compile(model, target).run(0.5)["out"]
    assert values.shape == (500, dimensions)
    assert 0 < np.ptp(values) < 10


def test_a_model_without_probes_or_without_anything_runs(target):
    empty, unprobed = nc.Model(), nc.Model()
    fed(unprobed, noise(unprobed))
    for model in (empty, unprobed):
        result = nc.compile(model, target).run(0.01)
        assert (list(result), len(result.t)) == ([], 10)
