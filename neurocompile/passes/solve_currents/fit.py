"""Fits a block's weights to what its neurons deliver in training through their synapses."""

from dataclasses import dataclass

import numpy as np

from neurocompile.ir.neurons import Neuron
from neurocompile.ir.nodes import NeuronGroup
from neurocompile.ir.synapses import Lowpass, Synapse, discretise
from neurocompile.maths.arrays import Array, Indices
from neurocompile.maths.currents import LeastSquares, filtered_at, in_series, pins_for
from neurocompile.maths.lti import hold
from neurocompile.maths.rehearsal import Rehearsal, respond, thinned
from neurocompile.maths.solvers import ridge
from neurocompile.target import Traits

FEWEST_SAMPLES, SAMPLES_PER_NEURON = 5000, 8
NEURONS_AT_ONCE = 32  # whose spikes are held for every step
# More neurons are solved in parts and averaged, so that time stays linear.
PART_SIZE = 1500
# Ridge, as shares of the highest activity and of an input's rms. Spike noise is in the data.
FEEDBACK_RIDGE, READOUT_RIDGE, INPUT_RIDGE = 0.003, 0.005, 0.01
ROUNDED_RIDGE = 0.008  # for feedback whose weights the target will round
WEAK_PATTERN = 0.1  # see `pins_for`
STILL = 1e-12  # An input that varies by less than this share of another does not vary.
RESTING_STEPS = 4000


@dataclass(frozen=True)
class Route:
    """Filters in series, a delay and a gain."""

    filters: tuple[Synapse, ...] = ()
    steps: float = 0.0
    gain: float = 1.0


@dataclass(frozen=True)
class Path:
    """The routes that together carry a signal. The fit itself looks at it through `smoothing`."""

    smoothing: Lowpass
    routes: tuple[Route, ...] = (Route(),)


@dataclass(frozen=True, eq=False)
class Weights:
    """From each path to the state, or with full weights to each neuron's current."""

    feedback: Array  # (paths, neurons, targets)
    intake: Array  # (paths, inputs, targets)
    misses: Array  # (samples, dimensions): the state that they give, less the true one
    residual: float  # NRMSE of the currents, apart from their biases


class Fit:
    """Holds what each path delivers of the neurons' spikes, at a sample of the training's `steps`.

    `neuron` is how the group's neurons behave once they are wired up.
    """

    def __init__(
        self,
        group: NeuronGroup,
        neuron: Neuron,
        training: Rehearsal,
        paths: list[Path],
        traits: Traits,
        dt: float,
    ) -> None:
        self.training, self.dt, self.encoders = training, dt, group.clusters[0].encoders
        self.ridge = FEEDBACK_RIDGE if traits.has_arithmetic else ROUNDED_RIDGE
        count = group.neurons
        samples = max(FEWEST_SAMPLES, SAMPLES_PER_NEURON * min(count, PART_SIZE))
        self.steps = thinned(training.usable, samples)
        self.stride = int(np.diff(self.steps).min())
        # Spikes per step, for each sample and neuron.
        self.activities = {path: np.empty((len(self.steps), count), np.float32) for path in paths}
        drive = np.ascontiguousarray(training.x[:, None], np.float32)
        for first in range(0, count, NEURONS_AT_ONCE):
            own = slice(first, first + NEURONS_AT_ONCE)
            spikes = traits.simulate(neuron, self.encoders[own], group.bias[own], drive, dt)
            for path, rows in self.activities.items():
                rows[:, own] = self.through(path, spikes)
        silence = np.zeros((1, RESTING_STEPS, self.encoders.shape[1]))
        self.at_rest = (
            traits.simulate(neuron, self.encoders, group.bias, silence, dt) / RESTING_STEPS
        )
        order = np.random.default_rng(0).permutation(count)
        self.parts = np.array_split(order, -(-count // PART_SIZE))

    def through(self, path: Path, series: Array) -> Array:
        """What the path delivers at each sample, of a series that has a row for each step."""
        series, total = np.ascontiguousarray(series), np.zeros((len(self.steps), series.shape[1]))
        for route in path.routes:
            Ad, Bd = in_series([discretise(f, self.dt) for f in (*route.filters, path.smoothing)])
            whole, part = divmod(route.steps, 1)
            for share, steps in ((1 - part, whole), (part, whole + 1)):
                if share:
                    at = self.steps - int(steps)
                    total += route.gain * share * filtered_at(Ad, Bd, series, at)
        return total

    def at_every_step(self, samples: Array, taken: Indices) -> Array:
        steps = np.arange(len(self.training.x))
        return np.column_stack([np.interp(steps, taken, column) for column in samples.T])

    def slopes(self, path: Path) -> Array:
        """How the spikes of a step follow the state, on average: (neurons, dimensions)."""
        x = self.through(path, self.training.x)
        x -= x.mean(axis=0)
        covariances = np.sum((self.activities[path].T @ x) * self.encoders, axis=1)
        variances = np.sum((self.encoders @ (x.T @ x)) * self.encoders, axis=1)
        return (covariances / (variances + 1e-300))[:, None] * self.encoders

    def decoders(self, path: Path, wanted: Array) -> Array:
        """Those that read `wanted`, which has a row for each step."""
        seen, targets = self.activities[path], self.through(path, wanted)
        decoders = np.zeros((seen.shape[1], wanted.shape[1]))
        for part in self.parts:
            decoders[part] = ridge(seen[:, part].astype(float), targets, READOUT_RIDGE * seen.max())
        return decoders / len(self.parts)

    def weights(
        self,
        feedback: list[Path],
        intake: list[Path],
        taken: Indices,
        pinning: float,
        caution: float,
    ) -> Weights:
        """taken[i, j] is the path from neuron j to neuron i. If all rows are alike, give one.

        Errors that go with the state or the input count `pinning` times over, and `caution`
        multiplies the ridge on the feedback.
        """
        (rows, count), inputs = taken.shape, self.training.u.shape[1]
        x = self.through(Path(feedback[0].smoothing), self.training.x)
        u = np.hstack([self.through(path, self.training.u) for path in intake])
        patterns = np.hstack([x, u, np.ones((len(x), 1))])
        pins = pins_for(patterns / (np.abs(patterns).max(axis=0) + 1e-300), pinning, WEAK_PATTERN)
        input_noise = INPUT_RIDGE * np.tile(spreads_of(self.training.u), len(intake))
        spike_noise = caution * self.ridge * max(self.activities[p].max() for p in feedback) + 1e-30
        # With full weights each row aims at one neuron's current, and else the one row at x.
        mixtures = self.encoders[:, :, None] if rows > 1 else np.eye(x.shape[1])[None]
        size = rows * mixtures.shape[2]
        recurrent, incoming = np.zeros((len(feedback), count, size)), np.zeros((u.shape[1], size))
        for part in self.parts:
            seen = np.hstack([*(self.activities[path][:, part] for path in feedback), u])
            noise = np.concatenate([np.full(len(feedback) * len(part), spike_noise), input_noise])
            # Filters start empty. Unless each path carries nothing at rest, they then leave a kick.
            anchors = np.kron(np.eye(len(feedback)), self.at_rest[:, part]) * (len(feedback) > 1)
            anchors = np.pad(np.sqrt(len(x)) * anchors, ((0, 0), (0, u.shape[1])))
            problem = LeastSquares(seen, noise, x, pins, anchors)
            from_inputs = np.arange(len(feedback) * len(part), len(noise))
            for row, mixture in enumerate(mixtures):
                paths, targets = taken[row, part], slice(row, row + mixture.shape[1])
                columns = np.concatenate([paths * len(part) + np.arange(len(part)), from_inputs])
                found = problem.weights(columns, mixture) / len(self.parts)
                recurrent[paths, part, targets] = found[: len(part)]
                incoming[:, targets] += found[len(part) :]
        got = u @ incoming + sum(
            self.activities[path] @ own for path, own in zip(feedback, recurrent, strict=True)
        )
        misses, residual = self._errors_of_currents(got, x) if rows > 1 else self._errors(got, x)
        return Weights(recurrent, incoming.reshape(len(intake), inputs, size), misses, residual)

    def _errors(self, state: Array, x: Array) -> tuple[Array, float]:
        return state - x, self.share_of_currents(state - x)

    def _errors_of_currents(self, currents: Array, x: Array) -> tuple[Array, float]:
        wanted = x @ self.encoders.T
        errors = currents - wanted
        residual = float(np.linalg.norm(errors) / np.linalg.norm(wanted))
        return errors @ np.linalg.pinv(self.encoders).T, residual

    def share_of_currents(self, errors: Array) -> float:
        """The size of errors in the state at each sample, over its own, as neurons see both."""
        seen = np.linalg.qr(self.encoders).R.T
        return float(
            np.linalg.norm(errors @ seen) / np.linalg.norm(self.training.x[self.steps] @ seen)
        )

    def drift(self, loop: tuple[Array, Array, Array], misses: Array, seconds: float) -> float:
        """What a linear loop makes of these misses within that time, as a share of the currents."""
        A, B, C = loop
        span = self.stride * self.dt
        starts = np.zeros((max(round(len(misses) * span / seconds), 1), len(A)))
        echoes = respond(*hold(A, B, span), np.ascontiguousarray(misses), starts) @ C.T
        return self.share_of_currents(misses + echoes)


def spreads_of(u: Array) -> Array:
    """Each input's deviation. One that does not vary takes the largest."""
    spreads = u.std(axis=0)
    return np.where(spreads > STILL * spreads.max(), spreads, spreads.max() or 1.0)
