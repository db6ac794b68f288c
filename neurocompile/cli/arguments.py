"""The arguments that commands share."""

import ast
import re
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from neurocompile.errors import InputError

TARGETS = "ideal, reference, brian2, loihi, or any other that is installed."
PART = r"""(?:\([^)]*\)|\[[^]]*]|"[^"]*"|'[^']*'|[^,])+"""

Model = Annotated[
    Path,
    Argument(
        metavar="MODEL",
        help="A Python file that defines `model` or `build(...)`, a saved file, or a NIR file.",
    ),
]
Target = Annotated[str | None, Option("-t", "--target", metavar="TARGET", help=TARGETS)]
Targets = Annotated[
    list[str] | None, Option("-t", "--target", metavar="TARGET", help=f"Any of: {TARGETS}")
]
Time = Annotated[
    float | None,
    Option("--time", metavar="S", help="Seconds to run. Default: as long as the inputs, or 4."),
]
Inputs = Annotated[
    list[str] | None,
    Option("-i", "--input", metavar="NAME=FILE", help="An input's data: .csv, .npy or .h5."),
]
Rate = Annotated[
    float | None,
    Option("--rate", metavar="HZ", help="Rows a second, in a file with no column of seconds."),
]
Seed = Annotated[int | None, Option("--seed", metavar="N", help="In place of the model's seed.")]
Parameters = Annotated[
    list[str] | None,
    Option("-p", "--parameter", metavar="NAME=VALUE", help="An argument of the script's build()."),
]
Options = Annotated[
    list[str] | None,
    Option("-O", "--option", metavar="NAME=VALUE", help="fidelity, or another option."),
]
Page = Annotated[
    Path | None, Option("--report", metavar="FILE", help="The full report, as one .html page.")
]
NoIdeal = Annotated[
    bool, Option("--no-ideal", help="Run only once, and so give no errors and no headroom.")
]
Json = Annotated[bool, Option("--json", help="Print JSON, and nothing else, on standard output.")]


def assignments(flag: str, words: list[str] | None) -> dict[str, str]:
    found: dict[str, str] = {}
    for word in words or []:
        name, _, value = word.partition("=")
        if not (name and value):
            form = "NAME=FILE" if flag == "-i" else "NAME=VALUE"
            raise InputError(f"{flag} {word}: it needs a name and a value.\nWrite {flag} {form}.")
        if name in found:
            raise InputError(f"{flag} {name} is given twice.\nKeep one.")
        found[name] = value
    return found


def as_path(text: str) -> Path:
    """After NAME=, most shells leave a ~ as it is."""
    return Path(text).expanduser() if text.startswith("~/") else Path(text)


def as_value(text: str) -> Any:
    """A Python literal, true or false, or else the text itself."""
    try:
        return ast.literal_eval(text.title() if text in ("true", "false") else text)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return text


def as_values(text: str) -> list[Any]:
    """Values between commas. Commas in brackets or quotes are part of a value."""
    if isinstance(whole := as_value(f"[{text}]"), list):
        return whole
    return [as_value(part.strip()) for part in re.findall(PART, text) if part.strip()]
