"""The builder that users declare a model with."""

from collections.abc import Callable
from dataclasses import replace
from types import EllipsisType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurocompile.frontends import arguments
from neurocompile.frontends.anomaly import AnomalyBuilder
from neurocompile.frontends.inputs import as_signal
from neurocompile.frontends.learning import LearningBuilder
from neurocompile.frontends.ports import Port
from neurocompile.frontends.ssp import SspBuilder
from neurocompile.frontends.temporal import as_feedback, as_tuning
from neurocompile.ir.neurons import Neuron
from neurocompile.ir.nodes import (
    CURRENT,
    Host,
    Input,
    Lti,
    Population,
    Probe,
    Segments,
    Sum,
    Tuning,
)
from neurocompile.ir.require import require
from neurocompile.ir.synapses import Synapse
from neurocompile.ir.temporal import Mixed, TemporalTuning
from neurocompile.ir.values import Origin
from neurocompile.ir.verify import verify_edge, verify_node
from neurocompile.maths.arrays import Array

Range = tuple[ArrayLike, ArrayLike] | float
Spread = tuple[float, float] | ArrayLike


class Model(AnomalyBuilder, SspBuilder, LearningBuilder):
    """A model, in the user's own units. What is left open, the compiler chooses and reports."""

    def input(
        self,
        name: str,
        dimensions: int = 1,
        signal: Any = None,
        *,
        range: Range | None = None,
        rate: float | None = None,
        gaps: bool = False,
    ) -> Port:
        """Data from outside. `signal` plays when a run gives none.

        It is an array or a file with `rate` rows a second (by default, one a step), a function of
        time, a constant, or one of `nc.signals`. With no `range`, the input takes that of its
        signal, or else (-1, 1). If it feeds only encoders, its data may hold NaN; `gaps` allows
        that in `signal` too, which is read before anything is connected.
        """
        origin = self._origin("input", name)
        node = Input(name=name, origin=origin, size=dimensions, takes_gaps=gaps)
        verify_node(node)
        played = None if signal is None else as_signal(node, signal, rate)
        bounds = arguments.as_range(origin, range, dimensions)
        return self._add(replace(node, signal=played, range=bounds))

    def population(
        self,
        name: str,
        neurons: int,
        dimensions: int = 1,
        *,
        neuron: Neuron | str = "lif",
        range: Range | None = None,
        radius: float | None = None,
        max_rates: Spread | None = None,
        intercepts: Spread | None = None,
        encoders: ArrayLike | None = None,
        sparsity: float | None = None,
    ) -> Port:
        """Neurons that stand for a vector.

        The compiler infers the range of that vector where it can. `range` promises a range, and a
        run that leaves it fails. `radius` fixes the tuning instead: beyond it the neurons saturate.
        `sparsity` sets the intercepts so that a vector of that length makes this share fire.
        """
        origin = self._origin("population", name)
        node = Population(name=name, origin=origin, neurons=neurons, dimensions=dimensions)
        verify_node(node)
        tuning = self._tuning(origin, neurons, neuron, max_rates, intercepts, encoders)
        tuning = replace(tuning, sparsity=sparsity)
        bounds = arguments.as_range(origin, range, dimensions)
        return self._add(replace(node, tuning=tuning, radius=radius, range=bounds))

    def lti(
        self,
        name: str,
        A: ArrayLike,
        B: ArrayLike,
        C: ArrayLike | None = None,
        D: ArrayLike | None = None,
        *,
        neurons: int,
        range: Range | None = None,
        synapse: Synapse | Mixed | float | None = None,
        tuning: TemporalTuning | None = None,
        neuron: Neuron | str = "lif",
        max_rates: Spread | None = None,
        intercepts: Spread | None = None,
    ) -> Port:
        """dx/dt = A x + B u, y = C x + D u, in `neurons` neurons in all. By default y = x.

        `range` promises the range of x; a block that can grow without bound needs one, unless it
        stays within (-1, 1). `synapse` is the filter that the feedback passes through. `tuning`
        gives each neuron a temporal encoder.
        """
        origin = self._origin("lti", name)
        a = np.atleast_2d(arguments.as_numbers(origin, "A", A))
        b = arguments.as_numbers(origin, "B", B)
        if b.ndim < 2:
            b = b.reshape(1, -1) if len(a) == 1 else b.reshape(-1, 1)
        c = np.eye(len(a)) if C is None else np.atleast_2d(arguments.as_numbers(origin, "C", C))
        d = arguments.as_numbers(origin, "D", 0 if D is None else D)
        if d.ndim < 2 and (d.size == len(c) * b.shape[1] or not d.any()):
            d = np.resize(d, (len(c), b.shape[1]))
        feedback, temporal = as_feedback(origin, synapse), as_tuning(origin, tuning, b.shape[-1])
        spatial = self._tuning(origin, neurons, neuron, max_rates, intercepts, None)
        bounds = arguments.as_range(origin, range, len(a))
        block = Lti(name=name, origin=origin, A=a, B=b, C=c, D=d, neurons=neurons)
        return self._add(
            replace(block, tuning=spatial, temporal=temporal, synapse=feedback, range=bounds)
        )

    def segments(
        self,
        name: str,
        owners: Port,
        *,
        threshold: int,
        window: float = 0.005,
        plateau: float = 0.05,
        current: ArrayLike = 0.5,
    ) -> Port:
        """A dendritic segment on each neuron of `owners`, such as `x.neurons[[0, 0, 3]]`.

        Connect spikes to it, with a transform that has a 1 for each synapse. When `threshold`
        spikes arrive within `window` seconds, its neuron gets `current` for `plateau` seconds.
        """
        origin, neurons = self._origin("segments", name), self._port(owners)
        neurons = neurons if neurons.input == CURRENT else neurons.neurons
        size = len(neurons.taken())
        times = {"window": window, "plateau": plateau}
        steps = {key: arguments.as_steps(origin, key, time, self.dt) for key, time in times.items()}
        node = Segments(name=name, origin=origin, size=size, threshold=threshold, **steps)
        edge = self._edge(origin, Port(node), neurons, None, None, current, self.dt)
        handle = self._add(node)
        self._edges.append(edge)
        return handle

    def sum(self, name: str, dimensions: int = 1) -> Port:
        """A junction that passes on the sum of what arrives. It has no neurons."""
        return self._add(Sum(name=name, origin=self._origin("sum", name), size=dimensions))

    def host(
        self,
        name: str,
        function: Callable[[float, Array], Any],
        size_in: int = 1,
        size_out: int = 1,
        *,
        range: Range | None = None,
    ) -> Port:
        """Python in the loop: `function(t, x)` is called once a step, and gives values in `range`.

        If it has a method `reset`, that is called before each run.
        """
        origin = self._origin("host", name)
        require(callable(function), origin, "it cannot be called", "Pass a function of (t, x)")
        node = Host(name=name, origin=origin, size_in=size_in, size_out=size_out, call=function)
        verify_node(node)
        return self._add(replace(node, range=arguments.as_range(origin, range, size_out)))

    def connect(
        self,
        source: Port | str,
        target: Port | str,
        *,
        synapse: Synapse | float | EllipsisType | None = ...,
        function: Callable[[Array], Any] | None = None,
        transform: ArrayLike | None = None,
        delay: float = 0.0,
    ) -> None:
        """target += synapse(transform @ function(source)), `delay` seconds later.

        By default the synapse is a 5 ms low-pass filter, or none where the target counts events.
        """
        start, end = self._port(source), self._port(target)
        synapse = end.node.usual_synapse if isinstance(synapse, EllipsisType) else synapse
        origin = Origin("connection", f"{start.name} -> {end.name}", arguments.caller())
        edge = self._edge(origin, start, end, synapse, function, transform, delay)
        verify_edge(edge, start.node, end.node)
        self._edges.append(edge)

    def probe(
        self,
        name: str,
        source: Port | str,
        *,
        synapse: Synapse | float | None = None,
        function: Callable[[Array], Any] | None = None,
        transform: ArrayLike | None = None,
    ) -> str:
        """Record synapse(transform @ function(source)) as `result[name]`. It gives that name."""
        origin, start = self._origin("probe", name), self._port(source)
        require(name != "t", origin, "results keep their times under that name", "Use another")
        edge = self._edge(origin, start, None, synapse, function, transform, 0.0)
        probe = Probe(name=edge.target, origin=origin, size=edge.transform.shape[0])
        verify_edge(edge, start.node, probe)
        self._add(probe)
        self._edges.append(edge)
        return name

    @staticmethod
    def _tuning(
        origin: Origin,
        neurons: int,
        neuron: Neuron | str,
        max_rates: Spread | None,
        intercepts: Spread | None,
        encoders: ArrayLike | None,
    ) -> Tuning:
        directions = (
            None if encoders is None else arguments.as_numbers(origin, "encoders", encoders)
        )
        return Tuning(
            arguments.as_neuron(origin, neuron),
            arguments.as_spread(origin, "max_rates", max_rates, neurons),
            arguments.as_spread(origin, "intercepts", intercepts, neurons),
            directions[:, None] if directions is not None and directions.ndim == 1 else directions,
        )
