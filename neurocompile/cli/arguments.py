"""The arguments that commands share."""

import ast
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from neurocompile.errors import InputError

TARGETS = "ideal, reference, brian2, loihi, or any other that is installed."

Model = Annotated[
    Path,
    Argument(
        metavar="MODEL",
        help="A Python file that defines `model` or `build(...)`, a saved graph or a core image.",
    ),
]
Target = Annotated[str | None, Option("-t", "--target", metavar="TARGET", help=TARGETS)]
Time = Annotated[
    float | None,
    Option("--time", metavar="S", help="Seconds to run. Default: as long as the inputs, or 4."),
]
Inputs = Annotated[
    list[str] | None,
    Option("-i", "--input", metavar="NAME=FILE", help="An input's data: .csv, .tsv, .txt or .npy."),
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
    Option("-O", "--option", metavar="NAME=VALUE", help="fidelity, or an option of the target."),
]
Page = Annotated[
    Path | None, Option("--report", metavar="FILE", help="The full report, as one .html page.")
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


def values(flag: str, words: list[str] | None) -> dict[str, Any]:
    return {name: as_value(text) for name, text in assignments(flag, words).items()}


def as_value(text: str) -> Any:
    """A Python literal, true or false, or else the text itself."""
    try:
        return ast.literal_eval(text.title() if text in ("true", "false") else text)
    except (ValueError, TypeError, SyntaxError):
        return text
