from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

import neurocompile as nc
from neurocompile.errors import InputError, TargetError
from neurocompile.maths.htm import MemoryParameters, TemporalMemory
from neurocompile_loihi import limits
from neurocompile_loihi.emulator import EmulatorEngine, to_nengo_loihi
from neurocompile_loihi.layer import learning
from neurocompile_loihi.layer.hypergraph import by_shared_sources
from neurocompile_loihi.target import Loihi
from neurocompile_loihi.validator import validate

SMALL = MemoryParameters(
    columns=24,
    cells=4,
    activation_threshold=3,
    matching_threshold=2,
    sample=4,
    max_synapses=7,
    initial_permanence=0.4,
    punishment=0.05,
)
FED_BACK = replace(SMALL, context_size=6, feedback_size=10)
DEPOLARISING = replace(FED_BACK, apical_mode="depolarise")
VARIANTS = {
    "plain": SMALL,
    "first order": replace(SMALL, cells=1, context_size=6),
    "tie-break": FED_BACK,
    "depolarise": DEPOLARISING,
    "lowered, tie-break": replace(FED_BACK, lowered_threshold=1),
    "lowered, depolarise": replace(DEPOLARISING, lowered_threshold=2),
    "slots reused": replace(FED_BACK, segment_budget=30, initial_permanence=0.5, decrement=0.3),
}
NOTHING = np.empty(0, np.int64)
both_ways = pytest.mark.parametrize("learns", [True, False], ids=["on line", "frozen"])


def stream(parameters, steps, seed, width=4):
    """A cycle of (columns, feedback, context), with noisy and empty symbols."""
    sizes = parameters.columns, parameters.feedback_size, parameters.context_size
    fixed, random = np.random.default_rng(0), np.random.default_rng(seed)
    cycle = [[fixed.permutation(size)[:width] for size in sizes] for _ in range(7)]
    for step in range(steps):
        noise = [random.permutation(size)[: random.integers(2 * width)] for size in sizes]
        pairs = zip(cycle[step % 7], noise, strict=True)
        yield [usual if random.random() < 0.75 else other for usual, other in pairs]


def trained(parameters, steps):
    memory = TemporalMemory(parameters, seed=1)
    for columns, feedback, context in stream(parameters, steps, seed=1):
        memory.step(columns, feedback=feedback, context=context)
    return memory


def lower(memory, learns, **options):
    return Loihi(**options).lower_layer(memory, learns)


class SideBySide:
    """A memory whose activity the cores compute, and one that computes its own."""

    def __init__(self, parameters, learns, training=0, **options):
        self.driven, self.alone = trained(parameters, training), trained(parameters, training)
        self.learns, self.circuit = learns, lower(self.driven, learns, **options)

    def run(self, steps, seed=2, width=4):
        """Compare at every step. Gives the number of basal spikes."""
        driven, alone, spikes = self.driven, self.alone, 0
        for columns, feedback, context in stream(driven.parameters, steps, seed, width):
            connected = alone.apical.synapses(connected=True)
            heard = np.bincount(connected.slots[np.isin(connected.sources, feedback)])
            alone.step(columns, self.learns, feedback=feedback, context=context)

            cells, apical = self.circuit.fire(columns, feedback)
            assert cells.tolist() == alone.active_cells.tolist()
            threshold = alone.parameters.activation_threshold
            assert apical.tolist() == np.flatnonzero(heard >= threshold).tolist()
            driven.fire(
                columns, self.learns, feedback=feedback, active_cells=cells, apical_segments=apical
            )
            basal = self.circuit.predict(context)
            assert basal.tolist() == alone.basal.active.tolist()
            driven.predict(context=context, basal_segments=basal)
            spikes += len(basal)
        return spikes

    def disturb(self, change):
        change(self.driven)
        change(self.alone)
        self.circuit.reload()


@both_ways
@pytest.mark.parametrize("variant", VARIANTS)
def test_cells_and_segments_spike_as_in_the_algorithm(variant, learns):
    pair = SideBySide(VARIANTS[variant], learns, training=0 if learns else 400)
    assert pair.run(250) > 50
    early = trained(VARIANTS[variant], 60).state()
    changes = [
        TemporalMemory.reset,
        lambda memory: memory.kill_share(0.3),
        lambda memory: memory.restore(early),
    ]
    for seed, change in enumerate(changes * 2):
        pair.disturb(change)
        pair.run(30, seed)
    validate(pair.circuit.engine.board)


@both_ways
def test_nengo_loihi_accepts_and_runs_the_cores(learns):
    from nengo_loihi.builder.validate import validate_model
    from nengo_loihi.hardware.allocators import Greedy
    from nengo_loihi.hardware.validate import validate_board

    pair = SideBySide(VARIANTS["lowered, depolarise"], learns, training=60, engine="nengo-loihi")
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
    assert SideBySide(parameters, learns, training=100).run(40) > 10


def test_running_out_of_tiles_lowers_again_and_loses_nothing():
    pair = SideBySide(replace(FED_BACK, initial_permanence=0.5, cells=8), learns=True)
    before = pair.circuit.facts
    pair.run(400)
    after = pair.circuit.facts
    assert after["segments"] > before["spare_segments"]
    assert before["lowerings"] == 1 < after["lowerings"] < 10


def test_running_out_of_output_slots_lowers_again(monkeypatch):
    monkeypatch.setattr(learning, "FIRST_SEATS_PER_COLUMN", 200)
    parameters = replace(SMALL, columns=64, cells=1, sample=40, max_synapses=40)
    pair = SideBySide(replace(parameters, initial_permanence=0.5), learns=True)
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
    pair = SideBySide(SMALL, learns=False, training=100)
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
    circuit = lower(TemporalMemory(SMALL), learns=False)
    circuit.fire(np.array([0, 5]), NOTHING)
    circuit.predict(NOTHING)
    cost = circuit.meter()()["davies-2018"]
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
    circuit = lower(TemporalMemory(SMALL), learns=True)
    with pytest.raises(InputError, match="active columns"):
        circuit.fire(np.array([-1]), NOTHING)
    with pytest.raises(InputError, match="cannot hold 3 as a weight"):
        circuit.engine.write_synapses(np.array([0]), np.array([3]))
    with pytest.raises(InputError, match="does not have"):
        circuit.engine.reroute(np.array([0]), np.array([10**6]))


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
