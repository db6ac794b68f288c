"""Imported graphs against an independent stepping of NIR's equations."""

import nir
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import neurocompile as nc
from neurocompile.frontends.nir import import_nir
from neurocompile.frontends.nir.parts import KINDS
from tests.nir_graphs.graphs import (
    DT,
    ELEMENTWISE,
    RESETS,
    affine,
    assert_same,
    chain,
    elementwise,
    every_kind,
    graph_of,
    image_chains,
    networks,
    run,
    spikes_for,
)
from tests.nir_graphs.oracle import stepped

ONE = np.ones(1)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def check(graph, late=(), target="reference", like=None, **options):
    inputs = spikes_for(graph)
    wanted = stepped(like or graph, inputs, DT, late=late, **options)
    assert_same(run(graph, inputs, target, dt=DT, **options), wanted)
    return wanted


def notes_of(graph, **options):
    return "\n".join(map(str, import_nir(graph, **options).notes))


def test_every_type_of_the_nir_package_is_known_and_tested():
    types = {name for name in nir.ir.__all__ if isinstance(getattr(nir.ir, name), type)}
    tested = {type(node).__name__ for node in every_kind()[0].nodes.values()}
    assert types - {"NIRNode", "NIRGraph"} == tested == set(KINDS) - {"Identity"}


@pytest.mark.parametrize("integration", ["euler", "exponential"])
@pytest.mark.parametrize("kind", ELEMENTWISE)
def test_each_elementwise_node_follows_its_equation(kind, integration, rng):
    graph = chain([3], affine(6, 3, rng), elementwise(kind, 6, rng))
    assert check(graph, integration=integration)["output"].std(axis=0).any()


@pytest.mark.parametrize(
    ("target", "reset"),
    # The other two rules give Brian2 the same neurons as "value" does.
    [
        *(("reference", r) for r in RESETS),
        *(("brian2", r) for r in ("value", "zero-late", "subtract")),
    ],
)
def test_a_graph_of_every_type_runs_spike_for_spike(target, reset):
    graph, late = every_kind()
    wanted = check(graph, late, target, reset=reset)
    assert all(0.05 < wanted[name].mean() < 0.95 for name in ("n1", "n3", "n7", "n11"))


@given(networks(), st.sampled_from(RESETS))
def test_random_networks(network, reset):
    check(*network, reset=reset)


@given(image_chains())
def test_random_convolutions_and_pools(graph):
    check(graph)


def test_both_fidelities_give_the_same_spikes():
    graph, inputs = import_nir(every_kind()[0], dt=DT), spikes_for(every_kind()[0])
    results = [nc.compile(graph, fidelity=f).run(inputs=inputs) for f in ("literal", "intent")]
    assert_same(*results)


def test_a_neuron_still_above_its_threshold_has_to_pass_twice_that():
    inputs = {"input": np.array([[2.5], [0.0], [0.0], [0.6], [0.0]])}
    result = run(chain([1], nir.IF(ONE, ONE)), inputs, reset="subtract")
    assert result["output"][:, 0].tolist() == [1, 0, 0, 1, 0]


@pytest.mark.parametrize("reset", ["value", "subtract", "subtract-late"])
def test_a_voltage_that_just_equals_its_threshold_does_not_fire(reset):
    thresholds = np.arange(2.0, 60)
    graph = chain([1], nir.Linear(np.ones((58, 1))), nir.IF(np.ones(58), thresholds))
    inputs = {"input": np.ones((200, 1))}
    assert_same(run(graph, inputs, reset=reset), stepped(graph, inputs, 1, reset))


@pytest.mark.parametrize("target", ["reference", "loihi"])
def test_a_late_zero_loses_the_input_of_the_step_after_a_spike(target):
    inputs = {"input": np.array([2, 2, 1, 1, 0, 2, 2, 2, 0, 0])[:, None] / 2}
    result = run(chain([1], nir.IF(ONE, 0.75 * ONE)), inputs, target, reset="zero-late")
    assert np.flatnonzero(result["output"]).tolist() == [0, 3, 5, 7]


def test_a_threshold_node_is_strict():
    levels = np.linspace(-3, 3, 61)
    inputs = {"input": levels + np.array([[-1e-9], [0], [1e-9]])}
    result = run(chain([61], nir.Threshold(levels)), inputs)
    assert result["output"].mean(axis=1).tolist() == [0, 0, 1]


@pytest.mark.parametrize("kind", ["IF", "LIF", "CubaLIF"])
def test_a_reset_need_not_lie_below_the_threshold(kind, rng):
    neurons = elementwise(kind, 4, rng)
    neurons.v_threshold, neurons.v_reset = np.array([0, -0.2, 0.3, 1]), np.array([0, 0, 0.5, 0])
    wanted = check(chain([4], nir.Affine(4 * np.eye(4), np.full(4, -1.6)), neurons))
    assert wanted["output"].std(axis=0).all()


def test_weights_may_have_leading_axes(rng):
    check(chain([2, 3], nir.Affine(rng.normal(size=(2, 4, 3)), rng.normal(size=(2, 4)))))


def test_one_number_may_stand_for_a_layer(rng):
    check(chain([3], affine(5, 3, rng), elementwise("CubaLIF", (), rng)))


def test_axes_of_length_one_and_a_missing_flatten_do_not_matter(rng):
    weights, neurons = affine(4, 6, rng), elementwise("LIF", 4, rng)
    odd = chain([1, 2, 3], weights, neurons)
    odd.nodes["output"] = nir.Output(np.array([1, 1, 4]))
    check(odd, like=chain([6], weights, neurons))


def test_several_inputs_add_up_and_each_output_has_its_name(rng):
    nodes = {name: nir.Input(np.array([3])) for name in ("left", "right")}
    nodes |= {"cells": elementwise("LIF", 3, rng), "sum": nir.Output(None), "out": nir.Output(None)}
    edges = [(a, b) for a in ("left", "right") for b in ("cells", "sum")] + [("cells", "out")]
    assert sorted(check(graph_of(nodes, edges))) == ["cells", "out", "sum"]


def two_layers(rng, *edges):
    nodes = {"input": nir.Input(np.array([4])), "output": nir.Output(None)}
    nodes |= {name: elementwise("LIF", 4, rng) for name in "abc"}
    return graph_of(nodes, [("input", "a"), ("c", "output"), *edges])


@pytest.mark.parametrize("step", [1, -1])
def test_only_feedback_waits_a_step_whatever_the_order_of_the_edges(step, rng):
    graph = two_layers(rng, ("a", "b"), ("a", "c"), ("b", "c"), ("c", "a"))
    graph = graph_of(dict(list(graph.nodes.items())[::step]), graph.edges[::step])
    check(graph, late={("c", "a")})
    assert "LIF node 'a': feedback from 'c' takes one step" in notes_of(graph, dt=DT)


def test_layers_that_are_as_near_the_input_wait_for_each_other(rng):
    graph = two_layers(rng, ("input", "b"), ("a", "b"), ("b", "a"), ("b", "c"))
    check(graph, late={("a", "b"), ("b", "a")})


def test_a_loop_of_linear_nodes_echoes(rng):
    graph = chain([2], affine(2, 2, rng, gain=0.4))
    graph.nodes["wait"] = nir.Delay(np.array([DT, 3 * DT]))
    graph.edges += [("n0", "wait"), ("wait", "n0")]
    check(graph)


@pytest.mark.parametrize("from_file", [False, True])
def test_nested_graphs_are_laid_flat(from_file, rng, tmp_path):
    first, cells, again = affine(4, 3, rng), elementwise("CubaLIF", 4, rng), affine(4, 4, rng)
    inner, flat = chain([4], cells), chain([3], first, cells)
    inner.nodes |= {"again": again, "output": nir.Output(np.array([4]))}
    inner.edges += [("n0", "again"), ("again", "n0")]
    flat.nodes["again"] = again
    flat.edges += [("n1", "again"), ("again", "n1")]
    nested = nir.NIRGraph.from_list(first, nir.NIRGraph.from_list(inner, type_check=False))
    inputs, source = spikes_for(flat), nested
    if from_file:
        nir.write(source := tmp_path / "nested.nir", nested)
    wanted = stepped(flat, inputs, DT, late={("n1", "again")})
    wanted["nirgraph.nirgraph.n0"] = wanted.pop("n1")
    assert_same(run(source, inputs, dt=DT), wanted)


def test_an_edge_may_name_a_node_inside_a_nested_graph():
    ends = {"x": nir.Input(np.array([1])), "y": nir.Input(np.array([1])), "out": nir.Output(None)}
    inner = graph_of(ends | {"s": nir.Scale(-3 * ONE)}, [("x", "out"), ("y", "s"), ("s", "out")])
    nodes = {"input": nir.Input(np.array([1])), "inner": inner, "output": nir.Output(None)}
    edges = [("input", "inner.x"), ("input", "inner.y"), ("inner", "output")]
    assert run(graph_of(nodes, edges), {"input": np.ones((1, 1))})["output"].item() == -2


def test_missing_ends_get_the_names_that_the_nir_package_gives():
    result = run(nir.Scale(np.array([2.0, 3.0])), {"input_scale": np.ones((1, 2))})
    assert result["output_scale"].tolist() == [[2, 3]]


def test_a_probe_does_not_take_the_name_of_the_times():
    graph = graph_of({"x": nir.Input(np.array([1])), "t": nir.Output(None)}, [("x", "t")])
    assert list(run(graph, {"x": np.ones((1, 1))})) == ["t_"]


@pytest.mark.parametrize("options", [{}, {"dt": 1e-3}, {"dt": 1.0}])
def test_integrate_and_fire_with_unit_r_counts_steps(options):
    result = run(chain([1], nir.IF(ONE, ONE)), {"input": np.full((6, 1), 0.4)}, **options)
    assert result["output"][:, 0].tolist() == [0, 0, 1, 0, 0, 1]


def test_r_unit_overrules_that():
    inputs = {"input": np.full((6, 1), 400)}
    result = run(chain([1], nir.IF(ONE, ONE)), inputs, dt=1e-3, r_unit="second")
    assert result["output"][:, 0].tolist() == [0, 0, 1, 0, 0, 1]


def test_options_overrule_metadata_and_the_report_says_where_each_came_from(rng):
    graph = chain([3], elementwise("LIF", 3, rng))
    graph.metadata = {"dt": DT / 2, "reset": "subtract"}
    report = str(nc.compile(import_nir(graph, dt=DT)).report)
    for text in ("dt=0.002 s is given", "'subtract' is stored", "'euler' is assumed"):
        assert text in report
    inputs = spikes_for(graph)
    assert_same(run(graph, inputs, dt=DT), stepped(graph, inputs, DT, "subtract"))


def test_a_node_may_have_its_own_reset_until_the_caller_gives_one(rng):
    graph = chain([3], elementwise("LIF", 3, rng))
    graph.nodes["n0"].metadata = {"reset": "subtract"}
    inputs = spikes_for(graph)
    assert_same(run(graph, inputs, dt=DT), stepped(graph, inputs, DT, "subtract"))
    assert "LIF node 'n0': reset='subtract' is stored" in notes_of(graph, dt=DT)
    check(graph, reset="value")


def test_rounded_delays_and_unlikely_time_constants_are_noted():
    graph = chain([1], nir.Delay(2.3e-4 * ONE), nir.LI(10 * ONE, ONE, 0 * ONE))
    notes = notes_of(graph, dt=1e-4)
    assert "'n0': its delays are rounded by up to 0.3 steps" in notes
    assert "'n1': its tau lasts 100,000 steps" in notes


def test_a_saved_program_gives_the_same_results(tmp_path):
    graph = every_kind()[0]
    program, inputs = nc.compile(import_nir(graph, dt=DT)), spikes_for(graph)
    nc.save(program, tmp_path / "program.h5")
    assert_same(nc.compile(tmp_path / "program.h5").run(inputs=inputs), program.run(inputs=inputs))


@pytest.mark.parametrize("integrator", ["LI", "CubaLI"])
@pytest.mark.parametrize("kind", ["IF", "LIF", "Threshold"])
@pytest.mark.parametrize("is_mixed", [False, True])
def test_a_leaky_integrator_before_neurons_becomes_their_current(integrator, kind, is_mixed, rng):
    leaky = elementwise(integrator, () if is_mixed else 4, rng)
    between = affine(4, 4, rng, gain=0.3) if is_mixed else nir.Delay(DT * np.arange(4))
    graph = chain([3], affine(4, 3, rng), leaky, between, elementwise(kind, 4, rng))
    graph.nodes["again"] = affine(4, 4, rng, gain=-0.5)
    graph.edges += [("n3", "again"), ("again", "n1")]
    assert check(graph, late={("n3", "again")})["output"].std(axis=0).any()
    imported = import_nir(graph, dt=DT)
    assert imported["n3"].tuning.neuron.adapts and "n1::value" not in imported


def test_ranges_go_to_inputs_and_integrators_and_into_a_file(tmp_path):
    graph = chain([1], nir.I(ONE))
    nc.save(import_nir(graph, dt=DT, ranges={"input": (0, 5), "n0": 2}), tmp_path / "ranged.nir")
    loaded = import_nir(tmp_path / "ranged.nir")
    assert [str(loaded[name].range) for name in ("input", "n0::value")] == ["(0, 5)", "(-2, 2)"]


def test_a_graph_of_every_type_keeps_its_rates_on_loihi():
    graph = every_kind()[0]
    inputs = spikes_for(graph, steps=400)
    result, wanted = (run(graph, inputs, target, dt=DT) for target in ("loihi", "reference"))
    for name in wanted:
        rates, right = result[name].mean(axis=0), wanted[name].mean(axis=0)
        assert np.linalg.norm(rates - right) < 0.05 * np.linalg.norm(right), name


def test_late_subtraction_comes_after_the_leak_and_fires_for_as_long_as_v_is_above():
    # v halves in a step: 9, 3.5, 0.75, 1.075, -0.4625.
    inputs = {"input": np.array([[9.0], [0.0], [0.0], [0.7], [0.0]])}
    graph = chain([1], nir.LIF(2 * DT * ONE, 2 * ONE, 0 * ONE, ONE))
    result = run(graph, inputs, dt=DT, reset="subtract-late")
    assert result["output"][:, 0].tolist() == [1, 1, 0, 1, 0]


@pytest.mark.parametrize("kind", ["LIF", "CubaLIF"])
def test_late_subtraction_keeps_its_rates_on_loihi(kind, rng):
    layers = [(affine(8, 8, rng), elementwise(kind, 8, rng)) for _ in range(2)]
    graph = chain([8], *layers[0], *layers[1])
    inputs = spikes_for(graph, steps=400)
    rates = run(graph, inputs, "loihi", dt=DT, reset="subtract-late")["output"].mean(axis=0)
    right = stepped(graph, inputs, DT, "subtract-late")["output"].mean(axis=0)
    assert np.linalg.norm(rates - right) < 0.05 * np.linalg.norm(right)


def test_a_nested_graph_keeps_the_rules_that_it_stores(rng):
    inner = chain([3], elementwise("LIF", 3, rng))
    inner.metadata = {"dt": DT, "reset": "subtract", "integration": "exponential"}
    outer, inputs = chain([3], chain([3], inner)), spikes_for(inner)
    wanted = stepped(inner, inputs, DT, "subtract", integration="exponential")["output"]
    assert np.array_equal(run(outer, inputs)["output"], wanted)
    outer.metadata = {"dt": DT / 2}
    with pytest.raises(nc.Error, match=r"'n0\.n0' stores dt=0\.002"):
        import_nir(outer)
    assert np.array_equal(run(outer, inputs, dt=DT)["output"], wanted)
