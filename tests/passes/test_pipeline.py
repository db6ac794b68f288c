import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given

import neurocompile as nc
from neurocompile.ir.text import as_text
from neurocompile.passes.fold_sums import fold_sums
from neurocompile.passes.linearise_functions import linearise_functions
from neurocompile.passes.merge_edges import merge_edges
from neurocompile.passes.pipeline import SIMPLIFY, TO_IDEAL, TO_NEURONS, run_passes
from neurocompile.passes.prune_dead import prune_dead
from neurocompile.runtime.settings import Settings
from neurocompile.target import Context
from tests.passes.graphs import after, applied, fed, random_models

OPTIMISING = [prune_dead, linearise_functions, fold_sums, merge_edges]
LITERAL = Settings("reference", "literal")


def run_after(passes, model):
    circuit = run_passes(model.graph, [*passes, *TO_NEURONS], LITERAL.context())
    return nc.Program(model.graph, circuit, LITERAL).run(steps=60)


@given(random_models())
def test_the_optimising_passes_leave_results_unchanged(model):
    plain = run_after([], model)
    for passes in (OPTIMISING, [fold_sums]):
        optimised = run_after(passes, model)
        assert list(optimised) == list(plain)
        for name, values in plain.items():
            np.testing.assert_allclose(optimised[name], values, rtol=0, atol=1e-9)


@given(random_models(with_loops=False))
def test_the_optimising_passes_leave_the_ideal_unchanged(model):
    ideal = Settings("ideal")
    plain = nc.Program(model.graph, run_passes(model.graph, TO_IDEAL, ideal.context()), ideal)
    optimised = nc.compile(model, "ideal").run(steps=60)
    for name, values in plain.run(steps=60).items():
        np.testing.assert_allclose(optimised[name], values, rtol=0, atol=1e-12)


def looped(seed=0, with_stranger=False):
    model = nc.Model(seed=seed)
    if with_stranger:
        model.probe("aside", fed(model, model.input("other", 1, 0.5), "stranger"))
    x = fed(model, model.input("u", 1, nc.signals.noise()), synapse=0.05)
    model.connect(x, x, transform=0.5, synapse=0.05)
    model.probe("out", fed(model, x, "y"), function=np.square, synapse=0.01)
    return model


def output(model, target, **options):
    return nc.compile(model, target, **options).run(0.2)["out"]


@pytest.mark.parametrize("target", ["reference", "loihi"])
def test_the_seed_alone_decides_the_result(target):
    first = output(looped(1), target)
    np.testing.assert_array_equal(output(looped(1), target), first)
    np.testing.assert_array_equal(output(looped(2), target, seed=1), first)
    assert not np.allclose(output(looped(2), target), first)


@pytest.mark.parametrize("target", ["reference", "loihi"])
def test_an_unrelated_node_changes_no_other_nodes_draws_or_results(target):
    alone, beside = (nc.compile(looped(with_stranger=flag), target) for flag in (False, True))
    for name in "xy":
        np.testing.assert_array_equal(alone.circuit[name].bias, beside.circuit[name].bias)
        np.testing.assert_array_equal(alone.circuit[name].voltage, beside.circuit[name].voltage)
    np.testing.assert_allclose(alone.run(0.2)["out"], beside.run(0.2)["out"], rtol=0, atol=1e-12)


def test_compiling_leaves_the_model_as_it_was():
    model = looped()
    before = str(model)
    nc.compile(model, "loihi")
    assert str(model) == before


def test_a_pass_that_breaks_the_graph_is_caught_at_once():
    def lose_a_node(graph, context):
        return replace(graph, nodes=graph.nodes[1:])

    with pytest.raises(nc.ModelError, match="there is no 'u'"):
        applied(looped(), lose_a_node)


def test_an_unknown_pass_is_answered_with_the_known_ones():
    with pytest.raises(nc.TargetError, match=r"(?s)'fold'.*fold_sums"):
        after("fold", looped())


def test_the_architecture_page_lists_the_passes_in_order():
    page = (Path(__file__).parents[2] / "docs/architecture.md").read_text("utf-8")
    table = page[page.index("| Pass |") :].split("\n\n")[0]
    listed = [
        name for row in table.splitlines() for name in re.findall(r"`(\w+)`", row.split("|")[1])
    ]
    assert listed == list(dict.fromkeys(apply.__name__ for apply in SIMPLIFY + TO_NEURONS))


def test_a_pass_with_nothing_to_do_gives_the_same_graph():
    model = nc.Model()
    model.probe("out", fed(model, fed(model, model.input("u")), "y"))
    graph = model.graph
    for apply in SIMPLIFY + TO_NEURONS:
        graph, before = apply(graph, Context()), graph
        assert graph is before or as_text(graph) != as_text(before), apply.__name__
