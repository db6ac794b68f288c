"""What an export cannot hold: it is refused by name, or left as an input on request."""

from dataclasses import replace
from typing import Any

from neurocompile.errors import TargetError
from neurocompile.ir.graph import Graph
from neurocompile.ir.htm import KILL_CELLS, KILL_SHARE, SequenceMemory
from neurocompile.ir.learning import MEMORY, Plastic
from neurocompile.ir.nodes import VALUE, Host, Input, Map, NeuronGroup, Node, Probe, Sum

RUN_INSTEAD = "run the model with target 'brian2' and no export"


def is_hosted(node: Node) -> bool:
    return not isinstance(node, Input | Probe | Sum | NeuronGroup | Plastic | SequenceMemory)


def require_portable(circuit: Graph) -> None:
    for node in circuit.nodes:
        if is_hosted(node):
            work = "calls Python" if isinstance(node, Host | Map) else "runs on the host"
            raise TargetError(
                f"{node.origin}: it {work}, which a Brian2 export cannot hold.\n"
                f"Export with the option host=inputs to leave an input in its place, "
                f"or {RUN_INSTEAD}."
            )
        if isinstance(node, SequenceMemory) and node.learn:
            raise TargetError(
                f"{node.origin}: it grows synapses as it learns, which a Brian2 export cannot do.\n"
                f"Train it and export stepper.learned_model(frozen=True), or {RUN_INSTEAD}."
            )
    for edge in circuit.edges:
        source, target = circuit[edge.source], circuit[edge.target]
        if isinstance(target, SequenceMemory) and edge.target_port in (KILL_CELLS, KILL_SHARE):
            raise port_refusal(target, edge.target_port)
        is_drawn = isinstance(source, SequenceMemory) and edge.source_port == "winner_cells"
        if is_drawn or (isinstance(source, Plastic) and edge.source_port.startswith(MEMORY)):
            raise port_refusal(source, edge.source_port)


def port_refusal(node: Node, port: str) -> TargetError:
    return TargetError(
        f"{node.origin}: the host serves its port {port!r}, which a Brian2 export cannot hold.\n"
        f"Leave that port unconnected, or {RUN_INSTEAD}."
    )


def with_inputs_for_hosts(circuit: Graph) -> tuple[Graph, dict[str, str]]:
    """An input for each output of a part of the host, and the comments that mark them.

    A function's argument stays, as a sum. Inputs that fed only the host go.
    """
    hosted = {node.name: node for node in circuit.nodes if is_hosted(node)}
    taken = {node.name for node in circuit.nodes} - hosted.keys()

    def free(name: str) -> str:
        while name in taken:
            name += "'"
        taken.add(name)
        return name

    stand_ins: dict[tuple[str, str], Input] = {}
    arguments: dict[str, Sum] = {}
    edges, notes = [], {}
    for edge in circuit.edges:
        if target := hosted.get(edge.target):
            is_given = edge.source in hosted or isinstance(circuit[edge.source], Input)
            if is_given or not isinstance(target, Host | Map):
                continue
            if edge.target not in arguments:
                origin = replace(target.origin, kind=f"the argument of {target.origin.kind}")
                name = free(f"{target.name} argument")
                arguments[edge.target] = Sum(name=name, origin=origin, size=target.size_in)
            edge = replace(edge, target=arguments[edge.target].name)
        if source := hosted.get(edge.source):
            if (key := (edge.source, port := edge.source_port)) not in stand_ins:
                name = free(source.name if len(source.outputs) == 1 else f"{source.name}.{port}")
                bounds: dict[str, Any] = (
                    {"range": source.range, "limits": source.limits}
                    if isinstance(source, Host)
                    else {}
                )
                stand_ins[key] = Input(
                    name=name, origin=source.origin, size=source.outputs[port], **bounds
                )
                notes[name] = (
                    f"STAND-IN for {source.origin.kind} {source.origin.name!r}.\n"
                    f"Give what it would compute as the input {name!r}, or write it here."
                )
            edge = replace(edge, source=stand_ins[key].name, source_port=VALUE)
        edges.append(edge)
    idle = {edge.source for edge in circuit.edges} - {edge.source for edge in edges}
    kept = [
        node
        for node in circuit.nodes
        if node.name not in hosted and not (isinstance(node, Input) and node.name in idle)
    ]
    return circuit.with_parts([*kept, *stand_ins.values(), *arguments.values()], edges), notes
