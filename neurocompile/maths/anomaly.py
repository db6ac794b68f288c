"""From a sequence memory's raw score, and the series itself, to one anomaly score a row."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import isfinite
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurocompile.maths.htm.checks import Parameters, Saved, State, restore_parts, state_of_parts
from neurocompile.maths.htm.likelihood import AnomalyLikelihood, LikelihoodParameters, log_score
from neurocompile.maths.novelty import GaugedNovelty, NoveltyParameters

# As in the Numenta Anomaly Benchmark.
PROBATION_SHARE, LONGEST_PROBATION = 0.15, 750
RANGE_MARGIN = 0.05
# An alarm breaks the quiet after another only if its evidence is this many times as strong.
ESCALATION = 3.0


def probation_of(rows: int | None) -> int:
    """The first rows of a series, from which a detector only learns."""
    if rows is None:
        return LONGEST_PROBATION
    return min(max(int(PROBATION_SHARE * rows), 1), LONGEST_PROBATION)


@dataclass(frozen=True)
class ScoreParameters(Parameters):
    # A declared range, in which no value is a glitch.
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


class Scorer:
    """evidence = novelty + log score, and score = evidence / (evidence + alarm_level).

    A score of 0.5 or more is an alarm. One event should raise one alarm, so for `quiet_rows` after
    it such scores are halved. The range rule gives 1 to a value well outside all earlier ones.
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
        self._lowest = self._highest = self._alarm_evidence = 0.0
        self._quiet_until = 0

    def step(self, raw_score: float, value: float, time: float) -> float:
        """A row with no value scores 0, and is otherwise passed over."""
        if not isfinite(value):
            return 0.0
        parameters, row = self.parameters, self._likelihood.rows
        is_outside = self._widen_range(value, row)
        if parameters.novelty:
            novelty = self._novelty.step(value, time)
            # The likelihood is not shown the value, since its test for flatness depends on units.
            evidence = novelty + log_score(self._likelihood.step(raw_score))
            score = self._grade(evidence, row) if row >= self._probation else 0.0
        else:
            score = log_score(self._likelihood.step(raw_score, value))
        return 1.0 if is_outside and parameters.range_rule else score

    def state(self) -> State:
        return state_of_parts(self._parts()) | {
            "range": np.array([self._lowest, self._highest]),
            "alarm_evidence": np.array(self._alarm_evidence),
            "quiet_until": np.array(self._quiet_until),
        }

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        saved = Saved(state)
        self._lowest, self._highest = saved.real("range", (2,)).tolist()
        self._alarm_evidence = float(saved.real("alarm_evidence", (), 0))
        self._quiet_until = saved.count("quiet_until")
        restore_parts(self._parts(), state)

    def _parts(self) -> dict[str, AnomalyLikelihood | GaugedNovelty]:
        return {"likelihood_": self._likelihood, "novelty_": self._novelty}

    def _widen_range(self, value: float, row: int) -> bool:
        """Whether the value lay well outside the earlier ones."""
        lowest, highest = (self._lowest, self._highest) if row else (value, value)
        self._lowest, self._highest = min(lowest, value), max(highest, value)
        margin = RANGE_MARGIN * (highest - lowest)
        return margin > 0 and not lowest - margin <= value <= highest + margin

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
