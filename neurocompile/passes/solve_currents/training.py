"""The input that a block is trained on, and the states that it drives the block through."""

from dataclasses import replace

import numpy as np

from neurocompile.errors import InputError, ModelError
from neurocompile.ir.signals import Noise, Signal
from neurocompile.maths import rehearsal
from neurocompile.maths.arrays import Array
from neurocompile.maths.rehearsal import Rehearsal
from neurocompile.passes.solve_currents.block import Block
from neurocompile.passes.solve_currents.fit import PART_SIZE

FEWEST_USABLE_STEPS, MOST_GIVEN_STEPS = 1000, 10**6
LARGEST_STATE = 1e20
# Training that goes this many times past the state's range would leave every run in the noise.
TOO_LOUD = 1.5


def training_of(block: Block) -> tuple[Rehearsal, list[str]]:
    """On the user's signal, or else on noise over the range of its state; and notes on that."""
    A, B, domain, dt = block.A, block.B, block.domain, block.graph.dt
    steps = rehearsal.usual_length(A, min(block.population.neurons, PART_SIZE), dt)
    settling, tuning = block.settling_steps, block.dynamics.tuning
    notes = []
    if tuning and tuning.training:
        found = rehearsal.played(A, B, given_rows(block, tuning.training, steps), dt, settling)
        if TOO_LOUD < (excess := excess_of(found, block)) < LARGEST_STATE:
            found = replace(found, u=found.u / excess, x=found.x / excess)
            notes.append(
                f"its training is turned down {excess:.3g} times, to the range of its state"
            )
        way_out = f"Give it over {(settling + FEWEST_USABLE_STEPS) * dt:.3g} s of a usual input"
    else:
        rng = block.graph.random(f"{block.name} training")
        found = rehearsal.invented(A, B, domain.center, domain.scale, dt, steps, settling, rng)
        way_out = "Use a shorter synapse, or slower dynamics"
    if len(found.usable) < FEWEST_USABLE_STEPS or not 0 < np.abs(found.x).max() < LARGEST_STATE:
        raise ModelError(
            f"{block.origin}: its training leaves too little to solve from.\n{way_out}."
        )
    return found, notes


def excess_of(training: Rehearsal, block: Block) -> float:
    """How many times further training takes the state than a run can; 0 if nothing bounds a run."""
    domain = block.domain
    if domain.is_ball or (domain.is_assumed and block.population.range is None):
        return 0.0
    reached = np.quantile(np.abs(training.x).max(axis=1), rehearsal.PEAK_QUANTILE)
    return float(reached / domain.box.peak.max())


def given_rows(block: Block, signal: Signal, usual_steps: int) -> Array:
    """The user's signal, as an input to `block.B`."""
    dt, size = block.graph.dt, block.dynamics.B.shape[1]
    length = round(signal.period / dt) if isinstance(signal, Noise) else signal.length(dt)
    steps = np.arange(min(length or usual_steps, MOST_GIVEN_STEPS))
    try:
        u = signal.rows(steps, dt, size) * np.ones(size)
    except (InputError, ValueError) as error:
        raise ModelError(f"{block.origin}: in its training signal, {error}") from error
    if len(u) > 1 and not np.ptp(u, axis=0).any():
        raise ModelError(
            f"{block.origin}: its training signal is constant, and so leaves too little to solve "
            "from.\nGive one that varies as the real input does, or leave it open."
        )
    return u @ np.linalg.lstsq(block.B, block.dynamics.B)[0].T
