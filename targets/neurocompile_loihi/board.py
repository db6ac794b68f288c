"""The cores as the chip holds them.

Whatever is numerous is stored as columns that span the whole board, in the order of the cores.
A spike goes this way:

    sender -> its routes -> an input axon each -> a row of the axon's table -> compartments

The senders are the compartments, followed by the host's spike sources.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurocompile.errors import InputError

from . import limits
from .fields import format_key, profile_key, row_bits
from .network import Learning, SpikeSource
from .ragged import Ints, count_distinct, owners, ranges, starts_of, totals

DISCRETE, POP16, POP32 = 0, 16, 32


@dataclass(frozen=True, eq=False)
class Group:
    """What a set of compartments is for. They may be spread over many cores."""

    name: str
    part: str
    role: str
    size: int


@dataclass(frozen=True, eq=False)
class Core:
    """A core of `size` compartments, one of the four in tile (x, y) of its chip."""

    size: int
    vmin: int
    vmax: int
    chip: int
    x: int
    y: int


@dataclass(frozen=True, eq=False)
class CompartmentColumns:
    """An entry per compartment, which is number `member` of `Board.groups[group]`."""

    group: Ints
    member: Ints
    bias: Ints
    vth: Ints
    decay_u: Ints
    decay_v: Ints
    refract_delay: Ints


@dataclass(frozen=True, eq=False)
class Tables:
    """An entry per synapse table: some input axons of a core and their rows, in one format.

    The targets of a dense row are consecutive, so the chip stores no indices for it. In a
    DISCRETE table each axon has its own row. In a POP16 or POP32 table axons may share rows,
    and each row has `atoms` equal parts, of which a spike picks one.
    """

    core: Ints
    exponent: Ints
    dense: NDArray[np.bool_]
    index_bits: Ints
    pop_type: Ints
    atoms: Ints
    axon_starts: Ints
    row_starts: Ints


@dataclass(frozen=True, eq=False)
class Axons:
    """An entry per input axon: its row, and a base that is added to the row's targets."""

    row: Ints
    base: Ints


@dataclass(frozen=True, eq=False)
class Rows:
    """The synapses, row by row. A target counts from the first compartment of the core."""

    starts: Ints
    target: Ints
    mantissa: Ints


@dataclass(frozen=True, eq=False)
class Routes:
    """Where spikes go, sender by sender. Many senders may share an input axon."""

    starts: Ints
    axon: Ints
    atom: Ints


@dataclass(frozen=True)
class LearningTable:
    """A table that learns. Each row spans its core, whose halves are the sides of the pairs."""

    table: int
    rule: Learning


class Load(NamedTuple):
    """What each core uses of each resource in `limits.CORE_LIMITS`."""

    compartments: Ints
    input_axons: Ints
    output_slots: Ints
    synapse_bits: Ints
    compartment_profiles: Ints
    vth_profiles: Ints
    synapse_formats: Ints


class Deliveries(NamedTuple):
    """For each route, the synapses that it drives and the compartment that is their target 0."""

    first_synapse: Ints
    length: Ints
    origin: Ints
    table: Ints


@dataclass(frozen=True, eq=False)
class Board:
    groups: tuple[Group, ...]
    spike_sources: tuple[SpikeSource, ...]
    cores: tuple[Core, ...]
    columns: CompartmentColumns
    tables: Tables
    axons: Axons
    rows: Rows
    routes: Routes
    learning: tuple[LearningTable, ...] = ()

    @property
    def n_compartments(self) -> int:
        return int(self.core_starts[-1])

    @property
    def n_sources(self) -> int:
        return int(self.source_starts[-1])

    @property
    def chips(self) -> int:
        return len({core.chip for core in self.cores})

    @cached_property
    def core_starts(self) -> Ints:
        return starts_of([core.size for core in self.cores])

    @cached_property
    def source_starts(self) -> Ints:
        return starts_of([source.size for source in self.spike_sources])

    @cached_property
    def group_starts(self) -> Ints:
        return starts_of([group.size for group in self.groups])

    def compartments(self, group_name: str) -> Ints:
        """The board's index of each compartment of a group, in the group's own order."""
        if group_name not in self._group_members:
            raise InputError(f"The cores hold no group of compartments named {group_name!r}.")
        return self._group_members[group_name].copy()

    def sources(self, source_name: str) -> Ints:
        """The columns that a spike source has in the matrix of input spikes."""
        if source_name not in self._source_columns:
            raise InputError(f"The cores have no spike source named {source_name!r}.")
        return self._source_columns[source_name].copy()

    def senders(self, name: str) -> Ints:
        """The indices in `routes` of a group or a spike source."""
        if name in self._source_columns:
            return self.n_compartments + self.sources(name)
        return self.compartments(name)

    def learning_cores(self) -> Ints:
        return self.tables.core[[each.table for each in self.learning]]

    def learning_axons(self) -> Ints:
        """Those of each table that learns, in turn. Each has a trace."""
        tables = np.array([each.table for each in self.learning], np.int64)
        return ranges(self.tables.axon_starts[tables], np.diff(self.tables.axon_starts)[tables])

    def taught(self) -> Ints:
        """For each error that the host gives, the first compartment of its pair."""
        cores = self.learning_cores()
        return ranges(self.core_starts[cores], np.diff(self.core_starts)[cores] // 2)

    def part_of(self, compartment: int) -> str:
        return self.groups[self.columns.group[compartment]].part

    def core_points(self) -> Ints:
        """Where each core lies on the mesh that spans all chips."""
        return mesh_points(*np.array([(core.chip, core.x, core.y) for core in self.cores]).T)

    def synapse_exponents(self) -> Ints:
        synapses = np.diff(self.rows.starts[self.tables.row_starts])
        return np.repeat(self.tables.exponent.astype(np.int8), synapses)

    def weights(self) -> NDArray[np.int32]:
        """What each synapse adds to q."""
        weights = self.rows.mantissa.astype(np.int32)
        weights <<= limits.WEIGHT_SHIFT + self.synapse_exponents()
        return weights

    def deliveries(self) -> Deliveries:
        table = owners(self.tables.axon_starts)[self.routes.axon]
        row = self.axons.row[self.routes.axon]
        length = np.diff(self.rows.starts)[row] // self.tables.atoms[table]
        return Deliveries(
            first_synapse=self.rows.starts[row] + self.routes.atom * length,
            length=length,
            origin=self.core_starts[self.tables.core[table]] + self.axons.base[self.routes.axon],
            table=table,
        )

    def unrouted_axons(self, group_name: str) -> Ints:
        """The input axons into a group that no route uses, by the first member that they reach."""
        axons = np.setdiff1d(np.arange(len(self.axons.row)), self.routes.axon)
        origin = self.core_starts[self.tables.core[owners(self.tables.axon_starts)[axons]]]
        target = self.rows.target[self.rows.starts[self.axons.row[axons]]]
        first = origin + self.axons.base[axons] + target
        inside = np.isin(first, self.compartments(group_name))
        return axons[inside][np.argsort(self.columns.member[first[inside]], kind="stable")]

    def with_routes(self, senders: Ints, axons: Ints) -> "Board":
        """The same cores, with a further route from each of these senders to its axon."""
        routes, order = self.routes, np.argsort(senders, kind="stable")
        places = routes.starts[senders[order]]
        added = starts_of(np.bincount(senders, minlength=len(routes.starts) - 1))
        axon, atom = np.insert(routes.axon, places, axons[order]), np.insert(routes.atom, places, 0)
        return replace(self, routes=Routes(routes.starts + added, axon, atom))

    @cached_property
    def output_slots(self) -> Ints:
        """How many each core uses."""
        tables, routes = self.tables, self.routes
        slots_per_axon = np.where(tables.pop_type == POP32, 2, 1)[owners(tables.axon_starts)]
        return np.diff(starts_of(slots_per_axon[routes.axon])[routes.starts[self.core_starts]])

    @cached_property
    def load(self) -> Load:
        n_cores, tables, columns = len(self.cores), self.tables, self.columns
        core_of = owners(self.core_starts)
        row_table = owners(tables.row_starts)
        bits = row_bits(np.diff(self.rows.starts), (tables.index_bits * ~tables.dense)[row_table])
        profiles = profile_key(columns.decay_u, columns.decay_v, columns.refract_delay)
        formats = 2 * format_key(tables.exponent, tables.dense, tables.index_bits)
        formats[[each.table for each in self.learning]] += 1
        return Load(
            compartments=np.diff(self.core_starts),
            input_axons=totals(tables.core, np.diff(tables.axon_starts), n_cores),
            output_slots=self.output_slots,
            synapse_bits=totals(tables.core[row_table], bits, n_cores),
            compartment_profiles=count_distinct(core_of, profiles, n_cores),
            vth_profiles=count_distinct(core_of, columns.vth, n_cores),
            synapse_formats=count_distinct(tables.core, formats, n_cores),
        )

    @cached_property
    def _group_members(self) -> dict[str, Ints]:
        in_order = np.empty(self.n_compartments, np.int64)
        rank = self.group_starts[self.columns.group] + self.columns.member
        in_order[rank] = np.arange(self.n_compartments)
        members = np.split(in_order, self.group_starts[1:-1])
        return {group.name: members[number] for number, group in enumerate(self.groups)}

    @cached_property
    def _source_columns(self) -> dict[str, Ints]:
        return {
            source.name: np.arange(start, start + source.size)
            for source, start in zip(self.spike_sources, self.source_starts[:-1], strict=True)
        }


def mesh_points(chip: Ints, x: Ints, y: Ints) -> Ints:
    """Points (east, north) on one mesh, on which the chips stand in a row from west to east."""
    return np.column_stack((chip * limits.MESH_WIDTH + x, y))


RECORDS: tuple[type, ...]
RECORDS = (Board, Group, SpikeSource, Core, CompartmentColumns, Tables, Axons, Rows, Routes)
RECORDS += (LearningTable, Learning)
