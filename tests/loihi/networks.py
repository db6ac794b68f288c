"""Networks with the shapes that the lowering makes, and ways to look at their boards."""

import numpy as np
from scipy.sparse import csr_array, eye_array

from neurocompile_loihi.engine import Readout
from neurocompile_loihi.network import Compartments, Network, Projection, SpikeSource

SIGNS = np.tile([1, -1], 8)


def group(name, size, vth=6400, bias=0, decay_u=4095, decay_v=4095, refract_delay=1):
    bias = np.broadcast_to(bias, size).astype(np.int32)
    part = f"population {name!r}"
    return Compartments(name, part, "neurons", bias, vth, decay_u, decay_v, refract_delay)


def source(name, size):
    return SpikeSource(name, f"input {name!r}", size)


def projection(source, target, mantissas, exponent=0, rows=None):
    rows = np.arange(len(mantissas)) if rows is None else np.asarray(rows)
    matrix = csr_array(np.asarray(mantissas, np.int32))
    return Projection(source, target, rows.astype(np.int32), matrix, exponent)


def mantissas(rng, *shape):
    return 2 * rng.integers(-127, 128, shape)


def neurons(rng, name, size):
    vth = 64 * 2 ** int(rng.integers(11, 14))
    return group(
        name, size, vth, 16 * rng.integers(-1500, vth // 128, size).clip(max=4095), 742, 200, 3
    )


def signed_rows(dimensions):
    """The shared row of each of 16 senders per dimension: one row for each sign."""
    return np.repeat(2 * np.arange(dimensions), 16) + np.tile(SIGNS < 0, dimensions)


def encode(rng, sender, target, size, dimensions=1):
    encoders = np.repeat(mantissas(rng, dimensions, size), 2, axis=0)
    encoders[1::2] *= -1
    return projection(sender, target, encoders, -1, signed_rows(dimensions))


def relay(rng, name, sender, size, dimensions=1):
    """A sigma-delta relay, the projection that feeds it and the one that takes off its spikes."""
    levels = np.tile(np.repeat(np.arange(8), 2), dimensions)
    compartments = group(name, 16 * dimensions, 2**14, -(2**15) * levels, decay_u=0)
    decoders = np.kron(mantissas(rng, size, dimensions), SIGNS)
    feedback = -128 * np.kron(np.eye(dimensions), np.outer([1, -1], SIGNS))
    return compartments, [
        projection(sender, name, decoders, -1),
        projection(name, name, feedback, 2, signed_rows(dimensions)),
    ]


def chain(length, size, order=None):
    """Populations in series with relays between them, listed in the given order."""
    rng = np.random.default_rng(0)
    stages, projections, sender = [], [], "in"
    for stage in range(length):
        population = neurons(rng, f"p{stage}", size)
        compartments, links = relay(rng, f"r{stage}", population.name, size)
        projections += [encode(rng, sender, population.name, size), *links]
        stages.append((population, compartments))
        sender = compartments.name
    listed = stages if order is None else [stages[stage] for stage in order]
    groups = tuple(each for stage in listed for each in stage)
    return Network((source("in", 16),), groups, tuple(projections))


def array(length, size):
    """Populations side by side, each fed by the host."""
    rng = np.random.default_rng(0)
    return Network(
        tuple(source(f"in{i}", 16) for i in range(length)),
        tuple(neurons(rng, f"p{i}", size) for i in range(length)),
        tuple(encode(rng, f"in{i}", f"p{i}", size) for i in range(length)),
    )


def loop(size, dimensions):
    """One population that feeds itself through a relay, all dimensions to all."""
    rng = np.random.default_rng(0)
    compartments, links = relay(rng, "r", "p", size, dimensions)
    feedback = encode(rng, "r", "p", size, dimensions)
    return Network((), (neurons(rng, "p", size), compartments), (*links, feedback))


def see_everything(board):
    """A readout of every spike and every voltage."""
    return Readout(eye_array(board.n_compartments, format="csr"), np.arange(board.n_compartments))
