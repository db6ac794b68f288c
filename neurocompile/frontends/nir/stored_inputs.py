"""An input's range and signal, which NIR has no fields for, as metadata of its node."""

import json
from dataclasses import replace
from typing import Any

from neurocompile.frontends.nir.parts import Part
from neurocompile.ir.nodes import Input
from neurocompile.ir.records import flatten, rebuild
from neurocompile.ir.signals import Noise, Sine, Steps, Table
from neurocompile.ir.values import Box, Origin

KEY = "neurocompile"
STORABLE_SIGNALS = (Noise, Sine, Steps, Table)


def metadata_for(node: Input) -> dict[str, Any]:
    signal = node.signal if type(node.signal) in STORABLE_SIGNALS else None
    if signal is None and node.range is None:
        return {}
    plain = Origin("input", node.name)
    record = Input(name=node.name, origin=plain, size=node.size, range=node.range, signal=signal)
    tree, pools = flatten(record)
    return {KEY: {"record": json.dumps(tree), **pools}}


def input_of(part: Part) -> Input:
    node = Input(name=part.name, origin=part.origin, size=part.size_out)
    if (kept := part.metadata.get(KEY)) is None:
        return node
    try:
        record = rebuild(json.loads(kept["record"]), kept, (Input, Origin, Box, *STORABLE_SIGNALS))
        return replace(node, range=record.range, signal=record.signal)
    except Exception:
        part.refuse(f"its metadata '{KEY}' is damaged", "Remove that entry")
