import os
import signal
from dataclasses import replace

import numpy as np
import pytest

from neurocompile.errors import InputError, RunError
from neurocompile.maths.htm import TemporalMemory
from neurocompile_brian2 import Brian2, layer
from tests.htm.side_by_side import (
    FED_BACK,
    NOTHING,
    SMALL,
    VARIANTS,
    SideBySide,
    both_ways,
    trained,
)

# Layers with the same columns and cells share a build.
SAME_SIZE = [name for name, parameters in VARIANTS.items() if parameters.cells == SMALL.cells]


@both_ways
@pytest.mark.parametrize("variant", SAME_SIZE)
def test_cells_and_segments_spike_as_in_the_algorithm(variant, learns):
    pair = SideBySide(Brian2(), VARIANTS[variant], learns, training=0 if learns else 400)
    assert pair.run(250) > 50
    pair.run_through_disturbances()


def test_segments_that_cannot_fire_get_no_unit():
    memory = trained(SMALL, 300)
    able = (np.bincount(memory.basal.synapses(connected=True).slots) >= 3).sum()
    assert 0 < able < len(memory.basal)
    assert Brian2().lower_layer(memory, learns=False).facts == {
        "basal segments": able,
        "spare basal segments": layer.FEWEST_UNITS - able,
    }


@pytest.mark.parametrize("learns", [True, False], ids=["by learning", "by a restore"])
def test_running_out_of_units_lowers_again_and_loses_nothing(learns, monkeypatch):
    parameters = replace(FED_BACK, initial_permanence=0.5)
    with monkeypatch.context() as cramped:
        cramped.setattr(layer, "FEWEST_UNITS", 4)
        pair = SideBySide(Brian2(), parameters, learns)
        first = pair.circuit.process
    assert pair.circuit.facts["spare basal segments"] == 4
    if not learns:
        pair.disturb(lambda memory: memory.restore(trained(parameters, 60).state()))
    pair.run(60)
    assert pair.circuit.facts["basal segments"] > 4 < pair.circuit.facts["apical segments"]
    assert not first.close.alive


def test_capacities_are_coarse():
    assert [layer.capacity(n) for n in (0, 4096, 4097, 20000)] == [4096, 4096, 16384, 65536]


def test_bits_out_of_range_never_reach_the_process():
    pair = SideBySide(Brian2(), FED_BACK, learns=True)
    with pytest.raises(InputError, match="columns"):
        pair.circuit.fire(np.array([24]), NOTHING)
    with pytest.raises(InputError, match="feedback"):
        pair.circuit.fire(NOTHING, np.array([-1]))
    with pytest.raises(InputError, match="context"):
        pair.circuit.predict(np.array([6]))
    pair.run(30)


def test_a_process_that_dies_is_an_error():
    circuit = Brian2().lower_layer(TemporalMemory(SMALL), learns=True)
    os.kill(circuit.process.pid, signal.SIGKILL)
    with pytest.raises(RunError, match="ended in mid-run"):
        circuit.fire(NOTHING, NOTHING)
