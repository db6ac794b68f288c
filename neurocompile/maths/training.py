"""The values that decoders are fitted on, in units of a population's range.

They are the same for every seed and target, so a function that is saved as samples is still known
at exactly the points that a later compile asks for.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.ndimage import map_coordinates

from neurocompile.maths.arrays import Array

FINE = 10  # points of the path for each sample
CYCLES_PER_SAMPLE = 0.025  # the path's bandwidth
BOX_SPREAD, BOX_REACH = 0.6, 1.8


@dataclass(frozen=True, eq=False)
class Path:
    """A smooth random tour of the unit box or ball, which ends where it began."""

    fine: Array

    @cached_property
    def points(self) -> Array:
        """Its mean over each sample."""
        return self.fine.reshape(-1, FINE, self.fine.shape[1]).mean(axis=1)

    def drive(self, steps_per_sample: int, lag: float) -> Array:
        """Its value at each step, `lag` steps late; of shape (samples, steps, dimensions)."""
        steps = np.arange(len(self.points) * steps_per_sample)
        places = (steps + 0.5 - lag) * FINE / steps_per_sample - 0.5
        columns = [map_coordinates(c, [places], order=1, mode="grid-wrap") for c in self.fine.T]
        return np.column_stack(columns).reshape(len(self.points), steps_per_sample, -1)


@lru_cache(maxsize=16)
def training_path(dimensions: int, is_ball: bool) -> Path:
    length = FINE * min(1000 + 1000 * dimensions, 8000)
    harmonics = int(CYCLES_PER_SAMPLE * length / FINE)
    phases = np.random.default_rng(dimensions).uniform(0, 2 * np.pi, (harmonics, dimensions))
    normal = np.fft.irfft(np.vstack([np.zeros(dimensions), np.exp(1j * phases)]), length, axis=0)
    normal /= normal.std(axis=0)
    if is_ball:
        # A radius is where the user wants saturation to start, so the path barely passes it.
        spread = normal * 1.2 / np.sqrt(dimensions + 2)
        norm = np.linalg.norm(spread, axis=1, keepdims=True)
        return Path(spread * 1.1 * np.tanh(norm / 1.1) / norm)
    # Signals spend most of their time well inside their range; the tails cover the headroom.
    return Path(BOX_REACH * np.tanh(BOX_SPREAD * normal / BOX_REACH))


@lru_cache(maxsize=16)
def ball_points(dimensions: int) -> Array:
    """Points spread evenly over the unit ball."""
    count = int(np.clip(500 * dimensions, 1000, 8000))
    # Dropping two coordinates of a point on a sphere leaves it uniform in the ball.
    return unit_vectors(np.random.default_rng(dimensions), count, dimensions + 2)[:, :dimensions]


def unit_vectors(rng: np.random.Generator, count: int, dimensions: int) -> Array:
    normal = rng.standard_normal((count, dimensions))
    return normal / np.linalg.norm(normal, axis=1, keepdims=True)
