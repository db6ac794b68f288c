"""The stages of one step of a layer: cells fire, segments learn, segments predict."""

from typing import NamedTuple

from neurocompile.maths.arrays import Indices
from neurocompile.maths.htm.bits import draw, inner, items, kernel, pasted, push
from neurocompile.maths.htm.learning import Flags, is_matching, learn, make_room, matches_better
from neurocompile.maths.htm.zone import GROWABLE, NONE, Zone, connected, depolarise, listen

# A cell's rank is the sum of these. In a column, the cells of the highest rank are predicted.
APICAL, BASAL = 1, 2


class Layer(NamedTuple):
    lowest_rank: int
    keep_winners: bool
    # By cell.
    fed_back: Flags  # depolarised by an apical segment
    rank: Flags
    won: Flags
    # By column.
    column_active: Flags
    column_depolarised: Flags
    best: Indices
    # Stacks.
    active: Indices
    winners: Indices
    predicted: Indices
    predicted_columns: Indices


@kernel
def fire(layer: Layer, basal: Zone, columns: Indices, able: Flags, learning: bool, key: int) -> int:
    """Choose the active cells and winners among those `able`. Returns how many columns burst."""
    size = basal.rule.cells_per_column
    _rank_cells(layer, basal, learning)
    for cell in items(layer.winners):
        layer.won[cell] = 0
    layer.active[0] = layer.winners[0] = 0
    layer.column_active[:] = 0
    for column in columns:
        layer.column_active[column], layer.best[column] = 1, NONE
    for slot in items(basal.stirred):
        cell = basal.owner[slot]
        column = cell // size
        counts = layer.column_active[column] and able[cell] and is_matching(basal, slot)
        if counts and matches_better(basal, slot, layer.best[column]):
            layer.best[column] = slot

    bursts = 0
    for column in columns:
        start = column * size
        top = _top_rank(layer, able, start, size)
        for cell in range(start, start + size):
            if able[cell] and (not top or layer.rank[cell] == top):
                push(layer.active, cell)
                if top:
                    push(layer.winners, cell)
        if not top:
            bursts += 1
            winner = _burst_winner(layer, basal, column, able, key)
            if winner != NONE:
                push(layer.winners, winner)
    for cell in items(layer.winners):
        layer.won[cell] = 1
    return bursts


@pasted
def teach(layer: Layer, zone: Zone, step: int, key: int) -> bool:
    """Let a zone learn. If it must grow first, nothing is learned and False is returned."""
    winners = items(layer.winners)
    if not make_room(zone, winners, layer.won):
        return False
    learn(zone, winners, layer.won, layer.column_active, step, key)
    return True


@kernel
def predict(
    layer: Layer, basal: Zone, context: Indices, able: Flags, learning: bool, step: int
) -> None:
    listen(basal, items(layer.active), items(layer.winners), context, len(able))
    depolarise(basal, learning, step)
    list_predictions(layer, basal, able, learning)


@kernel
def whole_step(
    layer: Layer,
    basal: Zone,
    columns: Indices,
    context: Indices,
    able: Flags,
    learning: bool,
    step: int,
    key: int,
    has_fired: bool,
) -> tuple[int, bool]:
    """The three stages in one call: (bursts, finished). It stops after firing if the zone is full.

    Call it again with `has_fired` once the zone has grown.
    """
    bursts = 0 if has_fired else fire(layer, basal, columns, able, learning, key)
    if learning and not teach(layer, basal, step, key):
        return bursts, False
    predict(layer, basal, context, able, learning, step)
    return bursts, True


@kernel
def list_predictions(layer: Layer, basal: Zone, able: Flags, learning: bool) -> None:
    size = basal.rule.cells_per_column
    _rank_cells(layer, basal, learning)
    layer.predicted[0] = layer.predicted_columns[0] = 0
    for column in range(len(layer.column_depolarised)):
        if not (layer.column_depolarised[column] or layer.lowest_rank == APICAL):
            continue
        start = column * size
        top = _top_rank(layer, able, start, size)
        if top > 0:
            push(layer.predicted_columns, column)
            for cell in range(start, start + size):
                if layer.rank[cell] == top:
                    push(layer.predicted, cell)


@inner
def _rank_cells(layer: Layer, basal: Zone, learning: bool) -> None:
    rule, rank, fed_back = basal.rule, layer.rank, layer.fed_back
    for cell in range(len(rank)):
        rank[cell] = fed_back[cell]
    layer.column_depolarised[:] = 0
    for slot in items(basal.active):
        rank[basal.owner[slot]] |= BASAL
        layer.column_depolarised[basal.owner[slot] // rule.cells_per_column] = 1
    if rule.lowered_threshold and not learning:
        for slot in items(basal.stirred):
            cell = basal.owner[slot]
            if fed_back[cell] and connected(basal.counts[slot]) >= rule.lowered_threshold:
                rank[cell] |= BASAL
                layer.column_depolarised[cell // rule.cells_per_column] = 1


@inner
def _top_rank(layer: Layer, able: Flags, start: int, size: int) -> int:
    """The rank of a column's predicted cells; 0 if it has none."""
    ranks, flags, top = layer.rank[start : start + size], able[start : start + size], 0
    for place in range(size):
        top = max(top, ranks[place] if flags[place] else 0)
    return top if top >= layer.lowest_rank else 0


@inner
def _burst_winner(layer: Layer, basal: Zone, column: int, able: Flags, key: int) -> int:
    if layer.best[column] != NONE:
        return basal.owner[layer.best[column]]
    size = basal.rule.cells_per_column
    start, fewest, ties = column * size, basal.rule.max_segments + 1, 0
    for cell in range(start, start + size):
        if able[cell]:
            if layer.keep_winners and basal.roles[cell] & GROWABLE:
                return cell
            if basal.segment_count[cell] < fewest:
                fewest, ties = basal.segment_count[cell], 0
            ties += basal.segment_count[cell] == fewest
    skipped = draw(draw(key, column), -1) % max(ties, 1)
    for cell in range(start, start + size):
        if able[cell] and basal.segment_count[cell] == fewest:
            if skipped == 0:
                return cell
            skipped -= 1
    return NONE
