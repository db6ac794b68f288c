"""Writes a plan as Python: its equations, and a `build` that makes the Network."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurocompile.maths.arrays import Array
from neurocompile_brian2.export.names import Names
from neurocompile_brian2.export.paragraphs import Paragraph, Part, paragraphs, read_by
from neurocompile_brian2.export.plan import (
    CARRYING,
    LEARNING,
    RECORDING,
    START,
    Group,
    Link,
    Plan,
    Signal,
    Update,
)
from neurocompile_brian2.export.writing import WIDTH, call, comment, quantity, quoted, with_unit

PHASES = {
    START[0]: "Values pass through the model",
    RECORDING[0]: "Probes record",
    LEARNING[0]: "Weights learn",
    CARRYING[0]: "Filters and delays take in what they will give in the next step",
}

BUILD = '''\
def build(inputs: dict | None = None) -> b2.Network:
    """The network at time zero. `inputs` has rows, one a step, to play in place of those stored."""
    data = load()
    inputs = with_stored_inputs(inputs or {{}}, data)
    b2.defaultclock.dt = DT
    step = Step()  # In every time step, its work is done in the order below.

{body}
    return step.network(b2.collect())
'''


class Script:
    def __init__(self, plan: Plan, labels: dict[str, str]) -> None:
        """`labels` has the words from which each record's monitor takes its name."""
        self.data: dict[str, NDArray[Any]] = {}
        self.spans: dict[str, tuple[str, int, int]] = {}  # each record's monitor, and rows there
        self._plan, self._labels = plan, labels
        self._names, self._titles = Names(), Names(["dt", "folder", "inputs", "probes", "times"])
        self._constants: dict[tuple[str, str, str], str] = {}
        self._declared: set[Part] = set()
        self._matrices = count(1)
        parts: list[Part] = [*plan.groups, *(link for link in plan.links if link.name)]
        self.names = {part: self._names.new(part.name) for part in parts}
        self._arriving: dict[tuple[Group, str], list[Link]] = defaultdict(list)
        for link in plan.links:
            self._arriving[link.target, link.port].append(link)
        self.build = BUILD.format(body=textwrap.indent("\n".join(self._body()), "    "))

    @property
    def equations(self) -> str:
        return "\n".join(
            "\n".join([*comment(about), f"{name} = {quoted(text)}", ""])
            for (_, about, text), name in self._constants.items()
        )

    def _body(self) -> Iterator[str]:
        everything = paragraphs(self._plan)
        busy = {paragraph.part for paragraph in everything}
        for group in self._plan.groups:
            if group not in busy:  # such as a sum of nothing
                yield from self._declaration(group)
        for phase, title in PHASES.items():
            lines = [line for own in everything if own.phase == phase for line in self._work(own)]
            if phase == RECORDING[0]:
                lines += self._monitors()
            if lines:
                yield from (f"# {title} ".ljust(WIDTH, "-"), "", *lines)

    def _work(self, paragraph: Paragraph) -> Iterator[str]:
        """Each part is declared where it is first needed."""
        part = paragraph.part
        for other in (other for work in paragraph.work for other in read_by(work)):
            if other is not part:
                yield from self._declaration(other)
        if part in self._declared:
            yield from comment(part.about)
        yield from self._declaration(part)[:-1]
        for work in paragraph.work:
            if isinstance(work, Update):
                yield from self._update(work)
            elif work.name:
                yield f"step.add({self.names[work]})"
            else:
                yield from self._link(work, "step.connect")
        yield ""

    def _declaration(self, part: Part) -> list[str]:
        """With an empty line after it. Nothing, if it is declared already."""
        if part in self._declared:
            return []
        self._declared.add(part)
        if isinstance(part, Group):
            return [*comment(part.about), *self._group(part), ""]
        ends = [*self._declaration(part.source), *self._declaration(part.target)]
        return [
            *ends,
            *comment(part.about),
            *self._link(part, f"{self.names[part]} = synapses"),
            "",
        ]

    def _constant(self, title: str, about: str, text: str) -> str:
        if (title, about, text) not in self._constants:
            self._constants[title, about, text] = self._titles.new(title).upper()
        return self._constants[title, about, text]

    def _group(self, group: Group) -> Iterator[str]:
        name, kind, units = self.names[group], group.kind, dict(group.kind.parameters)
        arguments = [str(group.size), self._equations_of(group)]
        if kind.spikes:
            arguments += [f'threshold="{kind.spikes}"', 'reset=""']
        if "/dt" in kind.equations:
            arguments.append('method="exact"')
        if group.plays is not None:
            arguments.append(f'namespace={{"rows": b2.TimedArray(inputs[{group.plays!r}], DT)}}')
        yield from call(f"{name} = b2.NeuronGroup", *arguments, f'name="{name}"')
        for variable, values in group.values.items():
            if is_uniform(values):
                given = quantity(float(np.ravel(values)[0]), units.get(variable))
            else:
                given = with_unit(self._stored(f"{name}.{variable}", values), units.get(variable))
            yield f"{name}.{variable} = {given}"

    def _equations_of(self, group: Group) -> str:
        kind = group.kind
        lines = kind.equations.splitlines()
        for parameter, unit in kind.parameters:
            shared = ", shared" if is_uniform(group.values[parameter]) else ""
            lines.append(f"{parameter} : {unit} (constant{shared})")
        parts = [self._constant(kind.title, kind.about, "\n".join([*lines, ""]))] if lines else []
        for port in kind.ports:
            terms = len(self._arriving[group, port])
            parts.append(f'port("{port}", terms={terms})' if terms > 1 else f'port("{port}")')
        return (" + " if len(" + ".join(parts)) < WIDTH - 4 else "\n+ ").join(parts)

    def _stored(self, key: str, values: Array | float) -> str:
        self.data[key] = np.asarray(values)
        return f'data["{key}"]'

    def _variable(self, owner: Part, variable: str) -> str:
        """A group's attribute `spikes` is Brian2's own, and lists the neurons that fired."""
        return self.names[owner] + ('.state("spikes")' if variable == "spikes" else f".{variable}")

    def _link(self, link: Link, function: str) -> list[str]:
        siblings = self._arriving[link.target, link.port]
        term = f"_in{siblings.index(link) + 1}" if len(siblings) > 1 else ""
        source = self._variable(link.source, link.variable)
        target = f"{self.names[link.target]}.{link.port}{term}"
        entries, (rows, columns) = link.matrix.tocoo(), link.matrix.shape
        is_diagonal = rows == columns == entries.nnz and np.array_equal(entries.row, entries.col)
        if is_diagonal and is_uniform(entries.data):
            return call(function, source, target, quantity(float(entries.data[0])))
        if 2 * entries.nnz > rows * columns:
            weights, shape = entries.toarray(), f"{rows} x {columns}"
        else:
            weights = np.empty(entries.nnz, [("i", np.int32), ("j", np.int32), ("w", float)])
            weights["i"], weights["j"], weights["w"] = entries.col, entries.row, entries.data
            shape = f"{rows} x {columns}, sparse"
        stored = self._stored(f"weights {next(self._matrices)}", weights)
        return call(function, source, target, stored, remark=shape)

    def _update(self, update: Update) -> list[str]:
        name, code = self.names[update.owner], update.code
        if not code.statements:
            return [f"step.add({name}.state_updater)"]
        if len(code.statements) < 30 and "\n" not in code.statements:
            return call("step.run", name, quoted(code.statements))
        return call(
            "step.run", name, self._constant(code.title, code.about, code.statements + "\n")
        )

    def _monitors(self) -> Iterator[str]:
        """Records of one variable share a monitor."""
        records: dict[tuple[Part, str], dict[str, Signal]] = defaultdict(dict)
        for name, signal in self._plan.records.items():
            records[signal.owner, signal.variable][name] = signal
        for (owner, variable), signals in records.items():
            monitor = self._names.new(self._labels[next(iter(signals))], "_monitor")
            places = [range(own.start, own.start + own.size) for own in signals.values()]
            watched = np.unique(np.concatenate(places))
            for name, own in zip(signals, places, strict=True):
                first = int(np.searchsorted(watched, own.start))
                self.spans[name] = monitor, first, first + len(own)
            if len(watched) == owner.size:
                entries = []
            elif watched[-1] - watched[0] + 1 == len(watched):
                entries = [f"range({watched[0]}, {watched[-1] + 1})"]
            else:
                entries = [self._stored(monitor, watched)]
            yield from self._declaration(owner)
            yield from call(
                "step.record", f'"{monitor}"', self._variable(owner, variable), *entries
            )
        if records:
            yield ""


def is_uniform(values: Array | float) -> bool:
    return bool(np.all(values == np.ravel(values)[0]))
