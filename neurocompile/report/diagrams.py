"""The page's pictures, as inline SVG: the graph, and a probe over its ideal."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph
from neurocompile.maths.arrays import Array
from neurocompile.report import drawing
from neurocompile.report.figures import shortened
from neurocompile.report.markup import Markup, joined, note, svg, tag
from neurocompile.report.traces import Panel
from neurocompile.runtime.check.taps import flow_order

INCH = 84  # pixels
MOST_NODES = 40
TRACE_COLOURS = ("#2a71b2", "#e07b1a", "#3b9a5b")
TRACE_WIDTH, TRACE_HEIGHT = 1000, 130


def graph_diagram(declared: Graph) -> Markup:
    graph, remarks = declared, []
    if len(graph.nodes) > MOST_NODES:
        graph = merged_by_name(graph)
    if len(graph.nodes) < len(declared.nodes):
        remarks.append("Parts whose names differ only in numbers share a box, drawn as the first.")
    if len(graph.nodes) > MOST_NODES:
        remarks.append(f"The first {MOST_NODES} of {len(graph.nodes):,} boxes are shown.")
        graph = graph.restricted_to(set(flow_order(graph)[:MOST_NODES]))
    centers, (width, height) = drawing.place_boxes(graph)
    shapes = [arrowhead(colour) for colour in (drawing.FORWARD, drawing.BACK)]
    shapes += [arrow(INCH * points, *rest) for points, *rest in drawing.arrows(graph, centers)]
    for node in graph.nodes:
        (x, y), (across, down) = INCH * centers[node.name], INCH * drawing.BOX
        place = {"x": x - across / 2, "y": y - down / 2, "width": across, "height": down}
        name = node.name.removesuffix("::probe")
        box = tag("rect", **place, rx=6, fill=drawing.colour_of(node), stroke=drawing.FORWARD)
        title = tag("text", shortened(name, 18), x=x, y=y - 3, class_="title")
        words = tag("text", drawing.description(node), x=x, y=y + 12)
        shapes.append(tag("g", tag("title", name), box, title, words))
    picture = svg("The declared graph", INCH * width, INCH * height, *shapes)
    return joined([tag("div", picture, class_="graph"), *map(note, remarks)])


def merged_by_name(graph: Graph) -> Graph:
    """One node for "cell0", "cell1" and so on, which is drawn as the first of them is."""
    stems = {node.name: re.sub(r"\d+", "#", node.name) for node in graph.nodes}
    sizes = Counter(stems.values())
    names = {
        name: f"{sizes[stem]:,} of {stem}" if sizes[stem] > 1 else name
        for name, stem in stems.items()
    }
    nodes = {names[n.name]: replace(n, name=names[n.name]) for n in reversed(graph.nodes)}
    edges: list[Edge] = [
        replace(edge, source=names[edge.source], target=names[edge.target]) for edge in graph.edges
    ]
    return graph.with_parts(reversed(nodes.values()), edges)


def arrowhead(colour: str) -> Markup:
    head = tag("path", d="M0 0L8 3.5L0 7z", fill=colour)
    size = {"markerWidth": 8, "markerHeight": 7, "refX": 8, "refY": 3.5}
    return tag("marker", head, id=f"head{colour[1:]}", orient="auto", **size)


def arrow(points: Array, colour: str, label: str) -> Markup:
    path = "M{:.0f} {:.0f}C{:.0f} {:.0f} {:.0f} {:.0f} {:.0f} {:.0f}".format(*points.ravel())
    curve = tag("path", d=path, fill="none", stroke=colour, marker_end=f"url(#head{colour[1:]})")
    x, y = drawing.midpoint(points)
    words = tag("text", label.replace("\n", ", "), x=x, y=y - 5, fill=colour, class_="edge")
    return joined([curve, words if label else ""])


def trace_diagram(panel: Panel, duration: float) -> Markup:
    """The first few dimensions, at a point for every two pixels."""
    assert panel.ideal is not None
    steps = np.linspace(0, panel.values.steps - 1, TRACE_WIDTH // 2).astype(int)
    run, ideal = (
        np.vstack([rows.read(step, step + 1) for step in steps]).T[: len(TRACE_COLOURS)]
        for rows in (panel.values, panel.ideal)
    )
    low, high = min(run.min(), ideal.min()), max(run.max(), ideal.max())

    def line(values: Array, **style: object) -> Markup:
        heights = 4 + (TRACE_HEIGHT - 8) * (high - values) / (high - low or 1)
        points = " ".join(f"{2 * x},{y:.1f}" for x, y in enumerate(heights))
        return tag("polyline", points=points, fill="none", **style)

    lines = [line(v, stroke=c, stroke_width=1.8) for v, c in zip(run, TRACE_COLOURS, strict=False)]
    lines += [line(values, stroke="#111", stroke_dasharray="4 3") for values in ideal]
    caption = f"{panel.title}: from {low:.3g} to {high:.3g}, over {duration:g} s"
    if len(run) < panel.values.size:
        caption += f" (the first {len(run)} of {panel.values.size} dimensions)"
    picture = svg(panel.title, TRACE_WIDTH, TRACE_HEIGHT, *lines)
    return tag("figure", tag("figcaption", caption), picture)
