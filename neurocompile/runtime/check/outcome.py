"""What `check` found."""

from dataclasses import asdict, dataclass
from typing import Any

from neurocompile.runtime.check.scoring import (
    MEASURE,
    Score,
    score_table,
)


@dataclass(frozen=True)
class Check:
    """For each target, the scores of all parts and probes in the order in which values flow."""

    scores: dict[str, list[Score]]
    tolerance: float
    duration: float
    notes: list[str]

    def first_divergence(self, target: str) -> Score | None:
        wrong = (
            s for s in self.scores[target] if s.differing_steps or (s.nrmse or 0) > self.tolerance
        )
        return next(wrong, None)

    @property
    def passed(self) -> bool:
        return not any(map(self.first_divergence, self.scores))

    def __bool__(self) -> bool:
        return self.passed

    def as_dict(self) -> dict[str, Any]:
        fields = asdict(self) | {"passed": self.passed, "measure": MEASURE}
        firsts = {target: self.first_divergence(target) for target in self.scores}
        return fields | {"first_divergence": {t: s and asdict(s) for t, s in firsts.items()}}

    def verdict(self, target: str) -> str:
        if first := self.first_divergence(target):
            how = first.remark
            if not first.differing_steps:
                how = f"its NRMSE is {first.nrmse:.3g}, and the tolerance {self.tolerance:g}"
            return f"{target}: {first.part} is the first to diverge from {first.yardstick}: {how}."
        if all(s.nrmse is None for s in self.scores[target]):
            return f"{target}: it runs, but nothing could be scored."
        return f"{target}: all that was scored is within the tolerance of {self.tolerance:g}."

    def __repr__(self) -> str:
        tables = [f"{target}\n{score_table(scores)}" for target, scores in self.scores.items()]
        notes = "\n".join([f"{MEASURE}, for {self.duration:g} s.", *self.notes])
        return "\n\n".join([*tables, notes, "\n".join(map(self.verdict, self.scores))])
