"""The commands as they are typed. The work is done in `actions`."""

import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

from neurocompile.cli.arguments import (
    TARGETS,
    Inputs,
    Json,
    Model,
    Options,
    Page,
    Parameters,
    Rate,
    Seed,
    Target,
    Time,
)

DIVERGED = 1

Facts = Callable[[], dict[str, Any]]

app = Typer(
    help="Compile a spiking model, run it on any target, and see how right it is.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.command()
def run(
    model: Model,
    target: Target = None,
    time: Time = None,
    inputs: Inputs = None,
    rate: Rate = None,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="Results: .npz, .csv or .h5.")
    ] = None,
    plot: Annotated[
        Path | None, Option("--plot", metavar="FILE", help="A plot: .png, .svg or .pdf.")
    ] = None,
    page: Page = None,
    no_ideal: Annotated[
        bool, Option("--no-ideal", help="Run only once, and so give no errors and no headroom.")
    ] = False,
    seed: Seed = None,
    parameters: Parameters = None,
    options: Options = None,
    as_json: Json = False,
) -> None:
    """Run a model, and score its probes against the ideal."""
    from neurocompile.cli import actions

    job = actions.Job.of(model, inputs, rate, seed, parameters, options)
    answer(as_json, lambda: actions.run(job, target, time, output, plot, page, not no_ideal))


@app.command()
def compile(
    model: Model,
    target: Annotated[str, Option("-t", "--target", metavar="TARGET", help=TARGETS)],
    output: Annotated[
        Path,
        Option("-o", "--output", metavar="PATH", help="A folder for brian2, and else a file."),
    ],
    page: Page = None,
    inputs: Inputs = None,
    rate: Rate = None,
    seed: Seed = None,
    parameters: Parameters = None,
    options: Options = None,
    as_json: Json = False,
) -> None:
    """Write a core image, a Brian2 project or a saved program."""
    from neurocompile.cli import actions

    job = actions.Job.of(model, inputs, rate, seed, parameters, options)
    answer(as_json, lambda: actions.compile(job, target, output, page))


@app.command()
def check(
    model: Model,
    targets: Annotated[
        list[str] | None, Option("-t", "--target", metavar="TARGET", help=f"Any of: {TARGETS}")
    ] = None,
    time: Time = None,
    inputs: Inputs = None,
    rate: Rate = None,
    tolerance: Annotated[
        float | None,
        Option(
            "--tolerance", metavar="NRMSE", help="The error that a part may have. Default: 0.2."
        ),
    ] = None,
    seed: Seed = None,
    parameters: Parameters = None,
    options: Options = None,
    as_json: Json = False,
) -> int:
    """Name the first part that diverges from the ideal (exit 1)."""
    from neurocompile.cli import actions

    job = actions.Job.of(model, inputs, rate, seed, parameters, options)
    facts = answer(as_json, lambda: actions.check(job, targets, time, tolerance))
    return 0 if facts()["passed"] else DIVERGED


@app.command()
def inspect(
    model: Model,
    target: Target = None,
    after: Annotated[
        str | None, Option("--after", metavar="PASS", help="The graph as that pass leaves it.")
    ] = None,
    draw: Annotated[
        Path | None, Option("--draw", metavar="FILE", help="A drawing: .png, .svg or .pdf.")
    ] = None,
    page: Page = None,
    inputs: Inputs = None,
    rate: Rate = None,
    seed: Seed = None,
    parameters: Parameters = None,
    options: Options = None,
    as_json: Json = False,
) -> None:
    """Show the declared graph, or with -t the circuit."""
    from neurocompile.cli import actions

    job = actions.Job.of(model, inputs, rate, seed, parameters, options)
    answer(as_json, lambda: actions.inspect(job, target, after, draw, page))


def answer(as_json: bool, action: Callable[[], tuple[str, Facts]]) -> Facts:
    # What the user's own code prints must not end up inside the JSON.
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        text, facts = action()
        if as_json:
            text = json.dumps(facts(), indent=2, default=lambda number: number.item())
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
    return facts
