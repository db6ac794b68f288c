from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

import neurocompile as nc
from neurocompile.ir.verify import verify
from tests.passes.graphs import fed


def loop(**back):
    model = nc.Model()
    a = model.population("a", 10)
    model.connect(fed(model, a, "b", synapse=None), a, **{"synapse": None} | back)
    return model.graph


def test_a_loop_needs_a_synapse_or_a_delay():
    verify(loop(synapse=0.01))
    verify(loop(delay=0.001))
    with pytest.raises(nc.ModelError, match=r"population 'a'.*population 'b'.*\n.*synapse or"):
        verify(loop())


def test_a_block_breaks_a_loop_unless_it_feeds_through():
    def closed(D):
        model = nc.Model()
        block = model.lti("block", -1, 1, 1, D, neurons=10)
        model.connect(block, block, synapse=None)
        return model.graph

    verify(closed(0))
    with pytest.raises(nc.ModelError, match="a loop has no delay: lti 'block'"):
        verify(closed(0.5))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"source": "c"}, "there is no 'c'"),
        ({"source_port": "state"}, "has no state to give"),
        ({"target_port": "spikes"}, "takes no spikes"),
        ({"transform": csr_array((2, 1))}, r"shape \(2, 1\)"),
        ({"transform": csr_array([[np.nan]])}, "NaN"),
        ({"delay": -1}, "delay"),
    ],
)
def test_a_broken_edge_is_named(fault, message):
    graph = loop(synapse=0.01)
    with pytest.raises(nc.ModelError, match=f"connection 'a -> b'.*{message}"):
        verify(graph.with_parts(edges=[replace(graph.edges[0], **fault)]))


def test_two_nodes_may_not_share_a_name():
    graph = loop(synapse=0.01)
    with pytest.raises(nc.ModelError, match="its name is taken"):
        verify(graph.with_parts(nodes=[*graph.nodes, replace(graph["a"])]))


@pytest.mark.parametrize(
    "fault", [{"stop": 11}, {"dimensions": np.array([1])}, {"encoders": np.ones((9, 1))}]
)
def test_clusters_that_would_send_a_kernel_out_of_bounds_are_refused(fault):
    circuit = nc.compile(loop(synapse=0.01), fidelity="literal").circuit
    group = replace(circuit["a"], clusters=(replace(circuit["a"].clusters[0], **fault),))
    with pytest.raises(nc.ModelError, match="population 'a'"):
        verify(circuit.with_changed([group]))
