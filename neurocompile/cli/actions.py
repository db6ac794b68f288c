"""What the commands do. Each gives its answer twice: as text, and as facts for --json.

The facts are worked out only if they are asked for, since the full report takes time.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

from neurocompile.cli.job import Job
from neurocompile.cli.progress import progress_bar
from neurocompile.errors import FileError, InputError
from neurocompile.ir.text import as_text, edge_text, node_text
from neurocompile.passes.rate_false_matches import false_match_notes
from neurocompile.report.findings import Findings, Run
from neurocompile.report.text import run_text
from neurocompile.runtime import check as checking
from neurocompile.runtime.compiler import graph_after
from neurocompile.runtime.outputs import WRITERS, write_folder
from neurocompile.runtime.program import Program
from neurocompile.runtime.saving import save
from neurocompile.runtime.settings import Settings
from neurocompile.runtime.trial import Trial
from neurocompile.target import Target

Answer = tuple[str, Callable[[], dict[str, Any]]]

PICTURES = (".png", ".svg", ".pdf")
PAGES = (".html", ".htm")


def run(
    job: Job,
    target: str | None,
    duration: float | None,
    output: Path | None,
    plot: Path | None,
    page: Path | None,
    may_rerun: bool,
) -> Answer:
    job.require_writable(output, WRITERS)
    job.require_writable(plot, PICTURES)
    job.require_writable(page, PAGES)
    with progress_bar() as progress:
        program = job.compile(target)
        trial = Trial.of(program.graph, duration, progress)
        began = perf_counter()
        result = trial.run(program)
        wall_time = perf_counter() - began
        # First of all, so that nothing that follows can lose it.
        if output:
            result.save(output)
        done = Run.of(program, trial, result, may_rerun)
        findings = Findings(program, done)
        write_page_if_asked(page, findings)
    if plot:
        from neurocompile.report.traces import plot_run

        plot_run(plot, program, result, trial.inputs(program.graph), done.ideal, done.scores)

    written = paths(output, plot, page)
    blocks = [str(program.report), run_text(done, wall_time), *wrote(written)]
    facts = {"wall_time": wall_time, "written": written}
    return "\n\n".join(blocks), lambda: findings.as_dict() | facts


def compile(job: Job, target: str, output: Path, page: Path | None) -> Answer:
    job.require_writable(output)
    job.require_writable(page, PAGES)
    if page and page.resolve() == output.resolve():
        raise FileError(f"cannot write '{page}': -o names it too.\nChoose another path.")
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
        findings = Findings(program)
        write_page_if_asked(page, findings)
    written = paths(output, page)
    blocks = [str(program.report), *wrote(written)]
    return "\n\n".join(blocks), lambda: findings.as_dict() | {"written": written}


def check(
    job: Job, targets: list[str] | None, duration: float | None, tolerance: float | None
) -> Answer:
    allowed = checking.TOLERANCE if tolerance is None else tolerance
    with progress_bar() as progress:
        outcome = checking.check(
            job.source, targets, duration, tolerance=allowed, progress=progress, **job.keywords
        )
    return str(outcome), outcome.as_dict


def inspect(
    job: Job, target: str | None, after: str | None, drawing: Path | None, page: Path | None
) -> Answer:
    job.require_writable(drawing, PICTURES)
    job.require_writable(page, PAGES)
    findings = None
    if after is not None:
        if page:
            raise InputError("--report needs every pass, and --after stops early.\nKeep one.")
        settings = settings_of(job, target)
        graph = graph_after(job.graph(), settings, after)
        stage = f"after {after} for {settings.target}"
    elif target is not None or page or job.options or isinstance(job.source, Program):
        program = job.compile(target)
        graph, stage = program.circuit, f"on {program.settings.target}"
        findings = Findings(program)
        write_page_if_asked(page, findings)
    else:
        graph, stage = job.graph(), "as declared"
    if drawing:
        from neurocompile.report.drawing import draw_graph

        draw_graph(drawing, graph, f"{graph.name}, {stage}")

    written = paths(drawing, page)
    false_matches = [str(note) for note in false_match_notes(graph)]
    blocks = [str(findings.program.report)] if findings else []
    blocks += [as_text(graph), *([] if findings else false_matches), *wrote(written)]
    return "\n\n".join(blocks), lambda: {
        "model": graph.name,
        "stage": stage,
        "false_matches": false_matches,
        **(findings.as_dict() if findings else {"report": None}),
        "nodes": [
            {"name": node.name, "kind": type(node).__name__, "text": node_text(node)}
            for node in graph.nodes
        ],
        "edges": [
            {"source": edge.source, "target": edge.target, "text": edge_text(edge)}
            for edge in graph.edges
        ],
        "written": written,
    }


def write_page_if_asked(page: Path | None, findings: Findings) -> None:
    if page:
        from neurocompile.report.page import write_page

        write_page(page, findings)


def paths(*files: Path | None) -> list[str]:
    return [str(file) for file in files if file]


def wrote(written: list[str]) -> list[str]:
    return [f"Wrote {' and '.join(written)}."] if written else []


def settings_of(job: Job, target: str | None) -> Settings:
    usual = job.source.settings if isinstance(job.source, Program) else Settings()
    options = dict(job.options)
    return Settings(target or usual.target, options.pop("fidelity", usual.fidelity), options)
