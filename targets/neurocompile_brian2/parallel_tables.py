"""The tables of generator/parallel/kernels.h that differ from those of the serial kernels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurocompile.engine.netlist import ABSENT
from neurocompile_brian2.stages import TILE, Fused, Linear

TERMS_A_LANE = 8  # at most, as `lanes_for` shares a sum out
MOST_TERMS_A_LANE = 64


def linear_tables(stage: Linear) -> dict[str, NDArray[Any]]:
    matrix, entries = stage.matrix, stage.matrix.tocoo()
    row_read = entries.col - stage.places[0]
    reads_another = (row_read >= 0) & (row_read < len(stage.places)) & (row_read != entries.row)
    return {
        "starts": matrix.indptr.astype(np.int64),
        "columns": matrix.indices.astype(np.int32),
        "weights": matrix.data,
        "terms": usual_length(np.diff(matrix.indptr)),
        "in_place": np.array([not reads_another.any()], np.int64),
    }


def block_tables(stage: Fused) -> dict[str, NDArray[Any]]:
    tiles, outputs = [], []
    encoders_at = reads_at = decoders_at = 0
    for block, start, width in zip(stage.blocks, stage.starts, stage.widths, strict=True):
        first, reads = np.arange(0, width, TILE), len(block.reads)
        ports = block.current, block.spikes, block.voltage, block.adaptation
        fields = [
            *(np.minimum(block.size - first, TILE), encoders_at + first * reads, reads_at, reads),
            *(port if port == ABSENT else port + first for port in ports),
        ]
        tiles.append(np.column_stack(np.broadcast_arrays(*fields)))
        fields = [
            block.writes,
            decoders_at + width * np.arange(len(block.writes)),
            start,
            block.size,
        ]
        outputs.append(np.column_stack(np.broadcast_arrays(*fields)))
        encoders_at, reads_at = encoders_at + width * reads, reads_at + reads
        decoders_at += width * len(block.writes)
    all_tiles, all_outputs = (np.concatenate(rows).astype(np.int64) for rows in (tiles, outputs))
    return {
        "tiles": all_tiles,
        "outputs": all_outputs,
        "terms": usual_length(all_outputs[:, -1]),
        "has_ports": np.array([(all_tiles[:, -3:] != ABSENT).any()], np.int64),
    }


def usual_length(lengths: NDArray[Any]) -> NDArray[np.int64]:
    """All sums of a stage get the lanes that suit their mean length, unless one is far longer."""
    mean, longest = lengths.sum() // max(len(lengths), 1), lengths.max(initial=0)
    return np.array([max(mean, TERMS_A_LANE * longest // MOST_TERMS_A_LANE)], np.int64)
