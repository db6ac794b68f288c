"""A series of stamped values, and the node that scores its rows for anomalies."""

from dataclasses import dataclass, replace
from typing import Self

from neurocompile.errors import FileError
from neurocompile.ir.htm import RAW_SCORE, Encoder
from neurocompile.ir.nodes import VALUE, Input
from neurocompile.ir.signals import Signal, Table
from neurocompile.ir.stateful import Ranged, Seen
from neurocompile.maths.anomaly import ScoreParameters

TIME, SCORE = "time", "score"


@dataclass(frozen=True, eq=False, kw_only=True)
class Stream(Input):
    """(time stamp in seconds since 1970, value), a row a step. Either may be NaN: it is missing."""

    size: int = 2
    takes_gaps: bool = True
    # How to read a file. What is left open is worked out from the file.
    column: str | int | None = None  # the values' header, or their place from 1
    day_first: bool | None = None
    needs_dates: bool = False  # the compiler finds whether more than the time of day is read

    def require_dates(self, signal: Signal | None) -> None:
        if self.needs_dates and isinstance(signal, Undated):
            raise FileError(f"{self.origin}: {signal.doubt}")


@dataclass(frozen=True, eq=False)
class Undated(Table):
    """A stream's rows, whose stamps are sure only in their time of day. `doubt` says why."""

    doubt: str = ""


@dataclass(frozen=True, eq=False, kw_only=True)
class AdaptiveEncoder(Encoder):
    """bits = code.encode(the value in units of the ordinary range so far). See `maths.gauge`."""


@dataclass(frozen=True, eq=False, kw_only=True)
class AnomalyScore(Ranged):
    """score = how anomalous the row is, from 0 to 1. See `maths.anomaly.Scorer`.

    What it knows are running statistics, so it starts afresh with each run.
    """

    parameters: ScoreParameters
    learn: bool = False

    main_input, main_output = RAW_SCORE, SCORE
    gap_ports = (VALUE, TIME)

    @property
    def inputs(self) -> dict[str, int]:
        return {RAW_SCORE: 1, VALUE: 1, TIME: 1}

    @property
    def outputs(self) -> dict[str, int]:
        return {SCORE: 1}

    def fault(self) -> str | None:
        return self.parameters.fault()

    def fitted(self, seen: Seen) -> Self:
        """The range serves only to tell glitches by."""
        low, high = seen.ordinary if seen.has_glitches else (None, None)
        parameters = replace(self.parameters, minimum=low, maximum=high)
        return replace(self, parameters=parameters, limits=None)  # It clips nothing.
