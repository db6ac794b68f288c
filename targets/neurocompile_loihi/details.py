"""What a core image holds, as plain data for the report."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import Probe
from neurocompile.ir.synapses import Lowpass
from neurocompile.ir.values import Origin
from neurocompile.runtime.cut import TARGET, cut

from . import limits
from .board import Board
from .image import Image
from .lowering import Lowering
from .neurons import Membrane
from .ragged import owners
from .streams import Stream


def details_of(image: Image, circuit: Graph) -> dict[str, Any]:
    held = cut(circuit).parts[TARGET]
    parts_by_core = _parts_by_core(image.board)
    coded = dict.fromkeys(code.part for code in image.codes)
    return {
        "mesh": {
            "width": limits.MESH_WIDTH,
            "height": limits.MESH_HEIGHT,
            "cores_per_tile": limits.CORES_PER_TILE,
        },
        "limits": dict(limits.CORE_LIMITS),
        "cores": _cores(image.board, parts_by_core),
        "parts": _parts(image.board, parts_by_core),
        "membranes": {
            name: _membrane(scale.membrane, circuit.dt) for name, scale in image.scales.items()
        },
        "weights": _WeighedLowering(held).errors,
        "host_work": [f"{part}: coding as spikes" for part in coded]
        + [f"{lesson.part}: coding its error" for lesson in image.lessons]
        + [
            f"{probe.origin.part}: {'recording' if probe.limits is None else 'guarding its range'}"
            for probe in circuit.all(Probe)
        ],
    }


def _parts_by_core(board: Board) -> list[list[str]]:
    parts: list[dict[str, None]] = [{} for _ in board.cores]
    pairs = np.unique(owners(board.core_starts) * np.int64(len(board.groups)) + board.columns.group)
    for core, group in zip(*np.divmod(pairs, len(board.groups)), strict=True):
        parts[core][board.groups[group].part] = None
    return [list(own) for own in parts]


def _cores(board: Board, parts_by_core: list[list[str]]) -> list[dict[str, Any]]:
    loads = np.column_stack(board.load).tolist()
    return [
        {
            "chip": core.chip,
            "x": core.x,
            "y": core.y,
            "parts": parts,
            "load": dict(zip(board.load._fields, load, strict=True)),
        }
        for core, parts, load in zip(board.cores, parts_by_core, loads, strict=True)
    ]


def _parts(board: Board, parts_by_core: list[list[str]]) -> list[dict[str, Any]]:
    cores = Counter(part for parts in parts_by_core for part in parts)
    roles: dict[str, Counter[str]] = defaultdict(Counter)
    for group in board.groups:
        roles[group.part][group.role] += group.size
    return [
        {"part": part, "cores": cores[part], "compartments": dict(sizes)}
        for part, sizes in roles.items()
    ]


def _membrane(membrane: Membrane, dt: float) -> dict[str, float | None]:
    return {
        "tau_rc": Lowpass.with_pole(membrane.keep, dt).tau if 0 < membrane.keep < 1 else None,
        "tau_ref": membrane.resting_steps * dt,
    }


class _WeighedLowering(Lowering):
    """An image keeps only rounded weights, so the wanted ones come from lowering again."""

    def __init__(self, circuit: Graph) -> None:
        self.errors: list[dict[str, Any]] = []
        super().__init__(circuit)

    def _weigh(
        self,
        stream: Stream,
        target: str,
        weights: csr_array,
        origin: Origin,
        fan_out: csr_array | None = None,
    ) -> None:
        first = len(self._projections)
        super()._weigh(stream, target, weights, origin, fan_out)
        wanted = stream.worth @ (weights if fan_out is None else weights @ fan_out)
        error = wanted
        for word in self._projections[first:]:
            error = error - word.mantissas * 2.0 ** (limits.WEIGHT_SHIFT + word.exponent)
        if size := np.linalg.norm(wanted.data):
            self.errors.append(
                {
                    "part": origin.part,
                    "source": stream.name,
                    "target": target,
                    "error": float(np.linalg.norm(error.data) / size),
                }
            )
