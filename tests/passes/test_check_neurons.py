from dataclasses import replace

import numpy as np
import pytest

import neurocompile as nc
from tests.passes.graphs import after


def rate_model():
    model = nc.Model()
    model.population("x", 10, neuron="lif-rate")
    return model


def test_spiking_neurons_stand_in_where_the_target_has_no_others():
    assert not after("check_neurons", rate_model())["x"].tuning.neuron.spiking
    graph = after("check_neurons", rate_model(), "loihi")
    assert graph["x"].tuning.neuron == nc.LIF()
    assert "no rate neurons" in str(graph.notes[-1])


def test_literal_fidelity_refuses_the_swap():
    with pytest.raises(nc.TargetError, match=r"(?s)population 'x'.*fidelity='intent'"):
        after("check_neurons", rate_model(), "loihi", "literal")


def test_a_function_of_unfiltered_spikes_is_refused():
    model = nc.Model()
    total = model.sum("total")
    for name in "ab":
        model.connect(model.population(name, 10), total, synapse=None)
    model.probe("out", total, function=np.square)
    with pytest.raises(nc.TargetError, match=r"(?s)probe 'out'.*Connect that sum to a population"):
        after("check_neurons", model)


def test_neurons_that_python_steps_are_refused_where_the_host_would_have_to_hold_them():
    model = nc.Model()
    model.probe("out", model.host("cells", lambda t, x: x))
    graph = model.graph.with_changed([replace(model.graph["cells"], holds_neurons=True)])
    with pytest.raises(nc.TargetError, match=r"(?s)'cells'.*stepped by Python.*Use LIF"):
        nc.compile(graph, "loihi")
