from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from neurocompile.errors import InputError, ModelError
from neurocompile.maths.htm import PRESETS, ChangeLog, MemoryParameters, TemporalMemory
from tests.htm.oracle import Oracle

SMALL = {"activation_threshold": 3, "matching_threshold": 2, "sample": 4, "max_synapses": 6}


@st.composite
def small_parameters(draw):
    def one(*options):
        return draw(st.sampled_from(options))

    matching = one(2, 1)
    activation = matching + one(0, 1)
    sample = activation + one(1, 0, 2)
    grid_width, spread = one((None, None), (4, 1.5))
    return MemoryParameters(
        columns=12,
        cells=one(3, 1, 2),
        matching_threshold=matching,
        activation_threshold=activation,
        sample=sample,
        max_synapses=sample + one(0, 1, 9),
        initial_permanence=one(0.4, 0.21, 0.5),
        increment=one(0.1, 0.3),
        decrement=one(0.1, 0.0, 0.6),
        punishment=one(0.05, 0.0, 0.4),
        max_segments=one(128, 1, 2),
        segment_budget=one(None, 3, 20),
        context_size=one(0, 4),
        feedback_size=one(8, 0),
        apical_mode=one("tie-break", "depolarise"),
        lowered_threshold=one(None, 1),
        grid_width=grid_width,
        spread=spread,
        grow_on_predicted=one(False, True),
        evict_weakest=one(False, True),
        prune_short_segments=one(False, True),
        keep_winners=one(False, True),
    )


def stream(parameters, random, steps):
    """A cycle of (columns, feedback, context) with noise."""

    def fresh():
        sizes = parameters.columns, parameters.feedback_size, parameters.context_size
        return [random.permutation(size)[: random.integers(6)].tolist() for size in sizes]

    cycle = [fresh() for _ in range(4)]
    for step in range(steps):
        pairs = zip(cycle[step % 4], fresh(), strict=True)
        yield [usual if random.random() < 0.8 else noise for usual, noise in pairs]


def synapses(segments, connected=False):
    slots, sources, permanences = segments.synapses(connected=connected)
    rows = np.column_stack([slots, segments.owners[slots], sources, permanences])
    return list(map(tuple, rows.tolist()))


def same(state, other):
    return state.keys() == other.keys() and all(np.array_equal(state[k], other[k]) for k in state)


@settings(max_examples=120, deadline=None, derandomize=True, database=None)
@given(small_parameters(), st.integers(0, 2**32))
def test_every_cell_and_permanence_equals_the_oracle(parameters, seed):
    random = np.random.default_rng(seed)
    memory, oracle = TemporalMemory(parameters, seed), Oracle(parameters, seed)
    for columns, feedback, context in stream(parameters, random, 60):
        learn, event = random.random() < 0.85, random.integers(40)
        expected = oracle.step(columns, learn, feedback, context)
        assert memory.step(columns, learn, feedback=feedback, context=context) == expected
        if event == 0:
            memory.reset()
            oracle.reset()
        elif event == 1:
            cells = random.integers(parameters.total_cells, size=3).tolist()
            memory.kill(cells)
            oracle.kill(cells)
        elif event == 2:
            state, memory = memory.state(), TemporalMemory(parameters, seed + 1)
            memory.restore(state)
        predicted = [sorted(oracle.predicted_in(column)) for column in range(12)]
        assert memory.active_cells.tolist() == sorted(oracle.active)
        assert memory.winner_cells.tolist() == sorted(oracle.winners)
        assert memory.apical_cells.tolist() == sorted(oracle.fed_back)
        assert memory.predicted_cells.tolist() == [cell for cells in predicted for cell in cells]
        assert memory.predicted_columns.tolist() == [c for c in range(12) if predicted[c]]
        assert synapses(memory.basal) == oracle.basal.synapses()
        assert synapses(memory.apical) == oracle.apical.synapses()


class Target:
    """Knows a zone only through its log."""

    def __init__(self, log):
        self.log, self.owners, self.wires = log, {}, set()

    def update(self):
        changes = self.log.take()
        for slot, source in changes.disconnected.tolist():
            self.wires.remove((slot, source))
        for slot, owner in changes.removed.tolist():
            assert self.owners.pop(slot) == owner
        self.owners |= dict(changes.created.tolist())
        self.wires |= set(map(tuple, changes.connected.tolist()))

    def active(self, bits, threshold):
        hits = [slot for slot, source in self.wires if source in bits]
        return [slot for slot in self.owners if hits.count(slot) >= threshold]


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(small_parameters(), st.integers(0, 2**32))
def test_a_target_that_follows_the_log_learns_the_same(parameters, seed):
    alone, host = TemporalMemory(parameters, seed), TemporalMemory(parameters, seed)
    basal, apical = Target(ChangeLog(host)), Target(ChangeLog(host, apical=True))
    threshold = parameters.activation_threshold
    for columns, feedback, context in stream(parameters, np.random.default_rng(seed), 50):
        if alone.steps == 30:
            alone.kill_share(0.2)
            host.kill_share(0.2)
            apical.update()
        alone.step(columns, feedback=feedback, context=context)
        cells, segments = alone.active_cells.tolist(), apical.active(feedback, threshold)
        host.fire(columns, feedback=feedback, active_cells=cells, apical_segments=segments)
        for target, zone in (basal, host.basal), (apical, host.apical):
            target.update()
            assert target.wires == {(row[0], row[2]) for row in synapses(zone, connected=True)}
            assert target.owners == {s: c for s, c in enumerate(zone.owners.tolist()) if c >= 0}
        heard = cells + [parameters.total_cells + bit for bit in context]
        host.predict(context=context, basal_segments=basal.active(heard, threshold))
    assert same(host.state(), alone.state())


def test_supplied_activity_replaces_the_memorys_own():
    memory = TemporalMemory(MemoryParameters(columns=12, cells=4, **SMALL))
    memory.step([0, 1, 2])
    memory.fire([5, 6], active_cells=[21, 27])
    with pytest.raises(InputError, match="half done"):
        memory.step([1])
    memory.predict(basal_segments=[1])
    assert memory.active_cells.tolist() == memory.basal.owners.tolist() == [21, 27]
    assert memory.predicted_cells.tolist() == [27]


def letter(name):
    return np.arange(40) + 40 * (ord(name) - ord("A"))


def show(memory, word, learn=True, feedback=(), feedback_from=0):
    memory.reset()
    counts = []
    for place, name in enumerate(word):
        memory.step(letter(name), learn, feedback=feedback if place >= feedback_from else ())
        counts.append(len(memory.active_cells))
    return counts, "".join(chr(ord("A") + n) for n in np.unique(memory.predicted_columns // 40))


def trained(epochs, **changes):
    memory = TemporalMemory(MemoryParameters(grow_on_predicted=True, max_synapses=255, **changes))
    for _ in range(epochs):
        show(memory, "ABCD")
        show(memory, "XBCY")
    return memory


def test_a_transition_takes_four_passes():
    memory, predictions = TemporalMemory(PRESETS["paper"]), []
    for _ in range(4):
        show(memory, "AB")
        predictions.append(show(memory, "A", learn=False)[1])
    assert predictions == ["", "", "", "B"]


def test_context_tells_sequences_apart():
    memory = trained(50)
    before = synapses(memory.basal)
    assert show(memory, "ABC", learn=False) == ([1280, 40, 40], "D")
    assert show(memory, "XBC", learn=False) == ([1280, 40, 40], "Y")
    assert show(memory, "BC", learn=False) == ([1280, 80], "DY")
    assert synapses(memory.basal) == before


@pytest.mark.parametrize("changes", [{"cells": 1}, {"punishment": 0.0}])
def test_context_needs_several_cells_and_punishment(changes):
    assert show(trained(50, **changes), "ABC", learn=False)[1] == "DY"


def test_feedback_picks_a_sequence():
    memory, first, second = trained(50, feedback_size=80), np.arange(40), np.arange(40, 80)
    for _ in range(5):
        show(memory, "ABCD", feedback=first, feedback_from=1)
        show(memory, "XBCY", feedback=second, feedback_from=1)
    assert show(memory, "BC", False) == ([1280, 80], "DY")
    assert show(memory, "BC", False, second) == ([1280, 40], "Y")
    assert show(memory, "BC", False, first) == ([1280, 40], "D")
    assert len(memory.apical_cells) == 120
    assert show(memory, "XBC", False, first) == ([1280, 40, 40], "Y")
    eager = trained(0, feedback_size=80, apical_mode="depolarise")
    eager.restore(memory.state())
    assert show(eager, "BC", False, first) == ([40, 40], "BCD")
    assert show(eager, "Y", False, first) == ([1280], "BCD")


def test_segments_sample_evenly_from_very_many_winners():
    memory, first, second = TemporalMemory(MemoryParameters(1000, 1)), *np.split(np.arange(1000), 2)
    for _ in range(4):
        memory.reset()
        memory.step(first)
        memory.step(second)
    sources = memory.basal.synapses().sources.reshape(500, 40)
    assert (np.diff(np.sort(sources)) > 0).all()
    listeners = np.bincount(sources.ravel())
    assert len(listeners) == 500 and listeners.std() == pytest.approx(np.sqrt(40 * 0.92), rel=0.15)
    memory.step(first, learn=False)
    assert np.array_equal(memory.predicted_columns, second)


def test_noise_within_a_budget_spares_what_was_learned():
    memory, random = trained(50, segment_budget=2000), np.random.default_rng(0)
    sizes = []
    for _ in range(1500):
        memory.step(random.permutation(2048)[:40])
        sizes.append(len(memory.basal.zone.reverse))
    assert len(memory.basal) == memory.basal.slot_count == 2000
    assert max(sizes[750:]) <= max(sizes[:750])
    assert show(memory, "ABC", learn=False)[1] == "D"


def test_a_damaged_state_is_refused_and_changes_nothing():
    parameters = MemoryParameters(columns=12, cells=2, feedback_size=8, context_size=4, **SMALL)
    memory, random = TemporalMemory(parameters), np.random.default_rng(0)
    for columns, feedback, context in stream(parameters, random, 42):
        memory.step(columns, feedback=feedback, context=context)
    state = memory.state()
    for name, array in state.items():
        for damaged in np.full(array.shape or 2, -7), np.append(array, 10**6), array.astype(str):
            if damaged.size:
                with pytest.raises(InputError, match="damaged"):
                    memory.restore(state | {name: damaged})
    with pytest.raises(InputError, match="basal_sources"):
        memory.restore(state | {"basal_sources": state["basal_sources"] * 0})
    assert same(memory.state(), state)


@pytest.mark.parametrize("columns", [[-1], [2048], [0.5], [[1]], [True]])
def test_bad_columns_are_refused(columns):
    with pytest.raises(InputError, match="active columns"):
        TemporalMemory(PRESETS["nab"]).step(columns)


@pytest.mark.parametrize(
    "changes",
    [
        {"sample": 12},
        {"cells": 0},
        {"increment": 0},
        {"decrement": 1e-6},
        {"spread": 2.0},
    ],
)
def test_bad_parameters_are_refused_by_name(changes):
    with pytest.raises(ModelError, match=next(iter(changes))):
        TemporalMemory(replace(PRESETS["nupic"], **changes))
