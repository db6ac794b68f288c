"""From a sequence memory's raw score, and the series itself, to one anomaly score a row."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import inf, isfinite
from sys import float_info
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurocompile.maths.htm.checks import Parameters, Saved, State, restore_parts, state_of_parts
from neurocompile.maths.htm.likelihood import AnomalyLikelihood, LikelihoodParameters, log_score
from neurocompile.maths.novelty import GaugedNovelty, NoveltyParameters

# As in the Numenta Anomaly Benchmark.
PROBATION_SHARE, LONGEST_PROBATION = 0.15, 750
RANGE_MARGIN = 0.05
NO_RANGE = float_info.max, -float_info.max
# An alarm breaks the quiet after another only if its evidence is this many times as strong.
ESCALATION = 3.0


def probation_of(rows: int | None) -> int:
    """The first rows of a series, from which a detector only learns."""
    if rows is None:
        return LONGEST_PROBATION
    return min(max(int(PROBATION_SHARE * rows), 1), LONGEST_PROBATION)


@dataclass(frozen=True)
class ScoreParameters(Parameters):
    # A range in which no value is a glitch.
    minimum: float | None = None
    maximum: float | None = None
    rows: int | None = None  # the series' length, which sets the probation; None if not known
    novelty: bool = True  # without it, the score is the likelihood's log score
    range_rule: bool = False
    alarm_level: float = 2.5  # the evidence that scores 0.5
    quiet_rows: int = 100

    @property
    def ends(self) -> tuple[float, ...]:
        return tuple(end for end in (self.minimum, self.maximum) if end is not None)

    def _faults(self) -> Iterator[str]:
        if self.ends:
            yield from self._range(self.ends[0], self.ends[-1])
        if self.rows is not None:
            yield from self._whole("rows", most=2**62)
        yield from self._positive("alarm_level")
        yield from self._whole("quiet_rows", least=0)


class RangeRule:
    """Fires on a value well outside all the earlier ones, or all the earlier ordinary ones."""

    def __init__(self) -> None:
        # The lowest and highest of all values, and of those that were no glitch.
        self._ranges = [NO_RANGE, NO_RANGE]

    def step(self, value: float, is_glitch: bool) -> bool:
        fires = False
        for index, (low, high) in enumerate(self._ranges[: 1 if is_glitch else 2]):
            margin = RANGE_MARGIN * (high - low)
            fires |= margin > 0 and not low - margin <= value <= high + margin
            self._ranges[index] = min(low, value), max(high, value)
        return fires

    def state(self) -> State:
        return {"range": np.ravel(self._ranges)}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        saved = Saved(state)
        ends = saved.real("range", (None,)).tolist()
        saved.require(len(ends) in (2, 4), "range")  # One range may stand for both.
        self._ranges = [(ends[0], ends[1]), (ends[-2], ends[-1])]


class Scorer:
    """evidence = novelty + log score, and score = evidence / (evidence + alarm_level).

    A score of 0.5 or more is an alarm. One event should raise one alarm, so for `quiet_rows` after
    it such scores are halved. Where the range rule is on and fires, the score is 1.
    """

    def __init__(self, parameters: ScoreParameters) -> None:
        parameters.check()
        self.parameters = parameters
        self._probation = probation_of(parameters.rows)
        learning_period = self._probation // 2
        self._likelihood = AnomalyLikelihood(LikelihoodParameters(learning_period, self._probation))
        self._novelty = GaugedNovelty(
            NoveltyParameters(learning_period=learning_period), parameters.ends
        )
        self._range_rule = RangeRule()
        self._alarm_evidence, self._quiet_until = 0.0, 0

    def step(self, raw_score: float, value: float, time: float) -> float:
        """A row with no value scores 0, and is otherwise passed over."""
        if not isfinite(value):
            return 0.0
        parameters, row = self.parameters, self._likelihood.rows
        if parameters.novelty:
            novelty = self._novelty.step(value, time)
            # The likelihood is not shown the value, since its test for flatness depends on units.
            evidence = novelty + log_score(self._likelihood.step(raw_score))
            score = self._grade(evidence, row) if row >= self._probation else 0.0
        else:
            score = log_score(self._likelihood.step(raw_score, value))
        if parameters.range_rule and self._range_rule.step(value, self._is_glitch(value)):
            return 1.0
        return score

    def state(self) -> State:
        return state_of_parts(self._parts()) | {
            "alarm_evidence": np.array(self._alarm_evidence),
            "quiet_until": np.array(self._quiet_until),
        }

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        saved = Saved(state)
        self._alarm_evidence = float(saved.real("alarm_evidence", (), 0))
        self._quiet_until = saved.count("quiet_until")
        restore_parts(self._parts(), state)

    def _parts(self) -> dict[str, AnomalyLikelihood | GaugedNovelty | RangeRule]:
        return {"likelihood_": self._likelihood, "novelty_": self._novelty, "": self._range_rule}

    def _is_glitch(self, value: float) -> bool:
        """Whether it lies further from the given range than that spans."""
        low, high = self.parameters.ends or (-inf, inf)
        return max(low - value, value - high) > high - low

    def _grade(self, evidence: float, row: int) -> float:
        parameters = self.parameters
        score = evidence / (evidence + parameters.alarm_level)
        if evidence >= parameters.alarm_level:
            if row < self._quiet_until and evidence <= ESCALATION * self._alarm_evidence:
                return score / 2
            self._quiet_until, self._alarm_evidence = row + 1 + parameters.quiet_rows, evidence
            if self._novelty.is_at_glitch:  # However large, it must not drown a real event.
                self._alarm_evidence = parameters.alarm_level
        return score
