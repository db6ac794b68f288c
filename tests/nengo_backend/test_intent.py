"""What a network's author could count on in Nengo still holds on Loihi."""

import warnings

import nengo
import numpy as np
import pytest

import neurocompile as nc


def swung(**tuning):
    cells = nengo.Ensemble(200, 1, **tuning)
    nengo.Connection(nengo.Node(lambda t: 0.8 * np.sin(8 * t)), cells)
    return cells


def half_inhibited():
    cells = swung()
    nengo.Connection(nengo.Node(1), cells.neurons, transform=np.full((200, 1), -0.6))
    return cells


def given_decoders():
    rng = np.random.RandomState(0)
    gain, bias = nengo.LIF().gain_bias(rng.uniform(200, 400, 200), rng.uniform(-1, 0.9, 200))
    encoders, points = rng.choice([-1, 1], (200, 1)), np.linspace(-1, 1, 300)[:, None]
    decoders, _ = nengo.solvers.LstsqL2()(
        nengo.LIF().rates(points @ encoders.T, gain, bias), points
    )
    cells, out = swung(gain=gain, bias=bias, encoders=encoders), nengo.Node(size_in=1)
    nengo.Connection(cells, out, solver=nengo.solvers.NoSolver(decoders))
    return out


@pytest.mark.parametrize("make", [half_inhibited, given_decoders])
def test_loihi_follows_nengo(make):
    with nengo.Network(seed=5) as network:
        probe = nengo.Probe(make(), synapse=0.03)
    with nengo.Simulator(network, progress_bar=False) as own:
        own.run(0.8)
    with nc.Simulator(network, target="loihi", progress_bar=False) as sim:
        sim.run(0.8)
    error = np.linalg.norm(sim.data[probe] - own.data[probe]) / np.linalg.norm(own.data[probe])
    assert error < 0.06


def test_encoders_of_one_sign_still_cover_the_other():
    with nengo.Network(seed=5) as network:
        cells = nengo.Ensemble(200, 1, encoders=nengo.dists.Choice([[1]]))
        nengo.Connection(nengo.Node(-0.7), cells)
        probe = nengo.Probe(cells)
    with nc.Simulator(network, target="loihi", progress_bar=False) as sim:
        sim.run(0.4)
    assert sim.data[probe][100:].mean() == pytest.approx(-0.7, abs=0.1)  # Few fire there.


def test_redrawn_neurons_are_described_in_numbers():
    with nengo.Network(seed=5) as network:
        nengo.Probe(cells := swung())
    with nc.Simulator(network, target="loihi") as sim, warnings.catch_warnings(action="error"):
        built = sim.data[cells]
    np.testing.assert_array_equal(built.max_rates > 0, built.intercepts < 1)


@pytest.mark.parametrize("neurons", [10**10, 10**6])
def test_what_is_too_large_is_refused_before_nengo_draws_it(neurons):
    with nengo.Network() as network:
        cells = nengo.Ensemble(neurons, 1, label="huge")
        nengo.Connection(cells.neurons, cells.neurons, transform=nengo.dists.Gaussian(0, 1))
    with pytest.raises(nc.Error):
        nc.compile(network)


def test_weights_frozen_with_their_neurons_keep_their_gain():
    with nengo.Network(seed=2) as network:
        cells, out = swung(), nengo.Node(size_in=1)
        learns = nengo.Connection(cells, out, transform=0, learning_rule_type=nengo.PES())
        nengo.Connection(out, learns.learning_rule)
        nengo.Connection(network.nodes[0], learns.learning_rule, transform=-1)
        nengo.Probe(learns, "weights", sample_every=5)  # which binds the neurons
        nengo.Probe(out, label="out")
    with nc.Simulator(network, target="loihi", progress_bar=False) as sim:
        sim.run(10)
        frozen = sim.stepper.learned_model(frozen=True)
    for target in ("reference", "loihi"):
        result = nc.compile(frozen, target).run(0.5, inputs={"node1": 0.6})
        assert result["out"][100:].mean() == pytest.approx(0.6, abs=0.04)
