import numpy as np
import pytest

import neurocompile as nc
from tests.passes.graphs import after, names


def integrator_by_hand(input_synapse):
    model = nc.Model()
    x = model.population("x", 40)
    model.connect(model.input("u"), x, synapse=input_synapse)
    model.connect(x, x, synapse=0.1)
    return model


def gain_and_mean_delay(edges):
    weights = np.array([edge.transform.toarray().item() for edge in edges])
    delays = [edge.delay + edge.synapse.mean_delay(0.001) for edge in edges]
    return weights.sum(), weights @ delays / weights.sum()


@pytest.mark.parametrize("tau", [None, 0.005])
def test_a_loop_keeps_its_filter_and_a_faster_input_keeps_its_gain_and_delay(tau):
    graph = after("imitate_faster_filters", integrator_by_hand(tau), "loihi")
    assert {edge.synapse for edge in graph.edges_into("x")} == {nc.Lowpass(0.1)}
    copies = [edge for edge in graph.edges_into("x") if edge.source == "u"]
    wanted = nc.Lowpass(tau).mean_delay(0.001) if tau else 0
    assert gain_and_mean_delay(copies) == pytest.approx((1, wanted), abs=1e-9)


def test_a_long_filter_is_left_to_a_stage():
    assert "x::filter0" in names(after("imitate_faster_filters", integrator_by_hand(0.05), "loihi"))


def test_a_short_filter_in_front_of_a_block_adds_no_neurons():
    model = nc.Model()
    model.connect(model.input("u"), model.lti("x", 0, 1, neurons=40), synapse=0.005)
    graph = after("imitate_input_filters", model, "loihi")
    assert names(graph) == ["u", "x"]
    both = nc.Lowpass(0.005).mean_delay(0.001) + nc.Lowpass(0.1).mean_delay(0.001)
    assert gain_and_mean_delay(graph.edges_from("u")) == pytest.approx((0.1, both))


def test_a_target_with_any_filter_keeps_them_all():
    graph = after("imitate_faster_filters", integrator_by_hand(0.005))
    assert {edge.synapse.tau for edge in graph.edges_into("x")} == {0.005, 0.1}


def test_an_unfiltered_input_undoes_a_short_filter_exactly_and_adds_no_neurons():
    model = nc.Model()
    x = model.population("x", 40)
    model.connect(model.input("u"), x, synapse=0.005)
    model.connect(model.input("v"), x, synapse=None)
    graph = after("imitate_faster_filters", model, "loihi")
    pole, copies = nc.Lowpass(0.005).pole(0.001), graph.edges_from("v")
    assert sorted(names(graph)) == ["u", "v", "x"] and [edge.delay for edge in copies] == [0, 1]
    weights = [edge.transform.toarray().item() for edge in copies]
    assert weights == pytest.approx([1 / (1 - pole), -pole / (1 - pole)])
