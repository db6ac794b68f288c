"""`program.report`: what a compile made of a model, in a few lines."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, dataclass
from html import escape
from typing import Any

from neurocompile.ir.graph import Graph
from neurocompile.ir.htm import SequenceMemory
from neurocompile.ir.learning import Plastic
from neurocompile.ir.nodes import Host, Map, NeuronGroup, Probe
from neurocompile.ir.stateful import Stateful
from neurocompile.runtime.layers import Facts, with_layers
from neurocompile.runtime.settings import Settings
from neurocompile.target import Traits


@dataclass(frozen=True)
class Report:
    model: str
    target: str
    fidelity: str
    dt: float
    neurons: int  # with the cells of sequence memories
    facts: dict[str, Any]  # the target's own
    latency: dict[str, float]  # the steps by which each probe trails the ideal
    on_host: list[str]
    notes: list[str]  # what the compiler chose or changed

    @classmethod
    def of(
        cls, circuit: Graph, settings: Settings, facts: Facts, layers: Mapping[str, Facts]
    ) -> "Report":
        """`layers` has the facts of each sequence memory that the target holds."""
        cells = sum(layer.parameters.total_cells for layer in circuit.all(SequenceMemory))
        return cls(
            model=circuit.name,
            target=settings.target,
            fidelity=settings.fidelity,
            dt=circuit.dt,
            neurons=cells + sum(group.neurons for group in circuit.all(NeuronGroup)),
            facts=with_layers(facts, layers),
            latency={p.origin.name: p.latency for p in circuit.all(Probe) if p.limits is None},
            on_host=list(dict.fromkeys(host_work(circuit, settings.context().traits, layers))),
            notes=[str(note) for note in circuit.notes],
        )

    @property
    def cores(self) -> int | None:
        """None on a target that has no cores."""
        return self.facts.get("cores")

    def as_dict(self) -> dict[str, Any]:
        """Plain data, with the target's facts among the other fields."""
        fields = asdict(self)
        return fields | fields.pop("facts")

    def rows(self, most: int = 8) -> list[tuple[str, str]]:
        """Labels and texts to print, with at most `most` of each kind."""
        latency = [f"{name}: {steps + 0.0:.1f} steps" for name, steps in self.latency.items()]
        rows = [
            ("model", self.model),
            ("target", f"{self.target} ({self.fidelity}, dt = {self.dt:g} s)"),
            ("neurons", f"{self.neurons:,}"),
            *(
                (name.replace("_", " "), f"{value:,}" if isinstance(value, int) else str(value))
                for name, value in self.facts.items()
            ),
        ]
        for label, texts in (
            ("latency", latency),
            ("on the host", self.on_host),
            ("notes", self.notes),
        ):
            rest = [f"and {len(texts) - most} more"] if len(texts) > most else []
            rows += [("" if i else label, text) for i, text in enumerate(texts[:most] + rest)]
        return rows

    def __repr__(self) -> str:
        width = max(len(label) for label, _ in self.rows())
        return "\n".join(f"{label:<{width}}  {text}" for label, text in self.rows())

    def _repr_html_(self) -> str:
        cells = (f"<th>{escape(label)}</th><td>{escape(text)}</td>" for label, text in self.rows())
        return f"<table style='text-align: left'><tr>{'</tr><tr>'.join(cells)}</tr></table>"


def host_work(circuit: Graph, traits: Traits, on_target: Collection[str]) -> Iterator[str]:
    for node in circuit.nodes:
        if isinstance(node, Stateful) and node.name in on_target:
            work = "learning" if node.learn else "choice of winner cells"
            yield f"the {work} of {node.origin.part}, whose cells and segments are on the target"
        elif isinstance(node, Host | Map | Stateful):
            yield node.origin.part
        elif isinstance(node, Plastic) and not traits.has_arithmetic:
            part = node.origin.part
            yield f"the error of {part}, whose weights are on the target" if node.is_held else part
