"""Lays a netlist's numbers out as generator/kernels.h reads them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from neurocompile.engine.linear import WIDE_FAN, bands_of, even_cuts
from neurocompile.engine.netlist import ABSENT, PlasticStage
from neurocompile.engine.sharing import NEURON_WORK, ROW_WORK
from neurocompile.maths.arrays import Array, Indices
from neurocompile_brian2 import parallel_tables
from neurocompile_brian2.stages import (
    TILE,
    Calls,
    Fused,
    Learning,
    Linear,
    Product,
    Stage,
    offsets,
    padded,
)

MANY_OUTPUTS = 12  # as in generator/kernels.h

Tables = dict[str, NDArray[Any]]


class StateArray(NamedTuple):
    """An array of the device that holds part of a field of the state, in an order of its own."""

    name: str
    field: str
    places: Indices  # in the field, for each entry; ABSENT for padding
    dtype: type

    def taken_from(self, field: Array) -> NDArray[Any]:
        values: NDArray[Any] = field[self.places].astype(self.dtype, copy=False)
        values[self.places == ABSENT] = 0
        return values

    def put(self, values: NDArray[Any], field: Array) -> None:
        present = self.places != ABSENT
        field[self.places[present]] = values[present]


class Image(NamedTuple):
    """All that is loaded into a device. Every device of an executable uses the same one."""

    fixed: Tables
    changing: list[StateArray]

    @property
    def has_teams(self) -> bool:
        """Whether threads share any stage."""
        return any(len(cuts) > 2 for name, cuts in self.fixed.items() if name.endswith(".cuts"))


def image_of(
    stages: list[Stage], signals: int, float_type: type, parallel: bool, threads: int
) -> Image:
    image = Image({}, [StateArray("signals.x", "signals", np.arange(signals), np.float64)])
    for stage in stages:
        tables = common_tables(stage, float_type)
        if isinstance(stage, Linear):
            tables |= (
                parallel_tables.linear_tables(stage) if parallel else linear_tables(stage, threads)
            )
        elif isinstance(stage, Fused):
            tables |= (
                parallel_tables.block_tables(stage) if parallel else block_tables(stage, threads)
            )
            image.changing.extend(state_arrays(stage, float_type, parallel))
        image.fixed.update({f"{stage.name}.{name}": table for name, table in tables.items()})
    return image


def common_tables(stage: Stage, float_type: type) -> Tables:
    """Those that the serial and the parallel kernels read alike."""
    if isinstance(stage, Fused):
        constants: Tables = {
            name: values.astype(float_type) for name, values in stage.constants.items()
        }
        return constants | {"reads": np.concatenate([block.reads for block in stage.blocks])}
    if isinstance(stage, Calls):
        return {
            "reads": np.concatenate([call.reads for call in stage.calls]),
            "places": np.concatenate([call.writes for call in stage.calls]),
        }
    if isinstance(stage, Product):
        return {"matrix": matrix_table(stage.plastic)}
    if isinstance(stage, Learning):
        return {
            "matrix": matrix_table(stage.lesson.stage),
            "ports": np.array(list(stage.lesson.ports.values())),
            "gate": np.array(stage.lesson.gate),
            "memory": np.array(stage.lesson.memory),
            "constants": stage.constants,
        }
    return {"places": stage.places}


def matrix_table(stage: PlasticStage) -> Indices:
    return np.array([stage.node.size_out, stage.node.size_in, stage.x, stage.y, stage.weights])


def block_tables(stage: Fused, threads: int) -> Tables:
    """The rows of "blocks" are those of `Neurons::Block`."""
    blocks, widths = stage.blocks, stage.widths
    sizes, reads, writes = np.array([(b.size, len(b.reads), len(b.writes)) for b in blocks]).T
    decoders = np.where(writes < MANY_OUTPUTS, widths * writes, sizes * (writes + -writes % TILE))
    columns = [
        *(stage.starts, sizes, widths // TILE, reads, writes),
        *map(offsets, (reads, writes, widths * reads, decoders)),
        [(block.current, block.spikes, block.voltage, block.adaptation) for block in blocks],
    ]
    return {
        "blocks": np.column_stack(columns),
        "writes": np.concatenate([block.writes for block in blocks]),
        "cuts": even_cuts(sizes * (NEURON_WORK + reads + writes), threads),
    }


def linear_tables(stage: Linear, threads: int) -> Tables:
    """In three parts: the columns of spikes that fan out, bands of rows, and the other rows."""
    matrix = stage.matrix.sorted_indices()
    is_sent = stage.is_spike & (np.bincount(matrix.indices, minlength=matrix.shape[1]) >= WIDE_FAN)
    spikes = line_tables("spikes", np.flatnonzero(is_sent), csr_array(matrix[:, is_sent].T))
    matrix.data[is_sent[matrix.indices]] = 0
    matrix.eliminate_zeros()

    is_single = np.ones(matrix.shape[0], bool)
    bands, reads, weights = [], [np.zeros(0, np.int64)], [np.zeros(0)]
    for first, last in bands_of(matrix):
        is_single[first:last] = False
        start, second, stop = matrix.indptr[[first, first + 1, last]]
        bands.append((first, last - first, second - start))
        reads.append(matrix.indices[start:second])
        weights.append(matrix.data[start:stop].reshape(last - first, -1).T.ravel())
    return {
        **spikes,
        **line_tables("rows", np.flatnonzero(is_single), matrix[is_single]),
        "cuts": even_cuts(np.diff(matrix.indptr)[is_single] + ROW_WORK, threads),
        "bands": np.array(bands, np.int64),
        "band_reads": np.concatenate(reads),
        "band_weights": np.concatenate(weights),
    }


def line_tables(name: str, places: Indices, matrix: csr_array) -> Tables:
    """Cut each row into stretches of consecutive columns."""
    matrix = matrix.sorted_indices()
    jumps = np.flatnonzero(np.diff(matrix.indices) != 1) + 1
    cuts = np.union1d(jumps, matrix.indptr)
    lines = [np.append(places, ABSENT), matrix.indptr, np.searchsorted(cuts, matrix.indptr)]
    stretches = [matrix.indices[cuts[:-1]], np.diff(cuts)]
    return {
        f"{name}.lines": np.column_stack(lines).astype(np.int64),
        f"{name}.stretches": np.column_stack(stretches).astype(np.int32),
        f"{name}.weights": matrix.data,
    }


def state_arrays(stage: Fused, float_type: type, parallel: bool) -> Iterator[StateArray]:
    """The arrays of a fused group that steps or writes can change."""
    encoders, decoders = [], []
    for block in stage.blocks:
        encoders.append(in_tiles(block.encoder_places))
        if parallel or len(block.writes) < MANY_OUTPUTS:
            decoders.append(padded(block.decoder_places).T.ravel())
        else:
            decoders.append(in_tiles(block.decoder_places.T))
    arrays = stage.neuron_places | {
        "encoders": ("encoders", np.concatenate(encoders)),
        "decoders": ("decoders", np.concatenate(decoders)),
    }
    for name, (field, places) in arrays.items():
        yield StateArray(f"{stage.name}.{name}", field, places, float_type)


def in_tiles(places: Indices) -> Indices:
    """A matrix as tiles of rows, each of which lies column by column."""
    whole = padded(places)
    return whole.reshape(len(whole) // TILE, TILE, places.shape[1]).transpose(0, 2, 1).ravel()
