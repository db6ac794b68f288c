"""What a NIR graph does not say: its time step, and its rules of integration and reset.

Each comes from the caller, or else from the graph's metadata, or else is assumed.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from neurocompile.errors import ModelError
from neurocompile.frontends.nir.parts import INTEGRATING, RESETTING, Diagram, Part
from neurocompile.ir.graph import Note
from neurocompile.ir.require import require, require_positive
from neurocompile.ir.values import Origin

USUAL_DT = 0.001
LEAKING = ("LI", "LIF", "CubaLI", "CubaLIF")

# For each option, the kinds of node that it bears on, and what its values mean.
RULES: dict[str, tuple[tuple[str, ...], dict[str, str]]] = {
    "reset": (
        RESETTING,
        {
            "value": "a spike sets v to v_reset",
            "zero": "a spike sets v to 0",
            "zero-late": "a spike sets v to 0 at the end of the next step, whose input is lost",
            "subtract": "a spike takes the threshold off v at once (snnTorch's reset_delay=False)",
            "subtract-late": "a spike takes the threshold off v a step later (snnTorch's default)",
        },
    ),
    "integration": (
        LEAKING,
        {
            "euler": "a step leaks the share dt / tau",
            "exponential": "a step leaks the share 1 - exp(-dt / tau)",
        },
    ),
    "r_unit": (
        ("IF",),
        {
            "second": "an IF node gains dt r I in a step",
            "step": "an IF node gains r I in a step, as in Sinabs and snnTorch",
        },
    ),
}


@dataclass(frozen=True)
class Conventions:
    dt: float
    reset: str
    integration: str
    r_unit: str

    def reset_of(self, part: Part) -> str:
        """A node may name a rule of its own in its metadata."""
        return chosen(part.origin, "reset", part.metadata.get("reset", self.reset))


CONVENTIONS = tuple(field.name for field in fields(Conventions))
NIR_OPTIONS = (*CONVENTIONS, "ranges")


def settle(diagram: Diagram, options: Mapping[str, Any]) -> tuple[Conventions, list[Note]]:
    origin = diagram.origin
    for name in options:
        known = f"Its options are: {', '.join(NIR_OPTIONS)}"
        require(name in NIR_OPTIONS, origin, f"it has no option '{name}'", known)
    # Frameworks that count in steps write r = 1. By the second, such a node would hardly ever fire.
    counts_steps = all(np.all(part.numbers("r") == 1) for part in diagram.all("IF"))
    r_unit = "step" if counts_steps else "second"
    assumed = {"dt": None, "reset": "value", "integration": "euler", "r_unit": r_unit}
    values: dict[str, Any] = {}
    grounds = {}
    stored = stored_in(diagram, options)
    for ground, given in (("assumed", assumed), ("stored", stored), ("given", options)):
        for name in CONVENTIONS:
            if given.get(name) is not None:
                values[name], grounds[name] = given[name], ground

    texts = []
    for name, (kinds, meanings) in RULES.items():
        value = chosen(origin, name, values[name])
        if diagram.all(*kinds):
            texts.append(f"{name}='{value}' is {grounds[name]}: {meanings[value]}")
    if "dt" in values:
        require_positive(origin, "dt", values["dt"])
        texts.insert(0, f"dt={values['dt']:g} s is {grounds['dt']}")
    else:
        require_timeless(diagram, values["r_unit"])
        texts.insert(0, f"dt={USUAL_DT:g} s is assumed: no result depends on it")
    values["dt"] = float(values.get("dt", USUAL_DT))
    texts.append("all state starts at 0, a spike counts 1, and input acts within its step")
    conventions, notes = Conventions(**values), [Note(origin, text) for text in texts]
    for part in diagram.all(*RESETTING):
        if (own := conventions.reset_of(part)) != conventions.reset:
            notes.append(Note(part.origin, f"reset='{own}' is stored"))
    return conventions, notes


def stored_in(diagram: Diagram, options: Mapping[str, Any]) -> dict[str, Any]:
    """Only the reset can differ from one nested graph to the next."""
    stored = dict(diagram.metadata)
    for graph, metadata in diagram.nested_metadata.items():
        for name in CONVENTIONS:
            if name == "reset" or options.get(name) is not None or metadata.get(name) is None:
                continue
            own, other = metadata[name], stored.setdefault(name, metadata[name])
            fault = f"its graph '{graph}' stores {name}={own}, and another {other}"
            require(np.array_equal(own, other), diagram.origin, fault, f"Give {name}= for them all")
    return stored


def chosen(origin: Origin, option: str, value: Any) -> str:
    choices = RULES[option][1]
    is_known = isinstance(value, str) and value in choices
    require(
        is_known, origin, f"{option}={value!r} is not known", f"Use one of: {', '.join(choices)}"
    )
    return value


def require_timeless(diagram: Diagram, r_unit: str) -> None:
    timed = diagram.all(*LEAKING, *INTEGRATING, "Delay", *["IF"] * (r_unit == "second"))
    if timed:
        raise ModelError(
            f"{diagram.origin}: it does not carry its time step, and {timed[0].origin.part} "
            "depends on it.\nGive the step in seconds that it was made for, such as dt=1e-4 "
            "or -O dt=1e-4."
        )
