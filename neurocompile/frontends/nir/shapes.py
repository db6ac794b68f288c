"""Gives every part its shapes, from its own fields and from what arrives.

Exporters disagree on axes of length 1, and on whether to flatten. Neither changes the order of the
elements, so neither is a fault.
"""

from dataclasses import replace
from math import prod

import networkx as nx
import numpy as np

from neurocompile.frontends.nir.parts import (
    CONVOLVING,
    ELEMENTWISE,
    POOLING,
    WEIGHTED,
    Diagram,
    Part,
    Shape,
)
from neurocompile.frontends.nir.reading import edge_origin
from neurocompile.frontends.nir.windows import window_of
from neurocompile.ir.graph import Note, parts_in_order
from neurocompile.ir.require import require


def with_shapes(diagram: Diagram) -> Diagram:
    links = diagram.links
    parts: dict[str, Part] = {}
    for members in parts_in_order(links):
        entered = [name for name in members if any(source in parts for source in links.pred[name])]
        for layer in nx.bfs_layers(links.subgraph(members), entered or members):
            for name in layer:
                known = (parts[source].shape_out for source in links.pred[name] if source in parts)
                parts[name] = shaped(diagram.parts[name], max(known, key=len, default=None))
    for first, second in links.edges:
        given, taken = parts[first].shape_out, parts[second].shape_in
        fault = f"'{first}' gives shape {given}, and '{second}' takes {taken}"
        origin = edge_origin(first, second, parts[first].source)
        require(fits(given, taken), origin, fault, "Make the two agree")
    return replace(diagram, parts={name: parts[name] for name in diagram.parts})


def with_ends(diagram: Diagram) -> tuple[Diagram, list[Note]]:
    """Adds an Input before each part that nothing feeds, and an Output after each that feeds none.

    They get the names that the nir package would give them.
    """
    parts, links, notes = dict(diagram.parts), diagram.links.copy(), []
    for part in diagram.parts.values():
        for kind, neighbours, shape in (
            ("Input", links.pred[part.name], part.shape_in),
            ("Output", links.succ[part.name], part.shape_out),
        ):
            if neighbours or part.kind in ("Input", "Output"):
                continue
            name = f"{kind.lower()}_{part.name}"
            while name in parts:
                name += "_0"
            parts[name] = Part(name, kind, {}, part.source, shape, shape)
            links.add_edge(*((name, part.name) if kind == "Input" else (part.name, name)))
            notes.append(Note(part.origin, f"it lacks an {kind}, and is given '{name}'"))
    return replace(diagram, parts=parts, links=links), notes


def squeezed(shape: Shape) -> Shape:
    return tuple(length for length in shape if length != 1)


def fits(given: Shape, taken: Shape) -> bool:
    given, taken = squeezed(given), squeezed(taken)
    return given == taken or (prod(given) == prod(taken) and min(len(given), len(taken)) < 2)


def shaped(part: Part, arriving: Shape | None) -> Part:
    if part.kind in WEIGHTED:
        weight = part.numbers("weight")
        if weight.ndim < 2:
            part.refuse(f"its weight has shape {weight.shape}", "Give it as (outputs, inputs)")
        shape_in, shape_out = (*weight.shape[:-2], weight.shape[-1]), weight.shape[:-1]
    elif part.kind in CONVOLVING or part.kind in POOLING:
        shape_in = image_shape(part, arriving)
        shape_out = window_of(part, shape_in).shape_out
    else:
        shape_in = shape_out = own_shape(part, arriving)
        if part.kind == "Flatten":
            shape_out = flattened(part, shape_in)
    part = replace(part, shape_in=shape_in, shape_out=shape_out)
    part.require_room()
    return part


def own_shape(part: Part, arriving: Shape | None) -> Shape:
    if part.kind in ELEMENTWISE:
        shapes = {name: values.shape for name, values in part.parameters().items()}
        if (own := common_shape(*shapes.values())) is None:
            listed = ", ".join(f"{name} {shape}" for name, shape in shapes.items())
            part.refuse(f"its fields differ in shape: {listed}", "Give them all one shape")
        # A number may stand for a whole layer, or for a channel of it.
        is_spread = arriving is not None and common_shape(own, arriving) == arriving
        return arriving if arriving and is_spread else own or (1,)
    field = "input_type" if part.kind == "Flatten" else "shape"
    if part.has(field) and np.size(part.fields[field]):
        declared = part.counts(field)
        return arriving if arriving and squeezed(arriving) == squeezed(declared) else declared
    if arriving is None and not part.has(field):
        part.refuse("it has no shape, and none arrives")
    return arriving or (1,)


def common_shape(*shapes: Shape) -> Shape | None:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        return None


def image_shape(part: Part, arriving: Shape | None) -> Shape:
    """(channels, *space)"""
    axes = CONVOLVING.get(part.kind, 2)
    if part.kind in CONVOLVING and part.has("input_shape"):
        space = part.counts("input_shape", axes)
    elif arriving is not None and len(arriving) >= axes:
        space = arriving[-axes:]
    else:
        way_out = f"Feed it channels and {axes} more axes"
        part.refuse(f"what arrives has shape {arriving}, which is no image's", way_out)
    if part.kind in POOLING:
        return prod((arriving or ())[:-axes]), *space
    weight = part.numbers("weight")
    if weight.ndim != axes + 2:
        way_out = f"Give it {axes + 2} axes: output channels, input channels, then the kernel"
        part.refuse(f"its weight has shape {weight.shape}", way_out)
    return weight.shape[1] * part.counts("groups", 1)[0], *space


def flattened(part: Part, shape: Shape) -> Shape:
    # Some exporters count a batch axis that the shape lacks, so the ends may overshoot.
    first, last = (
        axis + len(shape) if axis < 0 else min(axis, len(shape) - 1)
        for name in ("start_dim", "end_dim")
        for axis in part.counts(name, 1, least=-len(shape))
    )
    if first > last:
        part.refuse("its start_dim lies after its end_dim")
    return *shape[:first], prod(shape[first : last + 1]), *shape[last + 1 :]
