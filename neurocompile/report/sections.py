"""The sections of the page. One that yields nothing does not apply, and is left out.

Tables are cut short, so each puts first the rows that matter most.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from neurocompile.report.diagrams import (
    chip_maps,
    fullest,
    graph_diagram,
    parts_text,
    trace_diagram,
)
from neurocompile.report.findings import Findings
from neurocompile.report.markup import MOST_ROWS, bar, listing, note, percent, table
from neurocompile.report.text import (
    ESTIMATE,
    IDEAL_MEASURE,
    Cost,
    Shares,
    largest_parts,
    shares_by,
    si,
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


def cores(findings: Findings) -> Iterator[str]:
    if not (layout := findings.layout):
        return
    limits = layout["limits"]
    yield chip_maps(layout, readings_of(findings).get("traffic", {}))
    ranked = sorted(enumerate(layout["cores"]), key=lambda c: -fullest(c[1]["load"], limits)[0])
    rows = [
        (
            f"{number}: {parts_text(core['parts'])}",
            *(percent(core["load"][name] / limit) for name, limit in limits.items()),
        )
        for number, core in ranked
    ]
    heads = [
        f"{name.replace('_', ' ')} (of\N{NO-BREAK SPACE}{limit:,})"
        for name, limit in limits.items()
    ]
    yield table("Load, from the fullest core down", ("Core", *heads), rows)
    parts = sorted(layout["parts"], key=lambda part: -sum(part["compartments"].values()))
    roles = list(dict.fromkeys(role for part in parts for role in part["compartments"]))
    rows = [
        (p["part"], *(f"{p['compartments'].get(role, 0):,}" for role in roles), f"{p['cores']:,}")
        for p in parts
    ]
    yield table("Compartments by part", ("Part", *roles, "on cores"), rows)


def traffic(findings: Findings) -> Iterator[str]:
    if not (readings := readings_of(findings)):
        return
    totals = readings["traffic"]
    yield note(
        f"Messages a step: {totals['from_host']:,.1f} from the host, {totals['within_cores']:,.1f} "
        f"within cores and {totals['between_cores']:,.1f} between them."
    )
    flows = sorted(totals["flows"], key=lambda flow: -flow["messages"])
    rows = [
        (
            f["source"],
            f["target"],
            bar(f["messages"] / flows[0]["messages"], f"{f['messages']:,.1f}"),
        )
        for f in flows
    ]
    yield table("", ("From", "To", "messages a step"), rows, names=2)


def energy(findings: Findings) -> Iterator[str]:
    if not findings.run or not (cost := findings.run.result.cost):
        return
    yield note(f"{ESTIMATE}. Times are those spent on the busiest core, which sets the pace.")
    operations = {"in all": list(cost.values())} | shares_by(cost, "by_operation")
    yield cost_table("Operation", operations, cost)
    yield cost_table("Part", largest_parts(cost, MOST_ROWS - 1), cost)


def cost_table(kind: str, shares: Mapping[str, Shares], cost: Cost) -> str:
    rows = []
    for name, own in shares.items():
        cells = [name]
        for share, whole in zip(own, cost.values(), strict=True):
            cells += [bar(share["energy"] / whole["energy"], si(share["energy"], "J"))]
            cells += [si(share["time"], "s")]
        rows.append(cells)
    heads = [f"{key}, {profile}" for profile in cost for key in ("energy", "time")]
    return table(f"By {kind.lower()}", (kind, *heads), rows)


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


def integer_ranges(groups: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    ranked = sorted(groups, key=lambda group: -max(group["q"], group["u"]))
    rows: list[Sequence[str]] = [(g["name"], g["role"], bar(g["q"]), bar(g["u"])) for g in ranked]
    heads = ("Compartments", "Role", "input of a step (q)", "current (u)")
    yield table("Peaks, as shares of the integer ranges", heads, rows, names=2)
    relays = {group["name"]: group["relay"] for group in groups if "relay" in group}
    rows = [
        (name, str(relay["levels"]), percent(relay["full"]), f"{relay['backlog']:,}")
        for name, relay in sorted(relays.items(), key=lambda item: -item[1]["full"])
    ]
    heads = ("Relay", "levels", "steps at the top level", "most spikes put off to a later step")
    yield table("Relays", heads, rows)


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


def readings_of(findings: Findings) -> Mapping[str, Any]:
    return findings.run.replay.readings if findings.run else {}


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
