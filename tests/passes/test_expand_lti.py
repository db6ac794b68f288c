import numpy as np

import neurocompile as nc
from tests.passes.graphs import after, assert_wiring, between


def test_a_block_becomes_a_population_that_feeds_back():
    model = nc.Model()
    block = model.lti("b", -2, 3, 4, 5, neurons=20, synapse=0.1)
    model.connect(model.input("u"), block, synapse=None)
    model.probe("out", block)
    assert_wiring(
        after("expand_lti", model, fidelity="literal"),
        """
        u -> b::input transform=[1]
        b::input -> b transform=[0.3] synapse=Lowpass(tau=0.1)
        b -> b transform=[0.8] synapse=Lowpass(tau=0.1)
        b -> b::state transform=[1]
        b -> b::output transform=[4]
        b::input -> b::output transform=[5]
        b::output -> out::probe transform=[1]
        """,
    )


def test_a_change_of_basis_keeps_the_transfer_function():
    A, B, C = np.array([[-3.0, -40], [1, 0]]), np.array([[1.0], [0]]), np.array([[2.0, 7]])
    model = nc.Model()
    block = model.lti("b", A, B, C, neurons=20)
    model.connect(model.input("u"), block, synapse=None)
    model.probe("out", block)
    graph = after("merge_edges", model)
    intake, loop, outlet = (
        between(graph, *ends) for ends in (("u", "b"), ("b", "b"), ("b", "out::probe"))
    )
    for s in (0, 2j, 30j):
        closed = (1 + loop.synapse.tau * s) * np.eye(2) - loop.transform.toarray()
        gain = outlet.transform @ np.linalg.solve(closed, intake.transform.toarray())
        np.testing.assert_allclose(gain, C @ np.linalg.solve(s * np.eye(2) - A, B))
