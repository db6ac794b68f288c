import numpy as np
import pytest

import neurocompile as nc
from neurocompile.ir import sizes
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


def test_paths_that_part_and_meet_again_become_one_edge():
    model = nc.Model()
    last = model.input("u")
    for level in range(40):
        left, right, both = (model.sum(f"{side}{level}") for side in ("left", "right", "both"))
        for side in (left, right):
            model.connect(last, side, synapse=None)
            model.connect(side, both, synapse=None, transform=0.5)
        last = both
    model.probe("out", last)
    graph = applied(model, fold_sums)
    assert_wiring(graph, "u -> out::probe transform=[1]")
    assert len(graph.edges[0].origins) <= 32


def test_a_running_total_takes_few_products(monkeypatch):
    model, terms, products = nc.Model(), 200, []
    total = model.sum("start")
    for index in range(terms):
        model.connect(model.input(f"u{index}"), total, synapse=None, transform=index + 1)
        model.connect(total, total := model.sum(f"total{index}"), synapse=None)
    model.probe("out", total)
    monkeypatch.setattr(sizes, "product", lambda _, a, b: products.append(1) or a @ b)
    graph = applied(model, fold_sums)
    assert {e.source: e.transform[0, 0] for e in graph.edges} == {
        f"u{index}": index + 1 for index in range(terms)
    }
    assert len(products) < 15 * terms
