"""The sections of the page. One that yields nothing does not apply, and is left out.

Tables are cut short, so each puts first the rows that matter most.
"""

from collections.abc import Callable, Iterator, Sequence

from neurocompile.report.core_sections import cores, energy, integer_ranges, readings_of, traffic
from neurocompile.report.diagrams import graph_diagram, trace_diagram
from neurocompile.report.findings import Findings
from neurocompile.report.markup import bar, listing, note, percent, table
from neurocompile.report.text import (
    IDEAL_MEASURE,
)
from neurocompile.report.traces import probe_panels

MOST_TRACES = 3


def graph(findings: Findings) -> Iterator[str]:
    yield graph_diagram(findings.program.graph)


def error(findings: Findings) -> Iterator[str]:
    if not (run := findings.run) or not run.scores:
        return
    ranked = sorted(run.scores, key=lambda score: -(score.nrmse or 0))
    rows = [
        (
            score.part,
            score.remark,
            ("differs" if score.differing_steps else "not scored")
            if score.nrmse is None
            else f"{score.nrmse:.4f}",
            "" if score.rmse is None else f"{score.rmse:.3g}",
        )
        for score in ranked
    ]
    yield table("", ("Probe", "", "NRMSE", "rms error"), rows, names=2)
    if run.ideal is not None:
        panels = probe_panels(run.program, run.result, run.ideal, run.scores)
        by_name = dict(zip((score.name for score in run.scores), panels, strict=True))
        for score in ranked[:MOST_TRACES]:
            if by_name[score.name].ideal is not None and not by_name[score.name].is_bits:
                yield trace_diagram(by_name[score.name], run.duration)
        yield note(f"The ideal is dashed. {IDEAL_MEASURE}.")


def host(findings: Findings) -> Iterator[str]:
    functions = [f"{part}: its function" for part in findings.program.report.on_host]
    yield listing([*functions, *findings.layout.get("host_work", ())])


def realised(findings: Findings) -> Iterator[str]:
    found = findings.realised
    if found.remark:
        yield note(f"Time constants and rates are not known, since {found.remark}")
    moved = sorted(found.time_constants, key=lambda t: -abs(t.realised / t.compensated - 1))
    rows: list[Sequence[str]] = [
        (t.part, t.into, time(t.declared, "not set"), time(t.compensated), time(t.realised))
        for t in moved
    ]
    heads = ("Part", "Into", "declared", "after compensation", "realised")
    yield table("Time constants of synapses", heads, rows, names=2)

    rows = []
    for group in sorted(found.neurons, key=lambda group: -group.neurons):
        asked = {"tau_rc": group.tau_rc, "tau_ref": group.tau_ref}
        held = findings.layout.get("membranes", {}).get(group.name, asked)
        source = "" if group.rates_are_declared else " (chosen)"
        rates = rates_text(group.requested_rates) + source, rates_text(group.realised_rates)
        taus = (time(values[key]) for key in asked for values in (asked, held))
        rows.append((group.name, *rates, *taus))
    pairs = [text for name in ("max rates", "tau_rc", "tau_ref") for text in (name, "realised")]
    yield table("Neurons", ("Group", *pairs), rows)

    weights = sorted(findings.layout.get("weights", ()), key=lambda each: -each["error"])
    rows = [(w["part"], w["source"], w["target"], percent(w["error"])) for w in weights]
    yield table("Rounded weights", ("Part", "From", "To", "rms error / rms weight"), rows, names=3)


def time(seconds: float | None, missing: str = "none") -> str:
    return missing if seconds is None else f"{1000 * seconds:.4g} ms"


def rates_text(ends: tuple[float, float]) -> str:
    return "{:.0f} to {:.0f} Hz".format(*ends)


def headroom(findings: Findings) -> Iterator[str]:
    run, rows = findings.run, list[Sequence[str]]()
    if run:
        uses = sorted([*run.inputs, *run.replay.uses], key=lambda use: (-use.outside, -use.used))
        rows = [
            (
                label(use.part, use.name),
                span(use.low, use.high),
                span(use.least, use.greatest),
                bar(use.used),
                percent(use.outside),
            )
            for use in uses
        ]
        heads = ("Part", "range", "values in the run", "share used", "steps past the range")
        yield table("Ranges", heads, rows)
        yield from integer_ranges(readings_of(findings).get("groups", ()))
        if run.replay.remark:
            yield note(f"What the neurons used is not known, since {run.replay.remark}.")
    if not (run and run.replay.uses):
        rows = [(label(g.part, g.name), span(g.low, g.high)) for g in findings.realised.neurons]
        yield table("Ranges that neurons are tuned to", ("Part", "range"), rows)


def label(part: str, name: str) -> str:
    """A group that the compiler added goes by its own name too."""
    return part if part.endswith(f"'{name}'") else f"{part} ({name})"


def span(low: float, high: float) -> str:
    return f"{low:.3g} to {high:.3g}"


def choices(findings: Findings) -> Iterator[str]:
    report = findings.program.report
    yield listing(report.notes)
    late = sorted(report.latency.items(), key=lambda item: -item[1])
    rows = [(name, f"{steps + 0.0:.1f}") for name, steps in late]
    yield table("Latency", ("Probe", "steps behind the ideal"), rows)


SECTIONS: dict[str, Callable[[Findings], Iterator[str]]] = {
    "Graph": graph,
    "Error against the ideal": error,
    "Cores": cores,
    "Spike traffic": traffic,
    "Energy and time": energy,
    "On the host": host,
    "Requested and realised": realised,
    "Headroom and saturation": headroom,
    "The compiler's choices": choices,
}
