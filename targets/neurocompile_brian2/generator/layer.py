"""The Brian2 model of a sequence memory, in which segments and cells are spiking units.

A symbol is a tick of each of two clocks, and the host learns in between. Brian2 cannot add
synapses during a run, so those onto segments are in the tables of layer.h.
"""

from typing import Any

import brian2 as b2

from neurocompile_brian2.generator.native import Served, call, in_order

SEGMENT = """
count : integer  # of the spikes that have reached it
threshold : integer (constant, shared)
cell : integer  # its owner
plateau : boolean (linked)  # of that cell
"""

# Short of its threshold, a basal segment may still prime its cell, which feedback then predicts.
PRIMING = """
lowered_threshold : integer (constant, shared)
primed : boolean (linked)
"""

COLUMN = """
driven : boolean
inhibition : integer  # the highest rank among its predicted cells; 0 lets it burst
"""

CELL = """
alive : boolean
basal : boolean
apical : boolean
primed : boolean
rank = int(apical) + 2 * int(basal or (primed and apical)) : integer
lowest_rank : integer (constant, shared)  # that counts as predicted
column : integer (constant)
driven : boolean (linked)
inhibition : integer (linked)
"""


def layer_model(structure: dict[str, Any]) -> Served:
    firing, predicting = (b2.Clock(1 * b2.ms, name=name) for name in ("firing", "predicting"))
    columns = b2.NeuronGroup(structure["columns"], COLUMN, clock=firing, name="columns")
    cells = cell_group(structure["cells"], columns, structure["parallel"])
    apical = segment_group("apical", structure["apical"], cells, firing, primes=False)
    basal = segment_group("basal", structure["basal"], cells, predicting, primes=True)

    # The kernels take the lists of a message, and add those of the reply, in this order.
    fire = [
        columns.run_regularly("driven = False\ninhibition = 0", name="columns_rest"),
        call("Drive", "columns", cells),
        cells.run_regularly("apical = False", name="cells_apical_rest"),
        *listen(apical),
        *events(apical),
        *events(cells),
        call("Report", "cells", cells),
        call("Report", "apical", cells),
    ]
    predict = [
        call("Rewire", "basal", cells, predicting),
        call("Rewire", "apical", cells, predicting),
        cells.run_regularly("basal = False\nprimed = False", clock=predicting, name="cells_rest"),
        *listen(basal),
        call("HearCells", "basal", cells, predicting),
        *events(basal),
        call("Report", "basal", cells, predicting),
    ]
    groups = [columns, cells, apical, basal]
    network = in_order(groups, fire + predict)
    return Served(network, groups, "nc::serve_layer(network, firing, predicting);")


def cell_group(size: int, columns: b2.NeuronGroup, parallel: bool) -> b2.NeuronGroup:
    """Predicted cells fire early, and inhibit all of lower rank in their column."""
    predicted = "driven and rank >= lowest_rank"
    early = {"early": (predicted, "inhibition += int(rank > inhibition) * (rank - inhibition)")}
    if parallel:
        # A rank at a time, so that all cells that write to a column at once write the same.
        early = {
            f"rank{n}": (f"{predicted} and rank == {n}", f"inhibition = {n}") for n in (1, 2, 3)
        }
    cells = b2.NeuronGroup(
        size,
        CELL,
        threshold="driven and alive and rank >= inhibition",
        events={event: condition for event, (condition, _) in early.items()},
        clock=columns.clock,
        name="cells",
    )
    for event, (_, action) in early.items():
        cells.run_on_event(event, action)
    cells.driven = b2.linked_var(columns, "driven", index="column")
    cells.inhibition = b2.linked_var(columns, "inhibition", index="column")
    return cells


def segment_group(
    zone: str, size: int, cells: b2.NeuronGroup, clock: b2.Clock, primes: bool
) -> b2.NeuronGroup:
    """A unit reaches its owner through the index `cell`, so a run can hand it to another."""
    segments = b2.NeuronGroup(
        size,
        SEGMENT + PRIMING if primes else SEGMENT,
        threshold="count >= threshold",
        reset="plateau = True",
        events={"priming": "count >= lowered_threshold"} if primes else {},
        clock=clock,
        name=zone,
    )
    segments.plateau = b2.linked_var(cells, zone, index="cell")
    if primes:
        segments.run_on_event("priming", "primed = True")
        segments.primed = b2.linked_var(cells, "primed", index="cell")
    return segments


def listen(segments: b2.NeuronGroup) -> list[b2.BrianObject]:
    """Count afresh, beginning with the bits from outside the layer."""
    rest = segments.run_regularly("count = 0", name=f"{segments.name}_rest")
    return [rest, call("HearOutside", segments.name, segments)]


def events(group: b2.NeuronGroup) -> list[b2.BrianObject]:
    """Detect each of a group's events and act on it, the spike last."""
    names = sorted(group.events, key=lambda name: name == "spike")
    runners = group.thresholder, group.resetter
    return [by_event[name] for name in names for by_event in runners if name in by_event]
