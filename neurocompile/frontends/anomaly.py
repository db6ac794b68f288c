"""The builder's methods for series of stamped values."""

from dataclasses import replace
from typing import Any

from neurocompile.frontends.htm import HtmBuilder, Source, built, ends_of
from neurocompile.frontends.inputs import as_signal
from neurocompile.frontends.ports import Port
from neurocompile.ir.anomaly import AnomalyScore, Stream
from neurocompile.ir.require import require
from neurocompile.maths.anomaly import ScoreParameters


class AnomalyBuilder(HtmBuilder):
    def stream(
        self,
        name: str,
        signal: Any = None,
        *,
        column: str | int | None = None,
        day_first: bool | None = None,
    ) -> Port:
        """An input of time stamps and values, a row a step: a table, or an array of two columns.

        `stream[0]` is the stamp, in seconds since 1970, and `stream[1]` the value. Where a file
        leaves doubt, `column` gives the values' header or their place from 1, and `day_first`
        says whether 01/02/2024 is in February.
        """
        origin = self._origin("stream", name)
        fault, way_out = f"column is {column!r}", "Give a header, or a place counted from 1"
        require(column is None or type(column) in (str, int), origin, fault, way_out)
        fault = f"day_first is {day_first!r}"
        require(isinstance(day_first, bool | None), origin, fault, "Use True or False")
        node = Stream(name=name, origin=origin, column=column, day_first=day_first)
        return self._add(node if signal is None else replace(node, signal=as_signal(node, signal)))

    def anomaly_score(
        self,
        name: str,
        raw_score: Source,
        value: Source,
        time: Source | None = None,
        *,
        range: tuple[float, float] | None = None,
        **options: Any,
    ) -> Port:
        """One score a row, from a raw score such as `layer.anomaly` and from the series itself.

        `options` are the fields of `ScoreParameters`. A length left open is inferred. No value
        within `range` is taken for a glitch.
        """
        origin = self._origin("anomaly score", name)
        ends = {} if range is None else ends_of(origin, range)
        parameters = built(origin, ScoreParameters, options, **ends)
        # Novelty sees past glitches on line. Without it, the range rule has to be told of them.
        is_open = bool(parameters.range_rule) and not (parameters.novelty or parameters.ends)
        node = AnomalyScore(name=name, origin=origin, parameters=parameters, is_open=is_open)
        return self._add_stateful(node, None, "sample", raw_score=raw_score, value=value, time=time)
