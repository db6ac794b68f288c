from itertools import islice

import numpy as np
import pytest
from scipy.sparse import csr_array

import neurocompile as nc


@pytest.fixture
def model():
    model = nc.Model("demo")
    model.input("u", 2)
    model.population("x", 10, 2)
    return model


@pytest.mark.parametrize(
    ("sizes", "transform", "matrix"),
    [
        ((2, 2), 3, [[3, 0], [0, 3]]),
        ((2, 2), [1, 2], [[1, 0], [0, 2]]),
        ((2, 1), [1, 2], [[1, 2]]),
        ((1, 2), [1, 2], [[1], [2]]),
        ((2, 1), csr_array([[0, 5]]), [[0, 5]]),
    ],
)
def test_a_transform_is_a_number_a_vector_or_a_matrix(sizes, transform, matrix):
    model = nc.Model()
    model.connect(model.input("u", sizes[0]), model.sum("s", sizes[1]), transform=transform)
    np.testing.assert_array_equal(model.graph.edges[0].transform.toarray(), matrix)


def test_slices_pick_at_both_ends_and_compose():
    model = nc.Model()
    model.connect(model.input("u", 4)[1:][::-1][:2], model.sum("s", 3)[[2, 0]])
    assert (model.graph.edges[0].transform @ np.array([1, 2, 3, 4])).tolist() == [3, 0, 4]


def test_a_slice_ahead_of_a_face_is_not_dropped():
    model = nc.Model()
    x = model.population("x", 10, 4)
    try:
        model.probe("out", x[:2].spikes)
    except nc.ModelError as error:
        assert "population 'x'" in str(error)
    else:
        assert model.graph["out::probe"].size == 2


def test_iterating_over_a_handle_comes_to_an_end():
    x = nc.Model().population("x", 10, 2)
    try:
        assert len(list(islice(x, 5))) == 2
    except (TypeError, nc.ModelError) as error:
        assert "iter" in str(error)


def test_later_changes_to_the_users_arrays_leave_the_model_alone():
    model, values = nc.Model(), np.ones((1, 1))
    block = model.lti("block", values, values, neurons=10)
    model.connect(model.input("u", 1, values), block, transform=values)
    before = str(model)
    values[:] = 7
    assert str(model) == before


BAD_POPULATIONS = [
    {"neurons": 0},
    {"neurons": 1e3},
    {"neurons": 10**12},
    {"dimensions": -1},
    {"neuron": "hodgkin-huxley"},
    {"neuron": nc.LIF},
    {"neuron": nc.LIF(tau_rc=-0.02)},
    {"neuron": nc.LIF(tau_ref=-1)},
    {"neuron": nc.LIF(tau_ref=None)},
    {"range": (1, -1)},
    {"range": (0, np.inf)},
    {"range": (0, 1, 2)},
    {"range": ([0, 0], [1, 1])},
    {"range": np.array(-2.0)},
    {"radius": 0},
    {"radius": 1, "range": 1},
    {"max_rates": (400, 600)},
    {"max_rates": [100, 200, 300]},
    {"intercepts": 1},
    {"intercepts": (np.nan, 0)},
    {"encoders": np.zeros(10)},
    {"encoders": np.ones((10, 2))},
]
BAD_BLOCKS = [
    {"A": np.ones((2, 3))},
    {"A": [[np.nan, 0], [0, 0]]},
    {"A": [[1j, 0], [0, 0]]},
    {"A": [[1, 2], [3]]},
    {"B": [1, 2, 3]},
    {"B": None},
    {"C": [1, 2, 3]},
    {"D": [1, 2, 3]},
    {"synapse": -0.1},
    {"synapse": nc.Filter((1, 0), (0.1, 1))},
]
BAD_CONNECTIONS = [
    {"synapse": -0.005},
    {"synapse": np.nan},
    {"synapse": "5ms"},
    {"synapse": nc.Alpha(0)},
    {"synapse": nc.Lowpass},
    {"transform": np.ones((3, 2))},
    {"transform": np.ones((2, 2, 2))},
    {"transform": np.inf},
    {"transform": np.square},
    {"function": 3},
    {"function": np.sum},
    {"function": lambda t, x: x},
    {"function": lambda x: x[5]},
    {"function": lambda x: 1j * x},
    {"delay": -0.001},
    {"delay": 0.0015},
    {"delay": 1e9},
]


def refused(part):
    """One line with the object and the user's own line, and one with the way out."""
    return pytest.raises(nc.ModelError, match=rf"^{part} \(test_model.py:\d+\).*\n.+\.$")


@pytest.mark.parametrize("fault", BAD_POPULATIONS)
def test_a_bad_population_is_refused(model, fault):
    with refused("population 'bad'"):
        model.population("bad", **{"neurons": 10} | fault)
    assert "bad" not in model.graph


@pytest.mark.parametrize("fault", BAD_BLOCKS)
def test_a_bad_block_is_refused(model, fault):
    with refused("lti 'bad'"):
        model.lti("bad", **{"A": -np.eye(2), "B": [1, 0], "neurons": 10} | fault)


@pytest.mark.parametrize("fault", BAD_CONNECTIONS)
def test_a_bad_connection_is_refused(model, fault):
    with refused("connection 'u -> x'"):
        model.connect("u", "x", **fault)
    assert not model.graph.edges


@pytest.mark.parametrize("key", [2, slice(5, 9), "a", 0.5, (0, 1), slice(0, 1.0)], ids=str)
def test_a_bad_index_is_refused(model, key):
    with refused("sum 's'"):
        model.probe("out", model.sum("s", 2)[key])


@pytest.mark.parametrize("face", ["neurons", "spikes", "voltage", "state"])
def test_a_face_that_a_node_lacks_is_refused(model, face):
    with refused("sum 's'"):
        model.probe("out", getattr(model.sum("s"), face))


def test_an_input_takes_no_connection(model):
    with refused("input 'u'"):
        model.connect("x", "u")


@pytest.mark.parametrize("name", ["x", "", "a::b", 3])
def test_a_taken_or_unusable_name_is_refused(model, name):
    with refused(f"sum '{name}'"):
        model.sum(name)


def test_a_probe_takes_the_name_of_a_node_but_not_of_a_probe_or_the_time(model):
    model.probe("x", "x")
    for name in ("x", "t"):
        with refused(f"probe '{name}'"):
            model.probe(name, "x")


@pytest.mark.parametrize("stranger", ["y", None, nc.Model().population("x", 10, 2)], ids=type)
def test_what_is_no_part_of_the_model_is_refused(model, stranger):
    with pytest.raises(nc.ModelError, match="is not a part of model 'demo'"):
        model.connect("u", stranger)


@pytest.mark.parametrize("fault", [{"dt": 0}, {"dt": "1ms"}, {"seed": -1}, {"seed": 0.5}], ids=str)
def test_a_bad_step_or_seed_is_refused(fault):
    with pytest.raises(nc.ModelError, match=rf"model 'demo': {next(iter(fault))} is .*\nUse"):
        nc.Model("demo", **fault)


@pytest.mark.parametrize(
    "fault",
    [
        {"signal": [0, np.nan]},
        {"signal": np.ones((5, 2))},
        {"signal": []},
        {"signal": {0.1: 1}},
        {"signal": [0, 1], "rate": 0},
        {"signal": [0, 1], "rate": "50"},
    ],
)
def test_bad_data_for_an_input_are_refused(model, fault):
    with pytest.raises(nc.InputError, match=r"^input 'bad' .*\n."):
        model.input("bad", **fault)


def test_a_range_that_reads_two_ways_is_refused():
    with pytest.raises(nc.ModelError, match=r"(?s)two ways.*\(\[0, 10\], \[1, 20\]\)"):
        nc.Model().input("u", 2, range=[(0, 1), (10, 20)])
    for lows_and_highs in (([0, 10], [1, 20]), ((0, 0), (1, 20))):
        assert nc.Model().input("u", 2, range=lows_and_highs).node.range.high.tolist() == [1, 20]


def test_a_probe_gives_its_key_in_the_result():
    model = nc.Model()
    probe = model.probe("p", model.input("u", 1, 0.5))
    assert nc.compile(model).run(steps=1)[probe].tolist() == [[0.5]]
