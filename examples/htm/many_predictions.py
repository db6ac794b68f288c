"""One cue predicts dozens of successors at once, and no other pattern is mistaken for them.

python examples/htm/many_predictions.py
"""

import numpy as np
from letters import ACTIVE, COLUMNS, Rows, arguments, plot

import neurocompile as nc

SUCCESSORS, STRANGERS, EPOCHS = 48, 200, 6


def build(seed: int = 0) -> nc.Model:
    model = nc.Model("many predictions", seed=seed)
    # Punishment is for wrong predictions, and here all but one are right at another time.
    layer = model.sequence_memory("layer", COLUMNS, 32, punishment=0.0)
    model.connect(model.input("columns", COLUMNS), layer)
    model.connect(model.input("reset"), layer.reset)
    model.probe("anomaly", layer.anomaly)
    model.probe("predicted", layer.predicted_columns)
    return model


def after_cue(cue: Rows, patterns: Rows) -> dict[str, Rows]:
    columns = np.repeat(patterns, 2, axis=0)
    columns[::2] = cue
    return {"columns": columns, "reset": np.arange(len(columns)) % 2 == 0}


def main() -> None:
    given = arguments(__file__, __doc__)
    shape = 1 + SUCCESSORS + STRANGERS, COLUMNS
    patterns = np.random.default_rng(given.seed).random(shape).argsort(axis=1) < ACTIVE
    cue, successors = patterns[0], patterns[1 : 1 + SUCCESSORS]
    with nc.compile(build(given.seed)).start() as stepper:
        for _ in range(EPOCHS):
            stepper.advance(2 * SUCCESSORS, after_cue(cue, successors))
        program = nc.compile(stepper.learned_model(frozen=True), given.target)
    result = program.run(inputs=after_cue(cue, patterns[1:]))
    known, unknown = np.split(1 - result["anomaly"][1::2, 0], [SUCCESSORS])
    print(f"the cue predicts {np.count_nonzero(result['predicted'][0])} of {COLUMNS} columns")
    print(f"successors predicted in full: {np.sum(known == 1)} of {SUCCESSORS} (paper: dozens)")
    print(f"strangers predicted in full: {np.sum(unknown == 1)} of {STRANGERS} (paper: none)")
    labels = {"xlabel": "share of a pattern's columns that were predicted", "ylabel": "patterns"}
    with plot(given.plot, title=f"{SUCCESSORS} predictions at once", **labels) as axes:
        bins = (np.arange(ACTIVE + 2) - 0.5) / ACTIVE
        axes.hist([known, unknown], bins, stacked=True, label=["successors", "strangers"])


if __name__ == "__main__":
    main()
