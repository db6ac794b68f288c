from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

import neurocompile as nc
from neurocompile.errors import InputError, TargetError
from neurocompile.maths.htm import TemporalMemory
from neurocompile_loihi import limits
from neurocompile_loihi.emulator import EmulatorEngine, to_nengo_loihi
from neurocompile_loihi.layer import circuit, learning
from neurocompile_loihi.layer.hypergraph import by_shared_sources
from neurocompile_loihi.target import Loihi
from neurocompile_loihi.validator import validate
from tests.htm.side_by_side import (
    DEPOLARISING,
    FED_BACK,
    NOTHING,
    SMALL,
    VARIANTS,
    SideBySide,
    both_ways,
    trained,
)


def lower(memory, learns, **options):
    return Loihi(**options).lower_layer(memory, learns)


@both_ways
@pytest.mark.parametrize("variant", VARIANTS)
def test_cells_and_segments_spike_as_in_the_algorithm(variant, learns):
    pair = SideBySide(Loihi(), VARIANTS[variant], learns, training=0 if learns else 400)
    assert pair.run(250) > 50
    pair.run_through_disturbances()
    validate(pair.circuit.engine.board)


@both_ways
def test_nengo_loihi_accepts_and_runs_the_cores(learns):
    from nengo_loihi.builder.validate import validate_model
    from nengo_loihi.hardware.allocators import Greedy
    from nengo_loihi.hardware.validate import validate_board

    pair = SideBySide(
        Loihi(engine="nengo-loihi"), VARIANTS["lowered, depolarise"], learns, training=60
    )
    assert isinstance(pair.circuit.engine, EmulatorEngine)
    assert pair.run(25) > 10
    model = to_nengo_loihi(pair.circuit.engine.board)
    validate_model(model)
    validate_board(Greedy()(model, n_chips=1))


@both_ways
def test_a_layer_that_has_learned_nothing_bursts(learns):
    cells, _ = lower(TemporalMemory(DEPOLARISING), learns).fire(np.array([1]), np.arange(4))
    assert cells.tolist() == [4, 5, 6, 7]


@both_ways
@pytest.mark.parametrize(("cells", "feedback_size"), [(126, 10), (300, 0)])
def test_the_tallest_columns_are_exact(cells, feedback_size, learns):
    parameters = replace(DEPOLARISING, columns=12, cells=cells, feedback_size=feedback_size)
    assert SideBySide(Loihi(), parameters, learns, training=100).run(40) > 10


def test_running_out_of_tiles_lowers_again_and_loses_nothing():
    pair = SideBySide(Loihi(), replace(FED_BACK, initial_permanence=0.5, cells=8), learns=True)
    before = pair.circuit.facts
    pair.run(400)
    after = pair.circuit.facts
    assert after["segments"] > before["spare_segments"]
    assert before["lowerings"] == 1 < after["lowerings"] < 10


def test_running_out_of_output_slots_lowers_again(monkeypatch):
    monkeypatch.setattr(learning, "FIRST_SEATS_PER_COLUMN", 200)
    parameters = replace(SMALL, columns=64, cells=1, sample=40, max_synapses=40)
    pair = SideBySide(Loihi(), replace(parameters, initial_permanence=0.5), learns=True)
    before = pair.circuit.facts
    # Leave the fullest core no slot to spare.
    monkeypatch.setattr(limits, "MAX_OUTPUT_SLOTS", pair.circuit.engine.board.output_slots.max())
    monkeypatch.setattr(
        pair.circuit, "_lower", lambda lower=pair.circuit._lower: (monkeypatch.undo(), lower())
    )
    assert pair.run(60, width=8) > 10
    after = pair.circuit.facts
    assert (after["lowerings"], after["compartments"]) == (2, before["compartments"])


def test_only_segments_that_can_fire_get_a_compartment():
    memory = trained(SMALL, 200)
    able = (np.bincount(memory.basal.synapses(connected=True).slots) >= 3).sum()
    facts = lower(memory, learns=False).facts
    assert 0 < facts["segments"] == able < len(memory.basal)
    assert (facts["cores"], facts["chips"], facts["ticks_per_symbol"]) == (1, 1, 3)


def test_a_frozen_layer_is_not_lowered_again_for_the_same_synapses():
    pair = SideBySide(Loihi(), SMALL, learns=False, training=100)
    engine, state = pair.circuit.engine, pair.driven.state()
    pair.run(10)
    pair.disturb(lambda memory: memory.restore(state))
    assert pair.circuit.engine is engine
    assert pair.run(10) > 0


def test_segments_that_share_sources_share_a_core():
    random = np.random.default_rng(0)
    patterns = np.array([random.permutation(20_000)[:30] for _ in range(200)])
    sources = patterns[random.permutation(6000) % 200]
    synapses = csr_array((np.ones(sources.size), sources.ravel(), np.arange(6001) * 30))
    parts = by_shared_sources(synapses)
    assert sorted(np.concatenate(parts)) == list(range(6000))
    assert max(map(len, parts)) <= limits.MAX_COMPARTMENTS
    assert sum(len(np.unique(sources[part])) for part in parts) < 1.05 * patterns.size


def test_the_meter_counts_ticks_and_spikes():
    cores = lower(TemporalMemory(SMALL), learns=False)
    cores.fire(np.array([0, 5]), NOTHING)
    cores.predict(NOTHING)
    cost = cores.meter()()["davies-2018"]
    assert (cost["ticks"], cost["events"]["spikes"]) == (3, 8)


@both_ways
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"cells": 127}, "cells=127 .*\nUse cells=126 or fewer"),
        ({"max_segments": 3000}, "max_segments=3000 .*\nUse max_segments=2048 or fewer"),
        ({"columns": 4200, "cells": 32}, "chips=1 allows 128.*\nAllow chips="),
    ],
)
def test_what_cannot_be_held_is_refused(changes, message, learns):
    with pytest.raises(TargetError, match=message):
        lower(TemporalMemory(replace(FED_BACK, **changes)), learns, chips=1)


def test_bad_spikes_and_writes_are_refused():
    cores = lower(TemporalMemory(SMALL), learns=True)
    with pytest.raises(InputError, match="active columns"):
        cores.fire(np.array([-1]), NOTHING)
    with pytest.raises(InputError, match="cannot hold 3 as a weight"):
        cores.engine.write_synapses(np.array([0]), np.array([3]))
    with pytest.raises(InputError, match="does not have"):
        cores.engine.reroute(np.array([0]), np.array([10**6]))


def test_a_layer_counts_in_the_energy_estimate_beside_neurons():
    def cost_of(with_layer, with_neurons):
        model = nc.Model()
        if with_layer:
            layer = model.sequence_memory("layer", columns=64, cells=4)
            model.connect(model.input("columns", 64, np.arange(64) < 20), layer)
            model.probe("anomaly", layer.anomaly)
        if with_neurons:
            model.probe("out", model.population("x", 50))
        return nc.compile(model, "loihi").run(steps=20).cost["davies-2018"]

    layer, neurons, both = cost_of(True, False), cost_of(False, True), cost_of(True, True)
    # Each of its cells is updated on each of a symbol's three ticks, at 52 pJ or more.
    assert layer["energy"] > 3 * 64 * 4 * 52e-12
    assert both["energy"] == pytest.approx(layer["energy"] + neurons["energy"])
    assert both["time"] == max(layer["time"], neurons["time"])
    assert list(both["by_part"]) == ["population 'x'", "sequence memory 'layer'"]


def layers_beside_neurons(count, **options):
    model, columns = nc.Model(), np.arange(2048) < 40
    model.probe("out", model.population("x", 50))
    source = model.input("columns", 2048, columns)
    for name in "ab"[:count]:
        layer = model.sequence_memory(name, cells=40, learn=False)
        model.connect(source, layer)
        model.probe(f"{name} anomaly", layer.anomaly)
    return nc.compile(model, "loihi", **options)


def test_the_budget_of_chips_is_for_the_whole_model_and_holds_at_compile():
    alone = layers_beside_neurons(1, chips=1).report
    assert (alone.cores, alone.facts["chips"], alone.neurons) == (81, 1, 50 + 2048 * 40)
    assert layers_beside_neurons(2).report.facts["chips"] == 2
    with pytest.raises(TargetError, match=r"161 cores \(sequence memory 'a' 80.*\nAllow chips=2"):
        layers_beside_neurons(2, chips=1)


def test_a_layer_cannot_grow_into_the_cores_of_the_others(monkeypatch):
    model = nc.Model()
    layer = model.sequence_memory("layer", 64, 8, initial_permanence=0.5)
    model.connect(model.input("columns", 64), layer)
    model.probe("anomaly", layer.anomaly)
    model.probe("out", model.population("x", 50))
    program = nc.compile(model, "loihi", chips=1)
    monkeypatch.setattr(circuit, "CORES_PER_CHIP", program.report.cores)
    columns = np.random.default_rng(0).random((300, 64)) < 0.3
    program.run(inputs={"columns": columns[:2]})
    with pytest.raises(TargetError, match=r"sequence memory 'layer'.*the rest of the model 1"):
        program.run(inputs={"columns": columns})
