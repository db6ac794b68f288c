"""Changes the options of a part of a graph, such as one that has already learned."""

from dataclasses import replace
from typing import Any

from neurocompile.errors import ModelError
from neurocompile.frontends.htm import built
from neurocompile.ir.graph import Graph
from neurocompile.ir.stateful import Stateful
from neurocompile.ir.verify import verify


def with_options(model: Graph, name: str, **options: Any) -> Graph:
    """A copy in which that pooler, layer or readout has other options, `learn` among them."""
    if not isinstance(model, Graph):
        raise ModelError(
            f"a {type(model).__name__} is not a graph.\n"
            "Pass stepper.learned_model(), a loaded graph, or model.graph."
        )
    parts: dict[str, Any] = {n.name: n for n in model.all(Stateful) if hasattr(n, "parameters")}
    if name not in parts:
        known = ", ".join(parts) or "none"
        raise ModelError(f"model '{model.name}' has no such part as {name!r}.\nIt has: {known}.")
    node, learn = parts[name], options.pop("learn", parts[name].learn)
    parameters = built(node.origin, type(node.parameters), vars(node.parameters) | options)
    changed = model.with_changed([replace(node, parameters=parameters, learn=learn)])
    verify(changed, verified=model)
    return changed
