"""Finds weights whose loop is stable, and decoders; or refuses a block that would be too poor."""

import numpy as np

from neurocompile.errors import TargetError
from neurocompile.ir.edges import Edge
from neurocompile.ir.synapses import Alpha, Filter, Lowpass, Synapse
from neurocompile.maths.arrays import Array, Indices, identity
from neurocompile.maths.currents import closed_loop
from neurocompile.passes.shared.function_samples import required_values
from neurocompile.passes.solve_currents.block import LONGEST_SMOOTHING, Block
from neurocompile.passes.solve_currents.fit import Fit, Path, Route, Weights
from neurocompile.passes.solve_currents.neurons import Neurons
from neurocompile.passes.solve_currents.stages import Remainder

# A loop adds up the errors that go with its state, and the more the longer it remembers. So the
# solve counts those errors between this many and that many times over.
LEAST_PINNING, MOST_PINNING = 3.0, 100.0
SHORTEST_SMOOTHING = 0.01  # seconds
# The NRMSE of its currents, over this many time constants of its synapse, that refuses a block.
WORST_ERROR, JUDGED_SPAN = 0.35, 50
# In a block that never forgets, that estimate misses most of what leftover adaptation does.
WORST_LASTING_ERROR = 0.05
# A higher-order synapse gives a loop modes of its own. While one of them grows by more than this
# in a time constant, the solve takes the next caution: it leans less on feedback, more on input.
MOST_GROWTH, CAUTIONS = 0.1, (1.0, 3.0, 10.0, 30.0, 100.0, 1000.0)
# Further filters for the input, as multiples of the neurons' own.
WIDER_BANK = (0.1, 0.4, 2.5, 6.0)
# Through this the compiler sees how large the signals get that an integer target has to carry.
PROMPT = Path(Lowpass(0.02))


class Solution:
    """`weights` lead from each of the block's synapses, and from each input filter of `bank`."""

    def __init__(self, block: Block, neurons: Neurons) -> None:
        self._block, traits = block, block.context.traits
        self._hops = feedback_hops(block, neurons)
        self._smoothing = Lowpass(0.5 / max(np.abs(block.poles).max(), 0.5 / LONGEST_SMOOTHING))
        self._feedback = [self._path(synapse, self._hops) for synapse in block.synapses]
        self._reading = reading_path(block.readers)
        paths = [*self._feedback, self._reading, *([] if traits.has_any_filter else [PROMPT])]
        self.fit = Fit(
            neurons.group, neurons.wired, neurons.training, paths, traits, block.graph.dt
        )
        self.bank, self.weights, drift = self._stable_weights()
        self.notes = [f"solved in current space, with {self._accepted(drift, neurons)}"]
        if len(self.bank) > 1:
            self.notes.append(f"takes its input through {len(self.bank)} filters")
        self.state_decoders = self.fit.decoders(self._reading, self.fit.training.x)
        if block.readers:
            self._require_readable_state()

    def decoders(self, reader: Edge) -> Array:
        if reader.function is None:
            return self.state_decoders
        # A function need be defined only where it was sampled to find its range.
        fit, known = self.fit, reader.function.points
        assert known is not None
        steps = np.arange(0, len(fit.training.x), fit.stride)
        points = np.clip(fit.training.x[steps] @ reader.reads.T, known.min(0), known.max(0))
        values = required_values(reader.function, points)
        return fit.decoders(self._reading, fit.at_every_step(values, steps))

    def _path(self, synapse: Synapse, steps: int) -> Path:
        """How a signal that sets out `steps` late gets through that synapse on the target."""
        block = self._block
        if block.context.traits.has_any_filter:
            return Path(self._smoothing, (Route((synapse,), steps),))
        remainder = Remainder.of(synapse, block.own)
        routes = remainder.routes(steps, self._hops, block.context, block.graph.dt)
        return Path(self._smoothing, routes)

    def _stable_weights(self) -> tuple[list[Synapse], Weights, float]:
        """The input's filters, the weights, and the error that their loop makes of the residual."""
        block, fit = self._block, self.fit
        taken, slopes = synapses_taken(block), fit.slopes(self._reading)
        filters = [synapse.state_space() for synapse in block.synapses]
        to_state = np.linalg.pinv(fit.encoders) if block.has_full_weights else np.eye(len(block.A))
        tau = float(np.mean([synapse.tau for synapse in block.synapses]))
        meant_growth = max(block.poles.real.max(), 0.0)
        for caution in CAUTIONS:
            bank = input_bank(block, is_wide=caution > 1)
            intake = [self._path(synapse, 0) for synapse in bank]
            pinning = pinning_of(block) / caution**2
            weights = fit.weights(self._feedback, intake, taken, pinning, caution)
            loop = closed_loop(filters, [to_state @ found.T @ slopes for found in weights.feedback])
            if np.linalg.eigvals(loop[0]).real.max() < meant_growth + MOST_GROWTH / tau:
                seconds = 1 / max(meant_growth, 1 / (JUDGED_SPAN * tau))
                return bank, weights, fit.drift(loop, weights.misses, seconds)
        return bank, weights, np.inf

    def _accepted(self, drift: float, neurons: Neurons) -> str:
        """How well the solve went, in words, if that is well enough."""
        block, residual = self._block, self.weights.residual
        effect = "grow without bound" if drift == np.inf else f"an error of about {drift:.2g}"
        outcome = f"a residual of {residual:.2g}, which its loop makes {effect}"
        lasts = neurons.wired.adapts and pinning_of(block) == MOST_PINNING
        if not max(residual, drift) <= (WORST_LASTING_ERROR if lasts else WORST_ERROR):
            raise TargetError(
                f"{block.origin}: its neurons and synapses cannot realise its tuning. The solve "
                f"leaves {outcome}.\nUse more neurons, higher rates, encoders that span all of "
                "its states, a synapse near its time scale, or neurons that adapt less."
            )
        return outcome

    def _require_readable_state(self) -> None:
        """Currents can be right while the neurons are silent, and so tell nothing of the state."""
        fit, path = self.fit, self._feedback[0]
        misses = fit.activities[path] @ self.state_decoders - fit.through(path, fit.training.x)
        if (residual := fit.share_of_currents(misses)) > WORST_ERROR:
            raise TargetError(
                f"{self._block.origin}: its state cannot be read from its neurons. The solve "
                f"leaves a residual of {residual:.2g}.\nUse more neurons, encoders of both signs "
                "or helpers, or a radius near the size of its state."
            )


def feedback_hops(block: Block, neurons: Neurons) -> int:
    """The steps that a spike takes to come back to the block's neurons."""
    wire = block.own_edge(transform=identity(len(block.A)), synapse=block.own)
    return max(1, block.context.traits.hops(block.graph.with_changed([neurons.group]), wire, True))


def reading_path(readers: list[Edge]) -> Path:
    """Decoders are fitted to look good through the shortest filter that reads them."""
    shortest = min((e.synapse.tau for e in readers if e.synapse), default=PROMPT.smoothing.tau)
    return Path(Lowpass(float(np.clip(shortest, SHORTEST_SMOOTHING, LONGEST_SMOOTHING))))


def pinning_of(block: Block) -> float:
    memory = 1 / max(-block.poles.real.max(), 1e-9)
    return float(np.clip(memory / block.own.tau, LEAST_PINNING, MOST_PINNING))


def synapses_taken(block: Block) -> Indices:
    """[i, j] says which synapse leads from neuron j to neuron i. One row may stand for all."""
    count, rng = block.population.neurons, block.graph.random(f"{block.name} synapses")
    if block.has_full_weights:
        return rng.integers(len(block.synapses), size=(count, count))
    return rng.permutation(count)[None] % len(block.synapses)


def input_bank(block: Block, is_wide: bool) -> list[Synapse]:
    """The filters that the input passes. One low-pass synapse needs no others, unless `is_wide`."""
    bank = [each for synapse in block.synapses for each in filters_spanning(synapse, block.own)]
    if is_wide or len(bank) > 1:
        bank += [Lowpass(max(share * block.own.tau, block.graph.dt)) for share in WIDER_BANK]
    return list(dict.fromkeys(bank))


def filters_spanning(synapse: Synapse, own: Lowpass) -> list[Synapse]:
    """Filters by which an input can stand in for every state of the synapse."""
    if not isinstance(synapse, Filter):
        return [synapse, own] if isinstance(synapse, Alpha) else [synapse]
    below = synapse.denominator
    aboves = (np.poly1d([own.tau, 1]) ** power for power in range(len(below) - 1))
    return [Filter(tuple(below[-1] * above.coefficients), below) for above in aboves]
