import os
import signal
from dataclasses import replace

import numpy as np
import pytest

from neurocompile.errors import InputError, RunError
from neurocompile.maths.htm import MemoryParameters, TemporalMemory
from neurocompile_brian2 import Brian2, layer

# All tests keep these columns and cells, so that they share a build.
SMALL = MemoryParameters(
    columns=24,
    cells=3,
    activation_threshold=3,
    matching_threshold=2,
    sample=4,
    max_synapses=6,
    initial_permanence=0.4,
    punishment=0.05,
)
FED_BACK = replace(SMALL, context_size=6, feedback_size=10)
VARIANTS = {
    "plain": SMALL,
    "tie-break": FED_BACK,
    "depolarise": replace(FED_BACK, apical_mode="depolarise"),
    "lowered": replace(FED_BACK, lowered_threshold=1),
    "slots reused": replace(FED_BACK, segment_budget=30, initial_permanence=0.5, decrement=0.3),
}
NOTHING = np.empty(0, np.int64)


def stream(parameters, steps, noise_seed):
    """A cycle of (columns, feedback, context), with noisy and empty symbols."""
    sizes = parameters.columns, parameters.feedback_size, parameters.context_size
    fixed, random = np.random.default_rng(0), np.random.default_rng(noise_seed)
    cycle = [[fixed.permutation(size)[:4] for size in sizes] for _ in range(6)]
    for step in range(steps):
        noise = [random.permutation(size)[: random.integers(7)] for size in sizes]
        pairs = zip(cycle[step % 6], noise, strict=True)
        yield [usual if random.random() < 0.8 else other for usual, other in pairs]


def trained(parameters, steps):
    memory = TemporalMemory(parameters, seed=1)
    for columns, feedback, context in stream(parameters, steps, noise_seed=1):
        memory.step(columns, feedback=feedback, context=context)
    return memory


class Twins:
    """A memory whose activity Brian2 computes, beside one that computes its own."""

    def __init__(self, parameters, learns, training=0):
        self.driven, self.alone = trained(parameters, training), trained(parameters, training)
        self.learns = learns
        self.circuit = Brian2().lower_layer(self.driven, learns)

    def run(self, steps, noise_seed=2):
        """Compare at every step. Gives the number of basal spikes."""
        driven, alone, spikes = self.driven, self.alone, 0
        for columns, feedback, context in stream(driven.parameters, steps, noise_seed):
            heard = alone.apical.synapses(connected=True)
            counts = np.bincount(heard.slots[np.isin(heard.sources, feedback)])
            alone.step(columns, self.learns, feedback=feedback, context=context)

            cells, apical = self.circuit.fire(columns, feedback)
            assert cells.tolist() == alone.active_cells.tolist()
            assert apical.tolist() == np.flatnonzero(counts >= SMALL.activation_threshold).tolist()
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


@pytest.mark.parametrize("learns", [True, False], ids=["on line", "frozen"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_cells_and_segments_spike_as_in_the_algorithm(variant, learns):
    twins = Twins(VARIANTS[variant], learns, training=0 if learns else 300)
    assert twins.run(240) > 100
    early = trained(VARIANTS[variant], 36).state()
    changes = [
        TemporalMemory.reset,
        lambda memory: memory.kill_share(0.3),
        lambda memory: memory.kill([0, 1, 2]),
        lambda memory: memory.restore(early),
    ]
    for noise_seed, change in enumerate(changes * 3):
        twins.disturb(change)
        twins.run(30, noise_seed)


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
        cramped.setattr(layer, "FEWEST_UNITS", 8)
        twins = Twins(parameters, learns)
    first = twins.circuit.process
    assert twins.circuit.facts["spare basal segments"] == 8
    if not learns:
        twins.disturb(lambda memory: memory.restore(trained(parameters, 60).state()))
    twins.run(60)
    assert twins.circuit.facts["basal segments"] > 8 < twins.circuit.facts["apical segments"]
    assert not first.close.alive


def test_capacities_are_coarse():
    assert [layer.capacity(n) for n in (0, 4096, 4097, 20000)] == [4096, 4096, 16384, 65536]


def test_bits_out_of_range_never_reach_the_process():
    twins = Twins(FED_BACK, learns=True)
    with pytest.raises(InputError, match="columns"):
        twins.circuit.fire(np.array([24]), NOTHING)
    with pytest.raises(InputError, match="feedback"):
        twins.circuit.fire(NOTHING, np.array([-1]))
    with pytest.raises(InputError, match="context"):
        twins.circuit.predict(np.array([6]))
    twins.run(30)


def test_a_process_that_dies_is_an_error():
    circuit = Brian2().lower_layer(TemporalMemory(SMALL), learns=True)
    os.kill(circuit.process.pid, signal.SIGKILL)
    with pytest.raises(RunError, match="ended in mid-run"):
        circuit.fire(NOTHING, NOTHING)
