"""The segments of one dendritic zone as flat arrays, and the kernels that keep them consistent.

A segment lives in a slot, and its synapses in that slot's row, oldest first. The reverse index
has a run of entries for each source, one for each segment that hears it: 2 * slot + connected.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurocompile.maths.arrays import Array, Indices
from neurocompile.maths.htm.bits import inner, items, kernel, large, prefetch, push, refill

NONE = -1
# Zone.totals: slots ever used, segments ever made, the end of the used part of the index, and
# what the last step that found too little room asked for.
USED, MADE, INDEX_END, WANTED_SLOTS, WANTED_WIDTH, WANTED_ENTRIES = range(6)
# Zone.runs
START, LENGTH, CAPACITY = range(3)
# Zone.roles
ACTIVE, GROWABLE = 1, 2
LOOKAHEAD = 6  # how many runs or rows ahead memory is fetched
LINE, FETCHED_LINES = 16, 6  # a cache line holds 16 entries
SEARCH_BLOCK = 128


class Rule(NamedTuple):
    """A zone's parameters as kernels read them. A limit or option that is off is 0."""

    cells_per_column: int
    activation_threshold: int
    matching_threshold: int
    lowered_threshold: int
    sample: int
    initial: int
    connected: int
    increment: int
    decrement: int
    punishment: int
    max_segments: int
    max_synapses: int
    fewest_synapses: int
    budget: int
    grow_on_predicted: bool
    evict_weakest: bool
    grid_width: int
    spread: float


class Zone(NamedTuple):
    rule: Rule
    totals: Indices
    # By slot.
    owner: NDArray[np.int32]  # NONE if the slot is free
    sibling: Indices  # the owner's next segment
    birth: Indices  # how many segments were made before it
    stamp: Indices  # the step when it was made or last active
    length: NDArray[np.int16]
    sources: NDArray[np.int32]
    permanences: NDArray[np.int16]
    counts: NDArray[np.uint16]  # 256 * active connected synapses + all active synapses
    changed: NDArray[np.bool_]  # in a way that a target would have to hear of
    # Stacks of slots.
    free: Indices  # descending, so that the choice of a slot does not depend on history
    stirred: Indices  # those with enough active synapses to matter
    active: Indices
    # By cell.
    first: Indices
    segment_count: NDArray[np.int32]
    depolarised: NDArray[np.uint8]
    best: Indices  # its best matching segment, while a step needs it; otherwise NONE
    # By source.
    runs: Indices
    roles: NDArray[np.uint8]
    reverse: NDArray[np.uint32]
    # Stacks of sources, and space to choose among them.
    heard: Indices
    growable: Indices
    candidates: Indices
    remoteness: Array
    scratch: NDArray[np.int32]  # as long as the longest row


@inner
def potential(counts: Any) -> int:
    return counts & 255


@inner
def connected(counts: Any) -> int:
    return counts >> 8


@inner
def append_entry(runs: Indices, index: Any, source: int, entry: int) -> None:
    index[runs[source, START] + runs[source, LENGTH]] = entry
    runs[source, LENGTH] += 1


@inner
def find_entry(runs: Indices, index: Any, source: int, slot: int) -> int:
    start, end = runs[source, START], runs[source, START] + runs[source, LENGTH]
    wanted = np.uint32(2 * slot + 1)
    # Searching a block without branches lets it vectorise.
    while True:
        first = max(start, end - SEARCH_BLOCK)
        block, found = index[first:end], np.uint32(0)
        for place in range(len(block)):
            is_wanted = np.uint32(block[place] | 1) == wanted
            found = np.uint32(found | (place + 1) * is_wanted)
        if found:
            return first + np.int64(found) - 1  # type: ignore[return-value]
        end = first


@inner
def remove_entries(zone: Zone, sources: Any, slot: int) -> None:
    runs, index = zone.runs, zone.reverse
    for source in sources:
        _fetch_run(zone, source)
    for source in sources:
        place = find_entry(runs, index, source, slot)
        runs[source, LENGTH] -= 1
        index[place] = index[runs[source, START] + runs[source, LENGTH]]


@inner
def _fetch_run(zone: Zone, source: int) -> None:
    """Runs are short and scattered, so waiting for memory would cost more than reading them."""
    start, length = zone.runs[source, START], zone.runs[source, LENGTH]
    for line in range(FETCHED_LINES):
        prefetch(zone.reverse, start + min(line * LINE, length))


@inner
def move_run(zone: Zone, source: int) -> None:
    """Move a full run to the end of the index, where it has half as much room again."""
    runs, index, end = zone.runs, zone.reverse, zone.totals[INDEX_END]
    start, length = runs[source, START], runs[source, LENGTH]
    for offset in range(length):
        index[end + offset] = index[start + offset]
    runs[source, START], runs[source, CAPACITY] = end, (length + zone.rule.sample) * 3 // 2
    zone.totals[INDEX_END] = end + runs[source, CAPACITY]


@inner
def entries_wanted(zone: Zone, extra: int) -> int:
    """0 if each growable source can take `extra` more synapses, or else the spare room for that."""
    runs, needed = zone.runs, 0
    for source in items(zone.growable):
        # A run's moves add up to less than three times its last.
        needed += 5 * (runs[source, LENGTH] + extra + zone.rule.sample)
    return 0 if zone.totals[INDEX_END] + needed <= len(zone.reverse) else needed


@kernel
def measure_runs(zone: Zone) -> int:
    """Lay out an empty index that fits the rows with some slack, and return its size."""
    runs, end = zone.runs, 0
    for source in range(len(runs)):
        capacity = runs[source, LENGTH] * 5 // 4
        runs[source, START], runs[source, LENGTH], runs[source, CAPACITY] = end, 0, capacity
        end += capacity
    zone.totals[INDEX_END] = end
    return end


@kernel
def fill_index(zone: Zone) -> None:
    for slot in range(zone.totals[USED]):
        for place in range(zone.length[slot]):
            entry = 2 * slot + (zone.permanences[slot, place] >= zone.rule.connected)
            append_entry(zone.runs, zone.reverse, zone.sources[slot, place], entry)


@inner
def attach(zone: Zone, slot: int, cell: int) -> None:
    zone.owner[slot], zone.sibling[slot] = cell, zone.first[cell]
    zone.first[cell] = slot
    zone.segment_count[cell] += 1


@kernel
def attach_all(zone: Zone) -> None:
    for slot in range(zone.totals[USED] - 1, -1, -1):
        if zone.owner[slot] == NONE:
            push(zone.free, slot)
        else:
            attach(zone, slot, zone.owner[slot])


@inner
def add_segment(zone: Zone, cell: int, step: int) -> int:
    if zone.free[0]:
        slot = zone.free[zone.free[0]]
        zone.free[0] -= 1
    else:
        slot = zone.totals[USED]
        zone.totals[USED] += 1
    attach(zone, slot, cell)
    zone.birth[slot], zone.stamp[slot], zone.changed[slot] = zone.totals[MADE], step, True
    zone.totals[MADE] += 1
    return slot


@large
def remove_segment(zone: Zone, slot: int) -> None:
    remove_entries(zone, zone.sources[slot, : zone.length[slot]], slot)
    cell = zone.owner[slot]
    if zone.first[cell] == slot:
        zone.first[cell] = zone.sibling[slot]
    else:
        before = zone.first[cell]
        while zone.sibling[before] != slot:
            before = zone.sibling[before]
        zone.sibling[before] = zone.sibling[slot]
    zone.segment_count[cell] -= 1
    zone.owner[slot], zone.length[slot], zone.changed[slot] = NONE, 0, True
    free = zone.free
    free[0] += 1
    place = free[0]
    while place > 1 and free[place - 1] < slot:
        free[place] = free[place - 1]
        place -= 1
    free[place] = slot


@kernel
def listen(zone: Zone, heard: Indices, growable: Indices, outside: Indices, offset: int) -> None:
    """Count each segment's active synapses. Outside bits are both heard and growable."""
    zone.roles[:] = 0
    refill(zone.heard, heard)
    refill(zone.growable, growable)
    for bit in outside:
        push(zone.heard, offset + bit)
        push(zone.growable, offset + bit)
    for source in items(zone.heard):
        zone.roles[source] = ACTIVE
    for source in items(zone.growable):
        zone.roles[source] |= GROWABLE
    _count(zone)
    zone.active[0] = 0
    for slot in items(zone.stirred):
        if connected(zone.counts[slot]) >= zone.rule.activation_threshold:
            push(zone.active, slot)


@inner
def _count(zone: Zone) -> None:
    rule, counts, runs, stirred = zone.rule, zone.counts, zone.runs, zone.stirred
    enough = min(rule.matching_threshold, rule.lowered_threshold or rule.matching_threshold)
    counts[: zone.totals[USED]] = 0
    heard, stirred[0] = items(zone.heard), 0
    for number in range(len(heard)):
        _fetch_run(zone, heard[min(number + LOOKAHEAD, len(heard) - 1)])
        start = runs[heard[number], START]
        entries = zone.reverse[start : start + runs[heard[number], LENGTH]]
        for place in range(len(entries)):
            entry = entries[place]
            slot = np.uint32(entry >> 1)
            total = counts[slot] + 1 + ((entry & 1) << 8)
            counts[slot] = total
            if np.uint8(total) == np.uint8(enough):
                push(stirred, np.int64(slot))


@kernel
def depolarise(zone: Zone, learning: bool, step: int) -> None:
    """Mark the cells that own an active segment."""
    zone.depolarised[:] = 0
    for slot in items(zone.active):
        zone.depolarised[zone.owner[slot]] = 1
        if learning:
            zone.stamp[slot] = step
