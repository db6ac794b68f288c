"""The commands as they are typed. The work is done in `actions`."""

import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option, Typer

from neurocompile.cli.arguments import (
    Inputs,
    Json,
    Model,
    NoIdeal,
    Options,
    Page,
    Parameters,
    Rate,
    Seed,
    Target,
    Targets,
    Time,
    as_values,
)

DIVERGED = POINTS_FAILED = 1

Facts = Callable[[], dict[str, Any]]

app = Typer(
    help="Compile a spiking model, run it on any target, and see how right it is.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"neurocompile {version('neurocompile')}")
        raise Exit


@app.callback()
def before_any_command(
    version: Annotated[
        bool, Option("--version", help="Show the version and exit.", callback=show_version)
    ] = False,
) -> None:
    pass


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
    no_ideal: NoIdeal = False,
    checkpoint: Annotated[
        Path | None, Option("--checkpoint", metavar="FILE", help="Keep the run's state there.")
    ] = None,
    every: Annotated[
        float, Option("--every", metavar="S", help="Seconds of work between checkpoints.")
    ] = 60.0,
    resume: Annotated[bool, Option("--resume", help="Go on from the checkpoint.")] = False,
    seed: Seed = None,
    parameters: Parameters = None,
    options: Options = None,
    as_json: Json = False,
) -> None:
    """Run a model, and score its probes against the ideal."""
    from neurocompile.cli import actions

    job = actions.Job.of(model, inputs, rate, seed, parameters, options)
    keeping = actions.Keeping(output, checkpoint, every, resume)
    answer(as_json, lambda: actions.run(job, target, time, keeping, plot, page, not no_ideal))


@app.command()
def compile(
    model: Model,
    output: Annotated[
        Path,
        Option("-o", "--output", metavar="PATH", help="A folder for brian2, and else a file."),
    ],
    target: Target = None,
    page: Page = None,
    inputs: Inputs = None,
    rate: Rate = None,
    seed: Seed = None,
    parameters: Parameters = None,
    options: Options = None,
    as_json: Json = False,
) -> None:
    """Write a compiled program, a project to run, or a NIR file."""
    from neurocompile.cli import actions

    job = actions.Job.of(model, inputs, rate, seed, parameters, options)
    answer(as_json, lambda: actions.compile(job, target, output, page))


@app.command()
def check(
    model: Model,
    targets: Targets = None,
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


@app.command()
def sweep(
    model: Model,
    output: Annotated[
        Path, Option("-o", "--output", metavar="FOLDER", help="For the points, table and plot.")
    ],
    parameters: Annotated[
        list[str] | None,
        Option("-p", "--parameter", metavar="NAME=V1,V2...", help="A parameter's values."),
    ] = None,
    options: Annotated[
        list[str] | None,
        Option("-O", "--option", metavar="NAME=V1,V2...", help="An option's values."),
    ] = None,
    targets: Targets = None,
    seeds: Annotated[
        int | None, Option("--seeds", metavar="N", min=1, help="That many, from --seed or 0 up.")
    ] = None,
    seed: Seed = None,
    time: Time = None,
    inputs: Inputs = None,
    rate: Rate = None,
    no_ideal: NoIdeal = False,
    workers: Annotated[
        int | None, Option("--workers", metavar="N", help="Local processes. Default: one a core.")
    ] = None,
    scheduler: Annotated[
        str | None, Option("--scheduler", metavar="ADDRESS", help="Run on that Dask cluster.")
    ] = None,
    attach: Annotated[
        list[Path] | None,
        Option("--attach", metavar="PATH", help="A file or folder that the script reads."),
    ] = None,
    as_json: Json = False,
) -> int:
    """Run a grid of parameters, targets and seeds. Exit 1 if a point fails."""
    from neurocompile.cli.job import Job
    from neurocompile.cli.sweeping import run_sweep

    job = Job.of(model, inputs, rate, seed, parameters, options, as_values)
    names = [name for word in targets or [] for name in word.split(",")] or None
    how = {"targets": names, "duration": time, "ideal": not no_ideal}
    where = {"workers": workers, "scheduler": scheduler, "attach": attach or []}
    facts = answer(as_json, lambda: run_sweep(job, output, seeds, **how, **where))
    return POINTS_FAILED if facts()["failed"] else 0


@app.command()
def clear_cache(as_json: Json = False) -> None:
    """Delete the builds and circuits kept from earlier compiles."""
    from neurocompile.cli import actions

    answer(as_json, actions.clear_cache)


def answer(as_json: bool, action: Callable[[], tuple[str, Facts]]) -> Facts:
    # What the user's own code prints must not end up inside the JSON.
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        text, facts = action()
        if as_json:
            text = json.dumps(facts(), indent=2, default=lambda number: number.item())
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
    return facts
