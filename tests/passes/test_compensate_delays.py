import pytest

import neurocompile as nc
from tests.passes.graphs import after, between, fed


def chain(fidelity, synapse=0.01):
    model = nc.Model()
    x = fed(model, model.input("u"), neuron="lif-rate")
    model.probe("out", fed(model, x, "y", synapse=synapse, neuron="lif-rate"))
    return after("compensate_delays", model, fidelity=fidelity)


def test_a_filter_gives_up_the_step_that_its_edge_takes():
    graph = chain("intent")
    quicker = between(graph, "x", "y").synapse
    assert quicker.mean_delay(0.001) == pytest.approx(nc.Lowpass(0.01).mean_delay(0.001) - 1)
    assert graph["out::probe"].latency == 0


def test_what_a_short_filter_cannot_give_up_is_the_latency_of_the_probe():
    graph, declared = chain("intent", 0.001), nc.Lowpass(0.001).mean_delay(0.001)
    given_up = declared - between(graph, "x", "y").synapse.mean_delay(0.001)
    assert 0 < given_up < declared
    assert graph["out::probe"].latency == pytest.approx(1 - given_up, abs=1e-5)


def test_literal_filters_are_kept_and_their_steps_reported():
    graph = chain("literal")
    assert between(graph, "x", "y").synapse == nc.Lowpass(0.01)
    assert graph["out::probe"].latency == 2
