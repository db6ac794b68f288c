"""Draws a graph: a box for each node, and an arrow for each pair that edges join."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.bezier import BezierSegment
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.path import Path as Curve

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import (
    NEURON_PORTS,
    Host,
    Input,
    Lti,
    Map,
    NeuronGroup,
    Node,
    Population,
    Probe,
)
from neurocompile.maths.arrays import Array
from neurocompile.report.figures import figure_for, shortened
from neurocompile.report.layout import FEWEST_COLUMNS, lay_out
from neurocompile.runtime.check.scoring import smoothing_time

# In inches.
BOX = np.array([1.55, 0.48])
PITCH = np.array([2.5, 0.95])
MARGIN = np.array([1.1, 0.95])
# How far an arrow may bow out of its way, in half heights of a box.
BENDS = (0, 1.7, -1.7, -2.7, 2.7, -3.8, 3.8, -6, 6)
MOST_LABELLED_EDGES = 80
COLOURS = {
    Input: "#d9f0d3",
    Probe: "#fde9c4",
    Population: "#d2e5f7",
    NeuronGroup: "#d2e5f7",
    Lti: "#e3d9f3",
    Host: "#f9d9d6",
    Map: "#f9d9d6",
}
FORWARD, BACK = "#555555", "#c0392b"


def draw_graph(path: Path, graph: Graph, title: str) -> None:
    centers, (width, height) = place_boxes(graph)
    with figure_for(path, width, height) as figure:
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
        axes.set_axis_off()
        axes.text(0.15, 0.12, shortened(title, 80), va="top", weight="bold")
        opacity = 1.0 if len(graph.edges) <= MOST_LABELLED_EDGES else 0.45
        for points, colour, label in arrows(graph, centers):
            draw_arrow(axes, points, colour, label, opacity)
        for node in graph.nodes:
            draw_box(axes, node, centers[node.name])


def place_boxes(graph: Graph) -> tuple[dict[str, Array], Array]:
    """The center of each node's box, and the size of the whole drawing."""
    centers = {name: MARGIN + PITCH * place for name, place in lay_out(graph).items()}
    return centers, np.max([MARGIN, *centers.values()], axis=0) + MARGIN


def arrows(graph: Graph, centers: dict[str, Array]) -> Iterator[tuple[Array, str, str]]:
    """The curve, colour and label for each pair of nodes that edges join."""
    boxes = np.array(list(centers.values()))
    joining = defaultdict(list)
    for edge in graph.edges:
        joining[edge.source, edge.target].append(edge)
    for (source, target), edges in joining.items():
        label = edges_label(edges) if len(graph.edges) <= MOST_LABELLED_EDGES else ""
        yield *route(centers[source], centers[target], boxes), label


def colour_of(node: Node) -> str:
    return COLOURS.get(type(node), "#eeeeee")


def midpoint(points: Array) -> Array:
    return np.array([1, 3, 3, 1]) / 8 @ points


def draw_box(axes: Axes, node: Node, center: Array) -> None:
    (left, top), (x, y) = center - BOX / 2, center
    colour = colour_of(node)
    shape = "round,pad=0,rounding_size=0.08"
    axes.add_artist(
        FancyBboxPatch((left, top), BOX[0], BOX[1], boxstyle=shape, fc=colour, ec=FORWARD, zorder=3)
    )
    name = node.name.removesuffix("::probe")
    axes.text(x, y - 0.09, shortened(name, 18), ha="center", va="center", weight="bold", size=8.5)
    axes.text(x, y + 0.11, description(node), ha="center", va="center", size=7)


def description(node: Node) -> str:
    if isinstance(node, Population | NeuronGroup):
        return f"{node.neurons:,} neurons, {node.dimensions}-D"
    if isinstance(node, Lti):
        return f"LTI({len(node.A)}), {node.neurons:,} neurons"
    main_ports = [*node.inputs.values()][:1] + [*node.outputs.values()][:1]
    sizes = dict.fromkeys(map(str, main_ports))
    return f"{type(node).__name__.lower()}, {' to '.join(sizes)}-D"


def edges_label(edges: list[Edge]) -> str:
    if len(edges) > 1:
        return f"{len(edges)} edges"
    (edge,) = edges
    words = [port for port in (edge.source_port, edge.target_port) if port in NEURON_PORTS]
    words += ["f(x)"] if edge.function else []
    if edge.synapse:
        tau = smoothing_time(edge.synapse)
        words.append(f"{tau * 1000:.3g} ms" if tau else "filter")
    words += [f"+{edge.steps} step{'s' * (edge.steps > 1)}"] if edge.steps else []
    return "\n".join(words)


def draw_arrow(axes: Axes, points: Array, colour: str, label: str, opacity: float) -> None:
    curve = Curve(points, [Curve.MOVETO, *[Curve.CURVE4] * 3])
    axes.add_artist(
        FancyArrowPatch(
            path=curve, arrowstyle="-|>", mutation_scale=10, color=colour, alpha=opacity, lw=0.9
        )
    )
    if label:
        x, y = midpoint(points)
        backing = {"fc": "white", "ec": "none", "pad": 0.8}
        axes.text(x, y, label, ha="center", va="center", size=6.5, color=colour, bbox=backing)


def route(start: Array, end: Array, boxes: Array) -> tuple[Array, str]:
    """The four points of a cubic curve between two centers, and its colour. y runs down."""
    across, down = np.diag(BOX / 2)
    columns, rows = (end - start) / PITCH
    if not columns and not rows:
        first, last = start - down + 0.5 * across, end - down - 0.5 * across
        return np.array([first, first - 1.6 * down, last - 1.6 * down, last]), BACK
    if columns < 1.5 - FEWEST_COLUMNS and rows > 1.5:  # on to the next band
        return np.array([start + down, start + 6 * down, end - 6 * down, end - down]), FORWARD
    if columns < 0.5:
        sides = [(np.sign(bend) * down, bend * down) for bend in BENDS[1:]]
        ends = [
            (start + side - 0.7 * across, end + side + 0.7 * across, bow) for side, bow in sides
        ]
        return clearest([[a, a + bow, b + bow, b] for a, b, bow in ends], boxes), BACK
    first, last, lead = start + across, end - across, 0.6 * across
    bends = sorted(product(BENDS, BENDS), key=lambda pair: np.hypot(*pair))
    curves = ([first, first + lead + a * down, last - lead + b * down, last] for a, b in bends)
    return clearest(curves, boxes), FORWARD


def clearest(curves: Iterable[list[Array]], boxes: Array) -> Array:
    """The first of those that pass behind the fewest boxes, where they would seem to end."""
    by_hidden: dict[int, list[Array]] = {}
    for points in curves:
        along = BezierSegment(points)(np.linspace(0.12, 0.88, 24))
        near = boxes[np.all((boxes > along.min(0) - BOX) & (boxes < along.max(0) + BOX), axis=1)]
        hidden = (np.abs(along[:, None] - near) < 0.56 * BOX).all(axis=2).sum()
        by_hidden.setdefault(hidden, points)
        if not hidden:
            break
    return np.array(by_hidden[min(by_hidden)])
