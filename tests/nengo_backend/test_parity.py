"""With the same seed, every probe reads as in `nengo.Simulator`, spikes included."""

import nengo
import numpy as np
import pytest

import neurocompile as nc
from tests.nengo_backend.networks import NETWORKS, driven, follower, made, taught

SECONDS = 0.25


def recorded(simulator, fill, **options):
    network = made(fill)
    with simulator(network, progress_bar=False, **options) as sim:
        sim.run(SECONDS)
    return {f"{index}: {p.attr}": sim.data[p] for index, p in enumerate(network.all_probes)}


def assert_same(ours, theirs):
    for name, wanted in theirs.items():
        assert ours[name].shape == wanted.shape, name
        tolerance = 1e-9 * max(np.abs(wanted).max(), 1e-9)
        np.testing.assert_allclose(ours[name], wanted, rtol=0, atol=tolerance, err_msg=name)


@pytest.mark.parametrize("name", NETWORKS)
def test_reference_equals_nengo(name):
    assert_same(recorded(nc.Simulator, NETWORKS[name]), recorded(nengo.Simulator, NETWORKS[name]))


def test_brian2_equals_nengo():
    def fill():
        for part in NETWORKS.values():  # All in one, since each build takes seconds.
            part()

    wanted = recorded(nengo.Simulator, fill, optimize=False)
    assert_same(recorded(nc.Simulator, fill, target="brian2"), wanted)


def test_another_step_and_seed():
    fill, options = NETWORKS["processes_and_noise"], {"dt": 0.0007, "seed": 11}
    assert_same(recorded(nc.Simulator, fill, **options), recorded(nengo.Simulator, fill, **options))


def test_noise_in_several_ensembles_is_drawn_as_without_nengos_optimizer():
    def fill():
        for _ in range(3):
            driven(5, noise=nengo.processes.WhiteNoise())
            nengo.Probe(nengo.Node(nengo.processes.WhiteNoise()))

    assert_same(recorded(nc.Simulator, fill), recorded(nengo.Simulator, fill, optimize=False))


def test_built_parameters_are_nengos():
    network = made(lambda: [NETWORKS[name]() for name in ("solvers", "slices_and_functions")])
    with nc.Simulator(network) as ours, nengo.Simulator(network) as theirs:
        for member in network.all_ensembles + network.all_connections:
            for own, wanted in zip(ours.data[member], theirs.data[member], strict=True):
                if isinstance(wanted, np.ndarray):
                    np.testing.assert_allclose(own, wanted, rtol=1e-9, atol=1e-15)


def test_a_spa_network():
    spa = pytest.importorskip("nengo_spa")

    def fill():
        rng = np.random.RandomState(0)
        vocabulary = spa.Vocabulary(16, pointer_gen=rng)
        vocabulary.populate("RED; BLUE; SQUARE")
        with spa.Network():
            colour = spa.Transcode(lambda t: "RED" if t < 0.1 else "BLUE", output_vocab=vocabulary)
            seen, bound = spa.State(vocabulary), spa.State(vocabulary, feedback=0.5)
            echo = spa.Transcode(lambda t, x: -x, vocabulary, vocabulary)
            colour >> seen
            bound >> echo
            with spa.ActionSelection():
                spa.ifmax(spa.dot(seen, spa.sym.RED), seen * spa.sym.SQUARE >> bound)
                spa.ifmax(0.4, spa.sym.BLUE >> bound)
            nengo.Probe(echo.output, synapse=0.01)

    assert_same(recorded(nc.Simulator, fill), recorded(nengo.Simulator, fill))


def test_pes_onto_a_list_of_neurons_equals_nengo_on_the_same_slice():
    def fill(chosen):
        cells = follower()
        taught(
            driven().neurons, cells.neurons[chosen], nengo.PES(1e-3), transform=np.zeros((5, 30))
        )

    wanted = recorded(nengo.Simulator, lambda: fill(slice(2, 7)))
    assert_same(recorded(nc.Simulator, lambda: fill([2, 3, 4, 5, 6])), wanted)
