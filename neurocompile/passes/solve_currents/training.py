"""The input that a block is trained on, and the states that it drives the block through."""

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


def training_of(block: Block) -> Rehearsal:
    """On the user's signal if there is one, and else on noise over the range of its state."""
    A, B, domain, dt = block.A, block.B, block.domain, block.graph.dt
    steps = rehearsal.usual_length(A, min(block.population.neurons, PART_SIZE), dt)
    settling, tuning = block.settling_steps, block.dynamics.tuning
    if tuning and tuning.training:
        found = rehearsal.played(A, B, given_rows(block, tuning.training, steps), dt, settling)
        way_out = f"Give it over {(settling + FEWEST_USABLE_STEPS) * dt:.3g} s of a usual input"
    else:
        rng = block.graph.random(f"{block.name} training")
        found = rehearsal.invented(A, B, domain.center, domain.scale, dt, steps, settling, rng)
        way_out = "Use a shorter synapse, or slower dynamics"
    if len(found.usable) < FEWEST_USABLE_STEPS or not 0 < np.abs(found.x).max() < LARGEST_STATE:
        raise ModelError(
            f"{block.origin}: its training leaves too little to solve from.\n{way_out}."
        )
    return found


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
