"""Runs one stateful node a piece at a time, with the process that is listed for its kind."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from neurocompile.engine import anomaly, htm, layer, ssp
from neurocompile.engine.periods import Periods
from neurocompile.engine.pieces import Junction, Link, Piece, as_bit_rows, as_numbers
from neurocompile.engine.process import Arrivals, LowerLayer, Process, Setting
from neurocompile.errors import InputError, TargetError
from neurocompile.ir.anomaly import AdaptiveEncoder, AnomalyScore
from neurocompile.ir.graph import Graph
from neurocompile.ir.htm import Classifier, Encoder, Likelihood, Pooler, Predictor, SequenceMemory
from neurocompile.ir.ssp import SspEncoder
from neurocompile.ir.stateful import Stateful, recorded_type
from neurocompile.target import State

PROCESSES: dict[type[Stateful], type[Process[Any]]] = {
    Encoder: htm.EncoderProcess,
    Pooler: htm.PoolerProcess,
    SequenceMemory: layer.LayerProcess,
    Classifier: htm.ClassifierProcess,
    Predictor: htm.PredictorProcess,
    Likelihood: htm.LikelihoodProcess,
    AdaptiveEncoder: anomaly.AdaptiveProcess,
    AnomalyScore: anomaly.ScoreProcess,
    SspEncoder: ssp.SspProcess,
}


@contextmanager
def speaking_of(node: Stateful) -> Iterator[None]:
    """Put the node's name in front of an error, since the algorithms do not know it."""
    try:
        yield
    except (InputError, TargetError) as error:
        raise type(error)(f"{node.origin}: {error}") from error


def start_process(graph: Graph, node: Stateful, lower_layer: LowerLayer) -> Process[Any]:
    wanted = tuple(dict.fromkeys(edge.source_port for edge in graph.edges_from(node.name)))
    if (seed := node.seed) is None:
        seed = int(graph.random(node.name).integers(2**53))
    with speaking_of(node):
        return PROCESSES[type(node)](node, Setting(seed, wanted, lower_layer))


class StatefulDevice:
    """Runs a part that has one stateful node, joined by plain edges to inputs and probes."""

    def __init__(self, part: Graph, lower_layer: LowerLayer, sparse: Collection[str]) -> None:
        """The probes in `sparse` feed other stateful nodes, so their bits stay indices."""
        (node,) = part.all(Stateful)
        links = defaultdict(list)
        for edge in part.edges_into(node.name):
            links[edge.target_port].append((edge.source, Link(edge.transform)))
        self._junctions = {port: Junction(links[port], port in node.bit_ports) for port in links}
        self._probes = {
            edge.target: (edge.source_port, Link(edge.transform))
            for edge in part.edges_from(node.name)
        }
        self._types = {
            name: recorded_type(part, name) for name in self._probes if name not in sparse
        }
        self.node, self.process = node, start_process(part, node, lower_layer)
        wanted = self.process.setting.wanted
        self._periods = Periods(node, links, wanted) if node.period > 1 else None

    def advance(self, steps: int, inputs: Mapping[str, Any]) -> dict[str, Any]:
        arrived = {port: junction.total(inputs) for port, junction in self._junctions.items()}
        if (periods := self._periods) is None:
            results = self._work(steps, arrived)
        else:
            gathered = {port: periods.gather(port, piece) for port, piece in arrived.items()}
            count = periods.count(steps)
            results = periods.hold(steps, self._work(count, gathered) if count else {})
        outputs = {name: link.carry(results[port]) for name, (port, link) in self._probes.items()}
        for name, kind in self._types.items():
            outputs[name] = as_numbers(outputs[name], self._probes[name][1].size, kind)
        return outputs

    def _work(self, count: int, arrived: Mapping[str, Piece]) -> Mapping[str, Piece]:
        node = self.node
        pieces = {
            port: as_bit_rows(piece) if port in node.bit_ports else as_numbers(piece, 1)
            for port, piece in arrived.items()
        }
        with speaking_of(node):
            return self.process.work(Arrivals(count, pieces))

    def state(self) -> State:
        return self.process.state() | (self._periods.state() if self._periods else {})

    def restore(self, state: State) -> None:
        with speaking_of(self.node):
            self.process.restore(state)
            if self._periods:
                self._periods.restore(state)

    def close(self) -> None:
        self.process.close()
