import pytest

import neurocompile as nc
from neurocompile.ir.text import node_text
from neurocompile.passes.drop_neurons import drop_neurons
from tests.passes.graphs import applied


def test_a_population_becomes_a_sum():
    model = nc.Model()
    model.population("x", 10, 3)
    assert node_text(applied(model, drop_neurons)["x"]) == "Sum x size=3"


def test_a_model_of_single_neurons_has_no_ideal():
    model = nc.Model()
    model.probe("raster", model.population("x", 10).spikes)
    with pytest.raises(nc.TargetError, match=r"(?s)probe 'raster'.*'reference'"):
        applied(model, drop_neurons)
