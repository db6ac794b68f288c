"""The short cuts of a build give what Nengo's own builder does."""

import nengo
import numpy as np
import pytest

import neurocompile as nc
from neurocompile.cache import clear_cache
from neurocompile.frontends.nengo import import_nengo, ridge
from neurocompile.frontends.nengo.sampling import Sampler

POINTS = np.random.default_rng(0).uniform(-1, 1, (50, 2))
GAINS = np.array([2.0, -3.0])


def scaled_in_place(x):
    x = x + 0
    x *= 2
    return x


def counting():
    calls = []
    return lambda x: (calls.append(0), x + len(calls))[1]


@pytest.mark.parametrize(
    ("function", "at_once"),
    [
        (lambda x: x[0] * x[1], True),
        (lambda x: [np.sin(x[::-1]) * GAINS, 3, x[0] > 0], True),
        (lambda x: x[0] * GAINS + x, True),
        (lambda x: [a * b for a, b in zip(x, x[[1, 0]], strict=True)], True),
        (lambda x: 0 * x if np.all(x > 0.6) else x, False),
        (lambda x: max(x[0], 0.9), False),
        (lambda x: x / np.linalg.norm(x), False),
        (lambda x: x @ GAINS, False),
        (lambda x: x if isinstance(x, np.ndarray) else -x, False),
        (scaled_in_place, False),
    ],
)
def test_only_plain_arithmetic_takes_all_points_at_once(function, at_once):
    wanted = np.array([np.hstack(parts(function(x))) for x in POINTS])
    sampler = Sampler(function, wanted.shape[1])
    np.testing.assert_allclose(sampler.at(POINTS), wanted, rtol=1e-14)
    assert sampler.takes_batches == at_once


def parts(result):
    return result if isinstance(result, list) else [result]


def test_a_function_with_state_is_called_once_a_point():
    np.testing.assert_allclose(
        Sampler(counting(), 2).at(POINTS), POINTS + np.arange(1, 51)[:, None]
    )


@pytest.mark.parametrize("reg", [0.1, 1e-4])  # The second is too fine for single precision.
def test_iterated_decoders_are_nengos(reg, monkeypatch):
    monkeypatch.setattr(ridge, "MANY_NEURONS", 100)
    monkeypatch.setattr(ridge, "ENOUGH_POINTS", 500)
    with nengo.Network(seed=1) as network:
        cells, out = nengo.Ensemble(200, 2), nengo.Node(size_in=3)
        solver = nengo.solvers.LstsqL2(reg=reg)
        edge = nengo.Connection(
            cells, out, function=lambda x: [x[0] * x[1], 0, x[1]], solver=solver
        )
    with nc.Simulator(network) as ours, nengo.Simulator(network) as theirs:
        own, wanted = ours.data[edge], theirs.data[edge]
    np.testing.assert_allclose(own.weights, wanted.weights, atol=1e-11 * wanted.weights.max())
    np.testing.assert_allclose(own.solver_info["rmses"], wanted.solver_info["rmses"], rtol=1e-9)


gain = 1.0


class Scaled(nengo.dists.Distribution):
    factor = 1.0

    def sample(self, n, d=None, rng=np.random):
        return self.factor * rng.uniform(150, 200, n)


def changeable():
    weights, offset = np.array([[0.5]]), np.array([0.1])
    with nengo.Network(seed=1) as network:
        network.given = weights, offset
        network.cells, out = nengo.Ensemble(20, 1), nengo.Node(size_in=1)
        network.edge = nengo.Connection(nengo.Node(0.9), network.cells, transform=weights)
        nengo.Connection(network.cells, out, function=lambda x: x + offset)
        nengo.Connection(network.cells, out, function=lambda x: gain * x if x > -0.99 else x)
        network.limits = {"top": 0.99}
        nengo.Connection(network.cells, out, function=lambda x: x * (x < network.limits["top"]))
        network.probe = nengo.Probe(out)
    return network


def output(simulator, network):
    with simulator(network) as sim:
        sim.run(0.05)
    return sim.data[network.probe]


def test_an_unchanged_network_is_built_and_compiled_once():
    network = changeable()
    with nc.Simulator(network) as first, nc.Simulator(network) as second:
        assert second.program.circuit is first.program.circuit
        first.data[network.cells].encoders[:] = 0
        assert second.data[network.cells].encoders.all()
    graph = import_nengo(network)
    assert import_nengo(network) is graph
    assert nc.compile(network, cache=False).graph is not graph
    clear_cache()
    assert import_nengo(network) is not graph


@pytest.mark.parametrize(
    "change",
    [
        lambda network, _: setattr(network, "seed", 2),
        lambda network, _: setattr(network.cells, "radius", 2),
        lambda network, _: setattr(network.edge, "synapse", 0.05),
        lambda network, _: network.connections.pop(),
        lambda network, _: network.given[1].fill(0.4),
        lambda network, _: network.nodes[1].output.fill(-0.5),
        lambda network, _: network.limits.update(top=0.95),
        lambda _, monkeypatch: monkeypatch.setitem(globals(), "gain", -1.0),
    ],
)
def test_a_changed_network_is_built_again(change, monkeypatch):
    before = output(nc.Simulator, network := changeable())
    change(network, monkeypatch)
    after = output(nc.Simulator, network)
    assert not np.allclose(after, before)
    np.testing.assert_allclose(after, output(nengo.Simulator, network), atol=1e-9)


def test_a_class_of_the_users_own_may_have_changed():
    network = changeable()
    network.cells.max_rates = rates = Scaled()
    before = output(nc.Simulator, network)
    rates.factor = 2.0
    assert not np.allclose(output(nc.Simulator, network), before)


def test_two_simulators_of_one_network_keep_their_own_processes():
    with nengo.Network(seed=1) as network:
        nengo.Connection(nengo.Node(1), smooth := nengo.Node(nengo.Lowpass(0.01), size_in=1))
        probe = nengo.Probe(smooth)
    with nc.Simulator(network) as first, nc.Simulator(network) as second:
        first.run(0.02)
        second.run(0.02)
    np.testing.assert_array_equal(second.data[probe], first.data[probe])
