"""Adds up the cost estimates of cores that work side by side: the neurons', and each layer's."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

Costs = Mapping[str, Any]  # by profile
Meter = Callable[[], Costs]


def together(meters: Sequence[Meter]) -> Costs:
    estimates = [costs for meter in meters if (costs := meter())]
    if not estimates:
        return {}
    return {profile: summed([costs[profile] for costs in estimates]) for profile in estimates[0]}


def summed(costs: list[dict[str, Any]]) -> dict[str, Any]:
    """Energies add up. The slowest sets the pace, so the times are its own."""
    slowest = max(costs, key=lambda cost: cost["time"])
    total = dict(slowest, energy=sum(cost["energy"] for cost in costs))
    total["events"] = {key: sum(cost["events"][key] for cost in costs) for key in slowest["events"]}
    for kind in ("by_operation", "by_part"):
        total[kind] = {
            name: {
                "energy": sum(cost[kind][name]["energy"] for cost in costs if name in cost[kind]),
                "time": slowest[kind].get(name, {"time": 0.0})["time"],
            }
            for name in dict.fromkeys(name for cost in costs for name in cost[kind])
        }
    return total


def per_step(meter: Meter, ticks_per_step: float, part: str) -> Costs:
    """A layer's estimate, which is per tick, for a step of the model and under the user's name."""

    def scaled(share: Mapping[str, Any]) -> dict[str, float]:
        return {key: ticks_per_step * share[key] for key in ("energy", "time")}

    return {
        profile: cost
        | scaled(cost)
        | {"by_operation": {name: scaled(share) for name, share in cost["by_operation"].items()}}
        | {"by_part": {part: scaled(cost)}}
        for profile, cost in meter().items()
    }
