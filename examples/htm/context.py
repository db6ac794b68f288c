"""Figures 2 to 4: ABCD and XBCY are told apart by what came before, or by feedback.

python examples/htm/context.py loihi

The layer learns on the reference engine, and is then deployed frozen on the target.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from letters import ACTIVE, COLUMNS, Rows, arguments, plot, read, spelled

import neurocompile as nc

WORDS = ("ABCD", "XBCY")


class Case(NamedTuple):
    mode: str
    word: str
    feedback: str | None  # the sequence that feedback announces
    active: list[int]  # cells, at each step
    predicted: str

    def __str__(self) -> str:
        return f"{self.word} with {self.feedback}, {self.mode}" if self.feedback else self.word


CASES = [
    Case("tie-break", "ABC", None, [1280, 40, 40], "D"),
    Case("tie-break", "XBC", None, [1280, 40, 40], "Y"),
    Case("tie-break", "BC", None, [1280, 80], "DY"),
    Case("tie-break", "BC", "ABCD", [1280, 40], "D"),
    Case("tie-break", "BC", "XBCY", [1280, 40], "Y"),
    Case("tie-break", "XBC", "ABCD", [1280, 40, 40], "Y"),
    Case("depolarise", "BC", "ABCD", [40, 40], "BCD"),
    Case("depolarise", "Y", "ABCD", [1280], "BCD"),
]


def build(mode: str = "tie-break", seed: int = 0) -> nc.Model:
    model = nc.Model("context", seed=seed)
    layer = model.sequence_memory(
        "layer", COLUMNS, 32, grow_on_predicted=True, feedback_size=2 * ACTIVE, apical_mode=mode
    )
    model.connect(model.input("columns", COLUMNS), layer)
    model.connect(model.input("feedback", 2 * ACTIVE), layer.feedback)
    model.connect(model.input("reset"), layer.reset)
    model.probe("active", layer.active_cells, transform=np.ones((1, 32 * COLUMNS)))
    model.probe("predicted", layer.predicted_columns)
    return model


def shown(word: str, announced: str | None, feedback_from: int = 0) -> dict[str, Rows]:
    steps = np.arange(len(word))
    pattern = np.repeat([announced == other for other in WORDS], ACTIVE)
    feedback = np.outer(steps >= feedback_from, pattern)
    return {"columns": spelled(word), "feedback": feedback, "reset": (steps == 0)[:, None]}


def outcomes(target: str, seed: int = 0) -> Iterator[tuple[Case, list[int], str]]:
    """Each case, with the active cells at each step and the letters predicted at the end."""
    with nc.compile(build(seed=seed)).start() as stepper:
        for epoch in range(55):
            for word in WORDS:
                stepper.advance(len(word), shown(word, word if epoch >= 50 else None, 1))
        learned = stepper.learned_model(frozen=True)
    for mode in dict.fromkeys(case.mode for case in CASES):
        changed = nc.with_options(learned, "layer", apical_mode=mode)
        with nc.compile(changed, target).start() as stepper:
            for case in (case for case in CASES if case.mode == mode):
                result = stepper.advance(len(case.word), shown(case.word, case.feedback))
                active = result["active"][:, 0].astype(int).tolist()
                yield case, active, read(result["predicted"][-1])


def main() -> None:
    given = arguments(__file__, __doc__)
    found = list(outcomes(given.target, given.seed))
    for case, active, predicted in found:
        print(
            f"{case!s:<26} active {active!s:<15} predicts {predicted:<4}"
            f"(paper: {case.active}, {case.predicted})"
        )
    title = f"Context and feedback on {given.target}"
    with plot(given.plot, xlabel="cells active at the last letter", title=title) as axes:
        labels = [f"{case} → {predicted}" for case, _, predicted in found]
        axes.barh(labels, [active[-1] for _, active, _ in found], log=True, label="measured")
        axes.plot([case.active[-1] for case in CASES], labels, "k|", markersize=18, label="paper")
        axes.invert_yaxis()


if __name__ == "__main__":
    main()
