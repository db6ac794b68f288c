"""Python that gives more than its range was assumed to hold."""

import pickle

import nengo
import numpy as np
import pytest

import neurocompile as nc


class Counter:
    """Its value grows by one with each call, so that a second call in a step would show."""

    def __init__(self, scale):
        self.scale, self.calls = scale, 0

    def __call__(self, t, *value):
        self.calls += 1
        return self.scale * self.calls


class Ramp(nengo.Process):
    def make_step(self, shape_in, shape_out, dt, rng, state):
        return Counter(0.05)


def through(source, transform, synapse=0.005, **ensemble):
    cells = nengo.Ensemble(200, 1, **ensemble)
    nengo.Connection(source, cells, transform=transform, synapse=synapse)
    return cells


def scaled_down():
    return through(nengo.Node(Counter(0.05), size_out=1), 0.02)


def a_process():
    return through(nengo.Node(Ramp()), 0.02)


def overdriving():
    return through(nengo.Node(Counter(0.004), size_out=1), 1)


def a_function_on_a_connection():
    cells = nengo.Ensemble(200, 1)
    nengo.Connection(nengo.Node(lambda t: t), cells, function=lambda x: 50 * x, transform=0.02)
    return cells


def late_pulse_into_a_memory():
    counter = Counter(1)
    node = nengo.Node(lambda t: 1.0 * (counter(t) < 300) - 8.0 * (500 < counter.calls < 600), 0, 1)
    cells = through(node, 0.1, 0.1)
    nengo.Connection(cells, cells, synapse=0.1)
    return cells


def a_plant_in_a_loop():
    position = np.zeros(1)

    def plant(t, force):
        position[:] += 0.2 * force
        return position

    node = nengo.Node(plant, size_in=1, size_out=1)
    error = through(node, -0.05)
    nengo.Connection(nengo.Node(0.8), error)
    nengo.Connection(error, node)
    return node


def taught_by_python():
    cells, out = through(nengo.Node(0.5), 1), nengo.Node(size_in=1)
    learns = nengo.Connection(cells, out, transform=0, learning_rule_type=nengo.PES(1e-4))
    nengo.Connection(out, error := nengo.Node(lambda t, x: x - 7, size_in=1))
    nengo.Connection(error, learns.learning_rule)
    return out


def recorded(simulator, make, **options):
    with nengo.Network(seed=3) as network:
        probe = nengo.Probe(make(), synapse=0.03)
    with simulator(network, **options) as sim:
        sim.run(0.8)
    return sim.data[probe]


@pytest.mark.parametrize(
    "make",
    [
        scaled_down,
        a_process,
        overdriving,
        a_function_on_a_connection,
        late_pulse_into_a_memory,
        a_plant_in_a_loop,
    ],
)
def test_loihi_follows_nengo_past_the_assumed_range(make):
    ours, wanted = recorded(nc.Simulator, make, target="loihi"), recorded(nengo.Simulator, make)
    assert np.abs(ours - wanted).max() < 0.1 * np.abs(wanted).max()


def test_what_is_learned_has_room_to_cancel_a_large_error():
    learned = recorded(nc.Simulator, taught_by_python, target="loihi")
    assert learned.max() < 7.3
    assert learned[-1, 0] == pytest.approx(7, abs=0.3)


def test_each_function_is_still_called_once_a_step():
    source, relay, sink = (Counter(0.05) for _ in range(3))
    with nengo.Network(seed=3) as network:
        middle = nengo.Node(relay, size_in=1, size_out=1, label="middle")
        nengo.Connection(through(nengo.Node(source, size_out=1), 0.02), middle)
        nengo.Connection(through(middle, 0.02), nengo.Node(sink, size_in=1, size_out=0))
        probe = nengo.Probe(middle)
    with nc.Simulator(network, target="loihi") as sim:
        for _ in range(40):
            sim.step()
        sim.run_steps(260)
        assert "'middle': it left its assumed range" in str(sim.program.report)
    assert (source.calls, relay.calls, sink.calls) == (300, 300, 300)
    np.testing.assert_allclose(sim.data[probe][:, 0], 0.05 * np.arange(1, 301))


def test_a_pickle_keeps_the_wider_range():
    with nengo.Network(seed=3) as network:
        probe = nengo.Probe(scaled_down(), synapse=0.03)
    with nc.Simulator(network, target="loihi") as sim:
        sim.run(0.1)
        with pickle.loads(pickle.dumps(sim)) as twin:
            sim.run(0.05)
            twin.run(0.05)
    np.testing.assert_array_equal(twin.data[twin.model.probes[0]], sim.data[probe])


def test_a_declared_range_is_held_to():
    with nengo.Network(seed=3) as network:
        nengo.Probe(cells := scaled_down())
    nc.set_range(network.nodes[0], (0, 4))
    with nc.Simulator(network, target="loihi") as sim:
        sim.run(0.08)
        with pytest.raises(nc.Error, match="set_range"):
            sim.run(0.08)
    with pytest.raises(nc.ModelError, match="radius"):
        nc.set_range(cells, 2)


def test_what_the_user_wrote_is_not_lost_to_a_new_program():
    with nengo.Network(seed=3) as network:
        nengo.Probe(scaled_down())
    with nc.Simulator(network, fidelity="intent") as sim:
        sim.stepper.write("ensemble1.bias", 0)
        with pytest.raises(nc.Error, match="set_range"):
            sim.run(0.1)
