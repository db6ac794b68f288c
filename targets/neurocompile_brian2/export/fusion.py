"""Joins the groups that do the same work in the same turns, so that a step has few parts."""

from collections import defaultdict
from collections.abc import Hashable

import numpy as np

from neurocompile.maths.arrays import assemble
from neurocompile_brian2.export.plan import Group, Link, Plan


def fused(plan: Plan) -> Plan:
    work: dict[Group | Link, set[Hashable]] = defaultdict(set)
    for update in plan.updates:
        work[update.owner].add((update.code, update.turn))
    for link in plan.links:
        work[link.target].add(link.turn)
    alike: dict[Hashable, list[Group]] = defaultdict(list)
    for group in plan.groups:
        alike[group if group.stands_alone else (group.kind, frozenset(work[group]))].append(group)

    result = Plan()
    homes: dict[Group | Link, tuple[Group | Link, int]] = {}
    for members in alike.values():
        starts = np.cumsum([0, *(member.size for member in members)]).tolist()
        result.groups.append(members[0] if len(members) == 1 else joined(members, starts))
        homes |= {member: (result.groups[-1], starts[i]) for i, member in enumerate(members)}

    parallel = defaultdict(list)
    for link in plan.links:
        if link.name:
            homes[link] = link, 0
            result.links.append(link)
            continue
        (source, column), (target, row) = homes[link.source], homes[link.target]
        piece = row + np.arange(link.target.size), column + np.arange(link.source.size), link.matrix
        parallel[source, link.variable, target, link.port, link.turn].append(piece)
    for (source, variable, target, port, turn), pieces in parallel.items():
        assert isinstance(target, Group)
        if (matrix := assemble((target.size, source.size), pieces)).nnz:
            result.links.append(Link(source, variable, target, port, matrix, turn))

    moved = (update._replace(owner=homes[update.owner][0]) for update in plan.updates)
    result.updates = list(dict.fromkeys(moved))
    for name, signal in plan.records.items():
        owner, start = homes[signal.owner]
        result.records[name] = signal._replace(owner=owner, start=start + signal.start)
    return result


def joined(members: list[Group], starts: list[int]) -> Group:
    values = {
        name: np.concatenate([np.broadcast_to(m.values.get(name, 0.0), m.size) for m in members])
        for name in dict.fromkeys(name for member in members for name in member.values)
    }
    places = (f"[{starts[i]}:{starts[i + 1]}] {member.about}" for i, member in enumerate(members))
    kind = members[0].kind
    return Group(f"{kind.title} group", "\n".join(places), starts[-1], kind, dict(values))
