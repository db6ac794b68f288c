import numpy as np
import pytest

import neurocompile as nc
from neurocompile.passes.fold_sums import fold_sums
from tests.passes.graphs import applied, assert_wiring, between, names


def through_a_sum(first, second):
    model = nc.Model()
    junction = model.sum("s")
    model.connect(model.input("u"), junction, transform=2, **first)
    model.connect(junction, model.population("x", 10), transform=3, **second)
    return applied(model, fold_sums)


def test_transforms_multiply_and_delays_add():
    graph = through_a_sum({"synapse": None, "delay": 0.002}, {"synapse": 0.01, "delay": 0.003})
    assert_wiring(graph, "u -> x transform=[6] synapse=Lowpass(tau=0.01) delay=5")
    assert names(graph) == ["u", "x"]
    assert {origin.name for origin in graph.edges[0].origins} == {"u -> s", "s -> x"}


def test_a_sum_between_two_filters_stays():
    assert_wiring(
        through_a_sum({"synapse": 0.02}, {"synapse": 0.01}),
        """
        u -> s transform=[2] synapse=Lowpass(tau=0.02)
        s -> x transform=[3] synapse=Lowpass(tau=0.01)
        """,
    )


def test_a_function_takes_in_a_plain_transform():
    graph = through_a_sum({"synapse": None}, {"synapse": None, "function": np.cos})
    assert_wiring(graph, "u -> x transform=[3] function=cos argument=[2]")


@pytest.mark.parametrize("first", [{"synapse": 0.01}, {"synapse": None, "delay": 0.002}])
def test_a_function_does_not_move_ahead_of_a_filter_or_delay(first):
    graph = through_a_sum(first, {"synapse": None, "function": np.cos})
    assert between(graph, "s", "x").function.call is np.cos


def test_slices_that_never_meet_make_no_edge():
    model = nc.Model()
    junction = model.sum("s", 2)
    model.connect(model.input("u"), junction[0], synapse=None)
    model.connect(model.input("v"), junction[1], synapse=None)
    model.probe("out", junction[1])
    assert_wiring(applied(model, fold_sums), "v -> out::probe transform=[1]")
