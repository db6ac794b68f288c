"""Reading categories and forecasts out of active cells."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import exp, isfinite, nan
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neurocompile.errors import InputError
from neurocompile.maths.arrays import Array, Indices
from neurocompile.maths.htm.bits import NO_BITS, as_bits, kernel
from neurocompile.maths.htm.checks import Parameters, Saved, State

# How far a bucket's value moves towards each new value that falls in it.
VALUE_RATE = 0.3


@dataclass(frozen=True)
class ClassifierParameters(Parameters):
    inputs: int
    buckets: int
    learning_rate: float = 0.005

    def _faults(self) -> Iterator[str]:
        yield from self._whole("inputs", "buckets")
        yield from self._positive("learning_rate")


class Classifier:
    """Softmax regression on active bits."""

    def __init__(self, parameters: ClassifierParameters) -> None:
        parameters.check()
        self.parameters = parameters
        self.weights = np.zeros((parameters.inputs, parameters.buckets))

    def infer(self, bits: ArrayLike) -> Array:
        """The probability of each bucket."""
        probabilities = np.zeros(self.parameters.buckets)
        _softmax(self.weights, as_bits(bits, len(self.weights), "the input bits"), probabilities)
        return probabilities

    def learn(self, bits: ArrayLike, bucket: int) -> None:
        buckets, rate = self.parameters.buckets, float(self.parameters.learning_rate)
        if not 0 <= bucket < buckets or bucket != int(bucket):
            raise InputError(f"there is no bucket {bucket}. Use one from 0 to {buckets - 1}.")
        bits = as_bits(bits, len(self.weights), "the input bits")
        _descend(self.weights, bits, int(bucket), rate, np.zeros(buckets))

    def state(self) -> State:
        rows = np.flatnonzero(self.weights.any(axis=1))
        return {"rows": rows, "weights": self.weights[rows]}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        saved = Saved(state)
        rows = saved.bits("rows", self.parameters.inputs)
        weights = saved.real("weights", (len(rows), self.parameters.buckets))
        self.weights[:] = 0
        self.weights[rows] = weights


@dataclass(frozen=True)
class PredictorParameters(Parameters):
    """Equal buckets cover the range; a value outside it falls in the nearer end bucket."""

    inputs: int
    minimum: float
    maximum: float
    buckets: int = 22
    horizon: int = 1  # in steps
    learning_rate: float = 0.005

    @property
    def classifier(self) -> ClassifierParameters:
        return ClassifierParameters(self.inputs, self.buckets, self.learning_rate)

    def _faults(self) -> Iterator[str]:
        yield from self.classifier._faults()
        yield from self._whole("horizon", least=0)
        yield from self._range(self.minimum, self.maximum)


class Predictor:
    """Forecasts a value `horizon` steps ahead. Use one for each horizon."""

    def __init__(self, parameters: PredictorParameters) -> None:
        parameters.check()
        self.parameters = parameters
        self.classifier = Classifier(parameters.classifier)
        self.probabilities = self.classifier.infer(NO_BITS)
        self._values: Array = np.zeros(parameters.buckets)
        self._seen: NDArray[np.bool_] = np.zeros(parameters.buckets, np.bool_)
        self._history: deque[Indices] = deque(maxlen=parameters.horizon + 1)

    def step(self, bits: ArrayLike, value: float, learn: bool = True) -> float:
        """The value of the likeliest bucket seen so far, or NaN before any.

        A value that is not finite teaches nothing.
        """
        parameters = self.parameters
        self._history.append(as_bits(bits, parameters.inputs, "the input bits"))
        if learn and isfinite(value):
            share = (value - parameters.minimum) / (parameters.maximum - parameters.minimum)
            bucket = int(min(max(share * parameters.buckets, 0), parameters.buckets - 1))
            rate = VALUE_RATE if self._seen[bucket] else 1.0
            self._values[bucket] = (1 - rate) * self._values[bucket] + rate * value
            self._seen[bucket] = True
            if len(self._history) > parameters.horizon:
                self.classifier.learn(self._history[0], bucket)
        self.probabilities = self.classifier.infer(self._history[-1])
        likeliest = (self.probabilities * self._seen).argmax()
        return float(self._values[likeliest]) if self._seen[likeliest] else nan

    def reset(self) -> None:
        """Start a new sequence: nothing is learned across the break."""
        self._history.clear()

    def state(self) -> State:
        return self.classifier.state() | {
            "values": self._values.copy(),
            "seen": self._seen.copy(),
            "probabilities": self.probabilities.copy(),
            "history": np.concatenate([NO_BITS, *self._history]),
            "history_lengths": np.array([len(bits) for bits in self._history], np.int64),
        }

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        saved, inputs, by_bucket = Saved(state), self.parameters.inputs, self._values.shape
        values, seen = saved.real("values", by_bucket), saved.whole("seen", by_bucket, 0, 1)
        probabilities = saved.real("probabilities", by_bucket, 0, 1)
        lengths = saved.whole("history_lengths", (None,), 0, inputs).astype(np.int64)
        history = saved.whole("history", (int(lengths.sum()),), 0, inputs - 1).astype(np.int64)
        self.classifier.restore(state)
        self._values, self._seen, self.probabilities = values, seen.astype(np.bool_), probabilities
        self._history.clear()
        self._history.extend(np.split(history, np.cumsum(lengths))[:-1])


@kernel
def _softmax(weights: Array, bits: Indices, result: Array) -> None:
    """`result` must come in as zeros."""
    for bit in bits:
        for bucket in range(len(result)):
            result[bucket] += weights[bit, bucket]
    highest, total = result[0], 0.0
    for score in result:
        highest = max(highest, score)
    for bucket in range(len(result)):
        result[bucket] = exp(result[bucket] - highest)
        total += result[bucket]
    for bucket in range(len(result)):
        result[bucket] /= total


@kernel
def _descend(weights: Array, bits: Indices, target: int, rate: float, error: Array) -> None:
    _softmax(weights, bits, error)
    error[target] -= 1
    for bit in bits:
        for bucket in range(len(error)):
            weights[bit, bucket] -= rate * error[bucket]
