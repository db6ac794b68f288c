"""The temporal memory with sets and dictionaries. It shares only the random draws."""

from dataclasses import dataclass, field
from itertools import count
from math import log

from neurocompile.maths.htm.bits import draw


@dataclass(eq=False)
class Segment:
    cell: int
    slot: int
    birth: int
    stamp: int
    synapses: dict = field(default_factory=dict)
    potential: int = 0
    connected: int = 0

    def worth(self, by_strength):
        strength = sum(permanence**2 for permanence in self.synapses.values())
        return strength * by_strength, self.stamp, self.birth


def whole(permanence):
    return round(permanence * 10_000)


class Dendrites:
    def __init__(self, parameters, key, is_basal):
        self.p, self.key, self.is_basal = parameters, key, is_basal
        self.segments, self.births = {}, count()
        self.heard, self.growable = set(), set()

    def listen(self, heard, growable, stamp=None):
        self.heard, self.growable = heard, growable
        for segment in self.segments.values():
            found = [value for source, value in segment.synapses.items() if source in heard]
            segment.potential = len(found)
            segment.connected = sum(value >= whole(self.p.connected_permanence) for value in found)
            if stamp is not None and segment.connected >= self.p.activation_threshold:
                segment.stamp = stamp

    def on(self, cells):
        return [segment for segment in self.segments.values() if segment.cell in cells]

    def active(self, cells):
        return [s for s in self.on(cells) if s.connected >= self.p.activation_threshold]

    def matching(self, cells):
        found = [s for s in self.on(cells) if s.potential >= self.p.matching_threshold]
        return sorted(found, key=lambda s: (-s.potential, s.cell, s.birth))

    def adapt(self, segment, gain, loss):
        moved = {
            source: min(10_000, value + (whole(gain) if source in self.heard else -whole(loss)))
            for source, value in segment.synapses.items()
        }
        segment.synapses = {source: value for source, value in moved.items() if value > 0}
        if len(segment.synapses) < (
            self.p.matching_threshold if self.p.prune_short_segments else 1
        ):
            del self.segments[segment.slot]

    def column_key(self, cell, step):
        return draw(draw(self.key, step), cell // self.p.cells)

    def grow(self, segment, step):
        p = self.p
        candidates = sorted(self.growable - segment.synapses.keys())
        wanted = min(p.sample - segment.potential, len(candidates))
        if wanted <= 0:
            return
        while len(segment.synapses) + wanted > p.max_synapses:
            spare = [source for source in segment.synapses if source not in self.growable]
            if spare:
                del segment.synapses[min(spare, key=segment.synapses.get)]
            else:
                wanted -= 1
        key = draw(self.column_key(segment.cell, step), segment.birth)
        remoteness = {}
        for number, source in enumerate(candidates if self.is_basal and p.spread else []):
            here = divmod(segment.cell // p.cells, p.grid_width)
            there = divmod(source // p.cells, p.grid_width) if source < p.total_cells else here
            square = (here[0] - there[0]) ** 2 + (here[1] - there[1]) ** 2
            noise = log(-log((draw(key, number) + 1) / 2**53))
            remoteness[source] = square / (2 * p.spread**2) + noise
        while len(candidates) > wanted:
            place = draw(key, len(candidates) - 1) % len(candidates)
            if remoteness:
                place = candidates.index(max(candidates, key=remoteness.get))
            candidates[place] = candidates[-1]
            candidates.pop()
        segment.synapses |= dict.fromkeys(candidates, whole(p.initial_permanence))

    def create(self, cell, step):
        p = self.p
        if len(self.on({cell})) == p.max_segments:
            del self.segments[min(self.on({cell}), key=lambda s: s.worth(p.evict_weakest)).slot]
        elif len(self.segments) == p.segment_budget:
            key = draw(self.column_key(cell, step), -2 - cell)
            drawn = [self.segments[draw(key, n) % p.segment_budget] for n in range(12)]
            del self.segments[min(drawn, key=lambda s: s.worth(True)).slot]
        slot = next(slot for slot in count() if slot not in self.segments)
        self.segments[slot] = Segment(cell, slot, next(self.births), step)
        self.grow(self.segments[slot], step)

    def learn(self, winners, step):
        p, bare = self.p, []
        for cell in sorted(winners):
            active = self.active({cell})
            learners = active or self.matching({cell})[:1]
            for segment in learners:
                self.adapt(segment, p.increment, p.decrement)
                grows = not active or p.grow_on_predicted or not self.is_basal
                if grows and segment.slot in self.segments:
                    self.grow(segment, step)
            if not learners and self.growable:
                bare.append(cell)
        for cell in bare:
            self.create(cell, step)

    def synapses(self):
        return [
            (slot, segment.cell, source, value)
            for slot, segment in sorted(self.segments.items())
            for source, value in segment.synapses.items()
        ]


class Oracle:
    def __init__(self, parameters, seed):
        self.p, self.steps, self.dead = parameters, 0, set()
        self.basal = Dendrites(parameters, draw(seed, 0), is_basal=True)
        self.apical = Dendrites(parameters, draw(seed, 1), is_basal=False)
        self.reset()

    def reset(self):
        self.active, self.winners, self.fed_back, self.learning = set(), set(), set(), False
        self.basal.listen(set(), set())

    def kill(self, cells):
        self.dead |= set(cells)
        self.fed_back -= self.dead
        for zone in self.basal, self.apical:
            for segment in zone.on(self.dead):
                del zone.segments[segment.slot]

    def cells_of(self, column):
        return set(range(column * self.p.cells, (column + 1) * self.p.cells)) - self.dead

    def predicted_in(self, column):
        cells = self.cells_of(column)
        basal, apical = {s.cell for s in self.basal.active(cells)}, self.fed_back & cells
        if self.p.lowered_threshold and not self.learning:
            lowered = self.p.lowered_threshold
            basal |= {s.cell for s in self.basal.on(apical) if s.connected >= lowered}
        return basal & apical or basal or (apical if self.p.apical_mode == "depolarise" else set())

    def burst_winner(self, column):
        cells = self.cells_of(column)
        if matching := self.basal.matching(cells):
            return matching[0].cell
        if self.p.keep_winners and cells & self.winners:
            return min(cells & self.winners)
        used = {cell: len(self.basal.on({cell})) for cell in sorted(cells)}
        ties = [cell for cell in used if used[cell] == min(used.values())]
        return ties[draw(self.basal.column_key(ties[0], self.steps), -1) % len(ties)]

    def step(self, columns, learn, feedback, context):
        p, stamp, self.learning = self.p, self.steps if learn else None, learn
        self.apical.listen(set(feedback), set(feedback), stamp)
        self.fed_back = {segment.cell for segment in self.apical.active(range(p.total_cells))}
        active, winners, bursts = set(), set(), 0
        for column in columns:
            predicted = self.predicted_in(column)
            bursts += not predicted
            active |= predicted or self.cells_of(column)
            if self.cells_of(column):
                winners |= predicted or {self.burst_winner(column)}
        if learn:
            for column in set(range(p.columns)) - set(columns) if p.punishment else ():
                for segment in self.basal.matching(self.cells_of(column)):
                    self.basal.adapt(segment, -p.punishment, 0)
            self.basal.learn(winners, self.steps)
            self.apical.learn(winners, self.steps)
        outside = {p.total_cells + bit for bit in context}
        self.basal.listen(active | outside, winners | outside, stamp)
        self.active, self.winners, self.steps = active, winners, self.steps + 1
        return bursts / max(len(columns), 1)
