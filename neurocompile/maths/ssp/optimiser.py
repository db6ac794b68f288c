"""Bayesian optimisation over pointers (Dumont et al. 2023), at a constant cost a step."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy  # `scipy.stats` is slow to import, and this way waits for its first use.
from numpy.typing import ArrayLike

from neurocompile.errors import InputError
from neurocompile.maths.arrays import Array
from neurocompile.maths.ssp import checks
from neurocompile.maths.ssp.regression import MOST_SIZE, Regression
from neurocompile.maths.ssp.space import SspSpace, axes_of

# The usual length scale for two axes, as a share of each. Points lie further apart in more.
LENGTH_SHARE = 0.25
LEAST_NOISE = 1e-3  # in standard units
# The fit is least sure at the rim, which would draw all exploration there. So candidates fill only
# this share of each axis, and the rim is reached by steps.
CANDIDATES, INNER_SHARE = 1024, 0.8
PESSIMISM = 0.5  # standard units by which the unexplored is taken to be below the median
# The best candidate and the best point so far are improved by rounds of random steps, whose
# lengths span this many powers of ten below a share of the domain.
ROUNDS, STEPS, LONGEST_STEP, DECADES = 2, 16, 0.1, 2
# Those steps favour doubt, up to this deviation. Else all samples may fall on one line, such as
# the rim, and never show the slope across it. Noise scatters them anyway.
NEARBY_DOUBT = 0.05


class Sample(NamedTuple):
    point: Array
    value: float


class Optimiser:
    """Looks for the maximum of a costly function: `ask` for a point, and `tell` its value.

    After `initial` Sobol points it asks where mean + exploration sqrt(variance + gamma) is highest,
    gamma being the sum of the variances at the points told (Contal et al. 2014). `noise` is the
    deviation of a value, in its own units.
    """

    def __init__(
        self,
        domain: ArrayLike,
        *,
        minimise: bool = False,
        noise: float = 0.0,
        exploration: float = 2.0,
        initial: int = 10,
        size: int = 257,
        length_scale: ArrayLike | None = None,
        seed: int = 0,
    ) -> None:
        dimensions, self._width = axes_of(domain), np.diff(checks.as_domain(domain))[:, 0]
        if length_scale is None:
            length_scale = LENGTH_SHARE * np.sqrt(dimensions / 2) * self._width
        size = checks.whole("size", size, least=3, most=MOST_SIZE)
        self.space = SspSpace.random(domain, size, length_scale, kernel="matern", seed=seed)
        self.best: Sample | None = None
        self._sign = -1 if minimise else 1
        self._noise = checks.not_negative("noise", noise)
        self._exploration = checks.not_negative("exploration", exploration)
        self._initial = checks.whole("initial", initial, least=2)
        self._rng = checks.generator(seed)
        self._sobol = scipy.stats.qmc.Sobol(dimensions, seed=self._rng)
        spread = self._spread(scipy.stats.qmc.Sobol(dimensions, seed=self._rng), CANDIDATES)
        self._candidates = spread + (1 - INNER_SHARE) * (self.space.domain.mean(axis=1) - spread)
        self._pointers = self.space.encode(self._candidates)
        self._variances, self._gamma = np.ones(CANDIDATES), 0.0
        # The first samples wait here, until they show how large the values are.
        self._waiting: list[Sample] = []
        self._regression: Regression | None = None
        self._level, self._scale = 0.0, 1.0

    def ask(self) -> Array:
        """The point to try next."""
        if self._regression is None or self.best is None:
            return self._spread(self._sobol, 1)[0]
        worth = self._worth(self._pointers @ self._regression.weights, self._variances)
        starts = np.array([self._candidates[worth.argmax()], self.best.point])
        for _ in range(ROUNDS):
            lengths = LONGEST_STEP * 10 ** self._rng.uniform(-DECADES, 0, (STEPS, 1))
            steps = lengths * self._width * self._rng.standard_normal((STEPS, len(self._width)))
            moved = np.clip(np.resize(starts, steps.shape) + steps, *self.space.domain.T)
            points = np.vstack([starts, moved])
            means, variances = self._regression.belief(self.space.encode(points))
            doubts = np.minimum(np.sqrt(variances), 0 if self._noise else NEARBY_DOUBT)
            worth = self._worth(means, variances) + self._exploration * doubts
            if not self._noise:
                # The best point's value is known, so to try it again would teach nothing.
                worth[(points == self.best.point).all(axis=1)] = -np.inf
            starts = points[[worth.argmax()]]
        return starts[0]

    def tell(self, point: ArrayLike, value: float) -> None:
        """The value at any point of the domain, whether asked for or not."""
        place, number = self.space.as_points(point), checks.finite("the value", value)
        if place.size != self.space.dimensions or number.size != 1:
            raise InputError(
                f"the point has shape {np.shape(point)}, and the value {number.shape}.\n"
                "Tell one point and one number at a time."
            )
        sample = Sample(place.flatten(), number.item())
        if self.best is None or self._sign * sample.value > self._sign * self.best.value:
            self.best = sample
        if self._regression is not None:
            self._gamma += self._learn(self._regression, sample)
            return
        self._waiting.append(sample)
        if len(self._waiting) >= self._initial:
            self._begin()

    def run(self, function: Callable[[Array], float], steps: int) -> Sample:
        """Ask, call and tell `steps` times. Gives the best sample."""
        for _ in range(checks.whole("steps", steps, most=10**9)):
            point = self.ask()
            self.tell(point, function(point.copy()))
        assert self.best is not None
        return self.best

    def _begin(self) -> None:
        values = self._sign * np.array([sample.value for sample in self._waiting])
        if not np.ptp(values):
            return
        self._level = float(np.median(values))
        self._scale = max(values.max() - self._level, self._noise) or np.ptp(values)
        self._regression = Regression(self.space, 1.0, max(self._noise / self._scale, LEAST_NOISE))
        for sample in self._waiting:
            self._learn(self._regression, sample)
        self._waiting = []

    def _learn(self, regression: Regression, sample: Sample) -> float:
        """Gives the variance that there was at the point."""
        # Very bad values are often very large. Squashed, they leave the fit to the good ones.
        standard = PESSIMISM + np.arcsinh((self._sign * sample.value - self._level) / self._scale)
        pointer = self.space.encode(sample.point[None])[0]
        variance = float(regression.belief(pointer)[1])
        self._variances -= (self._pointers @ regression.update(pointer, standard)) ** 2
        return variance

    def _worth(self, means: Array, variances: Array) -> Array:
        variances = np.maximum(variances, 0)
        worth = means + self._exploration * np.sqrt(variances + self._gamma)
        # That bonus soon fades. Under noise a few unlucky values would then hide the maximum.
        return worth + np.sqrt(variances) if self._noise else worth

    def _spread(self, sequence: "scipy.stats.qmc.Sobol", count: int) -> Array:
        return self.space.domain[:, 0] + self._width * sequence.random(count)
