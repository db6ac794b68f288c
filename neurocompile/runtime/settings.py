"""What a model is compiled for."""

from dataclasses import dataclass, field
from typing import Any

from neurocompile.target import Context, Fidelity, Target, find_target, one_of


@dataclass(frozen=True)
class Settings:
    target: str = "reference"
    fidelity: Fidelity = "intent"
    options: dict[str, Any] = field(default_factory=dict)

    def make_target(self) -> Target:
        return find_target(self.target, self.options)

    def context(self) -> Context:
        fidelity = one_of("fidelity", self.fidelity, ("intent", "literal"))
        return Context(self.make_target().traits, fidelity)
