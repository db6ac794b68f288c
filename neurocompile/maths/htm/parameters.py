"""The parameters of a temporal memory, and the named presets."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from neurocompile.maths.htm.checks import Parameters

APICAL_MODES = ("tie-break", "depolarise")
# A segment's two counts share 16 bits.
MOST_SYNAPSES = 255


@dataclass(frozen=True)
class MemoryParameters(Parameters):
    """The defaults are those of Hawkins & Ahmad 2016. Permanences are rounded to 0.0001."""

    columns: int = 2048
    cells: int = 32  # in each column
    activation_threshold: int = 15  # active connected synapses that make a segment active
    matching_threshold: int = 15  # active synapses, connected or not, that let it learn
    sample: int = 40  # active synapses that a learning segment grows towards
    initial_permanence: float = 0.21
    connected_permanence: float = 0.5
    increment: float = 0.1
    decrement: float = 0.1
    punishment: float = 0.01  # for basal segments that match in a column that stays silent
    max_segments: int = 128  # on each cell, in each zone
    max_synapses: int = 40  # on each segment
    grow_on_predicted: bool = False
    # The most segments in each zone. At the limit, a new one replaces the weakest of a few
    # drawn at random. None sets no limit.
    segment_budget: int | None = None

    context_size: int = 0  # outside bits that basal segments hear, numbered after the cells
    feedback_size: int = 0  # bits that apical segments hear
    # With "tie-break", feedback only chooses among basally predicted cells. With "depolarise" it
    # also predicts by itself, in columns that have none.
    apical_mode: str = "tie-break"
    # With learning off, the basal threshold of cells that feedback depolarises.
    lowered_threshold: int | None = None

    # Topology: columns lie in rows of `grid_width`, and basal synapses are drawn with Gaussian
    # weights of deviation `spread`, in columns. Context bits count as being at no distance.
    grid_width: int | None = None
    spread: float | None = None

    evict_weakest: bool = False  # a full cell loses its weakest segment, not its stalest
    prune_short_segments: bool = False  # remove a segment that is too short to match
    keep_winners: bool = False  # a burst that nothing matches keeps its column's last winner

    @property
    def total_cells(self) -> int:
        return self.columns * self.cells

    @property
    def predicts_from_feedback(self) -> bool:
        return self.feedback_size > 0 and self.apical_mode == "depolarise"

    def _faults(self) -> Iterator[str]:
        rising = "matching_threshold", "activation_threshold", "sample", "max_synapses"
        yield from self._whole("columns", "cells", "max_segments")
        yield from self._whole("total_cells")
        yield from self._whole("context_size", "feedback_size", least=0)
        yield from self._whole(*rising, most=MOST_SYNAPSES)
        for lower, upper in pairwise(rising):
            low, high = getattr(self, lower), getattr(self, upper)
            if high < low:
                yield (
                    f"{upper} ({high}) is below {lower} ({low}), so segments cannot learn to "
                    f"predict. Raise {upper} or lower {lower}."
                )
        yield from self._permanences("initial_permanence", "connected_permanence")
        yield from self._permanences("increment", "decrement", "punishment")
        yield from self._positive("initial_permanence", "connected_permanence")
        if self.increment == 0 and self.initial_permanence < self.connected_permanence:
            yield "increment is 0, so no synapse can connect. Raise it or initial_permanence."
        if self.segment_budget is not None:
            yield from self._whole("segment_budget")
        yield from self._too_small()
        if self.apical_mode not in APICAL_MODES:
            yield f"apical_mode is {self.apical_mode!r}. Use {' or '.join(APICAL_MODES)}."
        if 0 < self.feedback_size < self.activation_threshold:
            yield (
                f"feedback_size ({self.feedback_size}) is below activation_threshold, so no "
                "apical segment can become active. Widen the feedback or lower the threshold."
            )
        if self.lowered_threshold is not None:
            yield from self._whole("lowered_threshold", most=self.activation_threshold)
        if (self.grid_width is None) != (self.spread is None):
            yield "topology needs both grid_width and spread. Give both, or neither."
        if self.grid_width is not None:
            yield from self._whole("grid_width", most=self.columns)
            yield from self._real("spread", least=0.01)

    def _too_small(self) -> Iterator[str]:
        """A segment hears one winner in each column, and each winner needs a segment."""
        if self.predicts_from_feedback:
            return
        threshold = self.activation_threshold
        for name in "columns", "segment_budget":
            if (count := getattr(self, name)) and count + self.context_size < threshold:
                yield (
                    f"{name} ({count}) is below activation_threshold ({threshold}), so the layer "
                    f"cannot learn a sequence. Raise {name} or lower the threshold."
                )


PRESETS = {
    "paper": MemoryParameters(),
    "nab": MemoryParameters(
        activation_threshold=20,
        matching_threshold=13,
        sample=31,
        initial_permanence=0.24,
        increment=0.04,
        decrement=0.008,
        punishment=0.001,
        max_synapses=128,
        grow_on_predicted=True,
    ),
    "nupic": MemoryParameters(
        activation_threshold=13,
        matching_threshold=10,
        sample=20,
        punishment=0.0,
        max_segments=255,
        max_synapses=255,
        grow_on_predicted=True,
    ),
}
