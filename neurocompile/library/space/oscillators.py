"""Networks that hold each Fourier component of a pointer in an oscillator (Dumont et al. 2023)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, kron

from neurocompile.frontends.model import Model
from neurocompile.frontends.ports import Port
from neurocompile.ir.require import require, require_count, require_positive
from neurocompile.ir.ssp import Control
from neurocompile.ir.values import Origin
from neurocompile.library import signals
from neurocompile.library.space.arguments import origin_of, require_carries
from neurocompile.maths.arrays import Array, diagonal, identity
from neurocompile.maths.ssp import SspSpace
from neurocompile.maths.ssp.algebra import from_phasors, synthesis_matrix

QUARTER_TURN = np.array([[0.0, -1.0], [1.0, 0.0]])
# For each oscillator. A path integrator has seven groups, and with fewer loses its place at once.
FEWEST_REMEMBERING, FEWEST_INTEGRATING = 40, 70

# Three directions in the plane are the fewest whose cubes add up to |z|^2 z, and four the fewest
# whose squares add up to a product with z.
HOLDING_ANGLES, TURNING_ANGLES = np.pi * np.arange(3) / 3, np.pi * np.arange(4) / 2
TURNING_SHARE = 0.4  # of the neurons
SWING = 0.6  # what the top speed adds to the value of turning neurons
# An oscillator stays on its unit circle, and neurons fit worst at the ends of their range. So
# that range is this many times wider.
ROOM = 1.6
HEADROOM = 1.5  # times the top speed
PULL = 1.0  # a second, towards the unit circle
KICK_STEPS = 5
# A phasor never rests at zero, so its neurons should not crowd there.
INTERCEPTS = (-0.8, 0.8)

BANK = 16  # oscillators of like frequency that share a population
MEMORY_RADIUS = 1.5  # times the usual magnitude of a component


class Oscillators(NamedTuple):
    """Read either through the network's own `synapse`: what comes out is then not late."""

    pointer: Port
    phasors: Port  # X and Y of each oscillator: cheaper to probe, see `SspSpace.assemble`


def path_integrator(
    model: Model,
    name: str,
    velocity: Port,
    space: SspSpace,
    neurons: int,
    *,
    top_speed: float,
    start: ArrayLike,
    synapse: float = 0.05,
    **tuning: Any,
) -> Oscillators:
    """The pointer of the position that `velocity` leads to from `start`.

    Each component z obeys dz/dt = i <frequency, velocity> z + (1 - |z|^2) z. Its neurons form
    groups that each see z along one direction, and feed back only along or across it. An error of
    decoding then changes the length of z far more than its phase, where it would add up to drift.
    `tuning` takes `neuron`, `max_rates` and `intercepts`, as for a population.
    """
    origin = origin_of("path integrator", name, space)
    count = len(space.frequencies)
    require_carries(model, origin, "velocity", velocity, space.dimensions)
    require_network(origin, neurons, count, FEWEST_INTEGRATING, synapse)
    require_positive(origin, "top_speed", top_speed)
    first = space.phasors(space.as_points(start)).view(float).ravel()
    require(len(first) == 2 * count, origin, "its start is several points", "Give one")

    phasors = model.sum(f"{name} phasors", 2 * count)
    # A brief pulse puts each oscillator at its start.
    kick = KICK_STEPS * model.dt
    pulse = model.input(f"{name} start", 2 * count, signals.pulse(first, kick), range=1)

    def group(role: str, size: int, angles: Array, reach: float) -> tuple[Port, csr_array]:
        directions = np.column_stack([np.cos(angles), np.sin(angles)]).round(15)
        views = csr_array(kron(identity(count), directions))
        views.eliminate_zeros()
        own = model.population(f"{name} {role}", size, views.shape[0], range=ROOM * reach, **tuning)
        model.connect(phasors, own, transform=views, synapse=synapse)
        model.connect(pulse, own, transform=synapse / kick * views, synapse=synapse)
        return own, views

    def feed_back(source: Port, function: Any, weights: csr_array) -> None:
        for index in range(weights.shape[1]):
            column = synapse * weights[:, [index]]
            model.connect(source[index], phasors, function=function, transform=column, synapse=None)

    if tuning.get("max_rates") is not None:
        tuning = {"intercepts": INTERCEPTS} | tuning
    turners = round(TURNING_SHARE * neurons)
    holding, views = group("holding", neurons - turners, HOLDING_ANGLES, 1.0)
    mean = csr_array(2 / len(HOLDING_ANGLES) * views.T)
    model.connect(holding, phasors, transform=mean, synapse=None)
    feed_back(holding, pull, PULL * mean)

    turning, views = group("turning", turners, TURNING_ANGLES, 1 + SWING)
    # An oscillator of frequency zero stands still at any scale.
    fastest = top_speed * np.linalg.norm(space.frequencies, axis=1)
    shares = space.frequencies / np.where(fastest > 0, fastest, 1)[:, None]
    named = model._origin("sum", f"{name} speeds")
    speeds = model._add(Control(name=named.name, origin=named, size=count, steered=turning.name))
    model.connect(velocity, speeds, transform=shares, synapse=None)
    swings = SWING * np.repeat(np.eye(count), len(TURNING_ANGLES), axis=0)
    model.connect(speeds, turning, transform=swings, synapse=None)
    too_fast = f"its speed is past {HEADROOM} times its top_speed of {top_speed:.3g}.\nRaise that."
    model.guard(f"{name} speed", speeds, HEADROOM, too_fast)
    across = kron(diagonal(fastest), QUARTER_TURN) @ views.T / (SWING * len(TURNING_ANGLES))
    feed_back(turning, square, csr_array(across))

    outputs = with_pointer(model, name, phasors, space)
    level = from_phasors(np.zeros(count, complex), space.size)
    constant = model.input(f"{name} constant", 1, 1.0)
    model.connect(constant, outputs.pointer, transform=level[:, None], synapse=None)
    return outputs


def square(view: Array) -> float:
    """It levels off where it is never used: to fit a steep rise there would bend the rest."""
    return min(abs(view[0]), 1 + HEADROOM * SWING) ** 2


def pull(view: Array) -> float:
    """Over the holding directions this averages to (1 - |z|^2) z. Far outside, it levels off."""
    near = min(max(view[0], -1.3), 1.3)
    return near - 4 / 3 * near**3


def trajectory_memory(
    model: Model,
    name: str,
    position: Port,
    spacetime: SspSpace,
    neurons: int,
    *,
    decay: float = 0.02,
    synapse: float = 0.05,
    **tuning: Any,
) -> Oscillators:
    """The integral over ages s of exp(-decay s) phi(position s seconds ago, s).

    The last axis of `spacetime` is the age, from 0 to as far back as is to be recalled; see
    `ssp.recall`. The components that have no phase say nothing of the path, and are left at zero.
    `tuning` takes `neuron`, `max_rates` and `intercepts`, as for a population.
    """
    origin = origin_of("trajectory memory", name, spacetime)
    has_age = spacetime.dimensions > 1 and spacetime.domain[-1, 0] == 0
    has_age = has_age and spacetime.frequencies[:, -1].any()
    require(has_age, origin, "its space has no axis of age", "End its domain with (0, seconds)")
    speeds, count = spacetime.frequencies[:, -1], len(spacetime.frequencies)
    require_carries(model, origin, "position", position, spacetime.dimensions - 1)
    require_network(origin, neurons, count, FEWEST_REMEMBERING, synapse)
    is_rate = isinstance(decay, int | float) and 0 <= decay < np.inf
    require(is_rate, origin, f"decay is {decay!r}", "Use a rate from 0 up")

    here = model.ssp(f"{name} position", position, spacetime.without_last_axis)
    phasors = model.sum(f"{name} phasors", 2 * count)
    # A component adds up window / moment stretches of the path, each at an unrelated phase.
    window, moment = spacetime.domain[-1, 1], np.pi / np.abs(speeds).max()
    radius = MEMORY_RADIUS * np.sqrt(window * moment)
    placed = 0
    for index, bank in enumerate(np.array_split(np.argsort(np.abs(speeds)), -(-count // BANK))):
        size = neurons * (placed + len(bank)) // count - neurons * placed // count
        placed += len(bank)
        own = model.population(f"{name} {index}", size, 2 * len(bank), radius=radius, **tuning)
        motion = np.kron(np.diag(speeds[bank]), QUARTER_TURN) - decay * np.eye(2 * len(bank))
        ahead = np.eye(2 * len(bank)) + synapse * motion
        parts = (2 * bank[:, None] + [0, 1]).ravel()
        model.connect(here.phasors[parts], own, transform=synapse, synapse=synapse)
        model.connect(own, own, transform=ahead, synapse=synapse)
        model.connect(own, phasors[parts], transform=ahead, synapse=None)
    model.connect(here.phasors, phasors, transform=synapse, synapse=None)
    return with_pointer(model, name, phasors, spacetime)


def require_network(
    origin: Origin, neurons: int, oscillators: int, each: int, synapse: float
) -> None:
    require_count(origin, "neurons", neurons)
    least = each * oscillators
    fault = f"{neurons} neurons are too few for its {oscillators} oscillators"
    require(neurons >= least, origin, fault, f"Use {least:,} or more, or a smaller SSP")
    require_positive(origin, "synapse", synapse)


def with_pointer(model: Model, name: str, phasors: Port, space: SspSpace) -> Oscillators:
    pointer = model.sum(name, space.size)
    model.connect(phasors, pointer, transform=synthesis_matrix(space.size), synapse=None)
    return Oscillators(pointer, phasors)
