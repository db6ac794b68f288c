"""A frozen sequence memory, as groups of columns, cells and segments."""

from collections.abc import Collection, Mapping

import numpy as np
from scipy.sparse import csr_array, kron

from neurocompile.ir.htm import (
    ANOMALY,
    COLUMNS,
    CONTEXT,
    FEEDBACK,
    PREDICTED_COLUMNS,
    SequenceMemory,
)
from neurocompile.ir.stateful import RESET
from neurocompile.maths.arrays import identity
from neurocompile.maths.htm import Segments, TemporalMemory
from neurocompile.maths.htm.layer import APICAL, BASAL
from neurocompile_brian2.export.plan import (
    START,
    SUM,
    Code,
    Group,
    Kind,
    Plan,
    Signal,
    Term,
    Turn,
    whole,
)

DUE = "due = int((timestep(t, dt) + 1) % int(period) == 0) : 1"
PERIOD = (("period", "1"),)

BITS = Kind(
    "BITS",
    "The bits that a layer takes in. It is due on the last step of every period.",
    f"value : 1\ngathered : 1\nis_news = int(arriving != 0) : 1\n{DUE}",
    ports=("arriving", "news"),
    parameters=PERIOD,
)
LATCH = "value += due * (int(gathered >= 0.5) - value)\ngathered *= 1 - due"
ARRIVALS = {
    "sample": "gathered = arriving",
    "count": "gathered += arriving",
    "hold": "gathered = int(news > 0) * arriving + int(news == 0) * gathered",
}
SEGMENTS = Kind(
    "SEGMENTS",
    "Dendritic segments count the active cells and bits that reach their connected synapses.",
    "plateau = int(count >= threshold) : 1\npriming = int(count >= lowered_threshold) : 1",
    ports=("count",),
    parameters=(("threshold", "1"), ("lowered_threshold", "1")),
    spikes="count >= threshold",
)
CELLS = Kind(
    "CELLS",
    "A cell ranks 2 for a basal plateau and 1 for an apical one. In an active column the cells\n"
    "of the highest rank fire, or all if none is predicted. A vote outweighs all of lower rank\n"
    "together, so the sum of a column's votes tells its highest rank.",
    f"""firing : 1
predicted : 1
alive : 1
rank : 1
fed_back = int(apical > 0) : 1
expectation = int(basal > 0 or primed * apical > 0) : 1
weight = int(rank == 1) + int(rank == 2) * crowd + int(rank == 3) * crowd * crowd : 1
vote = int(rank >= lowest_rank) * weight : 1
{DUE}""",
    ports=("basal", "primed", "apical", "driven", "restart", "votes", "next_votes"),
    parameters=(("lowest_rank", "1"), ("crowd", "1"), *PERIOD),
    spikes="firing * due > 0",
)
RANK = Code("RANK", "rank = fed_back + 2 * expectation * (1 - restart)")
FIRE = Code(
    "FIRE", "firing += due * (driven * alive * int(votes == 0 or vote * crowd > votes) - firing)"
)
RANK_AGAIN = Code("RANK_AGAIN", "rank = fed_back + 2 * expectation")
PREDICT = Code("PREDICT", "predicted = int(vote * crowd > next_votes)")
COLUMN = Kind(
    "COLUMNS",
    "A column bursts if it is active and none of its cells is predicted.",
    "bursting = driven * int(votes == 0) : 1\npredicted = int(next_votes > 0) : 1",
    ports=("driven", "votes", "next_votes"),
)
SCORE = Kind(
    "SCORE",
    "The share of the active columns that burst.",
    f"value : 1\n{DUE}",
    ports=("bursts", "driven"),
    parameters=PERIOD,
)
RATE = Code("SCORE_STEP", "value = due * bursts / clip(driven, 1, inf) + (1 - due) * value")


def add_layer(
    plan: Plan,
    node: SequenceMemory,
    about: str,
    arrivals: Mapping[str, list[Term]],
    wanted: Collection[str],
) -> dict[str, Signal]:
    parameters, period = node.parameters, node.period
    memory = TemporalMemory(parameters)
    if node.learned is not None:
        memory.restore(node.learned)
    bits = {
        port: add_bits(plan, node, about, port, arrivals[port])
        for port in (COLUMNS, FEEDBACK, CONTEXT, RESET)
        if port in arrivals
    }

    def from_port(port: str, matrix: csr_array) -> list[Term]:
        return [(bits[port], matrix)] if port in bits else []

    alive = np.isin(np.arange(parameters.total_cells), memory.dead_cells, invert=True)
    cells = plan.add(
        node.name,
        f"The cells of {about}: {parameters.cells} in each column.",
        parameters.total_cells,
        CELLS,
        alive=alive.astype(float),
        lowest_rank=APICAL if parameters.apical_mode == "depolarise" else BASAL,
        crowd=2 ** int(parameters.cells).bit_length(),
        period=period,
    )
    columns = plan.add(
        f"{node.name} columns", f"The columns of {about}.", parameters.columns, COLUMN
    )
    members = csr_array(kron(identity(columns.size), np.ones((parameters.cells, 1))))

    def vote(port: str, ranking: Code, after: Turn) -> Turn:
        ballots = whole(cells, "vote", plan.update(cells, ranking, after)), csr_array(members.T)
        counted = whole(columns, port, plan.gather(columns, port, [ballots]))
        return plan.gather(cells, port, [(counted, members)])

    def zone(name: str, segments: Segments, sources: list[tuple[Signal, int]], after: Turn) -> Turn:
        return add_zone(
            plan, node, f"The {name} segments of {about}.", name, segments, sources, cells, after
        )

    heard = max(
        plan.gather(columns, "driven", from_port(COLUMNS, identity(columns.size))),
        plan.gather(cells, "driven", from_port(COLUMNS, members)),
        plan.gather(cells, "restart", from_port(RESET, csr_array(np.ones((cells.size, 1))))),
        zone("apical", memory.apical, [(bits[FEEDBACK], 0)] if FEEDBACK in bits else [], START),
    )
    fired = plan.update(cells, FIRE, vote("votes", RANK, heard))
    outputs = {"active_cells": whole(cells, "firing", fired)}
    outputs["apical_cells"] = whole(cells, "fed_back", fired)
    context = [(bits[CONTEXT], cells.size)] if CONTEXT in bits else []
    expecting = zone("basal", memory.basal, [(outputs["active_cells"], 0), *context], fired)

    if {"predicted_cells", PREDICTED_COLUMNS}.intersection(wanted):
        ready = plan.update(cells, PREDICT, vote("next_votes", RANK_AGAIN, expecting))
        outputs["predicted_cells"] = whole(cells, "predicted", ready)
        outputs[PREDICTED_COLUMNS] = whole(columns, "predicted", ready)
    if ANOMALY in wanted:
        score = plan.add(
            f"{node.name} anomaly", f"The anomaly of {about}.", 1, SCORE, period=period
        )
        ones = csr_array(np.ones((1, columns.size)))
        plan.gather(score, "driven", [(whole(columns, "driven", fired), ones)])
        counted = plan.gather(score, "bursts", [(whole(columns, "bursting", fired), ones)])
        outputs[ANOMALY] = whole(score, "value", plan.update(score, RATE, counted))
    return outputs


def add_bits(plan: Plan, node: SequenceMemory, about: str, port: str, terms: list[Term]) -> Signal:
    name, size = f"{node.name} {port} bits", node.inputs[port]
    bits = plan.add(
        name, f"What {about} takes at its port {port!r}.", size, BITS, period=node.period
    )
    turn = plan.gather(bits, "arriving", terms)
    arrival = node.arrival_at(port) if node.period > 1 else "sample"
    if arrival == "hold":
        news = plan.add(f"{name} news", f"Whether anything reaches that port of {about}.", 1, SUM)
        ones = csr_array(np.ones((1, size)))
        turn = plan.gather(news, "value", [(whole(bits, "is_news", turn), ones)])
        turn = plan.gather(bits, "news", [(whole(news, "value", turn), csr_array(ones.T))])
    code = Code(arrival.upper(), f"{ARRIVALS[arrival]}\n{LATCH}")
    return whole(bits, "value", plan.update(bits, code, turn))


def add_zone(
    plan: Plan,
    node: SequenceMemory,
    about: str,
    name: str,
    segments: Segments,
    sources: list[tuple[Signal, int]],
    cells: Group,
    after: Turn,
) -> Turn:
    """Only segments that could fire are kept. Each source comes with its first number."""
    threshold = node.parameters.activation_threshold
    lowered = (name == "basal" and node.parameters.lowered_threshold) or threshold
    connected = segments.synapses(connected=True)
    entries = np.ones(len(connected.slots)), (connected.slots, connected.sources)
    synapses = csr_array(entries, shape=(segments.slot_count, segments.source_count))
    able = np.flatnonzero(np.diff(synapses.indptr) >= lowered)
    if not len(able) or not sources:
        return after
    thresholds = {"threshold": threshold, "lowered_threshold": lowered}
    group = plan.add(f"{node.name} {name}", about, len(able), SEGMENTS, **thresholds)
    terms = [(signal, synapses[able][:, first : first + signal.size]) for signal, first in sources]
    counted = plan.gather(group, "count", terms, after)
    entries = np.ones(len(able)), (segments.zone.owner[able], np.arange(len(able)))
    owners = csr_array(entries, shape=(cells.size, len(able)))
    if lowered < threshold:
        plan.gather(cells, "primed", [(whole(group, "priming", counted), owners)])
    return plan.gather(cells, name, [(whole(group, "plateau", counted), owners)])
