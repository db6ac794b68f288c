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
# A smooth path cannot fill more dimensions than this. With more, its samples are all but
# independent, and are fitted with steady rates.
MOST_PLAYED_DIMENSIONS = 3
SWELL = 0.7  # its loudness rises and falls by the exponential of this
BOX_RMS, BOX_LIMIT = 0.45, 2.2
FADE_AT = 1.4
BALL_RMS, BALL_LIMIT = 1.0, 1.15


@dataclass(frozen=True, eq=False)
class Path:
    """A smooth random tour of the unit box or ball, which ends where it began."""

    fine: Array
    weights: Array  # how much the error at each sample counts
    rings: bool = False

    @cached_property
    def points(self) -> Array:
        """Its mean over each sample."""
        return self.fine.reshape(-1, FINE, self.fine.shape[1]).mean(axis=1)

    @cached_property
    def first_third(self) -> "Path":
        """It swells and fades a whole number of times in that."""
        samples = len(self.weights) // 3
        return Path(self.fine[: FINE * samples], self.weights[:samples], self.rings)

    def drive(self, steps_per_sample: int, lag: float) -> Array:
        """Its value at each step, `lag` steps late; of shape (samples, steps, dimensions)."""
        steps = np.arange(len(self.points) * steps_per_sample)
        places = (steps + 0.5 - lag) * FINE / steps_per_sample - 0.5
        columns = [map_coordinates(c, [places], order=1, mode="grid-wrap") for c in self.fine.T]
        return np.column_stack(columns).reshape(len(self.points), steps_per_sample, -1)


@lru_cache(maxsize=16)
def training_path(dimensions: int, is_ball: bool) -> Path:
    length = FINE * min(2000 + 1000 * dimensions, 8000)
    cycles = CYCLES_PER_SAMPLE if dimensions <= MOST_PLAYED_DIMENSIONS else 0.3
    harmonics = np.arange(int(cycles * length / FINE) + 1)[:, None]
    phases = np.random.default_rng(dimensions).uniform(0, 2 * np.pi, (len(harmonics), dimensions))
    # With odd harmonics alone the second half mirrors the first, so that no sign is favoured.
    normal = np.fft.irfft(harmonics % 2 * np.exp(1j * phases), length, axis=0)
    # Signals spend most of their time well inside their range. So the path swells and fades, and
    # its quiet stretches count as much as its loud ones, which reach into the headroom.
    # More dimensions need more of the path to fill them; but only the swell varies a ball's norm.
    swell = SWELL / np.sqrt(min(dimensions, 2) if is_ball else dimensions)
    loudness = np.exp(swell * np.sin(2 * np.pi * 6 * np.arange(length) / length))[:, None]
    path = normal * loudness
    path /= path.std(axis=0)
    if is_ball:
        # A radius is where the user wants saturation to start, so the path barely passes it.
        path *= BALL_RMS / np.sqrt(dimensions + 2)
        norm = np.linalg.norm(path, axis=1, keepdims=True)
        path *= soft_clip(norm, BALL_LIMIT) / norm
    else:
        path = soft_clip(BOX_RMS * path, BOX_LIMIT)
    # What lies far outside the range must not bend the fit inside it.
    outside = (np.abs(path).max(axis=1, keepdims=True) / FADE_AT) ** 4
    weights = (1 / loudness / (1 + outside))[FINE // 2 :: FINE]
    return Path(path, weights / np.sqrt(np.mean(weights**2)))


@lru_cache(maxsize=16)
def ringing_path(cycles_per_sample: float) -> Path:
    """A sine whose amplitude slowly sweeps the range: what an oscillator's state does."""
    samples = np.arange(FINE * 3000)[:, None] / FINE
    amplitude = 0.6 - 0.45 * np.cos(2 * np.pi * samples / 1000)
    weights = amplitude[FINE // 2 :: FINE] ** -0.5
    path = amplitude * np.sin(2 * np.pi * cycles_per_sample * samples)
    return Path(path, weights / np.sqrt(np.mean(weights**2)), rings=True)


def soft_clip(values: Array, limit: float) -> Array:
    return limit * np.tanh(values / limit)


@lru_cache(maxsize=16)
def ball_points(dimensions: int) -> Array:
    """Points spread evenly over the unit ball."""
    count = int(np.clip(500 * dimensions, 1000, 8000))
    # Dropping two coordinates of a point on a sphere leaves it uniform in the ball.
    return unit_vectors(np.random.default_rng(dimensions), count, dimensions + 2)[:, :dimensions]


def unit_vectors(rng: np.random.Generator, count: int, dimensions: int) -> Array:
    normal = rng.standard_normal((count, dimensions))
    return normal / np.linalg.norm(normal, axis=1, keepdims=True)
