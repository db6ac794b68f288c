"""The nodes of hierarchical temporal memory. `maths.htm` holds their algorithms."""

from dataclasses import dataclass, replace
from typing import Self

from neurocompile.ir.nodes import VALUE
from neurocompile.ir.stateful import LEARN, RESET, Ranged, Seen, Stateful
from neurocompile.maths.htm import (
    CategoryEncoder,
    ClassifierParameters,
    DateEncoder,
    LikelihoodParameters,
    MemoryParameters,
    PeriodicEncoder,
    PoolerParameters,
    PredictorParameters,
    RandomEncoder,
    ScalarEncoder,
)
from neurocompile.maths.htm.formulas import false_match

BITS, COLUMNS = "bits", "columns"
FEEDBACK, CONTEXT, KILL_SHARE, KILL_CELLS = "feedback", "context", "kill_share", "kill_cells"
ANOMALY, PREDICTED_COLUMNS = "anomaly", "predicted_columns"
CELL_PORTS = ("active_cells", "winner_cells", "predicted_cells", "apical_cells")
FORECAST, LABEL, PROBABILITIES = "forecast", "label", "probabilities"
RAW_SCORE, LIKELIHOOD, LOG_SCORE = "raw_score", "likelihood", "log_score"

USUAL_SPARSITY = 40 / 2048


@dataclass(frozen=True, eq=False, kw_only=True)
class Encoder(Ranged):
    """bits = code.encode(value). A gap gives no bits.

    An open random code gets a resolution that divides the range into `buckets`.
    """

    code: ScalarEncoder | PeriodicEncoder | RandomEncoder | CategoryEncoder | DateEncoder
    buckets: float | None = None
    learn: bool = False

    main_output = BITS
    bit_ports, gap_ports = (BITS,), (VALUE,)

    @property
    def inputs(self) -> dict[str, int]:
        return {VALUE: 1}

    @property
    def outputs(self) -> dict[str, int]:
        return {BITS: self.code.size}

    def fault(self) -> str | None:
        return self.code.fault()

    def most_active(self, port: str) -> int:
        is_date = isinstance(self.code, DateEncoder)
        return len(self.code.encode(0.0)) if is_date else self.code.active_bits

    def fitted(self, seen: Seen) -> Self:
        if isinstance(self.code, RandomEncoder) and self.buckets:
            low, high = seen.ordinary
            code = replace(self.code, resolution=(high - low) / self.buckets)
            return replace(self, code=code, limits=None)  # It has no ends to clip to.
        assert isinstance(self.code, ScalarEncoder)
        low, high = seen.for_buckets
        return replace(self, code=replace(self.code, minimum=low, maximum=high))


@dataclass(frozen=True, eq=False, kw_only=True)
class Pooler(Stateful):
    """columns = those whose connected synapses overlap the bits most."""

    parameters: PoolerParameters

    main_input, main_output = BITS, COLUMNS
    bit_ports = (BITS, COLUMNS)

    @property
    def inputs(self) -> dict[str, int]:
        return {BITS: self.parameters.inputs, LEARN: 1}

    @property
    def outputs(self) -> dict[str, int]:
        return {COLUMNS: self.parameters.columns}

    def fault(self) -> str | None:
        return self.parameters.fault()

    def most_active(self, port: str) -> int:
        parameters = self.parameters
        return parameters.columns if parameters.local_inhibition else parameters.active_columns


@dataclass(frozen=True, eq=False, kw_only=True)
class SequenceMemory(Stateful):
    """In each active column the predicted cells fire, or else all of them; segments then learn.

    Feedback acts on its own step, and context on the next. Cells die, and a reset acts, before the
    step's columns. `anomaly` is the raw score: the share of active columns that nothing predicted.
    """

    parameters: MemoryParameters

    main_input, main_output = COLUMNS, "active_cells"
    bit_ports = (COLUMNS, FEEDBACK, CONTEXT, KILL_CELLS, PREDICTED_COLUMNS, *CELL_PORTS)
    event_ports = (RESET, KILL_SHARE, KILL_CELLS)

    @property
    def inputs(self) -> dict[str, int]:
        parameters = self.parameters
        return {
            COLUMNS: parameters.columns,
            FEEDBACK: parameters.feedback_size,
            CONTEXT: parameters.context_size,
            RESET: 1,
            LEARN: 1,
            KILL_SHARE: 1,
            KILL_CELLS: parameters.total_cells,
        }

    @property
    def outputs(self) -> dict[str, int]:
        cells = dict.fromkeys(CELL_PORTS, self.parameters.total_cells)
        return cells | {PREDICTED_COLUMNS: self.parameters.columns, ANOMALY: 1}

    def fault(self) -> str | None:
        return self.parameters.fault()

    def false_match(self, active_columns: int, bursting: bool) -> float:
        """The chance that unrelated activity fires a segment that has learned one pattern."""
        parameters = self.parameters
        active = active_columns * (parameters.cells if bursting else 1)
        synapses = min(parameters.sample, active_columns)
        threshold = parameters.activation_threshold
        return false_match(parameters.total_cells, active, synapses, threshold)


@dataclass(frozen=True, eq=False, kw_only=True)
class Classifier(Stateful):
    """probabilities = softmax(weights' bits), before learning from this step's label.

    The output `label` is the likeliest. A label that is a gap teaches nothing.
    """

    parameters: ClassifierParameters

    main_input, main_output = BITS, LABEL
    bit_ports, gap_ports = (BITS,), (LABEL,)

    @property
    def inputs(self) -> dict[str, int]:
        return {BITS: self.parameters.inputs, LABEL: 1, LEARN: 1}

    @property
    def outputs(self) -> dict[str, int]:
        return {LABEL: 1, PROBABILITIES: self.parameters.buckets}

    def fault(self) -> str | None:
        return self.parameters.fault()

    def extent(self, port: str) -> tuple[float, float]:
        return 0.0, self.parameters.buckets - 1.0 if port == LABEL else 1.0


@dataclass(frozen=True, eq=False, kw_only=True)
class Predictor(Ranged):
    """forecast = the value of the bucket that is likeliest `horizon` periods from now.

    It stays within the range, and is the middle of the buckets until a value has been learned.
    """

    parameters: PredictorParameters
    # The range, if it is wider than the buckets': far values share an end bucket, but may recur.
    whole_range: tuple[float, float] | None = None

    main_input, main_output = BITS, FORECAST
    bit_ports, gap_ports = (BITS,), (VALUE,)

    @property
    def inputs(self) -> dict[str, int]:
        return {BITS: self.parameters.inputs, VALUE: 1, RESET: 1, LEARN: 1}

    @property
    def outputs(self) -> dict[str, int]:
        return {FORECAST: 1, PROBABILITIES: self.parameters.buckets}

    def fault(self) -> str | None:
        return self.parameters.fault()

    def extent(self, port: str) -> tuple[float, float]:
        if port == FORECAST:
            return self.whole_range or (self.parameters.minimum, self.parameters.maximum)
        return super().extent(port)

    def fitted(self, seen: Seen) -> Self:
        low, high = seen.for_buckets
        parameters = replace(self.parameters, minimum=low, maximum=high)
        whole_range = seen.whole if seen.has_glitches else None
        return replace(self, parameters=parameters, whole_range=whole_range)


@dataclass(frozen=True, eq=False, kw_only=True)
class Likelihood(Stateful):
    """likelihood = 1 - q and log_score = ln(q + 1e-10) / ln(1e-10).

    q is the tail probability of the recent mean raw score, among this stream's own. That is a
    running statistic and not learning, so it starts afresh with each run.
    """

    parameters: LikelihoodParameters
    learn: bool = False

    main_input, main_output = RAW_SCORE, LIKELIHOOD
    gap_ports = (VALUE,)

    @property
    def inputs(self) -> dict[str, int]:
        return {RAW_SCORE: 1, VALUE: 1}

    @property
    def outputs(self) -> dict[str, int]:
        return {LIKELIHOOD: 1, LOG_SCORE: 1}

    def fault(self) -> str | None:
        return self.parameters.fault()
