"""The handles that the builder gives out, to connect and to probe."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from neurocompile.errors import ModelError
from neurocompile.ir.nodes import CURRENT, SPIKES, STATE, VALUE, VOLTAGE, Node
from neurocompile.ir.sizes import require_numbers
from neurocompile.maths.arrays import Indices, placement, selection


class UnknownPort(ModelError, AttributeError):
    """Also an AttributeError, so that `hasattr` works on a handle."""


@dataclass(frozen=True, eq=False)
class Port:
    """A node's value, or another of its faces. Index it to take only some entries."""

    node: Node
    output: str = VALUE
    input: str = VALUE
    per_second: bool = False
    keys: tuple[Any, ...] = ()

    @classmethod
    def of(cls, node: Node) -> "Port":
        return cls(node, node.main_output, node.main_input)

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def neurons(self) -> "Port":
        """Takes a current for each neuron, in units of the radius; gives activities in Hz."""
        return self._face(SPIKES, CURRENT, per_second=True)

    @property
    def spikes(self) -> "Port":
        """Gives the number of spikes that each neuron fires in a step."""
        return self._face(SPIKES, SPIKES)

    @property
    def voltage(self) -> "Port":
        """Gives each neuron's voltage, with 1 at the threshold."""
        return self._face(VOLTAGE, VOLTAGE)

    @property
    def state(self) -> "Port":
        """Gives x, of an LTI block."""
        return self._face(STATE, STATE)

    def __getattr__(self, name: str) -> "Port":
        """Any other port of the node, such as `layer.predicted_columns`."""
        if name.startswith("_"):
            raise AttributeError(name)
        ports = self.node.inputs | self.node.outputs
        if name not in ports:
            raise UnknownPort(f"{self.node.origin} has no {name}.\nIt has: {', '.join(ports)}.")
        return self._face(name, name)

    def __getitem__(self, key: Any) -> "Port":
        return replace(self, keys=(*self.keys, key))

    # Indexing never fails at once, so Python's way to iterate would never end.
    __iter__ = None

    def __repr__(self) -> str:
        face = "neurons" if self.per_second else self.output
        picked = "" if face == self.node.main_output else f".{face}"
        return f"<{self.node.origin.part}{picked}{''.join(f'[{key!r}]' for key in self.keys)}>"

    def _face(self, output: str, input: str, per_second: bool = False) -> "Port":
        if self.keys:
            raise ModelError(
                f"{self.node.origin}: a slice of its dimensions has no {output} of its own.\n"
                f"Slice afterwards, as in x.{output}[:2]."
            )
        return Port(self.node, output, input, per_second)

    def given(self) -> Indices:
        """The entries of the node's output that this handle stands for."""
        return self._entries(self.node.outputs, self.output, "gives")

    def taken(self) -> Indices:
        """Likewise, of its input."""
        return self._entries(self.node.inputs, self.input, "takes")

    def reader(self, dt: float) -> csr_array:
        """The matrix from all that the node gives to what this handle stands for."""
        picked = selection(self.given(), self.node.outputs[self.output])
        return picked / dt if self.per_second else picked

    def writer(self) -> csr_array:
        """The matrix from what this handle stands for to all that the node takes."""
        return placement(self.taken(), self.node.inputs[self.input])

    def _entries(self, sizes: dict[str, int], port: str, verb: str) -> Indices:
        if not sizes.get(port):
            ports = ", ".join(name for name, size in sizes.items() if size) or "nothing"
            raise ModelError(f"{self.node.origin} {verb} no {port}.\nIt {verb}: {ports}.")
        require_numbers(self.node.origin, f"a connection of its {port}", sizes[port], each=100)
        entries: Indices = np.arange(sizes[port])
        for key in self.keys:
            try:
                chosen = np.ravel(entries[key])
            except (IndexError, TypeError):
                chosen = entries[:0]
            if not chosen.size:
                raise ModelError(
                    f"{self.node.origin}: the index {key!r} picks none of its {len(entries)} "
                    f"entries.\nUse indices from 0 to {len(entries) - 1}."
                )
            entries = chosen
        return entries
