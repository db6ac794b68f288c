import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

import neurocompile as nc
from neurocompile.ir.values import Origin
from neurocompile.runtime.cut import TARGET, cut
from neurocompile_loihi import coding, rounding
from neurocompile_loihi.limits import MAX_BIAS, MAX_MANTISSA, Q_LIMIT, U_LIMIT
from neurocompile_loihi.lowering import Lowering
from neurocompile_loihi.relay import MOST_LEVELS, Relay
from tests.passes.graphs import fed, relative_error

ORIGIN = Origin("connection", "a -> b")
PLAIN = np.zeros(1, coding.VALUE)


def chain(neurons=100, **link):
    model = nc.Model()
    y = model.population("y", neurons)
    model.connect(fed(model, model.input("u"), neurons=100), y, **link)
    model.probe("out", y, synapse=0.02)
    return model


def lowered(model):
    return Lowering(cut(nc.compile(model, "loihi").circuit).parts[TARGET])


def weights_of(words):
    return sum(m.toarray() * rounding.step_of(exponent) / 2 for m, exponent in words)


@pytest.mark.parametrize(
    ("options", "added"),
    [({"neurons": 8}, []), ({}, ["relay"]), ({"delay": 0.004}, ["relay", "delay", "delay"])],
)
def test_the_steps_of_an_edge_decide_its_route(options, added):
    groups = lowered(chain(**options)).network.groups
    assert [group.role for group in groups if group.role != "neurons"] == added


@pytest.mark.parametrize("levels", range(2, MOST_LEVELS + 1))
def test_a_relay_has_a_compartment_for_each_sign_and_level_within_the_limits(levels):
    relay = Relay("relay", "part", 3, levels)
    compartments, fan_out = relay.compartments(), relay.fan_out.toarray()
    firing_at = (compartments.vth - compartments.bias) / relay.quantum
    np.testing.assert_array_equal(firing_at, np.tile(np.arange(levels) + 0.5, 6))
    np.testing.assert_array_equal(fan_out[1], np.repeat([0, 0, 1, -1, 0, 0], levels))
    assert abs(compartments.bias).max() <= MAX_BIAS
    assert 3 * levels * relay.quantum < Q_LIMIT


@pytest.mark.parametrize("value", [-1.0, -0.03, 0.4, 1.0])
def test_a_relay_passes_a_steady_value_on(value):
    result = nc.compile(chain(transform=-2), "loihi").run(0.6, {"u": value})
    assert result["out"][200:].mean() == pytest.approx(-2 * value, abs=0.08)


@given(st.lists(st.floats(-coding.USABLE_LEVELS, coding.USABLE_LEVELS), min_size=1, max_size=50))
def test_the_running_count_of_coded_spikes_follows_the_running_sum(values):
    spikes = np.zeros((len(values), 2 * coding.LEVELS), np.uint8)
    assert coding.count_out(np.array(values)[:, None], PLAIN, np.zeros(1), spikes) == -1
    counts = spikes @ np.repeat([1, -1], coding.LEVELS)
    assert abs(np.cumsum(counts) - np.cumsum(values)).max() <= 0.5 + 1e-9


@pytest.mark.parametrize("value", [coding.LEVELS + coding.MOST_WAITING + 1.0, -1e30, np.nan])
def test_a_value_past_the_code_is_reported_and_not_clipped(value):
    spikes = np.zeros((1, 2 * coding.LEVELS), np.uint8)
    assert coding.count_out(np.array([[value]]), PLAIN, np.zeros(1), spikes) == 0
    assert not spikes.any()


@given(st.integers(0, 99), st.floats(1, 1e6))
def test_diffused_rounding_errors_never_add_up_along_the_order(seed, size):
    rng = np.random.default_rng(seed)
    weights, order = size * rng.uniform(-1, 1, (40, 3)), rng.permutation(40)
    words = rounding.diffused(csr_array(weights), order, ORIGIN)
    ((mantissas, exponent),) = words
    assert np.all(mantissas.data % 2 == 0) and np.all(abs(mantissas.data) <= MAX_MANTISSA)
    errors = np.cumsum((weights_of(words) - weights)[order], axis=0)
    assert abs(errors).max() <= 1.001 * rounding.step_of(exponent)


@given(st.integers(0, 99), st.floats(1, 2e6))
def test_two_words_hold_a_weight_to_a_part_in_ten_thousand_or_the_finest_step(seed, size):
    weights = size * np.random.default_rng(seed).uniform(-1, 1, (5, 5))
    error = abs(weights_of(rounding.precise(csr_array(weights), ORIGIN)) - weights).max()
    assert error <= max(1e-4 * size, rounding.step_of(-1) / 2)


def test_a_weight_that_is_too_large_is_refused_by_name():
    with pytest.raises(nc.TargetError, match=r"connection 'a -> b'.*largest weight.*\n."):
        rounding.precise(csr_array([[1e8]]), ORIGIN)


def test_a_bias_keeps_twelve_bits():
    rounded = rounding.as_bias(np.array([0.4, -4095, 4097.2, 100_001]))
    assert rounded.tolist() == [0, -4095, 4098, 100_000]


def test_scales_leave_room_for_the_largest_current():
    lowering = lowered(chain())
    for name, scale in lowering.scales.items():
        group = lowering.circuit[name]
        current = abs(group.encoder_matrix()) @ (1.5 * group.domain.box.peak) + abs(group.bias)
        assert current.max() * scale.in_u < U_LIMIT
        assert abs(group.bias).max() * scale.in_u <= MAX_BIAS


@pytest.mark.parametrize("synapse", [None, 0.001, 0.1])
def test_jumps_across_the_whole_headroom_do_not_overflow(synapse):
    rows = np.repeat(np.resize([1.5, -1.5], 8), 50)
    result = nc.compile(chain(synapse=synapse), "loihi").run(inputs={"u": rows})
    ideal = nc.compile(chain(synapse=synapse), "ideal").run(inputs={"u": rows})
    assert relative_error(result["out"], ideal["out"]) < 0.35


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"synapse": 0.0002}, "connection 'u -> x'.*shorter than Loihi's step"),
        ({"synapse": 10.0}, "connection 'u -> x'.*longer than Loihi's"),
        ({"neuron": nc.LIF(tau_rc=50)}, "population 'x'.*tau_rc"),
        ({"neuron": nc.LIF(tau_ref=0.1)}, "population 'x'.*refractory"),
        ({"intercepts": 0.999999}, "population 'x'.*integers can span"),
    ],
)
def test_what_loihi_cannot_hold_is_refused_by_name(options, message):
    model = nc.Model()
    model.probe("out", fed(model, model.input("u"), **options))
    with pytest.raises(nc.TargetError, match=rf"{message}.*\nUse"):
        nc.compile(model, "loihi")


def test_a_loop_that_rounding_would_drain_is_refused():
    model = nc.Model(dt=0.0001)
    tuning = {"neuron": "relu", "radius": 1, "max_rates": (50, 100)}
    x = fed(model, model.input("u", range=(-30, 30)), neurons=50, synapse=0.1, **tuning)
    model.connect(x, x, synapse=0.1)
    model.probe("out", x)
    with pytest.raises(nc.TargetError, match=r"population 'x'.*rounding.*loop.\nUse a larger dt"):
        nc.compile(model, "loihi")


def test_a_slow_loop_may_lose_more_in_each_round():
    model = nc.Model(dt=0.0001)
    x = model.population("x", 200, radius=1)
    model.connect(model.input("u", range=2), x, synapse=0.3, transform=0.3)
    model.connect(x, x, synapse=0.3)
    model.probe("out", x, synapse=0.02)
    pulse = np.repeat([2.0, 0.0], [3000, 7000])
    out = nc.compile(model, "loihi").run(inputs={"u": pulse})["out"]
    assert out[-1000:].mean() == pytest.approx(0.6, abs=0.03)


def test_a_voltage_cannot_pass_between_neurons():
    model = nc.Model()
    fed(model, model.population("a", 5).voltage[0], "b")
    with pytest.raises(nc.TargetError, match=r"connection 'a -> b'.*voltage.*\n."):
        nc.compile(model, "loihi")


def test_overflow_names_the_part():
    with nc.compile(chain(synapse=0.1), "loihi").start() as stepper:
        for name in stepper.names():
            if name.endswith("-> y.weights"):
                stepper.write(name, abs(stepper.read(name)))
        stepper.write("x.bias", abs(stepper.read("x.bias")).max())
        for name in stepper.names():
            if name.startswith("x -> "):
                stepper.write(name, abs(stepper.read(name)).max())
        with pytest.raises(nc.RunError, match=r"population 'y'"):
            stepper.advance(500, {"u": 1.0})
