"""Puts a `nir.NIRGraph` together, and gives an imported graph its own NIR nodes back."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import nir
import numpy as np

from neurocompile.frontends.nir.conventions import Conventions
from neurocompile.frontends.nir.extras import STORABLE_SIGNALS, metadata_for
from neurocompile.frontends.nir.flows import bias_of
from neurocompile.frontends.nir.importer import Imported
from neurocompile.frontends.nir.parts import CONVOLVING, ELEMENTWISE, POOLING, WEIGHTED, Part
from neurocompile.ir.graph import INNER_MARK, Note
from neurocompile.ir.nodes import Input
from neurocompile.ir.values import Origin
from neurocompile.maths.arrays import Array


class Draft:
    """NIR nodes, under names that a file can hold."""

    def __init__(self) -> None:
        self.nodes: dict[str, Any] = {}
        self.links: dict[tuple[str, str], None] = {}
        self.notes: list[Note] = []

    def add(self, wanted: str, node: Any, after: str | None = None) -> str:
        # To HDF5, a slash parts a path and a lone dot is the group itself.
        stem = wanted.replace(INNER_MARK, ".").replace("/", "_").replace("\0", "_")
        name, count = stem, 1
        while name in self.nodes or name == ".":
            count += 1
            name = f"{stem}_{count}"
        self.nodes[name] = node
        if after is not None:
            self.link(after, name)
        return name

    def add_named(self, wanted: str, node: Any, origin: Origin) -> str:
        """For a node whose name the user will ask for."""
        if (name := self.add(wanted, node)) != wanted:
            self.notes.append(Note(origin, f"is named '{name}' in the file"))
        return name

    def add_input(self, node: Input, shape: tuple[int, ...], metadata: Mapping[str, Any]) -> str:
        if node.signal is not None and type(node.signal) not in STORABLE_SIGNALS:
            self.notes.append(
                Note(node.origin, "its signal is code, so the file needs data for it")
            )
        made = nir.Input(np.array(shape), metadata={**metadata, **metadata_for(node)})
        return self.add_named(node.name, made, node.origin)

    def link(self, source: str, target: str) -> None:
        self.links[source, target] = None

    def graph(self, conventions: Conventions, metadata: Mapping[str, Any]) -> Any:
        # The package's own check adds nodes, and misjudges grouped and oblong kernels.
        metadata = {**metadata, **asdict(conventions)}
        return nir.NIRGraph(self.nodes, list(self.links), metadata, type_check=False)


def restored(graph: Imported) -> tuple[Any, list[Note]]:
    """Its nested graphs stay flat, and every node carries the shapes that were found for it."""
    draft, names = Draft(), {}
    for name, part in graph.diagram.parts.items():
        if part.kind == "Input" and isinstance(node := graph[name], Input):
            names[name] = draft.add_input(node, part.shape_out, storable(part.metadata))
        else:
            names[name] = draft.add_named(name, nir_node(part), part.origin)
    for source, target in graph.diagram.links.edges:
        draft.link(names[source], names[target])
    return draft.graph(graph.conventions, storable(graph.diagram.metadata)), draft.notes


def storable(metadata: Mapping[str, Any]) -> dict[str, Any]:
    """What HDF5 has no type for becomes its text."""

    def plain(value: Any) -> Any:
        if isinstance(value, Mapping):
            return storable(value)
        is_numeric = isinstance(
            value, int | float | np.number | np.bool_ | np.ndarray | list | tuple
        )
        try:
            return value if is_numeric and np.asarray(value).dtype.kind in "biufc" else str(value)
        except ValueError:  # a ragged list
            return str(value)

    return {str(key): plain(value) for key, value in metadata.items()}


def nir_node(part: Part) -> Any:
    kind, fields = part.kind, nir_fields(part)
    if kind == "Identity":  # The package can write no Identity that it could read again.
        kind, fields = "Scale", {"scale": np.ones(part.shape_in)}
    return getattr(nir, kind)(**fields, metadata=storable(part.metadata))


def nir_fields(part: Part) -> dict[str, Any]:
    kind = part.kind
    if kind in ELEMENTWISE:
        return {name: part.each(name).reshape(part.shape_in).copy() for name in ELEMENTWISE[kind]}
    if kind in WEIGHTED:
        bias = {"bias": bias_of(part).reshape(part.shape_out)} if kind == "Affine" else {}
        return {"weight": weight_of(part)} | bias
    if kind in CONVOLVING or kind in POOLING:
        return window_fields(part)
    if kind == "Flatten":
        ends = {name: int(part.numbers(name).item()) for name in ("start_dim", "end_dim")}
        return {"input_type": np.array(part.shape_in)} | ends
    return {"output_type": np.array(part.shape_out)}


def weight_of(part: Part) -> Array:
    """Single precision stays so, which halves a file."""
    weight = np.array(part.fields["weight"])
    return weight if weight.dtype == np.float32 else weight.astype(float, copy=False)


def window_fields(part: Part) -> dict[str, Any]:
    axes = len(part.shape_in) - 1

    def per_axis(counts: tuple[int, ...]) -> Any:
        return counts[0] if axes == 1 else np.array(counts)

    padding = part.fields["padding"]
    fields = {
        "stride": per_axis(part.counts("stride", axes)),
        "padding": padding
        if isinstance(padding, str)
        else per_axis(part.counts("padding", axes, 0)),
    }
    if part.kind in POOLING:
        return fields | {"kernel_size": per_axis(part.counts("kernel_size", axes))}
    return fields | {
        "input_shape": per_axis(part.shape_in[1:]),
        "weight": weight_of(part),
        "dilation": per_axis(part.counts("dilation", axes)),
        "groups": part.counts("groups", 1)[0],
        "bias": bias_of(part).reshape(part.shape_out[0], -1)[:, 0],
    }
