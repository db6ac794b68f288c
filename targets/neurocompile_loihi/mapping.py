"""From a network to a board: split the groups, pack the pieces, place the cores."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import NoReturn

import numpy as np
from scipy.sparse import csr_array

from neurocompile.errors import TargetError

from . import limits
from .assembly import assemble
from .board import Board
from .network import Network
from .packing import pack
from .partition import traffic_graph
from .placement import place
from .ragged import Ints, owners, totals
from .splitting import RESOURCES, Pieces, split
from .wiring import Wiring

# Narrow pieces pack more tightly but need more axons, so each width is tried only if the one
# before it took more than LOOSE times the cores that its load would fill.
WIDTHS = (limits.MAX_COMPARTMENTS, limits.MAX_COMPARTMENTS // 2, limits.MAX_COMPARTMENTS // 4)
LOOSE = 1.1


@dataclass(frozen=True, eq=False)
class _Packing:
    pieces: Pieces
    traffic: csr_array
    core: Ints

    @property
    def n_cores(self) -> int:
        return int(self.core.max()) + 1


def map_network(network: Network, chips: int | None = None) -> Board:
    """Fit a network onto few cores, within a budget of `chips` if there is one."""
    if chips is not None and chips < 1:
        raise TargetError(f"chips={chips} leaves no room for anything. Allow at least one chip.")
    budget = math.inf if chips is None else chips * limits.CORES_PER_CHIP
    sizes = np.array([group.size for group in network.groups], np.int64)
    if sizes.sum() == 0:
        raise TargetError("The model has no neurons to put on Loihi's cores. Add a population.")
    if (fewest := math.ceil(sizes.sum() / limits.MAX_COMPARTMENTS)) > budget:
        _refuse(network, "compartments", sizes, fewest, budget)

    wiring = Wiring(network)
    packing = _tightest_packing(network, wiring, budget)
    if packing.n_cores > budget:
        pieces, scarcest = packing.pieces, packing.pieces.cores_needed.argmax()
        used = totals(pieces.group, pieces.load[:, scarcest], len(sizes))
        _refuse(network, RESOURCES[scarcest], used, packing.n_cores, budget)

    links, core = packing.traffic.tocoo(), packing.core
    site = place(traffic_graph(core[links.row], core[links.col], links.data, packing.n_cores))
    return assemble(network, wiring, packing.pieces.cut, site[core])


def _tightest_packing(network: Network, wiring: Wiring, budget: float) -> _Packing:
    packings: list[_Packing] = []
    for width in WIDTHS:
        pieces = split(network, wiring, width)
        traffic = _piece_traffic(wiring, pieces)
        packings.append(_Packing(pieces, traffic, pack(network, pieces, traffic)))
        filled = pieces.cores_needed.max()
        is_tight = packings[-1].n_cores <= min(math.ceil(LOOSE * filled), budget)
        if is_tight or filled > budget or pieces.load[:, 0].max() <= WIDTHS[-1]:
            break
    return min(packings, key=lambda packing: packing.n_cores)


def _piece_traffic(wiring: Wiring, pieces: Pieces) -> csr_array:
    """The routes between pieces. Rates are not known yet, so every route counts the same."""
    cut = pieces.cut
    sender, axon = wiring.routes(cut)
    on_chip = sender < cut.piece_starts[-1]
    senders, receivers = owners(cut.piece_starts)[sender[on_chip]], cut.piece[axon[on_chip]]
    return traffic_graph(senders, receivers, np.ones(len(senders), np.int64), cut.n_pieces)


def _refuse(network: Network, resource: str, used: Ints, cores: int, budget: float) -> NoReturn:
    """Name the resource that ran out, given what each group has `used` of it."""
    by_part: Counter[str] = Counter()
    for group, amount in zip(network.groups, used, strict=True):
        by_part[group.part] += int(amount)
    greediest = ", ".join(f"{part} ({amount:,})" for part, amount in by_part.most_common(3))
    available, name = budget * limits.CORE_LIMITS[resource], resource.replace("_", " ")
    if used.sum() > available:
        shortage = f"It runs out of {name}"
    else:
        shortage = f"Its parts cannot share cores tightly enough, and it is shortest of {name}"
    raise TargetError(
        f"The model needs {cores:,} cores or more, and chips={budget // limits.CORES_PER_CHIP} "
        f"allows {budget:,}. {shortage}: it uses {used.sum():,} of {available:,}, most of all "
        f"in {greediest}.\n"
        f"Allow chips={math.ceil(cores / limits.CORES_PER_CHIP)}, or make those parts smaller."
    )
