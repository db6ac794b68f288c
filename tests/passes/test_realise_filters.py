import numpy as np
import pytest

import neurocompile as nc
from tests.passes.graphs import after, between, fed


def test_only_filters_in_front_of_neurons_are_rounded_to_the_targets():
    model = nc.Model()
    model.probe("out", fed(model, model.input("u"), synapse=0.3), synapse=0.3)
    graph = after("realise_filters", model, "loihi", "literal")
    decay = 4096 * (1 - between(graph, "u", "x").synapse.pole(0.001))
    assert decay == pytest.approx(round(4096 * (1 - np.exp(-0.001 / 0.3))))
    assert between(graph, "x", "out::probe").synapse == nc.Lowpass(0.3)
