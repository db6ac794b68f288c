"""A layer that learns on the host, which writes weights and routes into spare room on the cores."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, eye_array

from neurocompile.maths.arrays import Indices
from neurocompile.maths.htm import ChangeLog, Changes, TemporalMemory

from .. import limits
from ..board import Board
from ..engine import Engine
from ..ragged import Ints, owners, ranges
from .circuit import LayerCores
from .detectors import CELLS, Detectors, Kind
from .tiles import FREE, SEATS, Tiles
from .units import UNIT, reserve, units

# A layer that has learned nothing starts with this many seats for each column.
FIRST_SEATS_PER_COLUMN = 2
# A lowering has this many times the tiles and the cells' routes that are in use.
HEADROOM = 2
# A core full of cells has this many output slots for each, so keeping fewer would save nothing.
LEAST_SLOTS = limits.MAX_OUTPUT_SLOTS // limits.MAX_COMPARTMENTS


class _Sockets(NamedTuple):
    """Where one kind of segment lies on the board."""

    senders: Ints  # by source
    axons: Ints  # by tile and axon
    seats: Ints
    flag_axons: dict[str, Ints]  # for each gate that listens, by its unit


class LearningLayer(LayerCores):
    learns = True

    def __init__(self, memory: TemporalMemory, emulator: type[Engine], chips: int | None) -> None:
        super().__init__(memory, emulator, chips)
        parameters = memory.parameters
        count = -(-FIRST_SEATS_PER_COLUMN * parameters.columns // SEATS)
        zones = {kind.is_apical for kind in self._kinds}
        self._logs = {is_apical: ChangeLog(memory, is_apical) for is_apical in zones}
        self._tiles: dict[str, Tiles] = {}
        for kind in self._kinds:
            tiles = Tiles(count, kind.segments(memory).source_count, parameters.max_synapses)
            tiles.update((), Detectors.of(memory, kind))
            self._tiles[kind.name] = tiles
        self._lowerings = 0
        self._lower()
        self.reload()

    @property
    def facts(self) -> Mapping[str, Any]:
        each = self._tiles.values()
        free_slots = limits.MAX_OUTPUT_SLOTS - self.engine.board.output_slots
        cell_cores = np.unique(owners(self.engine.board.core_starts)[self._cells])
        return {
            **super().facts,
            "spare_segments": sum(int((tiles.slots == FREE).sum()) for tiles in each),
            "spare_synapses": sum(int((~tiles.connected).sum()) for tiles in each),
            "spare_axons": sum(int((tiles.sources == FREE).sum()) for tiles in each),
            "spare_output_slots": int(free_slots[cell_cores].sum()),
            "lowerings": self._lowerings,
        }

    def predict(self, context: Indices) -> Indices:
        self._take_synapses()
        return super().predict(context)

    def _slots(self, kind: str) -> Ints:
        return self._tiles[kind].slots

    def _take_synapses(self) -> None:
        changes = {is_apical: log.take() for is_apical, log in self._logs.items()}
        changed = {kind.name: self._reseat(kind, changes[kind.is_apical]) for kind in self._kinds}
        if not (self._is_stale or any(map(len, changed.values()))):
            return
        has_grown = any(len(self._tiles[kind]) > len(self._sockets[kind].axons) for kind in changed)
        if self._is_stale or has_grown or not self._write(changed):
            firing = self._spiking(CELLS)
            self._lower()
            self.engine.set_spiking(self._cells[firing])

    def _reseat(self, kind: Kind, changes: Changes) -> Ints:
        """Follow the changes in the memory, and give the seats that they touched."""
        # A new segment matters only once it has connected synapses.
        touched = np.concatenate((changes.disconnected, changes.connected))[:, 0]
        if len(touched) == 0:
            return touched
        slots = np.unique(touched)
        present = slots[slots < kind.segments(self._memory).slot_count]
        detectors = Detectors.of(self._memory, kind, present)
        return self._tiles[kind.name].update(slots.tolist(), detectors)

    def _write(self, seats: Mapping[str, Ints]) -> bool:
        """Write these seats' weights, and every route. False if output slots have run out."""
        rows, senders, axons = self.engine.board.rows, [], []
        for kind, tiles in self._tiles.items():
            sockets, (tile, place) = self._sockets[kind], np.divmod(seats[kind], SEATS)
            synapses = rows.starts[self.engine.board.axons.row[sockets.axons[tile]]]
            self.engine.write_synapses(
                synapses + place[:, None], tiles.connected[seats[kind]] * UNIT
            )
            heard, taken = tiles.sources != FREE, tiles.slots != FREE
            senders.append(sockets.senders[tiles.sources[heard]])
            axons.append(sockets.axons[heard])
            for gate, flag_axons in sockets.flag_axons.items():
                senders.append(sockets.seats[taken])
                axons.append(flag_axons[tiles.owners[taken] // self._logic.cells_per_unit(gate)])
        return self.engine.reroute(np.concatenate(senders), np.concatenate(axons))

    def _lower(self) -> None:
        """Map the tiles, empty and with room to spare, and then write all that they hold."""
        self._is_stale = True  # stays so if the mapping is refused
        every_cell = np.arange(self._memory.parameters.total_cells)
        groups, projections = self._logic.build(
            dict.fromkeys(self._tiles, every_cell), self._slots_to_keep()
        )
        # Which segment will serve which cell is not known yet, so only the flags' axons are kept.
        projections = [each for each in projections if each.source not in self._tiles]
        sizes = {end.name: end.size for end in groups}
        for kind in self._kinds:
            tiles, listeners = self._tiles[kind.name], self._logic.listeners(kind.name)
            tiles.grow_to(HEADROOM * tiles.n_used)
            seats = len(tiles.slots)
            breaks = range(0, seats, SEATS)
            groups.append(units(kind.name, seats, kind.threshold, breaks, len(listeners)))
            projections.append(reserve(CELLS, len(every_cell), kind.name, _crossbars(tiles)))
            projections += [
                reserve(kind.name, seats, gate, eye_array(sizes[gate], dtype=int, format="csr"))
                for gate in listeners
            ]
        board = self._start(groups, projections)
        self._sockets = {kind.name: self._find_sockets(board, kind) for kind in self._kinds}
        self._write({kind: np.flatnonzero(t.slots != FREE) for kind, t in self._tiles.items()})
        self._lowerings += 1
        self._is_stale = False

    def _slots_to_keep(self) -> Ints:
        """The output slots for each cell, which has a route to every tile that hears it."""
        lateral = [self._tiles[kind.name] for kind in self._kinds if CELLS in kind.sources]
        heard = np.concatenate([tiles.sources.ravel() for tiles in lateral])
        n_cells = self._memory.parameters.total_cells
        routes = np.bincount(heard[heard != FREE], minlength=n_cells)[:n_cells]
        return np.maximum(HEADROOM * routes, LEAST_SLOTS)

    def _find_sockets(self, board: Board, kind: Kind) -> _Sockets:
        return _Sockets(
            senders=np.concatenate([board.senders(source) for source in kind.sources]),
            axons=board.unrouted_axons(kind.name).reshape(self._tiles[kind.name].sources.shape),
            seats=board.compartments(kind.name),
            flag_axons={
                gate: board.unrouted_axons(gate) for gate in self._logic.listeners(kind.name)
            },
        )


def _crossbars(tiles: Tiles) -> csr_array:
    """A row for each axon, with a stored zero for each seat of its tile."""
    first_seats = np.repeat(np.arange(len(tiles)) * SEATS, tiles.axons_per_tile)
    seats = ranges(first_seats, np.full(len(first_seats), SEATS))
    rows = (np.zeros(len(seats), np.int16), seats, np.arange(len(first_seats) + 1) * SEATS)
    return csr_array(rows, shape=(len(first_seats), len(tiles.slots)))
