"""What these networks ask of their arguments."""

from typing import Any

from neurocompile.frontends.arguments import caller
from neurocompile.frontends.model import Model
from neurocompile.frontends.ports import Port
from neurocompile.ir.require import require
from neurocompile.ir.values import Origin
from neurocompile.maths.ssp import SspSpace


def origin_of(kind: str, name: str, space: Any) -> Origin:
    origin = Origin(kind, name, caller())
    way_out = "Use nc.SspSpace.hexagonal(...) or .random(...)"
    require(isinstance(space, SspSpace), origin, f"its space is {space!r}", way_out)
    return origin


def require_carries(model: Model, origin: Origin, role: str, source: Any, size: int) -> None:
    way_out = f"Give it a part of the model that carries {size} value(s)"
    require(isinstance(source, Port), origin, f"its {role} is {source!r}", way_out)
    carried = source.reader(model.dt).shape[0]
    require(carried == size, origin, f"its {role} has {carried} dimension(s)", way_out)
