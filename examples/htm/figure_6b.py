"""Figure 6B: a share of a layer's cells dies at step 3500, and the rest learn again.

python examples/htm/figure_6b.py
"""

import numpy as np
from letters import COLUMNS, accuracy, arguments, curve, noisy_stream, plot

import neurocompile as nc

STEPS, DEATH = 9000, 3500
LOWEST_IN_PAPER = {0.4: 0.49, 0.5: 0.43, 0.6: 0.33, 0.75: 0.17}


def build(seed: int = 0) -> nc.Model:
    model = nc.Model("figure 6B", seed=seed)
    layer = model.sequence_memory("layer", columns=COLUMNS, cells=32, preset="paper")
    model.connect(model.input("columns", COLUMNS), layer)
    model.connect(model.input("dead", 1, 0.0), layer.kill_share)
    model.probe("predicted", layer.predicted_columns)
    return model


def main() -> None:
    given = arguments(__file__, __doc__, seed=42)
    stream = noisy_stream(STEPS, given.seed)
    program = nc.compile(build(given.seed), given.target)
    with plot(given.plot, xlabel="step", ylabel="accuracy", title="Figure 6B") as axes:
        for share, paper in LOWEST_IN_PAPER.items():
            inputs = {"columns": stream, "dead": share * (np.arange(STEPS) >= DEATH)}
            scores = accuracy(program.run(inputs=inputs)["predicted"], stream)
            print(
                f"{share:.0%} dead: lowest {curve(scores)[DEATH:].min():.3f} (paper: {paper:.2f}), "
                f"at the end {scores[-500:].mean():.3f} (paper: 0.50)"
            )
            axes.plot(curve(scores), label=f"{share:.0%} dead")


if __name__ == "__main__":
    main()
