"""Scores each row of a table of time stamps and values, on line. 0.5 or more is an alarm.

neurocompile run examples/anomaly.py -i stream=FILE.csv -o scores.csv
"""

import neurocompile as nc


def build(
    preset: str = "default",
    range_rule: bool | None = None,
    range: tuple[float, float] | None = None,
    column: str | int | None = None,
    day_first: bool | None = None,
) -> nc.Model:
    """With no `range_rule` the preset decides. The data decide the rest, where they can."""
    model = nc.Model("anomaly", seed=0, dt=1.0)  # so that `t` counts rows
    stream = model.stream("stream", column=column, day_first=day_first)
    changes = {} if range_rule is None else {"range_rule": range_rule}
    model.probe(
        "score", nc.anomaly_detector(model, "detector", stream, preset, range=range, **changes)
    )
    return model
