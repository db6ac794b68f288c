"""Steps the parts around a sequence memory, which all run on the host."""

from collections.abc import Mapping

import numpy as np

from neurocompile.engine.pieces import Piece
from neurocompile.engine.process import Algorithm, Arrivals, Process, column
from neurocompile.errors import InputError
from neurocompile.ir import htm as nodes
from neurocompile.ir.nodes import VALUE
from neurocompile.ir.stateful import RESET, Ranged
from neurocompile.maths import htm
from neurocompile.target import State


def values_of(node: Ranged, arrivals: Arrivals) -> list[float]:
    values = arrivals.numbers(VALUE)
    if node.limits is not None:
        given = np.array(values)
        if len(past := given[(given < node.limits.low) | (given > node.limits.high)]):
            raise InputError(
                f"its value is {past[0]:.6g}, past the headroom {node.limits} of the range that "
                "was inferred for it.\nDeclare a range=(low, high) for it, or for its input."
            )
    return values


class EncoderProcess(Process[nodes.Encoder]):
    def work(self, arrivals: Arrivals) -> Mapping[str, Piece]:
        return {nodes.BITS: list(map(self.node.code.encode, values_of(self.node, arrivals)))}


class PoolerProcess(Algorithm[nodes.Pooler]):
    def begin(self) -> htm.SpatialPooler:
        return htm.SpatialPooler(self.node.parameters, self.setting.seed)

    def work(self, arrivals: Arrivals) -> Mapping[str, Piece]:
        columns = map(self.algorithm.step, arrivals.bits(nodes.BITS), self.learning(arrivals))
        return {nodes.COLUMNS: list(columns)}


class ClassifierProcess(Algorithm[nodes.Classifier]):
    def begin(self) -> htm.Classifier:
        return htm.Classifier(self.node.parameters)

    def work(self, arrivals: Arrivals) -> Mapping[str, Piece]:
        rows = []
        given = arrivals.bits(nodes.BITS), arrivals.numbers(nodes.LABEL), self.learning(arrivals)
        for bits, label, learn in zip(*given, strict=True):
            rows.append(self.algorithm.infer(bits))
            if learn and not np.isnan(label):
                self.algorithm.learn(bits, label)
        return {nodes.PROBABILITIES: np.array(rows), nodes.LABEL: column(np.argmax(rows, axis=1))}


class PredictorProcess(Algorithm[nodes.Predictor]):
    def begin(self) -> htm.Predictor:
        return htm.Predictor(self.node.parameters)

    def start_from(self, learned: State) -> None:
        self.restore(learned)
        self.algorithm.reset()

    def work(self, arrivals: Arrivals) -> Mapping[str, Piece]:
        predictor, forecasts, rows = self.algorithm, [], []
        for bits, value, learn, reset in zip(
            arrivals.bits(nodes.BITS),
            values_of(self.node, arrivals),
            self.learning(arrivals),
            arrivals.switches(RESET),
            strict=True,
        ):
            if reset:
                predictor.reset()
            forecasts.append(predictor.step(bits, value, learn))
            rows.append(predictor.probabilities.copy())
        middle = (predictor.parameters.minimum + predictor.parameters.maximum) / 2
        forecast = np.nan_to_num(np.clip(forecasts, *self.node.extent(nodes.FORECAST)), nan=middle)
        return {nodes.FORECAST: column(forecast), nodes.PROBABILITIES: np.array(rows)}


class LikelihoodProcess(Algorithm[nodes.Likelihood]):
    def begin(self) -> htm.AnomalyLikelihood:
        return htm.AnomalyLikelihood(self.node.parameters)

    def work(self, arrivals: Arrivals) -> Mapping[str, Piece]:
        given = arrivals.numbers(nodes.RAW_SCORE, 0.0), arrivals.numbers(VALUE)
        likelihoods = list(map(self.algorithm.step, *given))
        scores = list(map(htm.log_score, likelihoods))
        return {nodes.LIKELIHOOD: column(likelihoods), nodes.LOG_SCORE: column(scores)}

    def learned(self) -> None:
        return None
