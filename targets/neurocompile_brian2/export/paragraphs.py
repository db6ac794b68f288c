"""Orders the work of a step for a reader: what is done to one part stands together."""

from collections import defaultdict
from dataclasses import dataclass, field

from neurocompile_brian2.export.plan import Group, Link, Plan, Update

Part = Group | Link


@dataclass
class Paragraph:
    """Work that changes one part, in one phase of the step."""

    phase: int
    part: Part
    work: list[Link | Update] = field(default_factory=list)


def paragraphs(plan: Plan) -> list[Paragraph]:
    """Work moves up to the last paragraph on its part, if nothing in between depends on that."""
    result: list[Paragraph] = []
    changed_in: dict[Part, int] = defaultdict(lambda: -1)
    read_in: dict[Part, int] = defaultdict(lambda: -1)
    everything: list[Link | Update] = [*plan.links, *plan.updates]
    for work in sorted(everything, key=lambda work: work.turn):
        part, phase = work.target if isinstance(work, Link) else work.owner, work.turn[0]
        place = changed_in[part]
        earliest = max([read_in[part], *(changed_in[other] for other in read_by(work))])
        if place < max(earliest, 0) or result[place].phase != phase:
            place = changed_in[part] = len(result)
            result.append(Paragraph(phase, part))
        result[place].work.append(work)
        for other in read_by(work):
            read_in[other] = max(read_in[other], place)
    return result


def read_by(work: Link | Update) -> list[Part]:
    """Besides the part that it changes."""
    if isinstance(work, Link):
        return [work.source, work] if work.name else [work.source]
    return [work.owner.source, work.owner.target] if isinstance(work.owner, Link) else []
