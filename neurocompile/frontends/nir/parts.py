"""A NIR graph as plain data, with its nested graphs laid flat."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any, NoReturn

import networkx as nx
import numpy as np

from neurocompile.errors import ModelError
from neurocompile.ir.require import MOST_NEURONS, require_count, require_finite
from neurocompile.ir.values import Origin
from neurocompile.maths.arrays import Array
from neurocompile.memory import require_memory

Shape = tuple[int, ...]

# The fields that hold a number for each element, with the value of those that may be left out.
FIRING = {"v_threshold": None, "v_reset": 0.0}
LEAKY = {"tau": None, "r": None, "v_leak": None}
CURRENT_BASED = {"tau_syn": None, "tau_mem": None, "r": None, "v_leak": None, "w_in": 1.0}
ELEMENTWISE: dict[str, Mapping[str, float | None]] = {
    "I": {"r": None},
    "IF": {"r": None} | FIRING,
    "LI": LEAKY,
    "LIF": LEAKY | FIRING,
    "CubaLI": CURRENT_BASED,
    "CubaLIF": CURRENT_BASED | FIRING,
    "Threshold": {"threshold": None},
    "Scale": {"scale": None},
    "Delay": {"delay": None},
}
SPIKING = ("IF", "LIF", "CubaLIF", "Threshold")
RESETTING = ("IF", "LIF", "CubaLIF")
INTEGRATING = ("I", "LI", "CubaLI")
WEIGHTED = ("Linear", "Affine")
CONVOLVING = {"Conv1d": 1, "Conv2d": 2}  # their spatial axes
POOLING = ("SumPool2d", "AvgPool2d")
PASSING = ("Input", "Output", "Identity", "Flatten")
KINDS = (*ELEMENTWISE, *WEIGHTED, *CONVOLVING, *POOLING, *PASSING)

AGAIN = "Export the graph again, or mend that node"
BYTES_AN_ELEMENT = 200  # for its parameters, and its rows in matrices


@dataclass(frozen=True, eq=False)
class Part:
    """A NIR node. Nothing in `fields` is trusted until it has been asked for."""

    name: str
    kind: str
    fields: Mapping[str, Any]
    source: str = ""  # the file
    shape_in: Shape = ()
    shape_out: Shape = ()

    @property
    def origin(self) -> Origin:
        return Origin(f"{self.kind} node", self.name, self.source)

    @property
    def metadata(self) -> Mapping[str, Any]:
        return metadata_of(self.fields)

    @property
    def size_in(self) -> int:
        return prod(self.shape_in)

    @property
    def size_out(self) -> int:
        return prod(self.shape_out)

    def with_metadata(self, metadata: Mapping[str, Any]) -> "Part":
        return replace(self, fields={**self.fields, "metadata": metadata})

    def refuse(self, fault: str, way_out: str = AGAIN) -> NoReturn:
        raise ModelError(f"{self.origin}: {fault}.\n{way_out}.")

    def has(self, name: str) -> bool:
        return self.fields.get(name) is not None

    def numbers(self, name: str, default: float | None = None) -> Array:
        given = self.fields[name] if self.has(name) else default
        if given is None:
            self.refuse(f"it has no {name}")
        try:
            values = np.asarray(given)
        except (ValueError, TypeError, RuntimeError):
            self.refuse(f"its {name} is not an array")
        if values.dtype.kind not in "biuf" or not values.size:
            self.refuse(f"its {name} holds no real numbers")
        require_finite(self.origin, f"its {name}", values)
        return values.astype(float, copy=False)

    def counts(self, name: str, length: int | None = None, least: int = 1) -> Shape:
        """Whole numbers. One alone stands for all `length` of them."""
        values = self.numbers(name).ravel()
        if np.any((values % 1 != 0) | (values < least) | (values > MOST_NEURONS)):
            way_out = f"Use whole numbers from {least} to {MOST_NEURONS:,}"
            self.refuse(f"its {name} is {values[:8].tolist()}", way_out)
        if length is not None and len(values) not in (1, length):
            self.refuse(f"its {name} has {len(values)} entries", f"Give it {length}")
        return tuple(int(value) for value in np.resize(values, length or len(values)))

    def parameters(self) -> dict[str, Array]:
        """Its elementwise fields, as they are given."""
        return {name: self.numbers(name, usual) for name, usual in ELEMENTWISE[self.kind].items()}

    def each(self, name: str) -> Array:
        """An elementwise field, as a flat vector with an entry for every element."""
        values = self.numbers(name, ELEMENTWISE[self.kind][name])
        is_whole = values.size == self.size_in
        return (values if is_whole else np.broadcast_to(values, self.shape_in)).ravel()

    def require_room(self) -> None:
        for size in (self.size_in, self.size_out):
            require_count(self.origin, "its size", size)
            require_memory(BYTES_AN_ELEMENT * size, str(self.origin), "Make it smaller")


@dataclass(frozen=True, eq=False)
class Diagram:
    """Parts, and the links between their names. What arrives at a part is added up."""

    name: str
    parts: dict[str, Part]
    links: nx.DiGraph
    metadata: Mapping[str, Any] = field(default_factory=dict)
    nested_metadata: dict[str, Mapping[str, Any]] = field(default_factory=dict)  # by graph

    @property
    def origin(self) -> Origin:
        return Origin("NIR graph", self.name)

    def all(self, *kinds: str) -> list[Part]:
        return [part for part in self.parts.values() if part.kind in kinds]


def metadata_of(fields: Mapping[str, Any]) -> Mapping[str, Any]:
    return given if isinstance(given := fields.get("metadata"), Mapping) else {}
