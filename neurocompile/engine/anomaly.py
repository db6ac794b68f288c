"""Steps an anomaly score, on the host."""

from collections.abc import Mapping
from typing import Any

from neurocompile.engine.htm import Algorithm, column
from neurocompile.engine.pieces import Piece
from neurocompile.engine.process import Arrivals, Process
from neurocompile.ir.anomaly import SCORE, TIME, AnomalyScore
from neurocompile.ir.htm import RAW_SCORE
from neurocompile.ir.nodes import VALUE
from neurocompile.ir.stateful import Stateful
from neurocompile.maths.anomaly import Scorer


class ScoreProcess(Algorithm[AnomalyScore]):
    def begin(self) -> Scorer:
        return Scorer(self.node.parameters)

    def work(self, arrivals: Arrivals) -> Mapping[str, Piece]:
        given = arrivals.numbers(RAW_SCORE, 0.0), arrivals.numbers(VALUE), arrivals.numbers(TIME)
        return {SCORE: column(list(map(self.algorithm.step, *given)))}

    def learned(self) -> None:
        return None


PROCESSES: dict[type[Stateful], type[Process[Any]]] = {AnomalyScore: ScoreProcess}
