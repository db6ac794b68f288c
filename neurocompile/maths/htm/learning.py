"""The learning rule, the same for basal and apical segments."""

from math import log

import numpy as np
from numpy.typing import NDArray

from neurocompile.maths.arrays import Indices
from neurocompile.maths.htm.bits import DRAW_RANGE, draw, inner, items, large, pasted, prefetch
from neurocompile.maths.htm.checks import FULL
from neurocompile.maths.htm.zone import (
    ACTIVE,
    CAPACITY,
    GROWABLE,
    LENGTH,
    LINE,
    LOOKAHEAD,
    NONE,
    USED,
    WANTED_ENTRIES,
    WANTED_SLOTS,
    WANTED_WIDTH,
    Zone,
    add_segment,
    append_entry,
    entries_wanted,
    find_entry,
    move_run,
    potential,
    remove_entries,
    remove_segment,
)

# How many segments are drawn to find one to evict when the budget is spent.
EVICTION_DRAWS = 12
# A role that lasts while one segment grows.
ON_SEGMENT = 4
# Past so many growable sources, a segment draws its candidates and does not list them all.
MANY_SOURCES = 128

Flags = NDArray[np.uint8]


@inner
def matches_better(zone: Zone, slot: int, rival: int) -> bool:
    """More active synapses, then the lower cell, then the older segment."""
    if rival == NONE:
        return True
    mine, theirs = potential(zone.counts[slot]), potential(zone.counts[rival])
    if mine != theirs:
        return mine > theirs
    if zone.owner[slot] != zone.owner[rival]:
        return zone.owner[slot] < zone.owner[rival]
    return zone.birth[slot] < zone.birth[rival]


@inner
def is_matching(zone: Zone, slot: int) -> bool:
    return potential(zone.counts[slot]) >= zone.rule.matching_threshold


@inner
def make_room(zone: Zone, winners: Indices, won: Flags) -> bool:
    """Whether `learn` is sure to fit. If not, the zone's totals say what it needs."""
    rule, totals = zone.rule, zone.totals
    learners, width = len(winners), rule.sample
    for slots in (zone.active, zone.stirred):
        for slot in items(slots):
            if won[zone.owner[slot]]:
                width = max(width, zone.length[slot] + rule.sample - potential(zone.counts[slot]))
    for slot in items(zone.active):
        learners += won[zone.owner[slot]]
    slots_wanted = totals[USED] + len(winners)
    totals[WANTED_SLOTS] = min(slots_wanted, rule.budget or slots_wanted)
    totals[WANTED_WIDTH] = min(width, rule.max_synapses)
    totals[WANTED_ENTRIES] = entries_wanted(zone, learners)
    slots_held, width_held = zone.sources.shape
    fits = totals[WANTED_SLOTS] <= slots_held and totals[WANTED_WIDTH] <= width_held
    return fits and totals[WANTED_ENTRIES] == 0


@pasted
def learn(
    zone: Zone, winners: Indices, won: Flags, column_active: Flags, step: int, key: int
) -> None:
    """Each winner learns on its active segments, or its best matching one, or a new one."""
    rule, stirred = zone.rule, items(zone.stirred)
    for number in range(len(stirred)):
        _fetch_row(zone, stirred[min(number + LOOKAHEAD, len(stirred) - 1)])
        slot = stirred[number]
        cell = zone.owner[slot]
        if not is_matching(zone, slot):
            continue
        if won[cell]:
            if not zone.depolarised[cell] and matches_better(zone, slot, zone.best[cell]):
                zone.best[cell] = slot
        elif rule.punishment and not column_active[cell // rule.cells_per_column]:
            _adapt(zone, slot, -rule.punishment, 0)
    for slot in items(zone.active):
        if zone.owner[slot] != NONE and won[zone.owner[slot]]:
            _reinforce(zone, slot, rule.grow_on_predicted, key)
    for cell in winners:
        if zone.best[cell] != NONE:
            _reinforce(zone, zone.best[cell], np.bool_(True), key)
    # New segments come last, because making one may evict a segment that was yet to learn.
    for cell in winners:
        if zone.best[cell] == NONE and not zone.depolarised[cell] and zone.growable[0]:
            _evict_for(zone, cell, key)
            _grow(zone, add_segment(zone, cell, step), rule.sample, key)
        zone.best[cell] = NONE


@inner
def _fetch_row(zone: Zone, slot: int) -> None:
    for place in range(0, zone.length[slot] + LINE - 1, LINE):
        prefetch(zone.sources[slot], place)
        prefetch(zone.permanences[slot], place)


@large
def _reinforce(zone: Zone, slot: int, grows: bool, key: int) -> None:
    rule = zone.rule
    _adapt(zone, slot, rule.increment, -rule.decrement)
    wanted = rule.sample - potential(zone.counts[slot])
    if grows and wanted > 0 and zone.owner[slot] != NONE:
        _grow(zone, slot, wanted, key)


@inner
def _adapt(zone: Zone, slot: int, if_active: int, if_silent: int) -> None:
    sources, permanences = zone.sources[slot], zone.permanences[slot]
    threshold, length, changes = zone.rule.connected, zone.length[slot], zone.scratch
    for place in range(length):
        is_active = zone.roles[np.uint32(sources[place])] & ACTIVE
        changes[place] = if_silent + is_active * (if_active - if_silent)
    # No branches and narrow integers, so that the usual case vectorises.
    lowest, crossed = np.int32(FULL), False
    for place in range(length):
        before = permanences[place]
        after = min(np.int32(before + changes[place]), np.int32(FULL))
        flips = (before >= np.int32(threshold)) != (after >= np.int32(threshold))
        permanences[place], changes[place] = after, flips
        lowest, crossed = min(lowest, after), crossed | flips
    if crossed:
        zone.changed[slot] = True
        for place in range(length):
            if changes[place]:
                zone.reverse[find_entry(zone.runs, zone.reverse, sources[place], slot)] ^= 1
    if lowest <= 0:
        _prune(zone, slot)
    if zone.length[slot] < zone.rule.fewest_synapses:
        remove_segment(zone, slot)


@large
def _prune(zone: Zone, slot: int) -> None:
    """Remove the synapses that have no permanence left."""
    sources, permanences, lost = zone.sources[slot], zone.permanences[slot], zone.scratch
    kept = losses = 0
    for place in range(zone.length[slot]):
        source, permanence = sources[place], permanences[place]
        sources[kept], permanences[kept], lost[losses] = source, permanence, source
        kept += permanence > 0
        losses += permanence <= 0
    zone.length[slot] = kept
    remove_entries(zone, lost[:losses], slot)


@large
def _grow(zone: Zone, slot: int, wanted: int, key: int) -> None:
    rule, candidates, cell = zone.rule, zone.candidates, zone.owner[slot]
    sources, permanences = zone.sources[slot], zone.permanences[slot]
    # The segment's own key makes its draws independent of the order in which segments learn.
    key = draw(draw(key, cell // rule.cells_per_column), zone.birth[slot])
    found = _find_candidates(zone, sources[: zone.length[slot]], wanted, key)
    wanted = min(wanted, found)
    excess = zone.length[slot] + wanted - rule.max_synapses
    if excess > 0:
        wanted -= excess - _drop_weakest_synapses(zone, slot, excess)
    _thin_candidates(zone, cell, found, wanted, key)

    length, is_connected = zone.length[slot], rule.initial >= rule.connected
    for place in range(wanted):
        source = candidates[place]
        sources[length + place], permanences[length + place] = source, rule.initial
        if zone.runs[source, LENGTH] == zone.runs[source, CAPACITY]:
            move_run(zone, source)
        append_entry(zone.runs, zone.reverse, source, 2 * slot + is_connected)
    zone.length[slot] = length + wanted
    zone.changed[slot] |= is_connected


@inner
def _find_candidates(zone: Zone, held: NDArray[np.int32], wanted: int, key: int) -> int:
    """List growable sources that are not `held`: all, or of very many just `wanted` at random."""
    roles, candidates, growable, found = zone.roles, zone.candidates, items(zone.growable), 0
    for source in held:
        roles[source] |= ON_SEGMENT
    if len(growable) > max(MANY_SOURCES, 2 * (len(held) + wanted)) and not zone.rule.spread:
        attempt = 0
        while found < wanted:
            attempt += 1
            candidates[found] = drawn = growable[draw(key, -attempt) % len(growable)]
            found += not roles[drawn] & ON_SEGMENT
            roles[drawn] |= ON_SEGMENT
        for drawn in candidates[:found]:
            roles[drawn] &= ACTIVE | GROWABLE
    else:
        for source in growable:
            candidates[found] = source
            found += not roles[source] & ON_SEGMENT
    for source in held:
        roles[source] &= ACTIVE | GROWABLE
    return found


@inner
def _drop_weakest_synapses(zone: Zone, slot: int, most: int) -> int:
    """Synapses from growable sources are spared. Returns how many were dropped."""
    sources, permanences = zone.sources[slot], zone.permanences[slot]
    order, found = zone.scratch, 0
    for place in range(zone.length[slot]):
        # One number that sorts by permanence and then by age.
        order[found] = permanences[place] << 8 | place
        found += not zone.roles[sources[place]] & GROWABLE
    for number in range(found):
        weaker = np.int32(0)
        for other in range(found):
            weaker = np.int32(weaker + (order[other] < order[number]))
        place, drops = order[number] & 255, weaker < most
        zone.changed[slot] |= drops & (permanences[place] >= zone.rule.connected)
        permanences[place] *= not drops
    _prune(zone, slot)
    return min(found, most)


@inner
def _thin_candidates(zone: Zone, cell: int, found: int, wanted: int, key: int) -> None:
    """Discard candidates at random until `wanted` are left."""
    candidates, remoteness, has_topology = zone.candidates, zone.remoteness, zone.rule.spread > 0
    if has_topology:
        # With Gumbel noise on the log weights, keeping the nearest is a weighted draw.
        for place in range(found):
            uniform = (draw(key, place) + 1) / (DRAW_RANGE + 2)
            remoteness[place] = _remoteness(zone, cell, candidates[place]) + log(-log(uniform))
    for last in range(found - 1, wanted - 1, -1):
        if has_topology:
            discard = last
            for place in range(last):
                if remoteness[place] > remoteness[discard]:
                    discard = place
            remoteness[discard] = remoteness[last]
        else:
            discard = draw(key, last) % (last + 1)
        candidates[discard] = candidates[last]


@inner
def _remoteness(zone: Zone, cell: int, source: int) -> float:
    """Minus the logarithm of the source's Gaussian weight."""
    rule = zone.rule
    if source >= len(zone.first):
        return 0.0
    here, there = cell // rule.cells_per_column, source // rule.cells_per_column
    down = here // rule.grid_width - there // rule.grid_width
    across = here % rule.grid_width - there % rule.grid_width
    return (down * down + across * across) / (2 * rule.spread * rule.spread)


@inner
def _evict_for(zone: Zone, cell: int, key: int) -> None:
    """Remove a segment if the cell or the zone has no room for another."""
    rule, victim, least = zone.rule, NONE, (0, 0, 0)
    if zone.segment_count[cell] >= rule.max_segments:
        slot = zone.first[cell]
        while slot != NONE:
            worth = _worth(zone, slot, rule.evict_weakest)
            if victim == NONE or worth < least:
                victim, least = slot, worth
            slot = zone.sibling[slot]
    elif rule.budget and zone.totals[USED] - zone.free[0] >= rule.budget:
        key = draw(draw(key, cell // rule.cells_per_column), -2 - cell)
        for number in range(EVICTION_DRAWS):
            drawn = draw(key, number) % rule.budget
            worth = _worth(zone, drawn, np.bool_(True))
            if victim == NONE or worth < least:
                victim, least = drawn, worth
    if victim != NONE:
        remove_segment(zone, victim)


@inner
def _worth(zone: Zone, slot: int, by_strength: bool) -> tuple[int, int, int]:
    strength = 0
    if by_strength:
        for place in range(zone.length[slot]):
            strength += zone.permanences[slot, place] * zone.permanences[slot, place]
    return strength, zone.stamp[slot], zone.birth[slot]
