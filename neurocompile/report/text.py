"""The report of a run in a terminal, and the wording that the page shares with it."""

from collections.abc import Mapping
from typing import Any

from neurocompile.report.findings import Run
from neurocompile.runtime.check.scoring import MEASURE, score_table

MOST_PARTS, MOST_WARNINGS = 5, 5
PREFIXES = {"": 1.0, "m": 1e-3, "u": 1e-6, "n": 1e-9, "p": 1e-12}
IDEAL_MEASURE = MEASURE.replace("yardstick", "ideal")
ESTIMATE = "Estimated dynamic energy and time per step, from counted events; not measured on a chip"

Cost = Mapping[str, Any]  # by profile
Shares = list[Mapping[str, float]]  # the "energy" and "time" under each profile


def run_text(run: Run, wall_time: float) -> str:
    lines = [
        f"Ran {run.duration:g} s ({run.result.steps:,} steps) in {wall_time:.2f} s, with start-up."
    ]
    lines += [score_table(run.scores)] if run.scores else []
    lines += [f"{IDEAL_MEASURE}."] if run.ideal is not None else []
    lines += [f"Warning: {warning}" for warning in first_warnings(run)]
    return "\n".join(lines + (["", cost_text(run.result.cost)] if run.result.cost else []))


def first_warnings(run: Run) -> list[str]:
    more = len(run.warnings) - MOST_WARNINGS
    rest = [f"the same goes for {more} more inputs."] if more > 0 else []
    return run.warnings[:MOST_WARNINGS] + rest


def cost_text(cost: Cost) -> str:
    rows = [("in all", list(cost.values()))]
    rows += [("by operation", []), *shares_by(cost, "by_operation").items()]
    rows += [("by part", []), *largest_parts(cost, MOST_PARTS).items()]
    width = 2 + max(len(label) for label, _ in rows)
    lines = [f"{ESTIMATE}:", " " * (2 + width) + "".join(f"{name:>21}" for name in cost)]
    for index, (label, shares) in enumerate(rows):
        cells = (f"{si(s['energy'], 'J'):>12}{si(s['time'], 's'):>9}" for s in shares)
        indent = "  " * bool(index and shares)
        lines.append(f"  {indent + label:<{width}}{''.join(cells)}".rstrip())
    return "\n".join(lines)


def shares_by(cost: Cost, key: str) -> dict[str, Shares]:
    first = next(iter(cost.values()))
    return {name: [profile[key][name] for profile in cost.values()] for name in first[key]}


def largest_parts(cost: Cost, most: int) -> dict[str, Shares]:
    """The parts that spend most, and the rest in one, so that they still add up."""
    ranked = sorted(shares_by(cost, "by_part").items(), key=lambda item: -item[1][0]["energy"])
    if len(ranked) <= most + 1:
        return dict(ranked)
    rest: Shares = [
        {key: sum(share[key] for share in column) for key in ("energy", "time")}
        for column in zip(*(shares for _, shares in ranked[most:]), strict=True)
    ]
    return dict(ranked[:most]) | {f"{len(ranked) - most:,} more parts": rest}


def si(value: float, unit: str) -> str:
    """Three figures and a prefix: 1.25 uJ."""
    rounded = float(f"{value:.3g}")
    prefix = next((name for name, size in PREFIXES.items() if abs(rounded) >= size), "p")
    return f"{rounded / PREFIXES[prefix]:.3g} {prefix}{unit}" if rounded else "0"
