import numpy as np
import pytest

import neurocompile as nc
from tests.passes.graphs import after, assert_wiring, fed


def test_each_thing_is_decoded_once_and_only_if_it_is_read():
    model = nc.Model()
    x = fed(model, model.input("u", 2), dimensions=2)
    model.probe("a", x[1], transform=2)
    model.probe("b", x[1], function=np.square)
    model.probe("c", x[1], function=np.square, transform=3)
    assert_wiring(
        after("solve_decoders", model, fidelity="literal"),
        """
        u -> x transform=[1 0; 0 1] synapse=Lowpass(tau=0.005) hops=1
        x -> a::probe transform=[2 0]
        x -> b::probe transform=[0 1]
        x -> c::probe transform=[0 3]
        """,
    )


@pytest.mark.parametrize("fidelity", ["intent", "literal"])
def test_decoders_give_the_function_from_steady_rates(fidelity):
    model = nc.Model()
    x = fed(model, model.input("u"), neurons=200, neuron="lif-rate")
    model.probe("out", x, function=np.cos)
    group = after("solve_decoders", model, fidelity=fidelity)["x"]
    points = np.linspace(-0.9, 0.9, 19)[:, None]
    spikes = 0.001 * group.neuron.rates(points @ group.encoder_matrix().T + group.bias)
    decoded = spikes @ group.decoder_matrix() + group.offset
    np.testing.assert_allclose(decoded, np.cos(points), atol=0.04)


def test_current_onto_neurons_is_scaled_by_their_gains():
    model = nc.Model()
    model.connect(model.input("u"), model.population("x", 5).neurons, transform=-2)
    graph = after("solve_decoders", model)
    per_radius = np.abs(graph["x"].clusters[0].encoders[:, 0]) * graph["x"].domain.scale[0]
    np.testing.assert_allclose(graph.edges[0].transform.toarray()[:, 0], -2 * per_radius)


@pytest.mark.parametrize("target", ["reference", "loihi"])
@pytest.mark.parametrize("fidelity", ["intent", "literal"])
def test_populations_that_are_solved_together_do_not_affect_each_other(target, fidelity):
    def decoders_of_last(names):
        model = nc.Model(seed=4)
        for name in names:
            model.connect(model.input(f"to {name}", 1), model.population(name, 37))
            model.probe(f"of {name}", name)
        circuit = nc.compile(model, target, fidelity=fidelity).circuit
        return circuit[names[-1]].clusters[0].decoders

    alone = decoders_of_last(["c"])
    assert alone.any()
    np.testing.assert_array_equal(decoders_of_last(["a", "b", "c"]), alone)
