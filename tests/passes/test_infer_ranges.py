import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import neurocompile as nc
from neurocompile.ir.nodes import Population
from neurocompile.passes.guard_ranges import HEADROOM
from neurocompile.runtime.compiler import declared, graph_after
from neurocompile.runtime.settings import Settings
from tests.passes.graphs import after, fed, random_models


def box(model, name):
    found = after("infer_ranges", model)[name].domain.box
    return found.low.item(), found.high.item()


def test_a_range_follows_transforms_and_includes_the_start_at_zero():
    model = nc.Model()
    model.connect(model.input("u", range=(2, 5)), model.population("x", 10), transform=-10)
    assert box(model, "x") == pytest.approx((-50, 0))


@pytest.mark.parametrize(("synapse", "peak"), [(0.005, 0.5), (0.05, 1.5)])
def test_terms_cancel_only_if_they_took_the_same_filters(synapse, peak):
    model = nc.Model()
    u = model.input("u")
    x = fed(model, fed(model, u, "a"))
    model.connect(fed(model, u, "b", synapse=synapse), x, transform=-0.5)
    assert box(model, "x") == pytest.approx((-peak, peak))


def test_a_stable_loop_is_bounded_by_its_gain():
    model = nc.Model()
    x = fed(model, model.input("u"), synapse=0.1)
    model.connect(x, x, transform=0.75, synapse=0.1)
    assert box(model, "x") == pytest.approx((-4, 4), rel=0.01)


def test_the_range_of_an_integrator_is_assumed_and_reported():
    model = nc.Model()
    model.connect(model.input("u"), model.lti("x", 0, 1, neurons=10), synapse=None)
    graph = after("infer_ranges", model)
    assert graph["x"].domain.is_assumed
    assert "range=" in str(graph.notes[-1])


def test_a_function_that_is_not_finite_over_its_range_is_refused():
    model = nc.Model()
    model.probe("out", fed(model, model.input("u")), function=np.sqrt)
    with pytest.raises(nc.ModelError, match=r"(?s)probe 'out'.*NaN.*range="):
        after("infer_ranges", model)


def test_the_range_of_a_function_of_many_inputs_covers_their_corner():
    model = nc.Model()
    model.connect(model.input("u", 16), model.population("x", 10), function=lambda v: v @ v)
    assert HEADROOM * box(model, "x")[1] >= 16


@given(random_models(), st.sampled_from([3, 30, 300]))
def test_inferred_ranges_hold_what_the_ideal_does(model, steps_between_jumps):
    for population in model.graph.all(Population):
        model.probe(f"in {population.name}", population.name)
    rng = np.random.default_rng(0)
    corners = rng.choice([-1.0, 1.0], (600 // steps_between_jumps, 2))
    inputs = {"u": np.repeat(corners, steps_between_jumps, axis=0)}
    ideal = nc.compile(model, "ideal").run(inputs=inputs)
    graph = graph_after(
        declared(model.graph, inputs={"u": [[-1, -1], [1, 1]]}), Settings(), "infer_ranges"
    )
    populations = graph.all(Population)
    assume(populations and not any(node.domain.is_assumed for node in populations))
    for population in populations:
        allowed = population.domain.box.widened(HEADROOM)
        assert allowed.first_outside(ideal[f"in {population.name}"]) is None, population.name
