"""The baseline: each model's Nengo twin, built by stock nengo-loihi and run on its emulator.

    python -m benchmarks.stock_loihi [MODEL]... [--seeds N...]

A twin is made from the declared model, so the two cannot differ in neurons or connections.
"""

import argparse
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple
from unittest.mock import patch

import nengo
import numpy as np
from nengo.dists import Uniform
from nengo.exceptions import BuildError
from threadpoolctl import threadpool_limits

from benchmarks.accuracy_models import CASES, DT, FURTHER_CASES, Case, nrmse
from benchmarks.tables import Row, Table, error_text, print_tables
from neurocompile.ir.edges import Edge
from neurocompile.ir.nodes import Lti, Population, Probe
from neurocompile.maths.arrays import Array

with warnings.catch_warnings():
    # It warns that it was never tested with this release of Nengo.
    warnings.simplefilter("ignore")
    import nengo_loihi

# "low" is what nengo-loihi recommends, and "default" is Nengo's own.
TUNINGS: dict[str, dict[str, Uniform]] = {
    "low": {"max_rates": Uniform(100, 120), "intercepts": Uniform(-1.0, 0.5)},
    "default": {},
}


class OldCopyRule:
    """NumPy, with the meaning that `copy=False` had before 2.0: copy only if need be."""

    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)

    @staticmethod
    def array(*arguments: Any, copy: bool = True, **options: Any) -> Any:
        return np.array(*arguments, copy=copy or None, **options)


@contextmanager
def working_builder() -> Iterator[None]:
    """Two modules of the stock builder fail on NumPy 2. Only they are patched, and only in here."""
    with (
        patch.object(nengo_loihi.block, "np", OldCopyRule()),
        patch.object(nengo_loihi.neurons, "np", OldCopyRule()),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")
        yield


class Part(NamedTuple):
    """An ensemble or node that stands for some of the dimensions of a declared part."""

    holder: Any
    dimensions: slice = slice(None)


class Twin:
    """Covers what the benchmarks declare: populations, and LTI blocks that only the input feeds."""

    def __init__(self, case: Case, tuning: str) -> None:
        self.case, self.tuning, self.graph = case, TUNINGS[tuning], case.model.graph
        self.parts: dict[str, list[Part]] = {}
        # For each declared probe: Nengo's probes, and the matrix that the host applies to them.
        self.readouts: list[tuple[list[nengo.Probe], Array]] = []
        with nengo.Network(seed=self.graph.seed) as self.network:
            self.parts["u"] = [Part(nengo.Node(lambda t: case.u[max(round(t / DT) - 1, 0)]))]
            for node in self.graph.all(Population):
                ensemble = self.ensemble(node.name, node.neurons, node.dimensions)
                self.parts[node.name] = [Part(ensemble)]
            for system in self.graph.all(Lti):
                self.add_system(system)
            for edge in self.graph.edges:
                self.add_edge(edge)

    def ensemble(self, name: str, neurons: int, dimensions: int) -> nengo.Ensemble:
        radius = self.case.radii.get(name, 1.0)
        return nengo.Ensemble(neurons, dimensions, radius=radius, **self.tuning)

    def add_system(self, system: Lti) -> None:
        order, tau = len(system.A), system.synapse.tau
        width = 1 if self.case.has_ensemble_per_state else order
        neurons = system.neurons * width // order
        self.parts[system.name] = [
            Part(self.ensemble(system.name, neurons, width), slice(first, first + width))
            for first in range(0, order, width)
        ]
        self.connect(system.name, system.name, np.eye(order) + tau * system.A, tau)

    def add_edge(self, edge: Edge) -> None:
        source, target = self.graph[edge.source], self.graph[edge.target]
        transform = edge.transform.toarray()
        if isinstance(target, Probe):
            probes = [nengo.Probe(part.holder) for part in self.parts[edge.source]]
            readout = transform @ source.C if isinstance(source, Lti) else transform
            self.readouts.append((probes, readout))
        elif isinstance(target, Lti):
            tau = target.synapse.tau
            self.connect(edge.source, edge.target, tau * target.B @ transform, tau)
        else:
            function = edge.function and (lambda x: edge.function.at((edge.reads @ x)[None])[0])
            self.connect(edge.source, edge.target, transform, edge.synapse.tau, function)

    def connect(
        self,
        source: str,
        target: str,
        transform: Array,
        tau: float,
        function: Callable[[Array], Array] | None = None,
    ) -> None:
        for start in self.parts[source]:
            for end in self.parts[target]:
                weights = transform[end.dimensions, start.dimensions]
                # Empty rows stay, since the stock builder cannot connect to a slice.
                if weights.any():
                    nengo.Connection(
                        start.holder, end.holder, synapse=tau, function=function, transform=weights
                    )

    def build(self) -> int:
        """Run the builder alone, and give the cores that it uses."""
        with working_builder():
            built = nengo_loihi.builder.Model(dt=DT)
            built.build(self.network)
        return len(built.blocks)

    def run(self) -> Array:
        with working_builder(), nengo_loihi.Simulator(self.network, dt=DT, target="sim") as sim:
            sim.run_steps(len(self.case.u))
        return np.hstack(
            [
                np.hstack([sim.data[probe] for probe in probes]) @ readout.T
                for probes, readout in self.readouts
            ]
        )


def stock_outputs(cases: Sequence[Case]) -> dict[str, list[Array]]:
    """For each tuning under which all of these cases build."""
    outputs = {}
    for tuning in TUNINGS:
        try:
            outputs[tuning] = [Twin(case, tuning).run() for case in cases]
        except BuildError:
            continue
    return outputs


def mean_error(outputs: Sequence[Array], cases: Sequence[Case]) -> float:
    errors = [nrmse(output, case.ideal) for output, case in zip(outputs, cases, strict=True)]
    return float(np.mean(errors))


def both_tunings(name: str, cases: Sequence[Case]) -> Row:
    errors = {tuning: mean_error(each, cases) for tuning, each in stock_outputs(cases).items()}
    return Row([name, *(error_text(errors.get(tuning)) for tuning in TUNINGS)])


def main() -> int:
    models = CASES | FURTHER_CASES
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", metavar="MODEL", help=", ".join(models))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    arguments = parser.parse_args()
    if unknown := set(arguments.models) - set(models):
        parser.error(f"there is no model {unknown.pop()!r}; choose from {', '.join(models)}")
    threadpool_limits(1)
    rows = (
        both_tunings(name, [models[name](seed) for seed in arguments.seeds])
        for name in arguments.models or models
    )
    title = f"NRMSE of stock nengo-loihi on its emulator, mean of seeds {arguments.seeds}"
    return print_tables([Table(title, ["tuning", *TUNINGS], rows)])


if __name__ == "__main__":
    sys.exit(main())
