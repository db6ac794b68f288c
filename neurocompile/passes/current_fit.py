"""Fits a block's weights to what its neurons deliver in training through their synapses."""

from dataclasses import dataclass

import numpy as np

from neurocompile.ir.neurons import Neuron
from neurocompile.ir.nodes import NeuronGroup
from neurocompile.ir.synapses import Lowpass, Synapse, discretise
from neurocompile.maths.arrays import Array, Indices
from neurocompile.maths.currents import LeastSquares, filtered_at, pins_for
from neurocompile.maths.rehearsal import Rehearsal
from neurocompile.maths.solvers import ridge
from neurocompile.target import Traits

FEWEST_SAMPLES, SAMPLES_PER_NEURON = 5000, 5
NEURONS_AT_ONCE = 64  # whose spikes are held for every step
# More neurons are solved in parts and averaged, so that time stays linear.
PART_SIZE = 1500
# Ridge, as shares of the highest activity and of an input's rms. Spike noise is in the data.
FEEDBACK_RIDGE, READOUT_RIDGE, INPUT_RIDGE = 0.003, 0.005, 0.01
WEAK_PATTERN = 0.1


@dataclass(frozen=True)
class Path:
    """What a signal passes on its way. The fit itself looks at it through `smoothing`."""

    smoothing: Lowpass
    synapse: Synapse | None = None
    steps: int = 0


@dataclass(frozen=True, eq=False)
class Weights:
    """From each path to the state, or with full weights to each neuron's current."""

    feedback: Array  # (paths, neurons, targets)
    intake: Array  # (paths, inputs, targets)
    residual: float  # NRMSE of the currents, apart from their biases


class Fit:
    """`neuron` is how the group's neurons behave once they are wired up."""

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
        count = group.neurons
        self.steps = training.sample(
            max(FEWEST_SAMPLES, SAMPLES_PER_NEURON * min(count, PART_SIZE))
        )
        self.stride = int(np.diff(self.steps).min())
        # Spikes per step, for each sample and neuron.
        self.activities = {path: np.empty((len(self.steps), count), np.float32) for path in paths}
        drive = np.ascontiguousarray(training.x[:, None], np.float32)
        for first in range(0, count, NEURONS_AT_ONCE):
            own = slice(first, first + NEURONS_AT_ONCE)
            spikes = traits.simulate(neuron, self.encoders[own], group.bias[own], drive, dt)
            for path, rows in self.activities.items():
                rows[:, own] = self.through(path, spikes)
        order = np.random.default_rng(0).permutation(count)
        self.parts = np.array_split(order, -(-count // PART_SIZE))

    def through(self, path: Path, series: Array) -> Array:
        (Ad, Bd), pole = discretise(path.synapse, self.dt), path.smoothing.pole(self.dt)
        advance = np.block([[pole, (1 - pole) * Ad[:1]], [np.zeros((len(Ad), 1)), Ad]])
        take_in = np.vstack([(1 - pole) * Bd[:1], Bd])
        return filtered_at(advance, take_in, np.ascontiguousarray(series), self.steps - path.steps)

    def at_every_step(self, samples: Array, taken: Indices) -> Array:
        steps = np.arange(len(self.training.x))
        return np.column_stack([np.interp(steps, taken, column) for column in samples.T])

    def decoders(self, path: Path, wanted: Array) -> Array:
        """Those that read `wanted`, which has a row for each step."""
        seen, targets = self.activities[path], self.through(path, wanted)
        decoders = np.zeros((seen.shape[1], wanted.shape[1]))
        for part in self.parts:
            decoders[part] = ridge(seen[:, part].astype(float), targets, READOUT_RIDGE * seen.max())
        return decoders / len(self.parts)

    def weights(
        self, feedback: list[Path], intake: list[Path], taken: Indices, pinning: float
    ) -> Weights:
        """taken[i, j] is the path from neuron j to neuron i. If all rows are alike, give one."""
        (rows, count), inputs = taken.shape, self.training.u.shape[1]
        x = self.through(Path(feedback[0].smoothing), self.training.x)
        u = np.hstack([self.through(path, self.training.u) for path in intake])
        patterns = np.hstack([x, u, np.ones((len(x), 1))])
        pins = pins_for(patterns / (np.abs(patterns).max(axis=0) + 1e-300), pinning, WEAK_PATTERN)
        input_noise = INPUT_RIDGE * np.tile(self.training.u.std(axis=0) + 1e-300, len(intake))
        spike_noise = FEEDBACK_RIDGE * max(self.activities[p].max() for p in feedback) + 1e-30
        mixtures = self.encoders[:, :, None] if rows > 1 else np.eye(x.shape[1])[None]
        size = rows * mixtures.shape[2]
        recurrent, incoming = np.zeros((len(feedback), count, size)), np.zeros((u.shape[1], size))
        for part in self.parts:
            seen = np.hstack([*(self.activities[path][:, part] for path in feedback), u])
            noise = np.concatenate([np.full(len(feedback) * len(part), spike_noise), input_noise])
            problem = LeastSquares(seen, noise, x, pins)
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
        some = self.encoders[self.parts[0]] if rows == 1 else self.encoders
        errors = (got - x) @ some.T if rows == 1 else got - x @ some.T
        residual = float(np.linalg.norm(errors) / np.linalg.norm(x @ some.T))
        return Weights(recurrent, incoming.reshape(len(intake), inputs, size), residual)
