"""Lays a netlist's numbers out as generator/kernels.h reads them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurocompile.engine.netlist import ABSENT
from neurocompile.maths.arrays import Array, Indices
from neurocompile_brian2.stages import Fused, Linear, Stage, padded

# As in kernels.h.
TILE = 16
MANY_OUTPUTS = 12

Tables = dict[str, NDArray[Any]]


class Share(NamedTuple):
    """An array of the device that holds part of a field of the state, in an order of its own."""

    array: str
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
    shares: list[Share]


def image_of(stages: list[Stage], signals: int, float_type: type) -> Image:
    image = Image({}, [Share("signals.x", "signals", np.arange(signals), np.float64)])
    for stage in stages:
        image.fixed.update(fixed_tables(stage, float_type))
        if isinstance(stage, Fused):
            image.shares.extend(shares(stage, float_type))
    return image


def fixed_tables(stage: Stage, float_type: type) -> Tables:
    """The arrays of a stage that never change, by their names on the device."""
    if isinstance(stage, Fused):
        tables = block_tables(stage)
        tables |= {name: values.astype(float_type) for name, values in stage.constants.items()}
    else:
        tables = {"places": stage.places}
        if isinstance(stage, Linear):
            tables |= stretch_tables(stage)
    return {f"{stage.name}.{name}": table for name, table in tables.items()}


def block_tables(stage: Fused) -> Tables:
    rows = [
        (start, b.size, width // TILE, len(b.reads), len(b.writes), b.current, b.spikes, b.voltage)
        for b, start, width in zip(stage.blocks, stage.starts, stage.widths, strict=True)
    ]
    return {
        "blocks": np.array(rows, np.int64),
        "reads": np.concatenate([block.reads for block in stage.blocks]),
        "writes": np.concatenate([block.writes for block in stage.blocks]),
    }


def stretch_tables(stage: Linear) -> Tables:
    """Cut each row into stretches of consecutive columns."""
    matrix = stage.matrix.sorted_indices()
    jumps = np.flatnonzero(np.diff(matrix.indices) != 1) + 1
    cuts = np.union1d(jumps, matrix.indptr)
    stretches = np.column_stack([matrix.indices[cuts[:-1]], np.diff(cuts)])
    return {
        "row_ends": np.searchsorted(cuts, matrix.indptr[1:]),
        "stretches": stretches.astype(np.int32),
        "weights": matrix.data,
    }


def shares(stage: Fused, float_type: type) -> Iterator[Share]:
    """The arrays of a fused group that steps or writes can change."""
    encoders, decoders = [], []
    for block in stage.blocks:
        encoders.append(in_tiles(block.encoder_places))
        if len(block.writes) < MANY_OUTPUTS:
            decoders.append(padded(block.decoder_places, TILE).T.ravel())
        else:
            decoders.append(in_tiles(block.decoder_places.T))
    arrays = stage.neuron_places | {
        "encoders": ("encoders", np.concatenate(encoders)),
        "decoders": ("decoders", np.concatenate(decoders)),
    }
    for name, (field, places) in arrays.items():
        yield Share(f"{stage.name}.{name}", field, places, float_type)


def in_tiles(places: Indices) -> Indices:
    """A matrix as tiles of rows, each of which lies column by column."""
    whole = padded(places, TILE)
    return whole.reshape(len(whole) // TILE, TILE, places.shape[1]).transpose(0, 2, 1).ravel()
