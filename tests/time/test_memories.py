import numpy as np
import pytest
from scipy.linalg import expm

import neurocompile as nc
from neurocompile.maths.kernels import as_system
from neurocompile.maths.lti import fourier_delay, hold, legendre_delay
from neurocompile.maths.predictor import quadruple_products


def test_the_fourier_system_has_its_known_matrices():
    known = [[-1.2357, 0.8251, -1.5182], [0.9448, -0.6309, 6.8728], [-1.4701, -4.7303, -1.8062]]
    np.testing.assert_allclose(fourier_delay(3, 1.0)[0], known, atol=1e-4)
    A, B = fourier_delay(7, 1.0)
    halfway = [0.6788, 0.1996, -0.8243, -0.4944, 0.8189, 0.4018, -0.6732]
    np.testing.assert_allclose(expm(A / 2) @ B[:, 0], halfway, atol=1e-4)


@pytest.mark.parametrize(
    ("basis", "bandwidth", "bound"),
    [("legendre", None, 0.02), ("legendre", 1, 0.003), ("fourier", None, 0.3), ("fourier", 1, 0.1)],
)
def test_each_input_is_read_at_each_delay(basis, bandwidth, bound):
    model, delays = nc.Model(), [0.1, 0.5, 0.9]
    u = model.input("u", 2, nc.signals.noise(high=1))
    memory = nc.delay_network(
        model, "m", 1, 7, 1, delays, inputs=2, basis=basis, bandwidth=bandwidth
    )
    model.connect(u, memory, synapse=None)
    model.probe("u", u)
    model.probe("past", memory)
    result = nc.compile(model, "ideal").run(10)
    wanted = np.transpose([np.roll(row, round(1000 * d)) for row in result["u"].T for d in delays])
    assert np.std((result["past"] - wanted)[4000:]) < bound * np.std(wanted)


def test_curves_become_a_small_system():
    ago = np.linspace(0, 4, 400)
    curves = np.array([np.exp(-3 * ago), ago * np.exp(-3 * ago)])[:, :, None] * [1.0, -2.0]
    A, B, E, lost = as_system(curves, 4.0, 0.001)
    assert len(A) == 2
    assert lost < 1e-3
    np.testing.assert_allclose(E @ expm(A * ago[50]) @ B, curves[:, 50], atol=1e-3)


def test_time_cells_peak_when_they_were_told_to():
    model, peaks = nc.Model(), [0.2, 0.5, -1.0]
    cells = nc.time_cells(model, "cells", peaks, tolerance=0.001)
    model.connect(model.input("u", 1, nc.signals.pulse(1000, 0.001)), cells, synapse=None)
    model.probe("drive", cells)
    result = nc.compile(model, "ideal").run(2)
    times = result.t[np.argmax(result["drive"] * np.sign(peaks), axis=0)]
    np.testing.assert_allclose(times, np.abs(peaks), rtol=0.04)


@pytest.mark.parametrize(
    ("order", "window", "columns"), [(10, 0.5, 300), (7, 0.05, 3), (1, 0.1, 1)]
)
def test_the_predictor_follows_its_equations(order, window, columns):
    rng, steps, rate = np.random.default_rng(0), 150, 0.5
    activities, observed = rng.uniform(size=(steps, columns)), rng.normal(size=(steps, 2))
    gates = rng.integers(3, size=steps)
    model = nc.Model()
    sources = model.input("a", columns, activities), model.input("z", 2, observed)
    future = nc.legendre_predictor(model, "future", *sources, window=window, order=order, rate=rate)
    model.connect(model.input("gate", 1, gates), future.learn, synapse=None)
    model.probe("Z", future)

    (Ad, Bd), Q = hold(*legendre_delay(order, window), 0.001), quadruple_products(order)
    H, M, D = np.zeros((columns, order)), np.zeros((2, order, order)), np.zeros((columns, order, 2))
    wanted = []
    for a, z, gate in zip(activities, observed, gates, strict=True):
        H = H @ Ad.T + a[:, None] * Bd.T
        wanted.append(Z := np.einsum("nkm,n->mk", D, a))
        M = M @ Ad.T + Z[:, :, None] * Bd.T
        error = (2 * np.arange(order) + 1) * np.einsum("jkpl,mkp->mjl", Q, M)
        error -= z[:, None, None] * np.eye(order)
        D -= gate * rate * 0.001 / columns * np.einsum("nj,mjl->nlm", H, error)
    found = nc.compile(model).run()["Z"]
    np.testing.assert_allclose(found, np.reshape(wanted, found.shape), atol=1e-8 * found.max())


def test_products_of_four_polynomials():
    Q = quadruple_products(3)
    found = Q[0, 0, 0, 0], Q[1, 1, 0, 0], Q[1, 1, 1, 1], Q[2, 1, 1, 0], Q[2, 2, 2, 2]
    assert found == pytest.approx((1, 1 / 3, 1 / 5, 2 / 15, 3 / 35))


def test_a_rate_that_diverges_ends_the_run():
    model = nc.Model()
    u, cells = model.input("u", 1, nc.signals.sine()), model.population("cells", 50)
    model.connect(u, cells)
    model.probe("future", nc.legendre_predictor(model, "future", cells, u, rate=0.1))
    with pytest.raises(nc.RunError, match=r"'future'.*diverges"):
        nc.compile(model).run(20)


def test_a_slow_divergence_ends_the_run_too():
    model = nc.Model(seed=31)
    u = model.input("u", 2, nc.signals.sine(frequency=1.5, amplitude=0.8, phase=[0, np.pi / 2]))
    model.connect(u, cells := model.population("cells", 100, 2))
    future = nc.legendre_predictor(model, "future", cells, u[0], window=0.3, order=4, rate=3e-4)
    model.probe("future", future)
    with pytest.raises(nc.RunError, match=r"'future'.*diverges"):
        nc.compile(model).run(6)


ROUGH = np.random.default_rng(0).normal(size=(3, 500))
CELL = {"e_x": 1, "e_h": 0, "e_m": [0, 0], "W_x": [[1]], "W_h": [[0]], "W_m": [[1, 1]]}


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda m: nc.fourier_network(m, "x", 1, 4, 100), "odd"),
        (lambda m: nc.delay_network(m, "x", 1, 4, 100, basis="haar"), "legendre, fourier"),
        (lambda m: nc.delay_network(m, "x", 1, 4, 100, inputs=0), "inputs"),
        (lambda m: nc.window_readout([2], 1, 4), "outside"),
        (lambda m: nc.temporal_population(m, "x", [1, 2], 1), "shape"),
        (lambda m: nc.temporal_population(m, "x", [[0, 0]], 1), "zero"),
        (lambda m: nc.temporal_population(m, "x", ROUGH, 1), "residual of 0.9"),
        (lambda m: nc.time_cells(m, "x", [0, 1]), "other than zero"),
        (lambda m: nc.legendre_memory_unit(m, "x", "u", {}, 4), "e_x"),
        (lambda m: nc.legendre_memory_unit(m, "x", "u", CELL | {"e_m": 0}, 4), "e_m has shape"),
        (lambda m: nc.legendre_memory_unit(m, "x", "u", CELL, 4, neurons=500), "period"),
        (lambda m: nc.legendre_predictor(m, "x", "u", "u", order=0), "order"),
        (lambda m: m.lti("x", -1, 1, neurons=9, synapse=nc.Mixed(())), "time constants"),
        (lambda m: m.lti("x", -1, 1, neurons=9, tuning=nc.TemporalTuning([1, 2])), "shape"),
        (lambda m: m.lti("x", -1, 1, neurons=9, tuning="wide"), "TemporalTuning"),
    ],
)
def test_bad_arguments_are_refused(declare, message):
    model = nc.Model()
    model.input("u")
    with pytest.raises(nc.ModelError, match=message):
        declare(model)
