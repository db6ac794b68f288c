"""Writes docs/features.md, by compiling a small model of each feature for each target.

python -m benchmarks.features
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

import neurocompile as nc
from benchmarks.feature_models import HTM, NENGO, NIR
from neurocompile_brian2.build import Toolchain

PAGE = Path(__file__).parents[1] / "docs/features.md"
TARGETS = ("ideal", "reference", "brian2", "loihi")
SOURCES = {"Nengo": NENGO, "NIR": NIR, "HTM": HTM}
OPENING = """\
# Features by target

`python -m benchmarks.features` writes this page. It compiles the smallest model of each feature
for each target, with the default options; for Brian2, up to the C++ build. A larger model can still
be refused, as for its size.

| Entry | Meaning |
|---|---|
| yes | The target holds it |
| host | It runs on the host, in step with the target, and the report lists it |
| learns on host | The target holds the cells and their segments, and the host learns |
| spiking | Spiking neurons stand in for rate neurons |
| no | It is refused by name |

Loihi's cores hold neurons alone. What is linear, such as a pass-through node, a `Direct` ensemble
or a filter, is folded into their weights where it can be, and is otherwise computed on the host.
"""


def entry(model: Any, target: str) -> str:
    try:
        # A C++ build takes seconds, and refuses nothing.
        with patch.object(Toolchain, "builds_ahead", False):
            report = nc.compile(model, target, cache=False).report
    except nc.TargetError:
        return "no"
    if any(work.startswith("the learning of") for work in report.on_host):
        return "learns on host"
    if any(not work.endswith("on the target") for work in report.on_host):
        return "host"
    return "spiking" if any("has no rate neurons" in note for note in report.notes) else "yes"


def row(feature: str, make: Callable[[], Any]) -> str:
    model = make()
    return f"| {' | '.join([feature, *(entry(model, target) for target in TARGETS)])} |\n"


def page() -> str:
    text, heading = OPENING, " | ".join(f"`{target}`" for target in TARGETS)
    for source, features in SOURCES.items():
        text += f"\n## {source}\n\n| Feature | {heading} |\n|{'---|' * (len(TARGETS) + 1)}\n"
        text += "".join(row(*feature) for feature in features.items())
    return text


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
