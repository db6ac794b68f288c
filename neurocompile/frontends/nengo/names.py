"""Names for the objects of a network: their labels, else the attributes that hold them."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

import nengo
from nengo.connection import LearningRule
from nengo.ensemble import Neurons

from neurocompile.ir.graph import INNER_MARK
from neurocompile.ir.values import Origin

# What a probe reads if it is not told.
USUAL_ATTRIBUTES = ("decoded_output", "output")


class Names:
    """Probes have names of their own: one may be called as the object that it reads."""

    def __init__(self, network: nengo.Network) -> None:
        self._attributes: dict[int, str] = {}
        self.origins: dict[Any, Origin] = {}
        members = list(self._members(network, ""))
        uses = Counter(own for _, _, own in members)
        taken: set[str] = set()
        for member, path, own in members:
            kind = "ensemble" if isinstance(member, nengo.Ensemble) else "node"
            is_clear = uses[own] == 1 and self._given(member)
            self.origins[member] = Origin(kind, unused(own if is_clear else path + own, taken))
        for connection in network.all_connections:
            ends = f"{self._of(connection.pre_obj)} -> {self._of(connection.post_obj)}"
            name = unused(self._given(connection) or ends, taken)
            self.origins[connection] = Origin("connection", name)
        taken = {"t"}  # A saved result keeps its times under that name.
        for probe in sorted(network.all_probes, key=lambda probe: not self._given(probe)):
            attribute = "" if probe.attr in USUAL_ATTRIBUTES else f".{probe.attr}"
            name = self._given(probe) or self._of(probe.obj) + attribute
            self.origins[probe] = Origin("probe", unused(name, taken))

    def _members(self, network: nengo.Network, path: str) -> Iterator[tuple[Any, str, str]]:
        """Each ensemble and node, the path of its network, and what it is called there."""
        attributes = {id(value): name for name, value in vars(network).items() if name[0] != "_"}
        self._attributes = attributes | self._attributes
        for kind, members in (("ensemble", network.ensembles), ("node", network.nodes)):
            for number, member in enumerate(members, 1):
                yield member, path, self._given(member) or f"{kind}{number}"
        taken: set[str] = set()
        for inner in network.networks:
            name = unused(self._given(inner) or type(inner).__name__.lower(), taken)
            yield from self._members(inner, f"{path}{name}.")

    def _given(self, member: Any) -> str:
        name = str(member.label or "").strip() or self._attributes.get(id(member), "")
        return name.replace(INNER_MARK, ".")

    def _of(self, end: Any) -> str:
        if isinstance(end, Neurons):
            return f"{self._of(end.ensemble)}.neurons"
        if isinstance(end, LearningRule):
            return f"{self._of(end.connection)}.{type(end.learning_rule_type).__name__}"
        return self.origins[end].name if end in self.origins else str(end)


def label_after(network: nengo.Network, variables: Mapping[str, Any]) -> None:
    """Give each object that has no label the name of a variable that holds it."""
    members = {id(member) for member in network.all_objects}
    for name, value in variables.items():
        if id(value) in members and value.label is None and not name.startswith("_"):
            value.label = name


def unused(name: str, taken: set[str]) -> str:
    """The name, with a number if it needs one. It is then taken."""
    if name in taken:
        name = next(numbered for n in count(2) if (numbered := f"{name}_{n}") not in taken)
    taken.add(name)
    return name
