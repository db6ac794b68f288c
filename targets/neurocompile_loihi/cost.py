"""Estimate a run's dynamic energy and its time per tick, from the events counted in it.

The prices are published figures for Loihi 1, and nothing here was measured on a chip. Static
power is left out, and a hop between chips is priced as one between tiles.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurocompile.errors import InputError

from .board import Board, Deliveries
from .engine import Counts, Engine
from .ragged import Ints, owners, ranges, totals

PICO, NANO = 1e-12, 1e-9


class Price(NamedTuple):
    picojoules: float
    nanoseconds: float


@dataclass(frozen=True)
class Profile:
    """The price of each event. A barrier's is interpolated between some numbers of tiles."""

    dense_synapse: Price
    sparse_synapse: Price
    active_update: Price
    inactive_update: Price
    spike: Price
    message_out: Price
    message_in: Price
    east_west_hop: Price
    north_south_hop: Price
    barrier_nanoseconds: dict[int, float]


PROFILES = {
    # Davies et al., IEEE Micro 38(1), 2018: simulation before the chip was made. Its price for
    # a spike within a tile is charged to every message, and hops are added to that.
    "davies-2018": Profile(
        dense_synapse=Price(23.6, 3.5),
        sparse_synapse=Price(23.6, 3.5),
        active_update=Price(81, 8.4),
        inactive_update=Price(52, 5.3),
        spike=Price(0, 0),
        message_out=Price(1.7, 2.1),
        message_in=Price(0, 0),
        east_west_hop=Price(3.0, 4.1),
        north_south_hop=Price(4.0, 6.5),
        barrier_nanoseconds={1: 113, 32: 465},
    ),
    # The SANA-FE simulator (Boyle et al., IEEE TCAD 44(8), 2025): mostly fitted to boards
    "sana-fe": Profile(
        dense_synapse=Price(35.5, 3.8),
        sparse_synapse=Price(33.6, 4.7),
        active_update=Price(51.2 + 21.6, 6.0 + 3.7),
        inactive_update=Price(51.2, 6.0),
        spike=Price(69.3, 30),
        message_out=Price(111, 5.1),
        message_in=Price(0, 16),
        east_west_hop=Price(3.0, 4.1),
        north_south_hop=Price(4.2, 6.5),
        barrier_nanoseconds={1: 600, 2: 1000, 4: 1400, 29: 1800},
    ),
}

# The kinds of operation, and the priced events that make up each
OPERATIONS = {
    "synaptic events": ("dense_synapse", "sparse_synapse"),
    "updates": ("active_update", "inactive_update"),
    "spikes": ("spike",),
    "messages": ("message_in", "message_out"),
    "hops": ("east_west_hop", "north_south_hop"),
}


@dataclass(frozen=True)
class Share:
    """Estimated joules and seconds per tick."""

    energy: float
    time: float


@dataclass(frozen=True)
class Cost:
    """`events` are totals over the run. `energy` and `time` are estimates per tick, in J and s.

    Cores work side by side, so a tick takes as long as the busiest core needs on average, and
    then a barrier. The shares' times are thus those spent on that core, and add up to `time`
    (the parts' without the barrier).
    """

    profile: str
    ticks: int
    events: dict[str, int]
    energy: float
    time: float
    busiest_core: int
    by_operation: dict[str, Share]
    by_part: dict[str, Share]


class Messages(NamedTuple):
    """For each route: its sender, the first compartment that it reaches, and its messages."""

    sender: Ints
    receiver: Ints
    sent: Ints

    @classmethod
    def of(cls, board: Board, deliveries: Deliveries, counts: Counts) -> "Messages":
        sender = owners(board.routes.starts)
        receiver = deliveries.origin + board.rows.target[deliveries.first_synapse]
        return cls(sender, receiver, np.concatenate((counts.spikes, counts.source_spikes))[sender])


def meter_of(engine: Engine) -> Callable[[], dict[str, Any]]:
    """Reads the counts now, and prices them under every profile when it is called."""
    board, counts = engine.board, engine.counts
    profiles = list(PROFILES) if counts.ticks else []
    return lambda: {profile: asdict(estimate(board, counts, profile)) for profile in profiles}


def estimate(board: Board, counts: Counts, profile: str = "davies-2018") -> Cost:
    """Price the events that follow from a run's spike counts.

    Spikes cannot tell on which ticks a compartment was idle. It is taken to be active on every
    tick if it has a bias, spiked or received a synaptic event during the run, and else on none.
    A synaptic event and a message's arrival are charged to the compartment that receives them,
    and the rest of a message to its sender. The host's spikes are charged only for arriving.
    """
    if profile not in PROFILES:
        raise InputError(
            f"There is no cost profile {profile!r}. Choose from {', '.join(PROFILES)}."
        )
    if (len(counts.spikes), len(counts.source_spikes)) != (board.n_compartments, board.n_sources):
        raise InputError("These spike counts come from a run on other cores.")
    if counts.ticks < 1:
        raise InputError("There is no cost to estimate before a run. Advance at least one step.")
    prices, events = PROFILES[profile], _count_events(board, counts)

    spent = np.zeros((len(OPERATIONS), 2, board.n_compartments))  # energy and time, per tick
    for amounts, names in zip(spent, OPERATIONS.values(), strict=True):
        for name in names:
            price = np.multiply(getattr(prices, name), (PICO, NANO))
            amounts += np.outer(price, events[name] / counts.ticks)
    core = owners(board.core_starts)
    busiest = int(np.bincount(core, spent[:, 1].sum(axis=0)).argmax())
    spent[:, 1, core != busiest] = 0

    shares = (Share(energy, time) for energy, time in spent.sum(axis=2).tolist())
    by_operation = dict(zip(OPERATIONS, shares, strict=True))
    by_operation["barrier"] = Share(0.0, _barrier_time(board, prices))
    # A message is counted once, where it arrives.
    counted = {name: int(each.sum()) for name, each in events.items()} | {"message_out": 0}
    return Cost(
        profile=profile,
        ticks=counts.ticks,
        events={kind: sum(counted[name] for name in names) for kind, names in OPERATIONS.items()},
        energy=sum(share.energy for share in by_operation.values()),
        time=sum(share.time for share in by_operation.values()),
        busiest_core=busiest,
        by_operation=by_operation,
        by_part=_by_part(board, spent.sum(axis=0)),
    )


def _count_events(board: Board, counts: Counts) -> dict[str, Ints]:
    """For each event that a profile prices, how many each compartment is charged for."""
    size, deliveries = board.n_compartments, board.deliveries()
    sender, first_target, messages = Messages.of(board, deliveries, counts)
    dense = board.tables.dense[deliveries.table]
    dense_events = _synaptic_events(board, deliveries, messages * dense)
    sparse_events = _synaptic_events(board, deliveries, messages * ~dense)
    is_active = (board.columns.bias != 0) | (counts.spikes + dense_events + sparse_events > 0)

    points = board.core_points()[owners(board.core_starts)]
    on_chip = sender < size
    sender, sent = sender[on_chip], messages[on_chip]
    east_west, north_south = np.abs(points[first_target[on_chip]] - points[sender]).T
    return {
        "dense_synapse": dense_events,
        "sparse_synapse": sparse_events,
        "active_update": counts.ticks * is_active,
        "inactive_update": counts.ticks * ~is_active,
        "spike": counts.spikes,
        "message_out": totals(sender, sent, size),
        "message_in": totals(first_target, messages, size),
        "east_west_hop": totals(sender, sent * east_west, size),
        "north_south_hop": totals(sender, sent * north_south, size),
    }


def _synaptic_events(board: Board, deliveries: Deliveries, messages: Ints) -> Ints:
    """The events that each compartment receives. The zeros inside a dense row count too."""
    used = np.flatnonzero(messages)
    # Routes that reach the same synapses from the same origin are walked only once.
    keys = deliveries.first_synapse[used] * board.n_compartments + deliveries.origin[used]
    _, sample, same = np.unique(keys, return_index=True, return_inverse=True)
    routes, hits = used[sample], totals(same, messages[used], len(sample))
    lengths = deliveries.length[routes]
    targets = board.rows.target[ranges(deliveries.first_synapse[routes], lengths)]
    receivers = np.repeat(deliveries.origin[routes], lengths) + targets
    return totals(receivers, np.repeat(hits, lengths), board.n_compartments)


def _barrier_time(board: Board, prices: Profile) -> float:
    tiles = len(np.unique(board.core_points(), axis=0))
    table = prices.barrier_nanoseconds
    return float(np.interp(tiles, list(table), list(table.values()))) * NANO


def _by_part(board: Board, spent: NDArray[np.float64]) -> dict[str, Share]:
    parts = {part: n for n, part in enumerate(dict.fromkeys(group.part for group in board.groups))}
    part_of = np.array([parts[group.part] for group in board.groups])[board.columns.group]
    energy, time = (np.bincount(part_of, each, len(parts)).tolist() for each in spent)
    return {part: Share(energy[number], time[number]) for part, number in parts.items()}
