"""From raw anomaly scores to how unusual they are for this stream (Ahmad et al. 2017)."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import erfc, isfinite, log, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurocompile.errors import InputError
from neurocompile.maths.htm.checks import Parameters, Saved, State

LEAST_MEAN, LEAST_VARIANCE = 0.03, 0.0003
# Values that vary less than this say nothing, and get a model under which nothing is unusual.
FLAT_VARIANCE, FLAT_MODEL = 1.5e-5, (0.5, 1000.0)
# While the tail probability stays under ALARM, all rows but the first report CONTINUED.
ALARM, CONTINUED = 1e-5, 1e-3


def log_score(likelihood: float) -> float:
    """Spread likelihoods near 1 over 0 to 1: 0.5 gives 0.03, and 0.99999 gives 0.5."""
    return log(1 - likelihood + 1e-10) / log(1e-10)


@dataclass(frozen=True)
class LikelihoodParameters(Parameters):
    """All in rows."""

    learning_period: int = 288  # left out of every fit
    probation: int = 388  # until then the likelihood is 0.5
    averaging: int = 10
    history: int = 8640
    refit_period: int = 100

    def _faults(self) -> Iterator[str]:
        yield from self._whole("learning_period", least=0)
        yield from self._whole("probation", least=self.learning_period + 1)
        yield from self._whole("averaging", "history", "refit_period", most=10**7)


class AnomalyLikelihood:
    """One minus the Gaussian tail probability of the recent mean raw score."""

    def __init__(self, parameters: LikelihoodParameters) -> None:
        parameters.check()
        self.parameters = parameters
        self.rows = 0
        self._recent: deque[float] = deque(maxlen=parameters.averaging)
        # Rings over the rows after the learning period.
        self._means, self._values = np.zeros((2, parameters.history))
        self._has_value = np.zeros(parameters.history, np.bool_)
        self._mean, self._deviation = FLAT_MODEL
        self._last_tail = 0.5

    def step(self, raw_score: float, value: float | None = None) -> float:
        """The likelihood. The stream's own `value`, if given, lets a flat stream be recognised."""
        if not 0 <= raw_score <= 1:
            raise InputError(f"the raw anomaly score is {raw_score}. Give one from 0 to 1.")
        parameters, row = self.parameters, self.rows
        self._recent.append(float(raw_score))
        mean, tail = sum(self._recent) / len(self._recent), 0.5
        if row >= parameters.probation:
            if row == parameters.probation or row % parameters.refit_period == 0:
                self._fit()
            tail = 0.5 * erfc(abs(mean - self._mean) / (self._deviation * sqrt(2)))
        if row >= parameters.learning_period:
            place = (row - parameters.learning_period) % parameters.history
            has_value = value is not None and isfinite(value)
            self._means[place], self._has_value[place] = mean, has_value
            self._values[place] = value if has_value else 0.0
        continues = tail <= ALARM and self._last_tail <= ALARM
        self.rows, self._last_tail = row + 1, tail
        return 1 - (CONTINUED if continues else tail)

    def state(self) -> State:
        filled = self._filled(self.rows)
        return {
            "rows": np.array(self.rows),
            "recent": np.array(self._recent, float),
            "means": self._means[:filled].copy(),
            "values": self._values[:filled].copy(),
            "has_value": self._has_value[:filled].copy(),
            "mean": np.array(self._mean),
            "deviation": np.array(self._deviation),
            "last_tail": np.array(self._last_tail),
        }

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        saved = Saved(state)
        rows = saved.count("rows")
        filled = self._filled(rows)
        recent = saved.real("recent", (min(rows, self.parameters.averaging),), 0, 1)
        means, values = saved.real("means", (filled,), 0, 1), saved.real("values", (filled,))
        has_value = saved.whole("has_value", (filled,), 0, 1)
        mean, last_tail = (float(saved.real(name, (), 0, 1)) for name in ("mean", "last_tail"))
        self._deviation = float(saved.real("deviation", (), sqrt(LEAST_VARIANCE)))
        self.rows, self._mean, self._last_tail = rows, mean, last_tail
        self._recent = deque(recent.tolist(), maxlen=self.parameters.averaging)
        self._means[:filled], self._values[:filled] = means, values
        self._has_value[:filled] = has_value

    def _filled(self, rows: int) -> int:
        return min(max(rows - self.parameters.learning_period, 0), self.parameters.history)

    def _fit(self) -> None:
        filled = self._filled(self.rows)
        means, values = self._means[:filled], self._values[:filled][self._has_value[:filled]]
        with np.errstate(over="ignore", invalid="ignore"):  # Huge values are simply not flat.
            is_flat = len(values) and values.var() < FLAT_VARIANCE
        if is_flat:
            self._mean, self._deviation = FLAT_MODEL
        else:
            self._mean = max(float(means.mean()), LEAST_MEAN)
            self._deviation = sqrt(max(float(means.var()), LEAST_VARIANCE))
