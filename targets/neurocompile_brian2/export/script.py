"""Writes a plan as Python: its equations, and a `build` that makes the Network."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurocompile.maths.arrays import Array
from neurocompile_brian2.export.names import Names, printable
from neurocompile_brian2.export.plan import (
    CARRYING,
    LEARNING,
    RECORDING,
    START,
    Code,
    Group,
    Link,
    Plan,
    Signal,
    Turn,
)

WIDTH = 100
PHASES = {
    START[0]: "Values pass through the model.",
    RECORDING[0]: "Probes record.",
    LEARNING[0]: "Weights learn.",
    CARRYING[0]: "Filters and delays take in what they give in the next step.",
}

BUILD = '''\
def build(inputs: dict | None = None) -> b2.Network:
    """The network at time zero. `inputs` has rows, one a step, to play in place of those stored."""
    data = load()
    inputs = with_stored_inputs(inputs or {{}}, data)
    b2.defaultclock.dt = DT

{groups}    # One step, in order.
    work = [
{work}
    ]
    return in_order(b2.collect(), work)
'''


class Script:
    def __init__(self, plan: Plan, labels: dict[str, str]) -> None:
        """`labels` has the words from which each record's monitor takes its name."""
        self.data: dict[str, NDArray[Any]] = {}
        self.spans: dict[str, tuple[str, int, int]] = {}  # each record's monitor, and rows there
        self._plan, self._names, self._titles = plan, Names(), Names(["dt", "inputs", "probes"])
        self._constants: dict[tuple[str, str, str], str] = {}
        self.names: dict[Group | Link, str] = {g: self._names.new(g.name) for g in plan.groups}
        self._totals: dict[Link, str] = {}
        self._ports: dict[Group, dict[str, list[Link]]] = defaultdict(lambda: defaultdict(list))
        for link in plan.links:
            ends = f"{self.names[link.source][:22]} to {self.names[link.target][:22]}"
            self.names[link] = self._names.new(link.name or ends)
            self._ports[link.target][link.port].append(link)

        groups = [line for group in plan.groups for line in (*self._group(group), "")]
        for link in (link for link in plan.links if link.name):
            groups += ["# These weights learn.", *self._link(link, f"{self.names[link]} = "), ""]
        work = [*self._work(labels)]
        self.build = BUILD.format(groups=indented(groups, 4), work=indented(work, 8).rstrip())

    @property
    def equations(self) -> str:
        return "\n".join(
            "\n".join([*comment(about), f"{name} = {quoted(text)}", ""])
            for (_, about, text), name in self._constants.items()
        )

    def _constant(self, title: str, about: str, text: str) -> str:
        if (title, about, text) not in self._constants:
            self._constants[title, about, text] = self._titles.new(title).upper()
        return self._constants[title, about, text]

    def _group(self, group: Group) -> Iterator[str]:
        name, kind, units = self.names[group], group.kind, dict(group.kind.parameters)
        lines = kind.equations.splitlines()
        for parameter, unit in units.items():
            shared = ", shared" * is_uniform(group.values[parameter])
            lines.append(f"{parameter} : {unit} (constant{shared})")
        parts = [self._constant(kind.title, kind.about, "\n".join([*lines, ""]))] if lines else []
        channels = Names(())
        for port in kind.ports:
            links = self._ports[group][port]
            terms = [channels.new(self.names[link.source], "_in") for link in links]
            terms = terms if len(terms) > 1 else []
            self._totals |= dict(zip(links, terms or [port], strict=False))
            parts.append("port({})".format(", ".join(f'"{word}"' for word in (port, *terms))))
        equations = " + ".join(parts)
        if len(equations) > WIDTH - 9:
            equations = "\n+ ".join(parts)

        arguments = [str(group.size), equations]
        if kind.spikes:
            arguments += [f'threshold="{kind.spikes}"', 'reset=""']
        if "/dt" in kind.equations:
            arguments.append('method="exact"')
        if group.plays is not None:
            arguments.append(f'namespace={{"rows": b2.TimedArray(inputs[{group.plays!r}], DT)}}')
        yield from comment(group.about)
        yield from call(f"{name} = b2.NeuronGroup", [*arguments, f'name="{name}"'], WIDTH - 4)
        for variable, values in group.values.items():
            yield f"{name}.{variable} = " + self._value(name, variable, values, units.get(variable))

    def _value(self, owner: str, variable: str, values: Array | float, unit: str | None) -> str:
        if is_uniform(values):
            return quantity(float(np.ravel(values)[0]), unit)
        self.data[f"{owner}.{variable}"] = np.asarray(values)
        return f'data["{owner}.{variable}"]' + ("" if unit in (None, "1") else f" * b2.{unit}")

    def _link(self, link: Link, head: str = "") -> list[str]:
        name, entries = self.names[link], link.matrix.tocoo()
        is_one_to_one = link.source.size == link.target.size == entries.nnz
        is_one_to_one = is_one_to_one and np.array_equal(entries.row, entries.col)
        arguments = [f'"{name}"', self.names[link.source], f'"{link.variable}"']
        arguments += [self.names[link.target], f'"{self._totals[link]}"']
        if is_one_to_one and is_uniform(entries.data):
            arguments.append(f"gain={quantity(float(entries.data[0]), None)}")
        else:
            fields = [("i", np.int32), ("j", np.int32), ("w", float)]
            self.data[name] = table = np.empty(entries.nnz, fields)
            table["i"], table["j"], table["w"] = entries.col, entries.row, entries.data
        return call(f"{head}connect", arguments, WIDTH - 9)

    def _update(self, owner: Group | Link, code: Code) -> list[str]:
        if not code.statements:
            return [f"{self.names[owner]}.state_updater"]
        is_short = len(code.statements) < 30 and "\n" not in code.statements
        text = quoted(code.statements) if is_short else None
        text = text or self._constant(code.title, "", code.statements + "\n")
        return call(f"{self.names[owner]}.run_regularly", [text], WIDTH - 9)

    def _monitors(self, labels: dict[str, str]) -> Iterator[list[str]]:
        """Records of one variable share a monitor."""
        records: dict[tuple[Group | Link, str], dict[str, Signal]] = defaultdict(dict)
        for name, signal in self._plan.records.items():
            records[signal.owner, signal.variable][name] = signal
        for (owner, variable), signals in records.items():
            monitor = self._names.new(labels[next(iter(signals))], "_monitor")
            places = [
                range(signal.start, signal.start + signal.size) for signal in signals.values()
            ]
            watched = np.unique(np.concatenate(places))
            for name, own in zip(signals, places, strict=True):
                first = int(np.searchsorted(watched, own.start))
                self.spans[name] = monitor, first, first + len(own)
            if watched[-1] - watched[0] + 1 == len(watched):
                record = f"range({watched[0]}, {watched[-1] + 1})"
            else:
                self.data[monitor], record = watched, f'data["{monitor}"]'
            arguments = [self.names[owner], f'"{variable}"', record, f'name="{monitor}"']
            yield call("b2.StateMonitor", arguments, WIDTH - 9)

    def _work(self, labels: dict[str, str]) -> Iterator[str]:
        items: list[tuple[Turn, list[str]]] = [
            (link.turn, [self.names[link]] if link.name else self._link(link))
            for link in self._plan.links
        ]
        items += [(turn, self._update(owner, code)) for owner, code, turn in self._plan.updates]
        items += [((RECORDING[0], len(items)), lines) for lines in self._monitors(labels)]
        items.sort(key=lambda item: item[0])
        for phase, own in groupby(items, lambda item: item[0][0]):
            yield f"# {PHASES[phase]}"
            for _, lines in own:
                yield from (*lines[:-1], f"{lines[-1]},")


def is_uniform(values: Array | float) -> bool:
    return bool(np.all(values == np.ravel(values)[0]))


def quantity(value: float, unit: str | None) -> str:
    """Python that gives exactly this number."""
    if unit == "second" and (short := float(f"{1000 * value:.12g}")) * 0.001 == value:
        value, unit = short, "ms"
    number = repr(value).removesuffix(".0").replace("inf", "np.inf")
    return number if unit in (None, "1") else f"{number} * b2.{unit}"


def quoted(code: str) -> str:
    return f'"""\n{code}"""' if "\n" in code else f'"{code}"'


def comment(text: str) -> list[str]:
    return [f"# {printable(line)}" for line in text.split("\n") if line]


def call(function: str, arguments: list[str], width: int) -> list[str]:
    """On one line if it fits, or on three, or else with a line for each argument."""
    joined = ", ".join(arguments)
    if "\n" not in joined and len(f"{function}({joined})") <= width:
        return [f"{function}({joined})"]
    is_short = "\n" not in joined and len(joined) + 4 <= width
    lines = [joined] if is_short else "".join(f"{each},\n" for each in arguments).splitlines()
    return [f"{function}(", *(f"    {line}" for line in lines), ")"]


def indented(lines: list[str], depth: int) -> str:
    return "".join(f"{' ' * depth * bool(line)}{line}\n" for line in lines)
