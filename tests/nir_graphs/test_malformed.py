"""A graph that is wrong gets one message, which names the node or the edge."""

import h5py
import nir
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import neurocompile as nc
from neurocompile.frontends.nir import import_nir
from neurocompile.runtime.nir_export import to_nir
from tests.nir_graphs.graphs import DT, chain, every_kind, graph_of

ONE = np.ones(1)


def complete():
    return to_nir(import_nir(every_kind()[0], dt=DT))


@pytest.fixture(scope="module")
def content(tmp_path_factory):
    nir.write(path := tmp_path_factory.mktemp("nir") / "sound.nir", complete())
    return path.read_bytes()


def edges(*pairs):
    return np.array(pairs, h5py.string_dtype())


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        ("edges", edges(("input", "gone")), r"edge 'input -> gone' \(bad.nir\): there is no node"),
        ("edges", edges(("input", "n0"), ("input", "n0")), "'input -> n0'.*listed twice"),
        ("edges", edges(("n0", "input")), "'n0 -> input'.*ends at an Input"),
        ("edges", edges("input", "n0"), "not a pair of names"),
        ("edges", None, "lists no edges"),
        ("nodes", None, "has no nodes"),
        ("nodes/n1", 3, "node 'n1'.*has no type"),
        ("nodes/n1/type", "Hodgkin", "node 'n1'.*'Hodgkin' is not known"),
        ("nodes/n1/r", None, "IF node 'n1'.*has no r"),
        ("nodes/n1/r", "large", "IF node 'n1'.*holds no real numbers"),
        ("nodes/n1/r", np.ones(7), r"IF node 'n1'.*differ in shape: r \(7,\)"),
        ("nodes/n7/tau", 0.0, "LIF node 'n7'.*its tau is 0"),
        ("nodes/n7/tau", DT / 3, "LIF node 'n7'.*shorter than the step"),
        ("nodes/n9/weight", np.full((5, 9), np.nan), "Affine node 'n9'.*weight holds NaN"),
        ("nodes/n9/weight", np.ones(9), r"Affine node 'n9'.*weight has shape \(9,\)"),
        ("nodes/n9/weight", np.ones((5, 8)), r"edge 'n8 -> n9'.*\(9,\), and 'n9' takes \(8,\)"),
        ("nodes/n9/bias", np.ones(4), "Affine node 'n9'.*bias has shape"),
        ("nodes/n0/stride", 0, "Conv2d node 'n0'.*stride"),
        ("nodes/n0/groups", 3, "Conv2d node 'n0'.*3 groups"),
        ("nodes/n0/padding", "full", "Conv2d node 'n0'.*'full'"),
        ("nodes/n0/dilation", 9, "Conv2d node 'n0'.*kernel spans"),
        ("nodes/n0/input_shape", [10**7, 10**7], "Conv2d node 'n0'.*would need"),
        ("nodes/input/shape", [10**6, 10**6], "Input node 'input'.*its size"),
        ("nodes/n10/delay", -1.0, "Delay node 'n10'.*-500"),
        ("nodes/output/shape", [4], "edge 'n16 -> output'"),
        ("nodes/input/metadata/neurocompile_signal", 1, "Input node 'input'.*damaged"),
        ("metadata/dt", "brief", "dt is 'brief'"),
        ("metadata/dt", None, "does not carry its time step, and .* node 'n1"),
        ("metadata/reset", "soft", "reset='soft' is not known"),
    ],
)
def test_a_fault_in_a_file_is_named(content, tmp_path, place, value, message):
    (path := tmp_path / "bad.nir").write_bytes(content)
    with h5py.File(path, "r+") as file:
        file["node"].pop(place, None)
        if value is not None:
            file["node"][place] = value
    with pytest.raises(nc.Error, match=message):
        import_nir(path)


ODD_VALUES = [None, "text", -1, 0, 0.5, 1e300, 2**62, [], [[1], [1, 2]], 1j, {}, np.ones((2, 1, 3))]


@settings(max_examples=150)
@given(st.data())
def test_any_field_may_be_wrong_without_a_crash(data):
    graph = every_kind()[0]
    node = data.draw(st.sampled_from([graph, *graph.nodes.values()]))
    field = data.draw(st.sampled_from(sorted(vars(node))))
    setattr(node, field, data.draw(st.sampled_from(ODD_VALUES)))
    try:
        import_nir(graph, dt=DT)
    except nc.Error as error:
        assert any(word in str(error) for word in ("node '", "edge '", "graph '"))


def test_files_that_hold_no_graph(content, tmp_path):
    (tmp_path / "cut.nir").write_bytes(content[: len(content) // 2])
    h5py.File(tmp_path / "empty.nir", "w").close()
    for name, message in {"cut": "damaged", "empty": "no NIR graph", "absent": "no file"}.items():
        with pytest.raises(nc.Error, match=message):
            import_nir(tmp_path / f"{name}.nir")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "does not carry its time step, and IF node 'n0'.*\n.*dt=1e-4"),
        ({"dt": 0}, "dt is 0"),
        ({"dt": 1, "reset": "hard"}, "value, zero, zero-late"),
        ({"dt": 1, "reset": "subtract"}, "IF node 'n0'.*needs one above zero"),
        ({"dt": 1, "ranges": {"n0": 2}}, "'n0' is none of its inputs.*\nThey are: input"),
        ({"dt": 1, "ranges": {"input": (3, 1)}}, "Input node 'input': range is reversed"),
        ({"dt": 1, "rest": "zero"}, "no option 'rest'"),
    ],
)
def test_options_that_are_missing_or_wrong(options, message):
    with pytest.raises(nc.Error, match=message):
        import_nir(chain([1], nir.IF(1000 * ONE, 0 * ONE)), **options)


def test_an_edge_into_a_graph_with_two_inputs_is_ambiguous():
    ends = {"x": nir.Input(np.array([1])), "y": nir.Input(np.array([1])), "out": nir.Output(None)}
    with pytest.raises(nc.Error, match="edge 'input -> n0': graph 'n0' has 2 Input nodes"):
        import_nir(chain([1], graph_of(ends, [("x", "out"), ("y", "out")])))
