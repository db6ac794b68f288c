"""Figure 6A: a layer learns five sequences in noise, and five others after step 3000.

python examples/htm/figure_6a.py
"""

from letters import COLUMNS, accuracy, arguments, curve, noisy_stream, plot

import neurocompile as nc

STEPS, CHANGE = 9000, 3000


def build(cells: int = 32, seed: int = 0) -> nc.Model:
    model = nc.Model("figure 6A", seed=seed)
    layer = model.sequence_memory("layer", columns=COLUMNS, cells=cells, preset="paper")
    model.connect(model.input("columns", COLUMNS), layer)
    model.probe("predicted", layer.predicted_columns)
    return model


def main() -> None:
    given = arguments(__file__, __doc__, seed=42)
    stream = noisy_stream(STEPS, given.seed, CHANGE)
    programs = (nc.compile(build(cells, given.seed), given.target) for cells in (32, 1))
    layer, first_order = (
        accuracy(program.run(inputs={"columns": stream})["predicted"], stream)
        for program in programs
    )
    for name, measured, paper in (
        ("before the change", layer[CHANGE - 500 : CHANGE].mean(), 0.50),
        ("lowest after it", curve(layer)[CHANGE:].min(), 0.28),
        ("at the end", layer[-500:].mean(), 0.50),
        ("first order", first_order[-2000:].mean(), 0.33),
    ):
        print(f"{name:<18} {measured:.3f}  (paper: {paper:.2f})")
    with plot(given.plot, xlabel="step", ylabel="accuracy", title="Figure 6A") as axes:
        axes.plot(curve(layer), label="32 cells a column")
        axes.plot(curve(first_order), label="first order: one cell a column")
        axes.axvline(CHANGE, color="grey", linestyle=":", label="the sequences change")


if __name__ == "__main__":
    main()
