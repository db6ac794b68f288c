"""Shares the instructions of a step out among threads."""

from collections.abc import Iterator
from itertools import pairwise

from neurocompile.engine import kernel
from neurocompile.engine.linear import even_cuts
from neurocompile.engine.packing import Instruction, Packed, as_table
from neurocompile.maths.arrays import Indices

# What a neuron and a row of a linear stage cost besides their weights, in multiplications.
NEURON_WORK, ROW_WORK = 6, 16


def shared_out(packed: Packed, threads: int) -> list[Indices]:
    """Each thread's instructions. Every sum keeps its order, and so results stay the same."""
    instructions = packed.stretches[0][0]
    plans = list(plans_of(instructions, packed, threads))
    is_shared = [len(plan) > 1 for plan in plans]
    if len(packed.stretches) > 1 or not any(is_shared):
        return [instructions]
    shares: list[list[Instruction]] = [[] for _ in range(threads)]
    for plan, meets, next_meets in zip(plans, is_shared, [*is_shared[1:], False], strict=True):
        for share, instruction in zip(shares, plan, strict=False):
            share.append(instruction)
        if meets or next_meets:
            for share in shares:
                share.append((kernel.MEET, 0, threads))
    for share in shares:
        share[:0] = [(kernel.MEET, 0, threads)] * is_shared[0]
    return [as_table(share) for share in shares]


def plans_of(instructions: Indices, packed: Packed, threads: int) -> Iterator[list[Instruction]]:
    """Each instruction whole, or as a part for every thread."""
    blocks, rows, bands = packed.blocks, packed.linear.rows, packed.linear.bands
    per_neuron = NEURON_WORK + blocks["reads"] + blocks["writes"]
    work = {
        kernel.NEURONS: (blocks["stop"] - blocks["start"]) * per_neuron,
        kernel.ROWS: rows[:, 3] - rows[:, 1] + ROW_WORK,
        kernel.BANDS: bands[:, 1] * (bands[:, 3] + 1),
    }
    for kind, first, last in instructions.tolist():
        cuts = packed.event_cuts[first] if kind == kernel.EVENTS else [first, last]
        if kind in work:
            cuts = first + even_cuts(work[kind][first:last], threads)
        yield [(kind, start, stop) for start, stop in pairwise(cuts)]
