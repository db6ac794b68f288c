import pickle
import signal

import nengo
import numpy as np
import pytest
from nengo.exceptions import BuildError, SimulationError, SimulatorClosed
from nengo.utils.ensemble import tuning_curves

import neurocompile as nc
from tests.nengo_backend.networks import NETWORKS, World, driven, follower, made


def all_data(sim):
    return np.hstack([sim.data[probe].reshape(sim.n_steps, -1) for probe in sim.model.probes])


def stateful():
    driven(5, noise=nengo.processes.WhiteNoise())
    follower(5, neuron_type=nengo.PoissonSpiking(nengo.LIFRate()))
    node = nengo.Node(nengo.Lowpass(0.01), size_in=1)
    nengo.Connection(nengo.Node(nengo.processes.WhiteNoise(nengo.dists.Uniform(0, 1))), node)
    nengo.Probe(node)


def test_steps_pieces_and_resets_give_one_run():
    with nc.Simulator(made(stateful)) as sim:
        sim.run(0.1)
        whole = all_data(sim)
        sim.reset()
        assert (sim.n_steps, len(sim.data[sim.model.probes[0]])) == (0, 0)
        sim.step()
        sim.run_steps(70)
        sim.run(0.029)
        np.testing.assert_array_equal(all_data(sim), whole)
        np.testing.assert_allclose(sim.trange(), np.arange(1, 101) / 1000)
        sim.reset(seed=99)
        sim.run(0.1)
        assert not np.array_equal(all_data(sim), whole)


def test_a_pickle_goes_on_where_it_was():
    with nengo.Network(seed=1) as network:
        cells = follower(5, neuron_type=nengo.PoissonSpiking(nengo.LIFRate()))
        nengo.Connection(nengo.Node(nengo.processes.FilteredNoise()), cells)
    with nc.Simulator(network) as sim:
        sim.run(0.05)
        with pickle.loads(pickle.dumps(sim)) as twin:
            sim.run(0.05)
            twin.run(0.05)
    np.testing.assert_array_equal(all_data(twin), all_data(sim))


@pytest.mark.parametrize("target", ["reference", "loihi"])
def test_a_function_of_time_is_called_once_a_step_and_never_ahead(target):
    times, level = [], [0.2]

    def stimulus(t):
        times.append(t)
        return level[0]

    with nengo.Network(seed=0) as network:
        node = nengo.Node(stimulus, size_out=1)
        nengo.Connection(node, follower())
        probe = nengo.Probe(node)
    with nc.Simulator(network, target=target) as sim:
        sim.run(0.01)
        level[0] = -0.4
        sim.run(0.01)
    np.testing.assert_allclose(times, sim.trange())
    np.testing.assert_allclose(sim.data[probe][:, 0], [0.2] * 10 + [-0.4] * 10)


def test_a_world_behind_two_nodes_is_a_closed_loop_on_loihi():
    world = World()
    with nengo.Network(seed=0) as network:
        brain = nengo.Ensemble(100, 1)
        nengo.Connection(nengo.Node(world.sense, size_out=1), brain)
        nengo.Connection(brain, nengo.Node(world.push, size_in=1, size_out=0))
    with nc.Simulator(network, target="loihi") as sim:
        sim.run(0.15)
        assert 0.4 < world.position < 0.55
        sim.run(0.3)
    assert world.position == pytest.approx(0.5, abs=0.03)


def test_under_intent_the_data_are_of_the_neurons_that_ran():
    with nengo.Network(seed=0) as network:
        cells = nengo.Ensemble(60, 1, neuron_type=nengo.LIFRate())
        nengo.Connection(nengo.Node(0.6), cells, synapse=None)
        square = nengo.Connection(cells, follower(), function=np.square)
        probe = nengo.Probe(cells.neurons)
    with nc.Simulator(network, fidelity="intent") as sim:
        sim.run(0.01)
    rates = tuning_curves(cells, sim, np.array([[0.6]]))[1][0]
    np.testing.assert_allclose(sim.data[probe][-1], rates, rtol=1e-6)
    assert sim.data[square].weights @ rates == pytest.approx(0.36, abs=0.03)


def test_loihi_refuses_pythons_neurons_by_name():
    network = made(lambda: driven(neuron_type=nengo.PoissonSpiking(nengo.LIFRate()), label="dice"))
    with nc.Simulator(network) as sim:
        assert "neurons run on the host" in str(sim.program.report)
    with pytest.raises(nc.TargetError, match="dice"):
        nc.Simulator(network, target="loihi")


@pytest.mark.parametrize(
    ("function", "kind"),
    [
        (lambda t: np.nan, SimulationError),
        (lambda t: [1, 2], SimulationError),
        (lambda t: {}[t], KeyError),
    ],
)
def test_a_failing_node_raises_our_error_and_nengos(function, kind):
    network = made(lambda: nengo.Probe(nengo.Node(function, size_out=1, label="odd")))
    with nc.Simulator(network) as sim, pytest.raises(kind, match="node 'odd'") as caught:
        sim.run(0.01)
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), nc.RunError)


def test_what_cannot_be_built_is_named():
    with pytest.raises(BuildError, match="ensemble 'dead'") as caught:
        nc.Simulator(made(lambda: follower(intercepts=[1.5] * 20, label="dead")))
    assert isinstance(caught.value, nc.ModelError)


def test_a_type_with_its_own_builder_is_refused(monkeypatch):
    class Special(nengo.LIF):
        pass

    monkeypatch.setitem(nengo.builder.Builder.builders, Special, lambda *arguments: None)
    with pytest.raises(nc.ModelError, match="Special has a builder of its own"):
        nc.Simulator(made(lambda: follower(neuron_type=Special())))


def test_bad_arguments():
    network = made(NETWORKS["rls"])
    for options in ({"dt": 0}, {"target": "abacus"}, {"colour": 1}, {"seed": -1}, {"seed": "a"}):
        with pytest.raises(nc.Error):
            nc.Simulator(network, **options)
    with nc.Simulator(network) as sim:
        for duration in (-1, np.nan, "1", 1e300):
            with pytest.raises(nc.InputError):
                sim.run(duration)
    with pytest.raises(SimulatorClosed):
        sim.step()


class Finished(Exception):
    pass


@pytest.mark.parametrize("size_in", [0, 1])
def test_a_node_that_ends_the_run_leaves_the_data_up_to_there(size_in):
    times = []

    def stop(t, *value):
        times.append(t)
        if t > 0.1005:
            raise Finished
        return t

    network = made(lambda: nengo.Probe(nengo.Node(stop, size_in=size_in, size_out=1)))
    with nc.Simulator(network) as sim:
        with pytest.raises(Finished):
            sim.run(1)
        assert (sim.n_steps, len(times)) == (100, 101)
        np.testing.assert_allclose(all_data(sim)[:, 0], sim.trange())
        with pytest.raises(nc.RunError, match="reset"):
            sim.step()
        sim.reset()
        sim.run(0.05)


def test_ctrl_c_leaves_a_run_that_can_go_on():
    def press(t):
        if round(t * 1000) == 30:
            signal.raise_signal(signal.SIGINT)
        return t

    with nc.Simulator(made(lambda: nengo.Probe(nengo.Node(press)))) as sim:
        with pytest.raises(KeyboardInterrupt):
            sim.run(100)
        assert 30 <= sim.n_steps < 100_000
        sim.run_steps(10)
    np.testing.assert_allclose(all_data(sim)[:, 0], sim.trange())
