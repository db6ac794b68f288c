"""Neuron models and filters beyond a plain LIF with one low-pass synapse."""

from itertools import pairwise

import nir
import numpy as np
import pytest

import neurocompile as nc
from neurocompile.ir.neurons import AdaptiveLIF, Izhikevich, Sigmoid
from neurocompile.ir.synapses import Filter
from neurocompile_loihi.board import POP32
from neurocompile_loihi.emulator import nengo_loihi_model
from neurocompile_loihi.tiling import tiled
from tests.passes.graphs import fed, relative_error

DT = 0.001


def wave(t):
    return 0.7 * np.sin(9 * t)


def beside(model, other, duration=1.5):
    return (nc.compile(model, target).run(duration)["out"] for target in ("loihi", other))


def tuned(model, name, neurons=80, **options):
    rates, intercepts = np.linspace(80, 150, neurons), np.linspace(0.6, -0.9, neurons)
    tuning = {"max_rates": rates, "intercepts": intercepts, "encoders": np.ones(neurons)}
    return model.population(name, neurons, radius=1, **tuning, **options)


def convolutional(side=12, channels=8):
    rng, shape = np.random.default_rng(0), (channels, side, side)
    nodes = [nir.Input(np.array([2, side, side]))]
    for before in (2, channels):
        kernel = rng.normal(0.02, 0.25, (channels, before, 3, 3))
        nodes.append(nir.Conv2d((side, side), kernel, 1, 1, 1, 1, np.zeros(channels)))
        nodes.append(nir.IF(r=np.full(shape, 1 / DT), v_threshold=np.ones(shape)))
    spikes = rng.random((150, 2 * side**2)) < 0.1
    return nir.NIRGraph.from_list(*nodes, nir.Output(np.array(shape))), {"input": spikes}


def test_convolutions_share_their_rows_and_follow_the_reference():
    from nengo_loihi.builder.validate import validate_model

    graph, inputs = convolutional()
    program = nc.compile(graph, "loihi", dt=DT)
    board = program.stored.board
    assert POP32 in board.tables.pop_type
    assert len(board.rows.mantissa) < board.deliveries().length.sum() / 8
    validate_model(nengo_loihi_model(program))
    assert program.report.latency["output"] == 1
    rates = program.run(inputs=inputs)["output"][1:].mean(axis=0)
    wanted = nc.compile(graph, dt=DT).run(inputs=inputs)["output"][:-1].mean(axis=0)
    assert relative_error(rates, wanted) < 0.05
    few = {"input": inputs["input"][:12]}
    emulated = nc.compile(program, engine="nengo-loihi").run(inputs=few)["output"]
    assert emulated.any()
    np.testing.assert_array_equal(program.run(inputs=few)["output"], emulated)


def test_tiles_hold_the_channels_of_neighbouring_places_wherever_those_lie():
    from scipy.sparse import csr_array, diags_array, kron

    neighbours = diags_array([1.0, 1.0, 1.0], offsets=[-1, 0, 1], shape=(300, 300))
    order, breaks = tiled(csr_array(kron(neighbours, np.ones((8, 2)))))
    assert breaks == (1024, 2048)
    np.testing.assert_array_equal(order[:1024].reshape(8, 128).T.ravel(), np.arange(1024))
    assert tiled(csr_array(neighbours)) == (None, ())


def test_layers_that_meet_are_equally_late_and_each_neuron_keeps_its_constants():
    rng, size = np.random.default_rng(1), 40

    def layer():
        taus = rng.uniform(0.002, 0.02, (2, size))
        return nir.CubaLIF(*taus, np.ones(size), np.zeros(size), np.ones(size))

    def weights(columns):
        return nir.Affine(rng.normal(1, 3, (size, columns)) / columns**0.5, rng.uniform(0, 2, size))

    nodes = {"input": nir.Input(np.array([6])), "output": nir.Output(np.array([size]))}
    nodes |= {"in": weights(6), "skip": weights(6), "on": weights(size), "a": layer(), "b": layer()}
    chain = ["input", "in", "a", "on", "b", "output"]
    edges = [*pairwise(chain), ("input", "skip"), ("skip", "b")]
    inputs = {"input": rng.random((120, 6)) < 0.3}
    program = nc.compile(nir.NIRGraph(nodes, edges), "loihi", dt=DT)
    wanted = nc.compile(nir.NIRGraph(nodes, edges), dt=DT).run(inputs=inputs)["b"][:-1]
    with program.start() as stepper:
        spikes = stepper.advance(inputs["input"].shape[0], inputs)["b"]
    assert program.report.latency["b"] == 1 and not spikes[0].any()
    # Rounded decays let the spikes drift apart in time.
    assert np.sum(spikes[1:31] != wanted[:30]) < 0.05 * wanted[:30].sum()
    assert relative_error(spikes[1:].mean(axis=0), wanted.mean(axis=0)) < 0.03


@pytest.mark.parametrize("floor", [0.0, -0.7, -1e9])
def test_a_voltage_keeps_its_floor(floor):
    model = nc.Model()
    x = tuned(model, "x", 4, neuron=nc.LIF(min_voltage=floor))
    model.connect(model.input("u", signal=-1.0), x)
    model.probe("out", x.voltage)
    ours, wanted = beside(model, "reference", 0.3)
    np.testing.assert_allclose(ours[-1], wanted[-1], rtol=0.03, atol=0.03)
    np.testing.assert_allclose(ours[0], wanted[0], atol=0.06)


@pytest.mark.parametrize(("tau_n", "inc_n", "synapse"), [(1, 0.01, 0.005), (0.1, 0.03, 0.05)])
def test_neurons_adapt(tau_n, inc_n, synapse):
    model = nc.Model()
    x = tuned(model, "x", neuron=AdaptiveLIF(tau_n, inc_n))
    model.connect(model.input("u", signal=lambda t: 0.8 * (t > 0.2)), x, synapse=synapse)
    model.probe("out", x.adaptation, transform=np.ones((1, 80)))
    assert nc.compile(model, "loihi").report.facts["compartments"] == 160
    assert relative_error(*beside(model, "reference")) < 0.06


@pytest.mark.parametrize("synapse", [0.005, 0.1, nc.Alpha(0.03), Filter((1,), (5e-4, 0.06, 1))])
def test_spikes_pass_any_series_of_low_pass_filters(synapse):
    model = nc.Model()
    u, a, b = model.input("u", signal=wave), tuned(model, "a"), tuned(model, "b")
    model.connect(u, a)
    model.connect(u, b, transform=-0.2)
    model.connect(a.neurons, b.neurons, transform=np.full((80, 80), 1e-4), synapse=synapse)
    model.probe("out", b.neurons, synapse=0.03, transform=np.ones((1, 80)))
    assert relative_error(*beside(model, "reference")) < 0.05


@pytest.mark.parametrize(
    "synapse",
    [
        Filter((1,), (0.03, 1)),
        Filter((1,), (8e-6, 12e-4, 0.06, 1)),
        Filter((1,), (0.001, 0.02, 1)),
        Filter((0.1, 0), (0.1, 1)),
        Filter((0.5, 0, 0, 0.5), (1,), analog=False),
    ],
)
def test_a_value_passes_any_filter(synapse):
    model = nc.Model()
    a = fed(model, model.input("u", signal=wave), "a", neurons=150)
    model.probe("out", fed(model, a, neurons=150, synapse=synapse), synapse=0.02)
    assert relative_error(*beside(model, "ideal")) < 0.05


@pytest.mark.parametrize(
    ("neuron", "message"),
    [(Izhikevich(), "Izhikevich"), (Sigmoid(), "Sigmoid"), (AdaptiveLIF(tau_n=10), "tau_n")],
)
def test_other_neurons_are_refused_by_name(neuron, message):
    model = nc.Model()
    model.probe("out", fed(model, model.input("u"), neuron=neuron))
    with pytest.raises(nc.TargetError, match=rf"population 'x'.*{message}.*\nUse"):
        nc.compile(model, "loihi")


def test_a_reset_by_subtraction_is_refused():
    with pytest.raises(nc.TargetError, match=r"IF node.*subtract.*\nUse"):
        nc.compile(convolutional(4, 2)[0], "loihi", dt=DT, reset="subtract")
