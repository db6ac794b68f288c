import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.signal import butter, lfilter, lsim, tf2ss

import neurocompile as nc
from tests.passes.graphs import fed

DT = 0.001
ROWS = np.random.default_rng(0).uniform(-1, 1, (200, 2))
U = ROWS[:, :1]


def ideal(model, rows=U):
    return nc.compile(model, "ideal").run(inputs={"u": rows})["out"]


def held_response(system, rows):
    """(y, x) at the end of each step, for an input that is held over it."""
    system = [np.array(matrix, float) for matrix in system]
    padded = np.vstack([rows, rows[-1:]])
    states = lsim(system, padded, DT * np.arange(len(padded)), interp=False)[2]
    states = states.reshape(len(padded), -1)[1:]
    return states @ np.transpose(system[2]) + rows @ np.transpose(system[3]), states


def lowpass(rows, tau):
    pole = np.exp(-DT / tau)
    return lfilter([1 - pole], [1, -pole], rows, axis=0)


def assert_close(actual, expected, tolerance=1e-10):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max())


SYSTEMS = {
    "feedthrough": ([[-20, 5], [-5, -10]], [[20, 1], [5, 0]], [[1, 1]], [[-0.5, 2]]),
    "integrator": ([[0]], [[1, 2]], [[1]], [[0, 0]]),
    "unstable": ([[5]], [[1]], [[1]], [[0]]),
    "stiff": ([[-1, 0], [0, -1e5]], [[1], [1e5]], [[1, 1]], [[0]]),
    "uncontrollable": ([[-5, 0], [0, -3]], [[5], [0]], [[1, 1]], [[0]]),
    "one usual synapse": ([[-10]], [[10]], [[1]], [[0]]),
    "companion form": tf2ss(*butter(5, 100, analog=True)),
}


@pytest.mark.parametrize("name", SYSTEMS)
def test_a_block_equals_scipy(name):
    system, model = SYSTEMS[name], nc.Model()
    rows = ROWS[:, : np.shape(system[1])[1]]
    block = model.lti("block", *system, neurons=10)
    model.connect(model.input("u", rows.shape[1]), block, synapse=None)
    model.probe("out", block)
    model.probe("state", block.state)
    result = nc.compile(model, "ideal").run(inputs={"u": rows})
    outputs, states = held_response(system, rows)
    assert_close(result["out"], outputs, 1e-8)
    assert_close(result["state"], states, 1e-8)


def test_each_lowpass_in_a_chain_acts_within_the_step():
    model = nc.Model()
    model.probe("out", fed(model, model.input("u"), synapse=0.01), synapse=0.03)
    assert_close(ideal(model), lowpass(lowpass(U, 0.01), 0.03))


def test_an_alpha_filter_has_its_closed_form_step_response():
    model = nc.Model()
    model.probe("out", model.input("u"), synapse=nc.Alpha(0.02))
    t = DT * np.arange(1, 201)[:, None] / 0.02
    assert_close(ideal(model, np.ones(200)), 1 - (1 + t) * np.exp(-t))


def test_a_function_comes_before_the_transform_the_filter_and_the_delay():
    model = nc.Model()
    x = model.population("x", 10)
    model.connect(model.input("u"), x, function=np.cos, transform=3, synapse=0.01, delay=0.007)
    model.probe("out", x)
    assert_close(ideal(model), np.vstack([np.zeros((7, 1)), lowpass(3 * np.cos(U), 0.01)[:-7]]))


def test_a_loop_of_two_populations_equals_its_state_space():
    model = nc.Model()
    x = fed(model, model.input("u"), synapse=0.05)
    y = fed(model, x, "y", synapse=0.02)
    model.connect(y, x, transform=-3, synapse=0.05)
    model.probe("out", y)
    system = [[-20, -60], [50, -50]], [[20], [0]], [[0, 1]], [[0]]
    assert_close(ideal(model), held_response(system, U)[0])


def test_a_loop_through_an_alpha_filter_equals_its_transfer_function():
    model = nc.Model()
    x = fed(model, model.input("u"), synapse=None)
    model.connect(x, x, transform=0.5, synapse=nc.Alpha(0.1))
    model.probe("out", x)
    assert_close(ideal(model), held_response(tf2ss([1, 20, 100], [1, 20, 50]), U)[0])


def test_a_loop_closed_by_a_delay_is_a_difference_equation():
    model = nc.Model()
    x = fed(model, model.input("u"), synapse=None)
    model.connect(x, x, transform=0.5, synapse=None, delay=0.003)
    model.probe("out", x)
    assert_close(ideal(model), lfilter([1], [1, 0, 0, -0.5], U, axis=0))


def test_a_nonlinear_loop_equals_solve_ivp():
    def van_der_pol(v):
        return 10 * np.array([v[1], (1 - v[0] ** 2) * v[1] - v[0]])

    model = nc.Model()
    x = model.population("x", 10, 2)
    model.connect(model.input("u"), x[1], transform=0.1, synapse=0.1)
    model.connect(x, x, function=lambda v: v + 0.1 * van_der_pol(v), synapse=0.1)
    model.probe("out", x)
    push, times = np.array([0, 3.0]), DT * np.arange(1, 501)
    solution = solve_ivp(
        lambda t, v: van_der_pol(v) + push, (0, 0.5), [0, 0], t_eval=times, rtol=1e-11, atol=1e-12
    )
    assert_close(ideal(model, np.full(500, 3.0)), solution.y.T, 1e-7)


def test_a_host_function_gets_the_time_and_value_of_its_own_step():
    model = nc.Model()
    host = model.host("host", lambda t, x: [t, x[0] ** 2], size_out=2)
    model.connect(model.input("u"), host, synapse=None)
    model.probe("out", host)
    assert_close(ideal(model), np.column_stack([DT * np.arange(1, 201), U**2]))


def test_a_value_that_overflows_ends_the_run():
    model = nc.Model()
    block = model.lti("block", 5000, 1, neurons=10)
    model.connect(model.input("u"), block, synapse=None)
    model.probe("out", block)
    with pytest.raises(nc.RunError, match=r"(?s)probe 'out'.*without bound.*stable"):
        ideal(model)
