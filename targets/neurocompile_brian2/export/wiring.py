"""From a circuit to a plan that has a group for each of its parts."""

import networkx as nx
import numpy as np
from scipy.sparse import csr_array, kron

from neurocompile.engine.tasks import Line, Sink, Tasks
from neurocompile.ir.graph import Graph
from neurocompile.ir.htm import SequenceMemory
from neurocompile.ir.learning import Plastic
from neurocompile.ir.neurons import Regular
from neurocompile.ir.nodes import (
    ADAPTATION,
    CURRENT,
    DECODED,
    SPIKES,
    VALUE,
    VOLTAGE,
    Input,
    NeuronGroup,
    Node,
    Probe,
    Sum,
)
from neurocompile.ir.synapses import Lowpass, discretise
from neurocompile.maths.arrays import Array, assemble, identity
from neurocompile_brian2.equations import NeuronModel, model_of
from neurocompile_brian2.export.layers import add_layer
from neurocompile_brian2.export.learning import Learner
from neurocompile_brian2.export.plan import (
    CARRYING,
    RECORDING,
    REGISTER,
    SHIFT,
    START,
    SUM,
    Code,
    Group,
    Kind,
    Plan,
    Signal,
    Term,
    Turn,
    through,
    whole,
)

INPUT = Kind("INPUT", "An input plays its rows, one a step.", "value : 1")
READOUT = Kind(
    "READOUT",
    "What is decoded from the spikes of a population.",
    "value = decoded + offset : 1",
    ports=("decoded",),
    parameters=(("offset", "1"),),
)
LOWPASS = Kind(
    "LOWPASS",
    "A synaptic filter.",
    "dvalue/dt = (arriving - value) / tau : 1",
    ports=("arriving",),
    parameters=(("tau", "second"),),
)
PLAY = Code("PLAY", "value = rows(t, i)")
INTEGRATE = Code("INTEGRATE", "")


class Wiring:
    def __init__(self, circuit: Graph, notes: dict[str, str]) -> None:
        """`notes` are comments for inputs, by name."""
        self.circuit, self.notes, self.plan = circuit, notes, Plan()
        self._tasks = tasks = Tasks(circuit)
        self._signals: dict[tuple[str, str] | Line, Signal] = {}
        self._learners: list[tuple[Plastic, Learner]] = []

        delayed = {line: self._add_line(line) for line in tasks.edges if line.steps}
        for task in nx.topological_sort(tasks.dependencies()):
            if isinstance(task, str):
                self._add_node(circuit[task])
            elif isinstance(task, Line) and task.has_state:
                self._feed_line(task, self._add_line(task), START)
        for node, learner in self._learners:
            learner.teach({port: self._terms(node, port) for port in node.inputs})
        for line, group in delayed.items():
            self._feed_line(line, group, CARRYING)

    def _add_node(self, node: Node) -> None:
        outputs: dict[str, Signal] = {}
        if isinstance(node, Input):
            about = self.notes.get(node.name, f"The {described(node)}.")
            group = self.plan.add(node.name, about, node.size, INPUT)
            group.plays, group.stands_alone = node.name, True
            outputs[VALUE] = whole(group, "value", self.plan.update(group, PLAY))
        elif isinstance(node, Sum):
            outputs[VALUE] = self._total(node, node.name, f"The {described(node)}.")
        elif isinstance(node, Probe):
            about = f"What {described(node)} records."
            self.plan.records[node.name] = self._total(node, f"{node.name} value", about, RECORDING)
        elif isinstance(node, Plastic):
            learner = Learner(self.plan, node, described(node), self.circuit.dt)
            outputs = learner.apply(self._terms(node, VALUE))
            self._learners.append((node, learner))
        elif isinstance(node, SequenceMemory):
            arrivals = {port: terms for port in node.inputs if (terms := self._terms(node, port))}
            wanted = {edge.source_port for edge in self.circuit.edges_from(node.name)}
            outputs = add_layer(self.plan, node, described(node), arrivals, wanted)
        else:
            assert isinstance(node, NeuronGroup)
            outputs = self._add_neurons(node)
        self._signals |= {(node.name, port): signal for port, signal in outputs.items()}

    def _add_neurons(self, node: NeuronGroup) -> dict[str, Signal]:
        terms = self._terms(node, CURRENT)
        if self._terms(node, VALUE):
            about = f"The value that drives {described(node)}."
            terms.append((self._total(node, f"{node.name} input", about), node.encoder_matrix()))
        model = model_of(node.neuron, self.circuit.dt)
        about = f"The {node.neurons} neurons of {described(node)}."
        if self._terms(node, VALUE):
            about += " Encoders turn a value into their drive."
        kind, values = kind_of(node, model), first_values(node, model)
        neurons = self.plan.add(node.name, about, node.neurons, kind, **values)
        step = Code(
            f"{model.title}_STEP",
            "\n".join(model.statements),
            f"One step of {model.title} neurons.",
        )
        fired = self.plan.update(neurons, step, self.plan.gather(neurons, "drive", terms))
        variable_of = {SPIKES: "spikes", VOLTAGE: "v", ADAPTATION: "adaptation"}
        outputs = {port: whole(neurons, name, fired) for port, name in variable_of.items()}
        if (node.name, DECODED) in self._tasks.used_outputs:
            about = f"The value that decoders read from the spikes of {described(node)}."
            size = len(node.offset)
            readout = self.plan.add(
                f"{node.name} readout", about, size, READOUT, offset=node.offset
            )
            decoding = outputs[SPIKES], csr_array(node.decoder_matrix().T)
            ready = self.plan.gather(readout, "decoded", [decoding])
            outputs[DECODED] = whole(readout, "value", ready)
        return outputs

    def _terms(self, node: Node, port: str) -> list[Term]:
        """All that arrives at a port."""
        terms = []
        for line in self._tasks.lines.get(Sink(node.name, port), ()):
            if line.has_state:
                terms.append((self._signals[line], identity(node.inputs[port])))
            else:
                terms += self._edge_terms(line)
        return terms

    def _edge_terms(self, line: Line) -> list[Term]:
        edges = self._tasks.edges[line]
        return [(self._signals[edge.source, edge.source_port], edge.transform) for edge in edges]

    def _total(self, node: Node, name: str, about: str, after: Turn = START) -> Signal:
        """What arrives at a node. It takes a group unless it is some signal, unchanged."""
        terms, size = self._terms(node, VALUE), node.inputs[VALUE]
        if len(terms) == 1 and terms[0][0].size == size and not (terms[0][1] - identity(size)).nnz:
            return terms[0][0]
        group = self.plan.add(name, about, size, SUM)
        return whole(group, "value", self.plan.gather(group, "value", terms, after))

    def _add_line(self, line: Line) -> Group:
        node, port, width = (
            self.circuit[line.sink.node],
            line.sink.port,
            self._tasks.width(line.sink),
        )
        role = "delay" if not line.synapse else "delayed filter" if line.steps else "filter"
        name = f"{node.name} {'' if port == VALUE else port} {role}"
        sources = dict.fromkeys(described(self.circuit[e.source]) for e in self._tasks.edges[line])
        origin = " and ".join(sources) if len(sources) < 3 else f"{len(sources)} parts"
        about = f"The {role} from {origin} to {described(node)}"
        about += "" if port == VALUE else f", at its port {port!r}"
        about += f", {line.steps} step{'s' * (line.steps > 1)} late." if line.steps else "."
        if isinstance(line.synapse, Lowpass) and line.steps <= 1:
            group = self.plan.add(name, about, width, LOWPASS, tau=line.synapse.tau)
        else:
            group = self.plan.add(name, about, width * self._register(line)[0].shape[0], REGISTER)
        self._signals[line] = Signal(group, "value", START, width)
        return group

    def _feed_line(self, line: Line, group: Group, after: Turn) -> None:
        terms, code = self._edge_terms(line), INTEGRATE
        if group.kind is REGISTER:
            entries = identity(self._tasks.width(line.sink))
            advance, take_in = (kron(matrix, entries) for matrix in self._register(line))
            terms, code = through(take_in, terms), SHIFT
            terms.append((whole(group, "value"), csr_array(advance)))
        ready = self.plan.update(group, code, self.plan.gather(group, "arriving", terms, after))
        if not line.steps:
            self._signals[line] = self._signals[line]._replace(ready=ready)

    def _register(self, line: Line) -> tuple[csr_array, csr_array]:
        """(A, B) for one entry of a line: the values that wait, oldest first, then the filter."""
        advance, take_in = discretise(line.synapse, self.circuit.dt)
        waiting, order = max(line.steps - 1, 0), len(advance)
        everything = np.arange(waiting + order)
        pieces = [
            (everything[:waiting], everything[1 : waiting + 1], identity(waiting)),
            (everything[waiting:], everything[waiting:], advance),
        ]
        entering = np.vstack([np.zeros((waiting, 1)), take_in])
        return assemble((waiting + order,) * 2, pieces), csr_array(entering)


def kind_of(node: NeuronGroup, model: NeuronModel) -> Kind:
    variables = [
        "bias : 1  # the input current J is this and the drive",
        "spikes : 1  # how many in this step",
        *(f"{name} : 1" for name in model.state),
        *(f"{name} = {formula} : 1" for name, formula in model.formulas.items()),
    ]
    return Kind(
        model.title,
        model.about,
        "\n".join(variables),
        ports=("drive",),
        parameters=tuple(model.parameters.items()),
        spikes="spikes != 0" if node.neuron.spiking else "",
    )


def first_values(node: NeuronGroup, model: NeuronModel) -> dict[str, Array]:
    """The neurons' parameters, and the state that does not start at zero."""
    own = node.neuron.base if isinstance(node.neuron, Regular) else node.neuron
    values = {name: np.asarray(getattr(own, name), float) for name in model.parameters}
    values["bias"] = node.bias
    state = {"voltage": node.voltage, "adaptation": node.adaptation}
    state["hold"] = node.neuron.first_hold(node.neurons)
    for variable, field in model.state.items():
        if (given := state[field]) is not None and given.any():
            values[variable] = given
    return values


def described(node: Node) -> str:
    """In the user's words, on one line."""
    is_guard = isinstance(node, Probe) and node.limits is not None
    return f"{'the range check of ' * is_guard}{node.origin.kind} {node.origin.name!r}"
