"""The points of a sweep."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice, product
from math import prod
from typing import Any

import numpy as np

from neurocompile.errors import InputError
from neurocompile.frontends.nir import NIR_OPTIONS
from neurocompile.runtime.check import options_by_target
from neurocompile.runtime.settings import Settings
from neurocompile.sweeps.shipping import pickled

MOST_POINTS = 100_000
# Columns that every table has.
SEED, TARGET, STATUS, MESSAGE = RESERVED = ("seed", "target", "status", "message")

Cell = str | int | float | bool | None
Row = dict[str, Cell]


@dataclass(frozen=True, eq=False)
class Point:
    """A seed or a target that is None is the model's own."""

    parameters: dict[str, Any]
    options: dict[str, Any]
    target: str | None
    seed: int | None

    @property
    def row(self) -> Row:
        cells = {name: as_cell(value) for name, value in (self.parameters | self.options).items()}
        return cells | {TARGET: self.target, SEED: self.seed}

    @property
    def given_seed(self) -> dict[str, int]:
        return {} if self.seed is None else {SEED: self.seed}

    def key(self, study: str) -> str:
        """Its name in the folder: the same in any grid of the same study."""
        settings = [sorted(named.items()) for named in (self.parameters, self.options)]
        identity = spelled([study, settings, self.target, self.seed])
        return hashlib.sha256(identity.encode()).hexdigest()[:24]


def spelled(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"{type(value).__name__}({', '.join(map(spelled, value))})"
    return repr(value) if isinstance(value, Cell) else pickled(value).hex()


def as_cell(value: Any) -> Cell:
    return value if isinstance(value, Cell) else getattr(value, "__name__", None) or repr(value)


def grid_of(parameters: Any, options: Any, targets: Any, seeds: Any) -> list[Point]:
    """Every combination. An option goes only to the targets that have it."""
    parameters, options = axes_of("parameters", parameters), axes_of("options", options)
    if taken := [name for name in parameters if name in (*RESERVED, *options)]:
        raise InputError(
            f"the table has a column '{taken[0]}' already, so no parameter can have that name.\n"
            "Rename it. Seeds and targets have arguments of their own."
        )
    targets = values_of("targets", targets)
    seeds = values_of("seeds", range(seeds) if isinstance(seeds, int | np.integer) else seeds)
    if not all(seed is None or (isinstance(seed, int) and 0 <= seed <= 2**63) for seed in seeds):
        raise InputError("a seed is not a whole number from 0 up.\nGive a count, or such numbers.")
    if prod(map(len, [*parameters.values(), *options.values(), targets, seeds])) > MOST_POINTS:
        raise InputError(f"the sweep has more than {MOST_POINTS:,} points.\nSweep it in parts.")
    return [
        Point(chosen, own, target, seed)
        for target, axes in options_of(targets, options).items()
        for own in combinations(axes)
        for chosen in combinations(parameters)
        for seed in seeds
    ]


def options_of(targets: list[Any], options: dict[str, list[Any]]) -> dict[Any, dict[str, Any]]:
    if targets == [None]:
        return {None: options}
    shared = {name: v for name, v in options.items() if name in ("fidelity", "cache", *NIR_OPTIONS)}
    own = options_by_target(targets, {n: v for n, v in options.items() if n not in shared})
    for target, axes in own.items():
        for chosen in combinations({"fidelity": shared.get("fidelity", ["intent"])} | axes):
            Settings(target, chosen.pop("fidelity"), chosen).context()
    return {target: shared | axes for target, axes in own.items()}


def combinations(axes: Mapping[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def axes_of(what: str, given: Any) -> dict[str, list[Any]]:
    if not (isinstance(given, Mapping | None) and all(isinstance(n, str) for n in given or {})):
        raise InputError(f"{what} must be given by name.\nPass {what}={{name: [values]}}.")
    return {name: values_of(f"'{name}'", values) for name, values in (given or {}).items()}


def values_of(what: str, given: Any) -> list[Any]:
    """Each once. Anything but a collection stands for itself alone."""
    is_many = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
    values = islice(given, MOST_POINTS + 1) if is_many else [given]
    plain = [value.item() if isinstance(value, np.generic) else value for value in values]
    if not plain:
        raise InputError(f"there are no values of {what} to sweep.\nGive at least one.")
    return list({spelled(value): value for value in plain}.values())
