import neurocompile as nc
from tests.passes.graphs import after, between, fed


def hops(target="reference", fidelity="intent", neurons=200, **link):
    model = nc.Model()
    y = model.population("y", neurons)
    model.connect(fed(model, model.input("u")), y, **link)
    model.probe("out", y, synapse=0.01)
    graph = after("add_hops", model, target, fidelity)
    return [between(graph, *ends).hops for ends in (("u", "x"), ("x", "y"), ("y", "out::probe"))]


def test_literally_every_filter_takes_a_step_even_beside_a_delay():
    assert hops(fidelity="literal") == hops(fidelity="literal", delay=0.005) == [1, 1, 1]
    assert hops(fidelity="literal", synapse=None) == [1, 0, 1]


def test_under_intent_only_a_filter_between_neurons_does():
    assert hops() == [0, 1, 0]


def test_a_relay_takes_a_step_more_than_full_weights():
    assert hops("loihi") == [0, 2, 0]
    assert hops("loihi", neurons=8) == [0, 1, 0]


def test_a_declared_delay_does_for_the_hops():
    assert hops("loihi", delay=0.005) == [0, 0, 0]
