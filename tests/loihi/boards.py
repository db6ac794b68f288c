"""Boards made without the mapper, with all that the chip allows and the mapper does not use."""

import numpy as np

from neurocompile_loihi import limits
from neurocompile_loihi.board import (
    DISCRETE,
    POP16,
    POP32,
    Axons,
    Board,
    CompartmentColumns,
    Core,
    Group,
    Routes,
    Rows,
    Tables,
)
from neurocompile_loihi.ragged import starts_of
from tests.loihi.networks import mantissas, source


def random_board(rng, loud):
    """A legal board. The weights of a loud one are large enough to overflow."""
    sizes = rng.integers(1, 90, rng.integers(1, 4))
    n = int(sizes.sum())
    vmins, vmaxes = rng.choice(limits.VMIN_CHOICES, 3), rng.choice(limits.VMAX_CHOICES[3:], 3)
    cores = [Core(int(size), vmins[i], vmaxes[i], 0, i, 0) for i, size in enumerate(sizes)]

    def one_of(*choices):
        """Runs of equal values, some long enough for the kernel's vector loop."""
        return np.resize(np.repeat(rng.choice(choices, n), rng.choice([1, 70, 200], n)), n)

    rank = rng.permutation(n) if rng.random() < 0.3 else np.arange(n)
    columns = CompartmentColumns(
        group=(rank >= n // 2).astype(int),
        member=np.where(rank >= n // 2, rank - n // 2, rank),
        bias=rng.integers(-2000, 4096, n) << rng.integers(0, 8, n),
        vth=one_of(64, limits.MAX_VTH, *64 * rng.integers(1, 2 ** rng.integers(6, 17, 4))),
        decay_u=one_of(0, 4095, rng.integers(4096)),
        decay_v=one_of(0, 4095, rng.integers(4096)),
        refract_delay=one_of(1, 3, rng.integers(1, 64)),
    )

    tables, rows, axon_rows, bases, axon_atoms = [], [], [], [], []
    for core in rng.integers(len(cores), size=rng.integers(0, 7)):
        pop_type, dense = rng.choice([DISCRETE, POP16, POP32]), bool(rng.integers(2))
        n_rows, size = rng.integers(1, 6), sizes[core]
        if pop_type == DISCRETE:
            atoms, row, base = 1, np.arange(n_rows), np.zeros(n_rows, int)
        else:
            atoms, row, base = (
                rng.integers(1, 5),
                rng.integers(n_rows, size=7),
                rng.integers(size, size=7) // 2,
            )
            base -= base % 4 * (pop_type == POP16)
        axon_rows += list(len(rows) + row)
        bases += list(base)
        axon_atoms += [atoms] * len(row)
        rows += [_random_row(rng, size - base.max(), atoms, dense) for _ in range(n_rows)]
        exponent = rng.integers(5, 8) if loud else rng.integers(-1, 3)
        tables.append((core, exponent, dense, 7, pop_type, atoms, len(row), n_rows))
    core, exponent, dense, *formats, n_axons, n_rows = np.array(tables, int).reshape(-1, 8).T
    target = np.concatenate([np.empty(0, int), *rows])

    fan_out = rng.integers(0, 4, n + 8) * bool(tables)
    axon = rng.integers(len(bases), size=fan_out.sum())
    return Board(
        groups=(
            Group("a", "population 'a'", "neurons", n // 2),
            Group("b", "population 'b'", "relay", n - n // 2),
        ),
        spike_sources=(source("x", 5), source("y", 3)),
        cores=tuple(cores),
        columns=columns,
        tables=Tables(core, exponent, dense > 0, *formats, starts_of(n_axons), starts_of(n_rows)),
        axons=Axons(np.array(axon_rows, int), np.array(bases, int)),
        rows=Rows(starts_of([len(row) for row in rows]), target, mantissas(rng, len(target))),
        routes=Routes(starts_of(fan_out), axon, rng.integers(np.array(axon_atoms, int)[axon])),
    )


def _random_row(rng, reach, atoms, dense):
    length = rng.integers(1, reach + 1)
    if dense:
        return (rng.integers(reach - length + 1, size=(atoms, 1)) + np.arange(length)).ravel()
    return np.concatenate([rng.permutation(reach)[:length] for _ in range(atoms)])


def small_board():
    """Two cores, 2 tiles east and 1 north of each other, and a table of each kind.

    Core 0 holds a0..a2, and core 1 holds b0..b7.

    x0     -> dense row a0 a1
    a0, a1 -> sparse row b0 b2 b5
    a1     -> pop16 axon with base 4, atom 1: b5
    b0     -> pop32 axon with base 1, atom 0: a1
    """
    array = np.array
    return Board(
        groups=(Group("a", "population 'a'", "neurons", 3), Group("b", "lti 'b'", "relay", 8)),
        spike_sources=(source("x", 1),),
        cores=(Core(3, 0, 2**23 - 1, 0, 0, 0), Core(8, 0, 2**23 - 1, 0, 2, 1)),
        columns=CompartmentColumns(
            group=np.repeat([0, 1], [3, 8]),
            member=array([*range(3), *range(8)]),
            bias=array([0] * 10 + [5]),
            vth=np.full(11, 6400),
            decay_u=np.full(11, 4095),
            decay_v=np.full(11, 4095),
            refract_delay=np.full(11, 1),
        ),
        tables=Tables(
            core=array([0, 1, 1, 0]),
            exponent=array([0, 1, 1, 2]),
            dense=array([True, False, False, False]),
            index_bits=array([6, 6, 6, 6]),
            pop_type=array([DISCRETE, DISCRETE, POP16, POP32]),
            atoms=array([1, 1, 2, 1]),
            axon_starts=np.arange(5),
            row_starts=np.arange(5),
        ),
        axons=Axons(row=np.arange(4), base=array([0, 0, 4, 1])),
        rows=Rows(
            starts=array([0, 2, 5, 7, 8]),
            target=array([0, 1, 0, 2, 5, 0, 1, 0]),
            mantissa=array([200, 100, 60, -4, 6, 8, 10, 12]),
        ),
        routes=Routes(
            starts=starts_of([1, 2, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1]),
            axon=array([1, 1, 2, 3, 0]),
            atom=array([0, 0, 1, 0, 0]),
        ),
    )
