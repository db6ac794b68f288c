"""Compartments that low-pass filter spikes, one for each neuron, and send the result as spikes.

A neuron has one filter of its own, so these hold its others, and its adaptation. In each, u counts
the spikes that came in less those that went out, and v turns u into a rate. Whatever a reset loses
of v, no spike is lost from u, so the steady gain is right at every rate.
"""

from dataclasses import dataclass

import numpy as np

from .limits import DECAY_UNIT
from .network import Compartments
from .rounding import LEAST_STEP

VTH = 2**21
# Spikes a step at the source's top rate. Periods are whole steps, so faster rates are far apart.
TOP_RATE = 0.4
# A reset loses half a step, so at a usual rate u has to be this much larger.
RESET_LOSS = 1.1
LEAK = RESET_LOSS * VTH / DECAY_UNIT  # Even the slowest decay takes this from u for each spike.
SHORTEST = 2.0  # steps


@dataclass(frozen=True)
class Smoother:
    intake: float  # what a spike that comes in adds to u
    outlet: float  # what one that goes out takes

    @classmethod
    def of(cls, delay: float, top_rate: float) -> "Smoother":
        """With this mean delay, its own hop included, for sources of up to that rate."""
        drain = RESET_LOSS * VTH / max(delay, SHORTEST)
        gain = min(TOP_RATE / top_rate, 0.7 * VTH / drain)
        return cls(as_weight(gain * drain), as_weight(max(drain - LEAK, 0)))

    @property
    def gain(self) -> float:
        """The spikes that go out for each that comes in."""
        return self.intake / (self.outlet + LEAK)

    def compartments(self, name: str, part: str, role: str, size: int) -> Compartments:
        return Compartments(name, part, role, np.zeros(size, np.int32), VTH, 0, 0, 1)


def as_weight(value: float) -> float:
    return LEAST_STEP * round(value / LEAST_STEP)
