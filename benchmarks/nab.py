"""The anomaly detector on the Numenta Anomaly Benchmark, against Numenta's labelled windows.

python -m benchmarks.nab [--seeds N]

It scores the series that are present in $NEUROCOMPILE_DATA/nab, and counts only their windows.
Each figure is the mean over the seeds. "At 0.5" is the standard profile at that fixed threshold.
The halves are alternate series in order of name, each at its own best threshold.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from time import process_time
from typing import NamedTuple

import numpy as np
import pandas as pd

import neurocompile as nc
from benchmarks.data import absence, nab_folder
from benchmarks.nab_scoring import PROFILES, Scored, Window, result
from benchmarks.tables import Row, Table, print_tables
from neurocompile.library.anomaly import PRESETS, raw_anomaly

# In the standard profile, for each preset as it comes.
GOALS = {("nab", True): 64.0, ("default", False): 70.0}
RULES = True, False


class Series(NamedTuple):
    path: Path
    windows: list[Window]


def labelled_series(folder: Path) -> Iterator[Series]:
    for name, spans in sorted(json.loads((folder / "windows.json").read_text()).items()):
        if (path := folder / name).exists():
            stamps = pd.to_datetime(pd.read_csv(path)["timestamp"])
            inside = [np.flatnonzero(stamps.between(*map(pd.Timestamp, span))) for span in spans]
            yield Series(path, [(int(rows[0]), int(rows[-1])) for rows in inside])


def build(preset: str) -> nc.Model:
    """examples/anomaly.py in each variant. Those of a preset share all but the last node."""
    model = nc.Model("anomaly", dt=1.0)
    stream = model.stream("stream")
    raw_score = raw_anomaly(model, "detector", stream, preset=preset)
    for rule in RULES:
        name, options = f"{preset} {rule}", dict(PRESETS[preset])
        options["range_rule"] = rule
        score = model.anomaly_score(f"score {name}", raw_score, stream[1], stream[0], **options)
        model.probe(name, score)
    return model


def figures(corpus: list[Scored]) -> list[float]:
    standard = PROFILES["standard"]
    return [
        *(result(corpus, profile) for profile in PROFILES.values()),
        result(corpus, standard, threshold=0.5),
        *(result(corpus[half::2], standard) for half in (0, 1)),
    ]


def rows(corpus: list[Series], preset: str, seeds: int) -> Iterator[Row]:
    model = build(preset)
    runs = [
        [nc.compile(model, seed=seed, inputs={"stream": series.path}).run() for series in corpus]
        for seed in range(seeds)
    ]
    for rule in RULES:
        probe = f"{preset} {rule}"
        by_seed = np.array(
            [
                figures(
                    [Scored(r[probe][:, 0], s.windows) for r, s in zip(run, corpus, strict=True)]
                )
                for run in runs
            ]
        )
        means, standard = by_seed.mean(axis=0), by_seed[:, 0]
        label = f"{preset}, {'with' if rule else 'no'} range rule"
        cells = [f"{mean:.1f}" for mean in means] + [f"{standard.min():.1f}-{standard.max():.1f}"]
        goal = GOALS.get((preset, rule))
        yield Row([label, *cells], None if goal is None else bool(means[0] >= goal))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    seeds = max(parser.parse_args().seeds, 1)
    if reason := absence(nab_folder() / "windows.json"):
        print(reason)
        return 0
    corpus = list(labelled_series(nab_folder()))
    windows = sum(len(series.windows) for series in corpus)
    title = f"NAB: {len(corpus)} series, {windows} windows, {seeds} seed(s)"
    headings = ["detector", *PROFILES, "at 0.5", "1st half", "2nd half", "by seed"]
    both = (row for preset in ("nab", "default") for row in rows(corpus, preset, seeds))
    status = print_tables([Table(title, headings, both)])
    print(f"{process_time():.0f} s of CPU")
    return status


if __name__ == "__main__":
    sys.exit(main())
