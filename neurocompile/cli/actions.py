"""What the commands do. Each gives its answer twice: as text, and as facts for --json."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

from neurocompile.cli.job import Job
from neurocompile.cli.progress import progress_bar
from neurocompile.errors import FileError
from neurocompile.ir.text import as_text, edge_text, node_text
from neurocompile.runtime import check as checking
from neurocompile.runtime.compiler import graph_after
from neurocompile.runtime.outputs import WRITERS, write_folder
from neurocompile.runtime.program import Program
from neurocompile.runtime.saving import save
from neurocompile.runtime.scoring import MEASURE, Score, beside_ideal, score_table
from neurocompile.runtime.settings import Settings
from neurocompile.runtime.trial import Trial
from neurocompile.target import Target

Answer = tuple[str, dict[str, Any]]

PICTURES = (".png", ".svg", ".pdf")


def run(
    job: Job,
    target: str | None,
    duration: float | None,
    output: Path | None,
    plot: Path | None,
    with_ideal: bool,
) -> Answer:
    job.require_writable(output, WRITERS)
    job.require_writable(plot, PICTURES)
    with progress_bar() as progress:
        program = job.compile(target)
        trial = Trial.of(program.graph, duration, progress)
        began = perf_counter()
        result = trial.run(program)
        wall_time = perf_counter() - began
        # First of all, so that nothing that follows can lose it.
        if output:
            result.save(output)
        scores: list[Score] = []
        ideal = None
        if with_ideal and program.settings.target != "ideal":
            scores, ideal = beside_ideal(program.graph, result, trial)
    if plot:
        from neurocompile.report.traces import plot_run

        plot_run(plot, program, result, trial.inputs(program.graph), ideal, scores)

    written = [str(path) for path in (output, plot) if path]
    seconds = result.steps * result.dt
    lines = [
        f"{program.report}\n",
        f"Ran {seconds:g} s ({result.steps:,} steps) in {wall_time:.2f} s.",
    ]
    lines += [score_table(scores)] if scores else []
    lines += [f"{MEASURE.replace('yardstick', 'ideal')}."] if ideal is not None else []
    lines += [f"Wrote {' and '.join(written)}."] if written else []
    return "\n".join(lines), {
        "report": program.report.as_dict(),
        "steps": result.steps,
        "duration": seconds,
        "wall_time": wall_time,
        "scores": [asdict(score) for score in scores],
        "measure": MEASURE,
        "written": written,
    }


def compile(job: Job, target: str, output: Path) -> Answer:
    job.require_writable(output)
    if output.suffix.lower() == ".py":
        raise FileError(
            f"cannot write '{output}': it would pass for a script.\nUse another suffix."
        )
    with progress_bar():
        program = job.compile(target)
        back_end = program.settings.make_target()
        if type(back_end).export is Target.export:
            save(program, output)
        else:
            write_folder(output, partial(back_end.export, program.circuit))
    facts = {"report": program.report.as_dict(), "written": [str(output)]}
    return f"{program.report}\n\nWrote {output}.", facts


def check(
    job: Job, targets: list[str] | None, duration: float | None, tolerance: float | None
) -> Answer:
    allowed = checking.TOLERANCE if tolerance is None else tolerance
    with progress_bar() as progress:
        outcome = checking.check(
            job.source, targets, duration, tolerance=allowed, progress=progress, **job.keywords
        )
    return str(outcome), outcome.as_dict()


def inspect(job: Job, target: str | None, after: str | None, drawing: Path | None) -> Answer:
    job.require_writable(drawing, PICTURES)
    report = None
    if after is not None:
        settings = settings_of(job, target)
        graph = graph_after(job.graph(), settings, after)
        stage = f"after {after} for {settings.target}"
    elif target is not None or job.options or isinstance(job.source, Program):
        program = job.compile(target)
        graph, report, stage = program.circuit, program.report, f"on {program.settings.target}"
    else:
        graph, stage = job.graph(), "as declared"
    if drawing:
        from neurocompile.report.drawing import draw_graph

        draw_graph(drawing, graph, f"{graph.name}, {stage}")

    blocks = [str(report)] if report else []
    blocks += [as_text(graph), *([f"Wrote {drawing}."] if drawing else [])]
    return "\n\n".join(blocks), {
        "model": graph.name,
        "stage": stage,
        "report": report and report.as_dict(),
        "nodes": [
            {"name": node.name, "kind": type(node).__name__, "text": node_text(node)}
            for node in graph.nodes
        ],
        "edges": [
            {"source": edge.source, "target": edge.target, "text": edge_text(edge)}
            for edge in graph.edges
        ],
        "written": [str(drawing)] if drawing else [],
    }


def settings_of(job: Job, target: str | None) -> Settings:
    usual = job.source.settings if isinstance(job.source, Program) else Settings()
    options = dict(job.options)
    return Settings(target or usual.target, options.pop("fidelity", usual.fidelity), options)
