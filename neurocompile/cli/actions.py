"""What the commands do. Each gives its answer twice: as text, and as facts for --json.

The facts are worked out only if they are asked for, since the full report takes time.
"""

import sys
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from time import perf_counter
from types import SimpleNamespace
from typing import Any, cast

from neurocompile import cache
from neurocompile.cli.job import Job
from neurocompile.cli.progress import progress_bar
from neurocompile.errors import FileError, InputError
from neurocompile.frontends.nir import is_nir
from neurocompile.ir.text import as_text, edge_text, node_text
from neurocompile.passes.pipeline import pipeline, run_passes
from neurocompile.passes.rate_false_matches import false_match_notes, false_matches
from neurocompile.report import PAGES, PICTURES
from neurocompile.report.findings import Findings, Run
from neurocompile.report.text import run_text
from neurocompile.runtime import check as checking
from neurocompile.runtime.check.trial import Trial
from neurocompile.runtime.compiler import graph_after, with_signals
from neurocompile.runtime.export import write_folder
from neurocompile.runtime.interrupts import Interrupted
from neurocompile.runtime.program import Program
from neurocompile.runtime.result import Result
from neurocompile.runtime.result.formats import WRITERS
from neurocompile.runtime.running import Keeping
from neurocompile.runtime.saving import save
from neurocompile.runtime.settings import Settings
from neurocompile.runtime.sources import after_import
from neurocompile.target import Executable, Target

Answer = tuple[str, Callable[[], dict[str, Any]]]


def run(
    job: Job,
    target: str | None,
    duration: float | None,
    keeping: Keeping,
    plot: Path | None,
    page: Path | None,
    may_rerun: bool,
) -> Answer:
    output, checkpoint = (
        Path(path) if path else None for path in (keeping.output, keeping.checkpoint)
    )
    job.require_writable(output, WRITERS)
    job.require_writable(checkpoint)
    keeping.check()
    job.require_writable(plot, PICTURES)
    job.require_writable(page, PAGES)
    with progress_bar() as progress:
        program = job.compile(target)
        trial = Trial.of(program.graph, duration, progress)
        began = perf_counter()
        try:
            result = trial.run(program, **vars(keeping))
        except Interrupted as stop:
            print(what_is_kept(stop.result, keeping), file=sys.stderr)
            raise
        wall_time = perf_counter() - began
        # A run that was resumed without its earlier probes has nothing to compare from time zero.
        done = Run.of(program, trial, result, may_rerun and not result.first_step)
        findings = Findings(program, done)
        write_page_if_asked(page, findings)
    if plot:
        from neurocompile.report.traces import plot_run

        played = trial.series(program.graph).items()
        inputs = {name: rows.rows(result.first_step, trial.steps) for name, rows in played}
        plot_run(plot, program, result, inputs, done.ideal, done.scores)

    written = paths(output, checkpoint, plot, page)
    blocks = [str(program.report), run_text(done, wall_time)]
    if start := result.first_step * result.dt:
        blocks.append(f"The probes begin at the checkpoint, at t = {start:g} s.")
    blocks += wrote(written)
    facts = {"wall_time": wall_time, "written": written}
    return "\n\n".join(blocks), lambda: findings.as_dict() | facts


def what_is_kept(result: Result, keeping: Keeping) -> str:
    text = f"Stopped at t = {(result.first_step + result.steps) * result.dt:g} s."
    if keeping.output:
        text += f" {keeping.output} has the steps so far."
    if keeping.checkpoint:
        text += " To go on, add --resume."
    return text


def compile(job: Job, target: str | None, output: Path, page: Path | None) -> Answer:
    job.require_writable(output)
    job.require_writable(page, PAGES)
    if page and page.resolve() == output.resolve():
        raise FileError(f"cannot write '{page}': -o names it too.\nChoose another path.")
    if output.suffix.lower() == ".py":
        raise FileError(
            f"cannot write '{output}': it would pass for a script.\nUse another suffix."
        )
    if is_nir(output):
        return write_nir(job, target, output, page)
    if target is None:
        raise InputError("there is no target.\nName one with --target, or write a .nir file.")
    with progress_bar():
        back_end = (settings := job.settings(target)).make_target()
        if type(back_end).export is Target.export:
            save(program := job.compile(target), output)
        else:
            program = Exported(job, settings)
            write_folder(output, partial(back_end.export, program.circuit))
        findings = Findings(program)
        write_page_if_asked(page, findings)
    written = paths(output, page)
    blocks = [str(program.report), *wrote(written)]
    return "\n\n".join(blocks), lambda: findings.as_dict() | {"written": written}


class Exported(Program):
    """A program that runs elsewhere, and so is not built here."""

    def __init__(self, job: Job, settings: Settings) -> None:
        self.graph, self.settings = job.graph(), settings
        saved = job.source if isinstance(job.source, Program) and job.seed is None else None
        if saved and replace(saved.settings, options=settings.options) == settings:
            self.circuit = with_signals(saved.circuit, job.inputs, job.rate)
        else:
            passes = pipeline(settings.make_target())
            self.circuit = run_passes(self.graph, passes, settings.context())
        self.lowered, self.layers = cast(Executable, SimpleNamespace(facts={})), {}


def write_nir(job: Job, target: str | None, output: Path, page: Path | None) -> Answer:
    from neurocompile.runtime.nir_export import export_nir

    is_compiled = target or page or after_import(job.options)
    with progress_bar():
        item = job.compile(target) if is_compiled else job.graph()
        notes = [str(note) for note in export_nir(item, output)]
        if isinstance(item, Program):
            write_page_if_asked(page, Findings(item))
    written = paths(output, page)
    return "\n".join([*notes, *wrote(written)]), lambda: {"notes": notes, "written": written}


def clear_cache() -> Answer:
    cache.clear_cache()
    return f"Cleared {cache.cache_root()}.", lambda: {"folder": str(cache.cache_root())}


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
        settings = job.settings(target)
        graph = graph_after(job.graph(), settings, after)
        stage = f"after {after} for {settings.target}"
    elif target is not None or page or after_import(job.options) or isinstance(job.source, Program):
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
    notes = [str(note) for note in false_match_notes(graph)]
    blocks = [str(findings.program.report)] if findings else []
    blocks += [as_text(graph), *([] if findings else notes), *wrote(written)]
    return "\n\n".join(blocks), lambda: {
        "model": graph.name,
        "stage": stage,
        "false_matches": [asdict(rate) for rate in false_matches(graph)],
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
