"""The builder's methods for hierarchical temporal memory.

All take `period`, in seconds, for a part that works less often than every step, and `arrival`:
whether it is to "sample", "hold" or "count" what arrives in between.
"""

from collections.abc import Sequence
from dataclasses import MISSING, fields, replace
from typing import Any, TypeVar

import numpy as np

from neurocompile.frontends import arguments
from neurocompile.frontends.builder import Builder
from neurocompile.frontends.ports import Port
from neurocompile.ir import htm as nodes
from neurocompile.ir.anomaly import AdaptiveEncoder
from neurocompile.ir.require import require, require_count, require_positive
from neurocompile.ir.stateful import Stateful
from neurocompile.ir.values import Origin
from neurocompile.maths import htm

Source = Port | str
# What feeds a part that takes bits: one source, several laid end to end, or just how many bits.
Bits = Source | Sequence[Source] | int
Record = TypeVar("Record")

CODES: dict[str, Any] = {
    "scalar": htm.ScalarEncoder,
    "periodic": htm.PeriodicEncoder,
    "random": htm.RandomEncoder,
    "adaptive": htm.RandomEncoder,
    "category": htm.CategoryEncoder,
    "date": htm.DateEncoder,
}
RANDOM_BUCKETS = 130


class HtmBuilder(Builder):
    def encoder(
        self,
        name: str,
        source: Source | None = None,
        kind: str = "scalar",
        *,
        range: tuple[float, float] | None = None,
        period: float | None = None,
        arrival: str = "sample",
        **options: Any,
    ) -> Port:
        """A number as active bits. `options` are the fields of that kind's encoder.

        "scalar" and "periodic" take `range`, `active_bits`, and `size` or `radius`. "random" takes
        a `resolution`, or divides the range into `buckets`. "adaptive" divides the range of the
        ordinary values so far. "category" takes `categories`, and "date" its parts, such as
        `time_of_day=4`. A range that is left open is inferred.
        """
        origin = self._origin("encoder", name)
        way_out = f"Use one of: {', '.join(CODES)}"
        require(kind in list(CODES), origin, f"there is no kind {kind!r}", way_out)
        node = encoder_node(origin, kind, range, options)
        return self._add_stateful(node, period, arrival, value=source)

    def spatial_pooler(
        self,
        name: str,
        bits: Bits,
        columns: int | tuple[int, ...] = 2048,
        *,
        learn: bool = True,
        seed: int | None = None,
        period: float | None = None,
        arrival: str = "sample",
        **options: Any,
    ) -> Port:
        """Any bits as a few active columns. `options` are the fields of `PoolerParameters`."""
        origin = self._origin("spatial pooler", name)
        grid = columns if isinstance(columns, tuple | list | np.ndarray) else (columns,)
        shapes = {"input_shape": (self._width(origin, bits),), "column_shape": grid}
        parameters = built(origin, htm.PoolerParameters, shapes | options)
        node = nodes.Pooler(name=name, origin=origin, parameters=parameters, learn=learn, seed=seed)
        return self._add_stateful(node, period, arrival, bits=bits)

    def sequence_memory(
        self,
        name: str,
        columns: int = 2048,
        cells: int = 32,
        *,
        preset: str = "paper",
        learn: bool = True,
        seed: int | None = None,
        period: float | None = None,
        arrival: str = "sample",
        **options: Any,
    ) -> Port:
        """Columns of cells that learn sequences. `options` change the preset's `MemoryParameters`.

        It takes active columns, and `.feedback`, `.context`, `.reset`, `.learn`, `.kill_share` and
        `.kill_cells`. It gives `.active_cells`, `.winner_cells`, `.apical_cells`, the raw
        `.anomaly`, and for the next step `.predicted_cells` and `.predicted_columns`.
        """
        origin = self._origin("sequence memory", name)
        way_out = f"Use one of: {', '.join(htm.PRESETS)}"
        require(preset in list(htm.PRESETS), origin, f"there is no preset {preset!r}", way_out)
        values = vars(htm.PRESETS[preset]) | options | {"columns": columns, "cells": cells}
        parameters = built(origin, htm.MemoryParameters, values)
        node = nodes.SequenceMemory(
            name=name, origin=origin, parameters=parameters, learn=learn, seed=seed
        )
        return self._add_stateful(node, period, arrival)

    def classifier(
        self,
        name: str,
        bits: Bits,
        label: Source | None = None,
        *,
        categories: int,
        learning_rate: float = 0.005,
        learn: bool = True,
        period: float | None = None,
        arrival: str = "sample",
    ) -> Port:
        """Learns which label, from 0 up, goes with the bits. Gives `.label`, `.probabilities`."""
        origin = self._origin("classifier", name)
        require_count(origin, "categories", categories)
        parameters = htm.ClassifierParameters(self._width(origin, bits), categories, learning_rate)
        node = nodes.Classifier(name=name, origin=origin, parameters=parameters, learn=learn)
        return self._add_stateful(node, period, arrival, bits=bits, label=label)

    def predictor(
        self,
        name: str,
        bits: Bits,
        value: Source | None = None,
        *,
        range: tuple[float, float] | None = None,
        learn: bool = True,
        period: float | None = None,
        arrival: str = "sample",
        **options: Any,
    ) -> Port:
        """Forecasts `value` from the bits. Gives `.forecast`, and each bucket's `.probabilities`.

        `options` are `horizon`, `buckets` and `learning_rate`. A range left open is inferred.
        """
        origin = self._origin("predictor", name)
        ends, inputs = ends_of(origin, range), self._width(origin, bits)
        parameters = built(origin, htm.PredictorParameters, options, inputs=inputs, **ends)
        node = nodes.Predictor(
            name=name, origin=origin, parameters=parameters, learn=learn, is_open=range is None
        )
        return self._add_stateful(node, period, arrival, bits=bits, value=value)

    def anomaly_likelihood(
        self,
        name: str,
        raw_score: Source | None = None,
        value: Source | None = None,
        *,
        period: float | None = None,
        arrival: str = "sample",
        **options: Any,
    ) -> Port:
        """How unusual a raw score, such as `layer.anomaly`, is: `.likelihood` and `.log_score`.

        The stream's own `value` lets a flat stream be recognised. `options` are the fields of
        `LikelihoodParameters`.
        """
        origin = self._origin("anomaly likelihood", name)
        parameters = built(origin, htm.LikelihoodParameters, options)
        node = nodes.Likelihood(name=name, origin=origin, parameters=parameters)
        return self._add_stateful(node, period, arrival, raw_score=raw_score, value=value)

    def _sources(self, given: Bits | None) -> list[tuple[Port, int]]:
        """Each source, with its width."""
        if given is None or isinstance(given, int | np.integer):
            return []
        sources: Any = given if isinstance(given, list | tuple) else [given]
        ports = map(self._port, sources)
        return [(port, port.reader(self.dt).shape[0]) for port in ports]

    def _width(self, origin: Origin, bits: Bits) -> int:
        is_count = isinstance(bits, int | np.integer)
        width: Any = bits if is_count else sum(size for _, size in self._sources(bits))
        require_count(origin, "the number of bits that it takes", width)
        return int(width)

    def _add_stateful(
        self, node: Stateful, period: float | None, arrival: str, **feeds: Bits | None
    ) -> Port:
        """Add a node, with the sources of each port laid end to end."""
        origin = node.origin
        steps = 1 if period is None else arguments.as_steps(origin, "period", period, self.dt)
        node = replace(node, period=steps, arrival=arrival)
        self._verify_new(node)
        edges = []
        for port, given in feeds.items():
            sources, start = self._sources(given), 0
            width, taken = sum(size for _, size in sources), node.inputs[port]
            fault = f"its {port} takes {taken} value(s), and is given {width}"
            require(width in (0, taken), origin, fault, "Slice the source, or change the size")
            for source, size in sources:
                end = Port(node, input=port)[start : (start := start + size)]
                edges.append(self._edge(origin, source, end, None, None, None, 0.0))
        handle = self._add(node)
        self._edges += edges
        return handle


def built(origin: Origin, kind: type[Record], options: dict[str, Any], **settled: Any) -> Record:
    """Parameters from the user's options and the `settled` fields. The verifier checks them."""
    every_field = fields(kind)  # type: ignore[arg-type]
    defaults = {field.name: field.default for field in every_field if field.name not in settled}
    offered = ["range=(low, high)"] * ("minimum" in settled) + list(defaults)
    for name in options:
        way_out = f"Use: {', '.join(offered)}"
        require(name in defaults, origin, f"it has no option '{name}'", way_out)
    for name, default in defaults.items():
        require(name in options or default is not MISSING, origin, f"it needs {name}=", "Give it")
    return kind(**{name: frozen(value) for name, value in options.items()}, **settled)


def frozen(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    return tuple(map(frozen, value)) if isinstance(value, list | tuple) else value


def ends_of(origin: Origin, range: Any) -> dict[str, float]:
    """An open range stands at (-1, 1) until it is inferred."""
    box = arguments.as_range(origin, 1.0 if range is None else range, 1)
    assert box is not None
    require(box.low.size == box.high.size == 1, origin, f"range is {range!r}", "Give (low, high)")
    way_out = "Give (low, high) with low below high, or leave range= out to take it from the data"
    require(box.low.item() < box.high.item(), origin, f"range is {range!r}", way_out)
    return {"minimum": box.low.item(), "maximum": box.high.item()}


def encoder_node(origin: Origin, kind: str, range: Any, options: dict[str, Any]) -> nodes.Encoder:
    if kind in ("scalar", "periodic"):
        code = ranged_code(origin, kind, range, options)
        return nodes.Encoder(name=origin.name, origin=origin, code=code, is_open=range is None)
    if kind == "random" and "resolution" not in options:
        buckets, (low, high) = buckets_of(origin, options), ends_of(origin, range).values()
        code = built(origin, CODES[kind], options | {"resolution": (high - low) / buckets})
        return nodes.Encoder(
            name=origin.name, origin=origin, code=code, buckets=buckets, is_open=range is None
        )
    require(range is None, origin, "it has no use for a range", "Leave range= out")
    if kind == "adaptive":
        require("resolution" not in options, origin, "it finds its resolution", "Give buckets=")
        options["resolution"] = 1 / buckets_of(origin, options)
    node = AdaptiveEncoder if kind == "adaptive" else nodes.Encoder
    return node(name=origin.name, origin=origin, code=built(origin, CODES[kind], options))


def ranged_code(origin: Origin, kind: str, range: Any, options: dict[str, Any]) -> Any:
    """A scalar or periodic code, which a `radius` may give its size."""
    radius = options.pop("radius", None)
    code = built(origin, CODES[kind], options, **ends_of(origin, range))
    has_range = range is not None or (kind == "scalar" and radius is None)
    require(has_range, origin, "its range cannot be inferred", "Give range=(low, high)")
    if radius is None or code.fault():
        return code
    require_positive(origin, "radius", radius)
    require("size" not in options, origin, "it has both a size and a radius", "Keep one")
    sized = code.with_radius(code.minimum, code.maximum, radius, code.active_bits)
    return replace(code, size=sized.size)


def buckets_of(origin: Origin, options: dict[str, Any]) -> float:
    buckets = options.pop("buckets", RANDOM_BUCKETS)
    require_positive(origin, "buckets", buckets)
    return float(buckets)
