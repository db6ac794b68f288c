"""Tunes a population to the range that reaches it, and samples its functions over that."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial

import numpy as np

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, Note
from neurocompile.ir.nodes import CURRENT, VALUE, Domain, Map, Node, Population
from neurocompile.ir.values import Box, Function
from neurocompile.maths.arrays import Array, Indices
from neurocompile.maths.spread import Spread
from neurocompile.maths.training import BALL_LIMIT, ball_points, training_path
from neurocompile.passes.shared import domains
from neurocompile.passes.shared.function_samples import finite_values, sampled
from neurocompile.passes.shared.range_flow import Flow, box_of, spread_of, usual_box
from neurocompile.target import Context

# How far past its radius a saturating population still decodes.
OVERSHOOT = 1.5
# Neurons are tuned to a value's settled range alone if that is this many times narrower than the
# way to it from zero, and the start-up is brief.
NARROW = 4.0
# Neurons are tuned this much wider than a range that is only assumed, so that a value which drifts
# out of it gets as far as its guard.
ASSUMED_MARGIN = 1.15
SAMPLES_FOR_ZEROS = 200


class Tuner(Flow):
    """Collects the tuned populations and the sampled functions."""

    def __init__(self, graph: Graph, context: Context) -> None:
        super().__init__(graph, context)
        self.nodes: dict[str, Node] = {}
        self.functions: dict[Edge, Function] = {}
        self.notes: list[Note] = []
        self.samples: dict[Hashable, Function] = {}

    def assume(self, population: Population, box: Box) -> None:
        """Tune it to a range that nothing proves, or to its radius."""
        radius = domains.fixed_radius(population, self.context)
        if radius is not None:
            box = Box.unit(population.dimensions).widened(radius)
        elif population.range is None:
            text = f"nothing bounds it, so its range is taken as {box}; range= sets another"
            self.notes.append(Note(population.origin, text))
        spread = spread_of(box)
        if radius is None:
            box = box_of(spread).widened(ASSUMED_MARGIN)
        self.tune(
            population, spread, box, is_assumed=radius is None or population.range is not None
        )

    def tune(
        self,
        population: Population,
        spread: Spread,
        box: Box,
        is_assumed: bool = False,
        drive: Array | None = None,
    ) -> None:
        """`spread` is what arrives, and `box` the range to tune to."""
        name, origin = population.name, population.origin
        takes_current = any(edge.target_port == CURRENT for edge in self.graph.edges_into(name))
        usual = usual_box(spread, box)
        is_narrow = (usual.half_width > 0) & (NARROW * usual.half_width < box.half_width)
        tuned = Box(
            np.where(is_narrow, usual.low, box.low), np.where(is_narrow, usual.high, box.high)
        )
        # A gate has to rest at exactly zero, and a fit is worst at the ends of its range.
        gates = any(
            (edge.source_port, edge.target_port) == (VALUE, CURRENT)
            for edge in self.graph.edges_from(name)
        )
        domain = domains.domain_of(population, tuned, takes_current or gates, self.context)
        if is_settled := bool(is_narrow.any() and domain.takes_offset):
            self.notes.append(Note(origin, "is tuned to its settled range, not to the start-up"))
        drive = None if is_settled else drive
        domain = replace(domain, is_assumed=is_assumed, is_settled=is_settled, drive=drive)
        self.nodes[name] = replace(population, domain=domain)
        if takes_current:
            spread = spread_of(domain.box)
        if domain.is_ball and np.any(box.peak > 1.001 * domain.scale):
            text = f"its input can reach {box.peak.max():.3g}, and saturates at {domain.scale[0]:g}"
            self.notes.append(Note(origin, text))
            reach = OVERSHOOT * domain.scale
            spread = spread_of(Box(np.maximum(box.low, -reach), np.minimum(box.high, reach)))
        self.spreads[name] = spread
        if domain.is_ball and (controls := self.controls_of(population)):
            domain = domains.steered_ball(domain, *controls)
            self.nodes[name] = replace(population, domain=domain)

        usual = domain.box if takes_current or domain.is_ball else usual
        self.sample_edges(population, domain, usual)

    def sample_edges(self, population: Population, domain: Domain, usual: Box) -> None:
        """Sample the functions that it decodes, and bound their values."""
        edges = [edge for edge in self.graph.edges_from(population.name) if edge.function]
        if not edges:
            return
        clusters = population.clusters or ()
        numbers, startup = domains.cluster_numbers(clusters), self.spreads[population.name].startup
        for edge in edges:
            function = edge.function
            assert function is not None
            if edge.decoders is None or function.range is None:
                members = clusters[domains.cluster_of(edge.reads, numbers)]
                values = domains.training_values(domain, members, self.context)
                argument = partial(argument_of, edge.reads.toarray()[:, members], domain, members)
                own = Box(usual.low[members], usual.high[members])
                function = self.sample(function, values, argument, own)
            self.functions[edge] = function
            self.results[edge] = spread_of(function.known_range, startup)

    def sample(
        self, function: Function, values: Array, argument: Callable[[Array], Array], usual: Box
    ) -> Function:
        """Like populations often share a function, which is then called for only one of them."""
        if function.call is None:
            return sampled(function, values, argument, usual)
        numbers = values, argument(values), usual.low, usual.high
        key = id(function.call), function.size, *(array.tobytes() for array in numbers)
        if key not in self.samples:
            self.samples[key] = sampled(function, values, argument, usual)
        return replace(self.samples[key], origin=function.origin)

    def controls_of(self, population: Population) -> tuple[Indices, Box] | None:
        """Where it feeds a function of its value back: the other dimensions, and their range."""
        tuning, arriving = population.tuning, self.value_edges_into(population.name)
        feedback = [edge for edge in arriving if edge.source == population.name]
        outer = [edge for edge in arriving if edge.source != population.name]
        is_open = tuning.encoders is None and tuning.intercepts is None and tuning.sparsity is None
        if (
            self.context.is_literal
            or population.built
            or not (is_open and any(edge.function for edge in feedback))
            or any(e.source not in self.spreads or e.source_port != VALUE for e in outer)
            or any(edge.function and edge not in self.results for edge in outer)
        ):
            return None
        is_fed_back = np.zeros(population.dimensions, bool)
        for edge in feedback:
            gives = abs(edge.transform).sum(axis=1)
            if edge.function:
                # A function often gives zeros for the dimensions that it leaves to the inputs.
                unit = ball_points(population.dimensions)[:SAMPLES_FOR_ZEROS]
                points = (population.radius or 1.0) * unit
                values = finite_values(edge.function, points @ edge.reads.T)
                gives = gives if values is None else abs(edge.transform) @ values.any(axis=0)
            is_fed_back |= gives != 0
        return np.flatnonzero(~is_fed_back), box_of(self.arrival(population, outer)[0]).with_zero()

    def sample_map(self, node: Map, spread: Spread) -> None:
        usual = usual_box(spread, box_of(spread))
        values = usual.center + usual.half_width * training_path(node.size_in, False).points
        function = sampled(node.function, values, np.asarray, usual)
        self.nodes[node.name] = replace(node, function=function)
        self.spreads[node.name] = spread_of(function.known_range, spread.startup)


def argument_of(matrix: Array, domain: Domain, members: Indices, values: Array) -> Array:
    """A function's argument. The corners of a ball's box are pulled in to where it saturates."""
    if domain.is_ball:
        center = domain.center[members]
        norms = np.linalg.norm((values - center) / domain.scale[members], axis=1, keepdims=True)
        values = center + (values - center) / np.maximum(norms / BALL_LIMIT, 1)
    return values @ matrix.T
