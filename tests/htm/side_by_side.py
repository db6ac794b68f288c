"""Runs a layer on a target beside the algorithm, and compares them at every step."""

from dataclasses import replace

import numpy as np
import pytest

from neurocompile.maths.htm import MemoryParameters, TemporalMemory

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
both_ways = pytest.mark.parametrize("learns", [True, False], ids=["on line", "frozen"])
NOTHING = np.empty(0, np.int64)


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


class SideBySide:
    """A memory whose activity a target computes, and one that computes its own."""

    def __init__(self, target, parameters, learns, training=0):
        self.driven, self.alone = trained(parameters, training), trained(parameters, training)
        self.learns, self.circuit = learns, target.lower_layer(self.driven, learns)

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

    def run_through_disturbances(self):
        early = trained(self.driven.parameters, 60).state()
        changes = [
            TemporalMemory.reset,
            lambda memory: memory.kill_share(0.3),
            lambda memory: memory.kill([0, 1, 2]),
            lambda memory: memory.restore(early),
        ]
        for seed, change in enumerate(changes * 2):
            self.disturb(change)
            self.run(30, seed)
