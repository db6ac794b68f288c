"""Ranges and signals, which NIR has no fields for, as metadata of its nodes."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from neurocompile.frontends.arguments import as_range
from neurocompile.frontends.nir.parts import INTEGRATING, Diagram, Part
from neurocompile.frontends.nir.shapes import squeezed
from neurocompile.ir.nodes import Input
from neurocompile.ir.records import flatten, rebuild
from neurocompile.ir.require import require, require_range
from neurocompile.ir.signals import Noise, Sine, Steps, Table
from neurocompile.ir.values import Box
from neurocompile.maths.arrays import Array

RANGE, SIGNAL = "neurocompile_range", "neurocompile_signal"
STORABLE_SIGNALS = (Noise, Sine, Steps, Table)


def with_ranges(diagram: Diagram, ranges: Any) -> Diagram:
    way_out = "Give them by name, as in ranges={'input': (0, 5)}"
    require(isinstance(ranges, Mapping), diagram.origin, f"ranges is {ranges!r}", way_out)
    known, parts = [part.name for part in diagram.all("Input", *INTEGRATING)], dict(diagram.parts)
    for name, bounds in ranges.items():
        fault = f"{name!r} is none of its inputs and integrators"
        require(name in known, diagram.origin, fault, f"They are: {', '.join(known)}")
        part = parts[name]
        if box := range_of(part.with_metadata({RANGE: bounds})):
            parts[name] = part.with_metadata({**part.metadata, RANGE: ends_of(box)})
    return replace(diagram, parts=parts)


def ends_of(box: Box) -> Array:
    return np.stack([box.low, box.high])


def range_of(part: Part) -> Box | None:
    box = as_range(part.origin, part.metadata.get(RANGE), part.size_out)
    require_range(part.origin, box, part.size_out)
    return box


def input_of(part: Part) -> Input:
    signal = None
    if (kept := part.metadata.get(SIGNAL)) is not None:
        try:
            signal = rebuild(json.loads(kept["record"]), kept, STORABLE_SIGNALS)
        except Exception:
            signal = None
        if not isinstance(signal, STORABLE_SIGNALS):
            part.refuse(f"its metadata '{SIGNAL}' is damaged", "Remove that entry")
    return Input(
        name=part.name,
        origin=part.origin,
        size=part.size_out,
        shape=part.shape_out if len(squeezed(part.shape_out)) > 1 else (),
        range=range_of(part),
        signal=signal,
    )


def metadata_for(node: Input) -> dict[str, Any]:
    metadata: dict[str, Any] = {}
    if node.range is not None:
        metadata[RANGE] = ends_of(node.range)
    if type(node.signal) in STORABLE_SIGNALS:
        tree, pools = flatten(node.signal)
        metadata[SIGNAL] = {"record": json.dumps(tree), **pools}
    return metadata
