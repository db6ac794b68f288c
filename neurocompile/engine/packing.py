"""Lays a netlist out as the kernel's tables and instructions."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurocompile.engine import kernel
from neurocompile.engine.linear import Linear, LinearTables
from neurocompile.engine.netlist import (
    ABSENT,
    Block,
    CallStage,
    LinearStage,
    Netlist,
    NeuronStage,
    PlasticStage,
)
from neurocompile.maths.arrays import Array, Indices

PER_NEURON = ("bias", "voltage", "hold", "adaptation", "encoders", "decoders")
# The fields of a block that move on by one with each neuron.
BY_NEURON = ("start", "encoders_at", "current", "spikes", "voltage", "adaptation")
LARGEST_PIECE = 1280  # neurons

Instruction = tuple[int, int, int]


class Packed(NamedTuple):
    linear: Linear
    plasticity: kernel.Plasticity | None
    blocks: NDArray[Any]
    places: Indices
    constants: Array
    # A step's instructions, cut wherever Python has to be called.
    stretches: list[tuple[Indices, CallStage | None]]
    event_cuts: dict[int, list[int]]


def pack(netlist: Netlist, threads: int) -> Packed:
    tables = LinearTables(netlist.is_spike, threads)
    stretches: list[tuple[Indices, CallStage | None]] = []
    pending: list[Instruction] = [(kernel.READ_INPUTS, 0, len(netlist.inputs))]
    piece_count, entry = 0, len(netlist.lessons)
    for stage in (*netlist.stages, netlist.carry):
        if stage is netlist.carry:
            pending.append((kernel.RECORD, 0, len(netlist.probes)))
            pending.append((kernel.LEARN, 0, len(netlist.lessons)))
        if isinstance(stage, LinearStage):
            parts = tables.add(stage.start, stage.matrix)
            pending += [(kernel.ROWS, *parts["rows"]), (kernel.BANDS, *parts["bands"])]
            pending += [(kernel.EVENTS, *parts["events"]), (kernel.COMMIT, stage.start, stage.stop)]
        elif isinstance(stage, NeuronStage):
            pieces = sum(len(piece_bounds(block)) - 1 for block in stage.blocks)
            own = piece_count, (piece_count := piece_count + pieces)
            pending.append((kernel.NEURONS, *own))
            if pieces > len(stage.blocks):
                pending.append((kernel.ADD_UP, *own))
        elif isinstance(stage, PlasticStage):
            pending.append((kernel.PLASTIC, entry, entry := entry + 1))
        else:
            stretches.append((as_table(pending), stage))
            pending = []
    stretches.append((as_table(pending), None))
    return Packed(
        tables.packed(),
        pack_plasticity(netlist),
        *pack_blocks(netlist),
        stretches,
        tables.event_cuts,
    )


def as_table(instructions: list[Instruction]) -> Indices:
    """Without those that have nothing to work on."""
    table = np.array(instructions, np.int64).reshape(-1, 3)
    return table[table[:, 1] != table[:, 2]]


def pack_blocks(netlist: Netlist) -> tuple[NDArray[Any], Indices, Array]:
    """The entry of each piece of each block, the places that they use, and their constants."""
    rules = {neuron: neuron.step_rule(netlist.dt) for neuron in {b.neuron for b in netlist.blocks}}
    width = max((len(constants) for _, constants in rules.values()), default=1)
    entries, constants, partials = [], [], 0
    places: list[int] = []
    for block in netlist.blocks:
        model, own = rules[block.neuron]
        counts = {"reads": len(block.reads), "writes": len(block.writes), "stride": block.size}
        whole = vars(block) | counts | {"model": model, "places_at": len(places)}
        places += block.reads.tolist() + block.writes.tolist()
        for first, last in pairwise(piece_bounds(block)):
            piece = whole | {
                "stop": block.start + last,
                "partial_at": partials if first else ABSENT,
            }
            if first:
                piece |= {name: whole[name] + first for name in BY_NEURON if whole[name] != ABSENT}
                piece["decoders_at"] += first * len(block.writes)
                partials += len(block.writes)
            entries.append(tuple(piece[name] for name in kernel.BLOCK_FIELDS))
            constants.append([*own, *[0.0] * (width - len(own))])
    table = np.array(constants, float).reshape(-1, width)
    return np.array(entries, kernel.BLOCK), np.array(places, np.int64), table


def piece_bounds(block: Block) -> list[int]:
    """They are the same for any number of threads, and so are the sums of what is decoded."""
    count = 2 * -(-block.size // (2 * LARGEST_PIECE)) if block.size > LARGEST_PIECE else 1
    return [*(block.size * index // count // 16 * 16 for index in range(count)), block.size]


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
        partials=np.empty(blocks["writes"].sum(), float_type),
        scratch=np.empty((3, widest), float_type),
        fired=np.empty(widest, np.uint32),
    )


def pack_plasticity(netlist: Netlist) -> kernel.Plasticity | None:
    """The lessons, and after them the stages."""
    lessons = netlist.lessons
    stages = [lesson.stage for lesson in lessons]
    stages += [stage for stage in netlist.stages if isinstance(stage, PlasticStage)]
    if not stages:
        return None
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
