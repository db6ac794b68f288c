"""The builder's methods for series of stamped values."""

from dataclasses import replace
from typing import Any

from neurocompile.frontends.htm import HtmBuilder, Source, built, ends_of
from neurocompile.frontends.inputs import as_signal
from neurocompile.frontends.ports import Port
from neurocompile.ir.anomaly import AnomalyScore, Stream
from neurocompile.maths.anomaly import ScoreParameters


class AnomalyBuilder(HtmBuilder):
    def stream(self, name: str, signal: Any = None) -> Port:
        """An input of time stamps and values, a row a step: a table, or an array of two columns.

        `stream[0]` is the stamp, in seconds since 1970, and `stream[1]` the value.
        """
        node = Stream(name=name, origin=self._origin("stream", name))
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

        `options` are the fields of `ScoreParameters`. A range or length left open is inferred.
        """
        origin = self._origin("anomaly score", name)
        parameters = built(origin, ScoreParameters, options | ends_of(origin, range))
        node = AnomalyScore(name=name, origin=origin, parameters=parameters, is_open=range is None)
        return self._add_stateful(node, None, "sample", raw_score=raw_score, value=value, time=time)
