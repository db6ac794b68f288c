import nengo
import numpy as np
import pytest
from scipy.sparse import csr_array

import neurocompile as nc
from neurocompile.engine.reference import Reference
from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import (
    DECODED,
    SPIKES,
    VOLTAGE,
    Cluster,
    Domain,
    Input,
    NeuronGroup,
    Probe,
)
from neurocompile.ir.values import Box, Origin
from neurocompile.ir.verify import verify
from tests.passes.graphs import fed

ORIGIN = Origin("part", "by hand")


@pytest.mark.parametrize(
    ("synapse", "delay", "steps"),
    [(None, 0, 0), (0.01, 0, 1), (nc.Alpha(0.01), 0, 1), (None, 0.003, 3), (0.01, 0.003, 4)],
)
def test_literally_a_filtered_edge_takes_a_step_and_an_unfiltered_one_none(synapse, delay, steps):
    model = nc.Model()
    x = fed(model, model.input("u"), neuron="relu-rate", synapse=None, intercepts=(0.1, 0.5))
    y = model.sum("y")
    model.connect(x, y, synapse=synapse, delay=delay)
    model.probe("out", y)
    impulse = np.eye(12)[5]
    literal = nc.compile(model, fidelity="literal").run(inputs={"u": impulse})["out"]
    ideal = nc.compile(model, "ideal").run(inputs={"u": impulse})["out"]
    assert np.flatnonzero(literal)[0] == 5 + steps
    assert np.flatnonzero(ideal)[0] == 5 + round(delay / 0.001)


def wire(source, target, size, **fields):
    transform = csr_array(np.eye(size))
    return Edge(source=source, target=target, transform=transform, origins=(ORIGIN,), **fields)


@pytest.mark.parametrize("kinds", [(nengo.LIF, nc.LIF), (nengo.SpikingRectifiedLinear, nc.ReLU)])
@pytest.mark.parametrize("filters", [(nengo.Lowpass, nc.Lowpass), (nengo.Alpha, nc.Alpha)])
def test_a_recurrent_population_equals_nengo_spike_for_spike(kinds, filters):
    def drive(t):
        return [0.6 * np.sin(9 * t), 0.5 * np.cos(5 * t)]

    with nengo.Network(seed=0) as network:
        ensemble = nengo.Ensemble(60, 2, neuron_type=kinds[0]())
        nengo.Connection(nengo.Node(drive), ensemble, synapse=filters[0](0.005))
        loop = nengo.Connection(ensemble, ensemble, function=np.prod, transform=[[1], [-0.5]])
        loop.synapse = filters[0](0.03)
        probes = [nengo.Probe(ensemble.neurons), nengo.Probe(ensemble.neurons, "voltage")]
        probes.append(nengo.Probe(loop, "output"))
    with nengo.Simulator(network, model=nengo.builder.Model(), progress_bar=False) as simulator:
        voltage = simulator.signals[simulator.model.sig[ensemble.neurons]["voltage"]].copy()
        simulator.run(2.0)
    built, both = simulator.data[ensemble], np.arange(2)
    decoders = simulator.data[loop].weights.T / 0.001
    group = NeuronGroup(
        name="x",
        origin=ORIGIN,
        neuron=kinds[1](),
        clusters=(Cluster(0, 60, both, built.scaled_encoders, both, decoders),),
        gain=built.gain,
        bias=built.bias,
        voltage=voltage,
        domain=Domain(np.zeros(2), np.ones(2)),
        offset=np.zeros(2),
        decoded_range=Box.unit(2),
    )
    sizes = {SPIKES: 60, VOLTAGE: 60, DECODED: 2}
    nodes = [Probe(name=port, origin=ORIGIN, size=size) for port, size in sizes.items()]
    feedback = {"source_port": DECODED, "synapse": filters[1](0.03), "hops": 1}
    edges = (
        wire("u", "x", 2, synapse=filters[1](0.005), hops=1),
        wire("x", "x", 2, **feedback),
        wire("x", DECODED, 2, **feedback),
        *(wire("x", port, 60, source_port=port) for port in (SPIKES, VOLTAGE)),
    )
    circuit = Graph("x", 0.001, 0, (Input(name="u", origin=ORIGIN, size=2), group, *nodes), edges)
    verify(circuit)
    rows = np.array([drive(t) for t in simulator.trange()])
    ours = Reference().lower(circuit).start().advance(2000, {"u": rows})
    spikes, voltages, decoded = (simulator.data[probe] for probe in probes)
    assert spikes.any(axis=0).mean() > 0.5
    np.testing.assert_array_equal(ours[SPIKES], np.round(spikes * 0.001))
    np.testing.assert_allclose(ours[VOLTAGE], voltages, atol=1e-9)
    # Nengo probes a connection's output as soon as its filter has taken the step's spikes.
    np.testing.assert_allclose(ours[DECODED][1:], decoded[:-1], atol=1e-9)


@pytest.mark.parametrize("dimensions", [1, 3, 4, 9])
def test_decoded_values_are_the_spikes_times_the_decoders(dimensions):
    model = nc.Model()
    u = model.input("u", dimensions, nc.signals.noise(rms=0.2))
    x = fed(model, u, dimensions=dimensions)
    model.probe("out", x)
    model.probe("spikes", x.spikes)
    model.probe("rates", x.neurons)
    program = nc.compile(model, fidelity="literal")
    result = program.run(0.1)
    decoded = result["spikes"] @ program.circuit["x"].decoder_matrix()
    assert decoded.any()
    np.testing.assert_allclose(result["out"], decoded, atol=1e-12)
    np.testing.assert_allclose(result["rates"], result["spikes"] / 0.001)
