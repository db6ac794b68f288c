"""Lays a netlist out as the kernel's tables and instructions."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurocompile.engine import kernel
from neurocompile.engine.linear import Linear, LinearTables
from neurocompile.engine.netlist import (
    CallStage,
    LinearStage,
    Netlist,
    NeuronStage,
    PlasticStage,
)
from neurocompile.maths.arrays import Array, Indices
from neurocompile.maths.neurons import MOST_CONSTANTS

PER_NEURON = ("bias", "voltage", "hold", "adaptation", "encoders", "decoders")
# In multiplications: less work than this is not worth a meeting of threads.
LEAST_SHARED = 20_000
NEURON_WORK = 6

Instruction = tuple[int, int, int]


class Packed(NamedTuple):
    linear: Linear
    plasticity: kernel.Plasticity
    blocks: NDArray[Any]
    places: Indices
    constants: Array
    # A step's instructions, cut wherever Python has to be called.
    stretches: list[tuple[Indices, CallStage | None]]


def pack(netlist: Netlist) -> Packed:
    tables = LinearTables(netlist.is_spike)
    stretches: list[tuple[Indices, CallStage | None]] = []
    pending: list[Instruction] = [(kernel.READ_INPUTS, 0, len(netlist.inputs))]
    block_count, entry = 0, len(netlist.lessons)
    for stage in (*netlist.stages, netlist.carry):
        if stage is netlist.carry:
            pending.append((kernel.RECORD, 0, len(netlist.probes)))
            pending.append((kernel.LEARN, 0, len(netlist.lessons)))
        if isinstance(stage, LinearStage):
            parts = tables.add(stage.start, stage.matrix)
            pending += [(kernel.ROWS, *parts["rows"]), (kernel.BANDS, *parts["bands"])]
            pending += [(kernel.EVENTS, *parts["events"]), (kernel.COMMIT, stage.start, stage.stop)]
        elif isinstance(stage, NeuronStage):
            pending.append((kernel.NEURONS, block_count, block_count + len(stage.blocks)))
            block_count += len(stage.blocks)
        elif isinstance(stage, PlasticStage):
            pending.append((kernel.PLASTIC, entry, entry := entry + 1))
        else:
            stretches.append((as_table(pending), stage))
            pending = []
    stretches.append((as_table(pending), None))
    return Packed(tables.packed(), pack_plasticity(netlist), *pack_blocks(netlist), stretches)


def as_table(instructions: list[Instruction]) -> Indices:
    """Without those that have nothing to work on."""
    table = np.array(instructions, np.int64).reshape(-1, 3)
    return table[table[:, 1] != table[:, 2]]


def pack_blocks(netlist: Netlist) -> tuple[NDArray[Any], Indices, Array]:
    blocks = netlist.blocks
    rules = {neuron: neuron.step_rule(netlist.dt) for neuron in {b.neuron for b in blocks}}
    rows, constants = [], np.zeros((len(blocks), MOST_CONSTANTS))
    places: list[int] = []
    for index, block in enumerate(blocks):
        model, own = rules[block.neuron]
        constants[index, : len(own)] = own
        counts = {"reads": len(block.reads), "writes": len(block.writes)}
        fields = vars(block) | counts | {"model": model, "places_at": len(places)}
        rows.append(tuple(fields[name] for name in kernel.BLOCK_FIELDS))
        places += block.reads.tolist() + block.writes.tolist()
    return np.array(rows, kernel.BLOCK), np.array(places, np.int64), constants


def fresh_neurons(netlist: Netlist, packed: Packed, float_type: type) -> kernel.Neurons:
    blocks = packed.blocks
    widest = np.max(
        [blocks["stop"] - blocks["start"], blocks["reads"], blocks["writes"]], initial=0
    )
    return kernel.Neurons(
        blocks=blocks,
        places=packed.places,
        constants=packed.constants.astype(float_type),
        **{name: getattr(netlist, name).astype(float_type) for name in PER_NEURON},
        scratch=np.empty((3, widest), float_type),
        fired=np.empty(widest, np.uint32),
    )


def pack_plasticity(netlist: Netlist) -> kernel.Plasticity:
    """The lessons, and after them the stages."""
    lessons = netlist.lessons
    stages = [lesson.stage for lesson in lessons]
    stages += [stage for stage in netlist.stages if isinstance(stage, PlasticStage)]
    entries = np.zeros(len(stages), kernel.PLASTIC_ENTRY)
    for entry, stage in zip(entries, stages, strict=True):
        entry["rows"], entry["columns"] = stage.node.size_out, stage.node.size_in
        entry["x"], entry["y"], entry["weights"] = stage.x, stage.y, stage.weights
    constants: list[Array] = [np.zeros(0)]
    for entry, lesson in zip(entries, lessons, strict=False):
        rule, shape = lesson.rule, (lesson.stage.node.size_out, lesson.stage.node.size_in)
        entry["rule"], entry["gate"], entry["memory"] = rule.number, lesson.gate, lesson.memory
        entry["constants_at"] = sum(map(len, constants))
        entry["posts"] = list(rule.ports(*shape).values())[1]
        for field, start in zip(("pre", "post", "threshold"), lesson.ports.values(), strict=False):
            entry[field] = start
        constants.append(rule.constants(netlist.dt, *shape))
    return kernel.Plasticity(entries, np.concatenate(constants))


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
        kernel.ROWS: rows[:, 3] - rows[:, 1] + NEURON_WORK,
        kernel.BANDS: bands[:, 1] * (bands[:, 3] + 1),
    }
    for kind, first, last in instructions.tolist():
        cuts = first + even_cuts(work[kind][first:last], threads) if kind in work else (first, last)
        yield [(kind, int(start), int(stop)) for start, stop in pairwise(cuts)]


def even_cuts(work: Indices, threads: int) -> Indices:
    """The bounds of each thread's items, or of them all if they are not worth sharing."""
    done = np.cumsum([0, *work])
    if threads == 1 or len(work) == 1 or done[-1] < LEAST_SHARED:
        return np.array([0, len(work)])
    middles = (done[:-1] + done[1:]) / 2
    return np.searchsorted(middles, np.linspace(0, done[-1], threads + 1))
