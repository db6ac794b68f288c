import numpy as np
import pytest

import neurocompile as nc
from tests.passes.graphs import fed


def echo(dimensions=1):
    model = nc.Model()
    model.probe("out", model.input("u", dimensions))
    return model


@pytest.fixture(scope="module")
def program():
    return nc.compile(echo())


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"inputs": {"u": [1, 2, 3]}}, [1, 2, 3]),
        ({"inputs": {"u": [1, 2, 3]}, "steps": 2}, [1, 2]),
        ({"inputs": {"u": [1, 2]}, "rate": 500}, [1, 1, 2, 2]),
        ({"inputs": {"u": 7}, "duration": 0.002}, [7, 7]),
        ({"inputs": {"u": lambda t: 1000 * t}, "steps": 3}, [1, 2, 3]),
        ({"inputs": {"u": 7}, "steps": 0}, []),
    ],
)
def test_row_k_belongs_to_the_end_of_step_k(program, arguments, expected):
    result = program.run(**arguments)
    np.testing.assert_allclose(result["out"], np.reshape(expected, (-1, 1)))
    np.testing.assert_allclose(result.t, 0.001 * np.arange(1, len(expected) + 1))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"duration": 1}, "input 'u'.* has no data"),
        ({"inputs": {"u": 1}}, "no length"),
        ({"inputs": {"v": [1, 2]}}, "no input 'v'"),
        ({"inputs": np.ones(5)}, "by name"),
        ({"inputs": {"u": np.ones((5, 2))}}, r"input 'u'.*shape \(5, 2\)"),
        ({"inputs": {"u": [0, np.nan]}}, "input 'u'.*row 1"),
        ({"inputs": {"u": [0, 1j]}}, "input 'u'.*not real"),
        ({"inputs": {"u": [[0], [1, 2]]}}, "input 'u'.*not real"),
        ({"inputs": {"u": [0, 1]}, "duration": 1}, "input 'u'.*last 2 steps"),
        ({"inputs": {"u": lambda t: 1 / 0}, "steps": 2}, "input 'u'.*ZeroDivisionError"),
        ({"inputs": {"u": lambda t: np.nan}, "steps": 2}, "input 'u'.*t = 0.001"),
        ({"inputs": {"u": lambda t: [1, 2]}, "steps": 2}, "input 'u'.*shape"),
        ({"duration": -1}, "duration is -1"),
        ({"duration": np.nan}, "duration is nan"),
        ({"steps": 2.5}, "steps is 2.5"),
        ({"duration": 1, "steps": 1}, "both"),
        ({"duration": 1e9}, "probe 'out'.*GiB"),
    ],
)
def test_a_bad_run_is_refused_with_a_way_out(program, arguments, message):
    with pytest.raises(nc.InputError, match=rf"{message}.*\n."):
        program.run(**arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": "spinnaker"}, "(?s)'spinnaker'.*reference"),
        ({"fidelity": "exact"}, "(?s)'exact'.*literal"),
        ({"precision": "double"}, "(?s)'double'.*fast"),
        ({"engine": "fast"}, "(?s)'engine'.*precision"),
        ({"seed": -1}, "seed is -1"),
        ({"model": 3}, "not a model"),
        ({"model": "missing.py"}, "no file 'missing.py'"),
        ({"inputs": np.ones(5)}, "by name"),
    ],
)
def test_a_bad_compile_is_refused(arguments, message):
    with pytest.raises(nc.Error, match=message):
        nc.compile(**{"model": echo()} | arguments)


def test_an_unknown_probe_is_answered_with_the_known_ones(program):
    result = program.run(inputs={"u": [1, 2]})
    assert "output" not in result
    with pytest.raises(nc.Error, match=r"no probe 'output'.\nThe probes are: out"):
        result["output"]


def test_progress_rises_to_the_total(program):
    told = []
    program.run(1.0, {"u": 0}, progress=lambda *counts: told.append(counts))
    assert told == sorted(told)
    assert told[-1] == (1000, 1000)


@pytest.mark.parametrize("target", ["reference", "loihi"])
def test_each_run_starts_afresh(target):
    model = nc.Model()
    model.probe("out", fed(model, model.input("u", 1, nc.signals.noise())), synapse=0.01)
    program = nc.compile(model, target)
    np.testing.assert_array_equal(program.run(0.1)["out"], program.run(0.1)["out"])


def test_data_far_inside_an_assumed_range_get_a_warning(caplog):
    model, faint = nc.Model(), {"u": np.linspace(-0.01, 0.01, 100)}
    model.connect(model.input("u"), model.population("cells", 10))
    model.probe("out", "cells")
    nc.compile(model, inputs=faint).run(inputs=faint)
    assert not caplog.messages
    nc.compile(model).run(inputs=faint)
    assert "only 1.0% of the range (-1, 1)" in caplog.text


def test_a_nengo_node_past_its_range_is_told_nengos_way_out():
    import nengo

    with nengo.Network(seed=0) as network:
        cells = nengo.Ensemble(10, 1)
        nengo.Connection(nengo.Node(0.5, label="u"), cells)
        nengo.Probe(cells)
    with pytest.raises(nc.InputError, match=r"'u'.* is 9 .*\n.*nc.set_range"):
        nc.compile(network, fidelity="intent").run(0.01, {"u": 9.0})
