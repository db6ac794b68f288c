"""An on-line anomaly detector for a series of time stamps and values."""

from typing import Any

from neurocompile.frontends.arguments import caller
from neurocompile.frontends.htm import ends_of
from neurocompile.frontends.model import Model
from neurocompile.frontends.ports import Port
from neurocompile.ir.require import require
from neurocompile.ir.values import Origin

PRESETS: dict[str, dict[str, Any]] = {
    "default": {"novelty": True, "range_rule": False},
    "nab": {"novelty": False, "range_rule": True},
}
# The settings of NumentaTM, in the Numenta Anomaly Benchmark.
BUCKETS = 130 / 1.4
CLOCK_RADIUS = 9.49  # hours
POOLER: dict[str, Any] = {
    "potential_share": 0.8,
    "connected_permanence": 0.2,
    "increment": 0.003,
    "decrement": 0.0005,
}


def anomaly_detector(
    model: Model,
    name: str,
    stream: Port,
    preset: str = "default",
    *,
    range: tuple[float, float] | None = None,
    **options: Any,
) -> Port:
    """Scores each row of a `model.stream` from 0 to 1, from that row and the earlier ones.

    "nab" is a sequence memory and its anomaly likelihood; "default" adds Legendre memories. The
    options change the preset, and are those of `Model.anomaly_score`.
    """
    origin = Origin("anomaly detector", name, caller())
    way_out = f"Use one of: {', '.join(PRESETS)}"
    require(preset in list(PRESETS), origin, f"there is no preset {preset!r}", way_out)
    if range is not None:
        ends_of(origin, range)  # A bad one is refused in the detector's name, not its encoder's.
    raw_score = raw_anomaly(model, name, stream, range, preset)
    options = PRESETS[preset] | options
    return model.anomaly_score(name, raw_score, stream[1], stream[0], range=range, **options)


def raw_anomaly(
    model: Model,
    name: str,
    stream: Port,
    range: tuple[float, float] | None = None,
    preset: str = "default",
) -> Port:
    """The detector's first stage: the share of each row's columns that were not predicted."""
    origin = Origin("anomaly detector", name, caller())
    is_stream = isinstance(stream, Port) and stream.reader(model.dt).shape[0] == 2
    require(is_stream, origin, "it takes time stamps and values", "Give it a model.stream(name)")
    time, value = stream[0], stream[1]
    # NumentaTM takes its resolution from the whole series, and not on line.
    kind = "adaptive" if range is None and preset != "nab" else "random"
    bits = [
        model.encoder(f"{name} value", value, kind, range=range, buckets=BUCKETS),
        model.encoder(f"{name} clock", time, "date", time_of_day=CLOCK_RADIUS),
    ]
    pooler = model.spatial_pooler(f"{name} pooler", bits, **POOLER)
    memory = model.sequence_memory(f"{name} memory", preset="nab")
    model.connect(pooler, memory)
    return memory.anomaly
