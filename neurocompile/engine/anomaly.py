"""Steps an anomaly score and an adaptive encoder, on the host."""

from collections.abc import Mapping
from math import isfinite

from neurocompile.engine.pieces import Piece
from neurocompile.engine.process import Algorithm, Arrivals, column
from neurocompile.ir.anomaly import SCORE, TIME, AdaptiveEncoder, AnomalyScore
from neurocompile.ir.htm import BITS, RAW_SCORE
from neurocompile.ir.nodes import VALUE
from neurocompile.maths.anomaly import Scorer
from neurocompile.maths.arrays import Indices
from neurocompile.maths.gauge import Gauge
from neurocompile.maths.htm.bits import NO_BITS


class ScoreProcess(Algorithm[AnomalyScore]):
    def begin(self) -> Scorer:
        return Scorer(self.node.parameters)

    def work(self, arrivals: Arrivals) -> Mapping[str, Piece]:
        given = arrivals.numbers(RAW_SCORE, 0.0), arrivals.numbers(VALUE), arrivals.numbers(TIME)
        return {SCORE: column(list(map(self.algorithm.step, *given)))}

    def learned(self) -> None:
        return None


class AdaptiveProcess(Algorithm[AdaptiveEncoder]):
    def begin(self) -> Gauge:
        return Gauge()

    def work(self, arrivals: Arrivals) -> Mapping[str, Piece]:
        return {BITS: list(map(self._encode, arrivals.numbers(VALUE)))}

    def _encode(self, value: float) -> Indices:
        if not isfinite(value):
            return NO_BITS
        self.algorithm.see(value)
        return self.node.code.encode(self.algorithm.measure(value))
