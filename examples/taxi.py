"""Forecasts New York's half-hourly taxi passengers 2.5 hours ahead (Cui, Ahmad & Hawkins 2016).

python examples/taxi.py nyc_taxi.csv taxi.png

The table is realKnownCause/nyc_taxi.csv of the Numenta Anomaly Benchmark. The error is
sum |count - forecast| / sum |count|, beside that of repeating the same time last week.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import neurocompile as nc

DAY, WEEK_ROWS = 86_400, 7 * 48
COUNTS = (0, 40_000)
HORIZON = 5  # rows
FIRST_SCORED = 5000

Series = NDArray[np.floating[Any]]


def build() -> nc.Model:
    model = nc.Model("taxi", seed=0, dt=1.0)
    stream = model.stream("stream")
    time, count = stream[0], stream[1]
    bits = [
        model.encoder("count bits", count, range=COUNTS, size=109, active_bits=29),
        model.encoder("day bits", time, "periodic", range=(0, DAY), size=600, active_bits=29),
        model.encoder("week bits", time, "periodic", range=(0, 7 * DAY), size=100, active_bits=29),
    ]
    # A pooler that learns keeps changing the code that the memory is trying to learn.
    pooler = model.spatial_pooler(
        "pooler", bits, learn=False, potential_share=0.8, connected_permanence=0.5
    )
    memory = model.sequence_memory("memory", sample=32, max_synapses=128, grow_on_predicted=True)
    model.connect(pooler, memory)
    predictor = model.predictor(
        "predictor", memory.active_cells, count, range=COUNTS, horizon=HORIZON, buckets=22
    )
    model.probe("count", count)
    model.probe("forecast", predictor.forecast)
    return model


def forecasts(result: nc.Result, first: int) -> tuple[Series, dict[str, Series]]:
    """The counts from row `first` on, and what each method had forecast for them."""
    count = result["count"][:, 0]
    return count[first:], {
        "sequence memory": result["forecast"][first - HORIZON : -HORIZON, 0],
        "same time last week": count[first - WEEK_ROWS : -WEEK_ROWS],
        "latest value": count[first - HORIZON : -HORIZON],
    }


def error(count: Series, forecast: Series) -> float:
    return float(np.abs(count - forecast).sum() / np.abs(count).sum())


def plot(path: Path, count: Series, methods: dict[str, Series]) -> None:
    figure = Figure(figsize=(11, 6), layout="constrained")
    week, errors = figure.subplots(2)
    days = (FIRST_SCORED + np.arange(len(count))) * 7 / WEEK_ROWS
    week.plot(days[:WEEK_ROWS], count[:WEEK_ROWS], color="0.75", linewidth=4, label="passengers")
    starts = range(0, len(count), WEEK_ROWS)
    for name in "sequence memory", "same time last week":
        forecast = methods[name]
        week.plot(days[:WEEK_ROWS], forecast[:WEEK_ROWS], linewidth=1, label=name)
        weekly = [
            100 * error(count[i : i + WEEK_ROWS], forecast[i : i + WEEK_ROWS]) for i in starts
        ]
        errors.plot(days[starts], weekly, "o-", label=f"{name}: {error(count, forecast):.1%}")
    week.set(title="The first scored week", xlabel="day", ylabel="passengers a half hour")
    errors.set(title="Each week's error", xlabel="day", ylabel="%", ylim=(0, None))
    week.set_ylim(0, 1.25 * count[:WEEK_ROWS].max())
    week.legend(loc="upper left", ncols=3)
    errors.legend()
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("plot", type=Path, nargs="?", default=Path("taxi.png"))
    arguments = parser.parse_args()
    try:
        result = nc.compile(build(), inputs={"stream": arguments.table}).run()
    except nc.Error as fault:
        parser.error(str(fault))
    if len(result.t) <= FIRST_SCORED:
        parser.error(f"scoring starts at row {FIRST_SCORED}. Give a longer table.")
    count, methods = forecasts(result, FIRST_SCORED)
    for name, forecast in methods.items():
        print(f"{name:20} {error(count, forecast):.1%}")
    plot(arguments.plot, count, methods)


if __name__ == "__main__":
    main()
