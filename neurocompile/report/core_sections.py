"""The sections of the page for a target with cores: `Detailed`, `Gauged` or `Metered`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from neurocompile.report.chip_map import chip_maps, fullest, parts_text
from neurocompile.report.findings import Findings
from neurocompile.report.markup import MOST_ROWS, bar, note, percent, table
from neurocompile.report.text import (
    ESTIMATE,
    Cost,
    Shares,
    largest_parts,
    shares_by,
    si,
)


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


def readings_of(findings: Findings) -> Mapping[str, Any]:
    return findings.run.replay.readings if findings.run else {}
