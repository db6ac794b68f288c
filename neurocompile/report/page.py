"""The full report as one HTML page, which needs no network and no script."""

import os
from collections.abc import Iterator
from importlib.resources import files

from neurocompile.files import replacing
from neurocompile.report.findings import Findings
from neurocompile.report.markup import Markup, joined, note, tag
from neurocompile.report.sections import SECTIONS
from neurocompile.report.text import first_warnings, si

HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; """
    """style-src 'unsafe-inline'">"""
)


def write_page(path: str | os.PathLike[str], findings: Findings) -> None:
    text = page_of(findings)
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace")


def page_of(findings: Findings) -> str:
    report, run = findings.program.report, findings.run
    title = f"{report.model} on {report.target}"
    setting = f"{report.fidelity} fidelity, dt = {report.dt:g} s; "
    setting += f"a run of {run.duration:g} s ({run.result.steps:,} steps)" if run else "not run"
    if "emulator" in report.facts:
        setting += f"; for an emulator ({report.facts['emulator']}), not a chip"
    cards = (tag("div", tag("b", figure), label) for figure, label in headlines(findings))
    warnings = [tag("p", text, class_="warning") for text in first_warnings(run)] if run else []

    links, sections = [], []
    for heading, section in SECTIONS.items():
        if content := joined(section(findings)):
            links.append(tag("a", heading, href=f"#{section.__name__}"))
            sections.append(tag("section", tag("h2", heading), content, id=section.__name__))
    top = tag("h1", title), note(setting), tag("div", *cards, class_="cards"), tag("nav", *links)
    style = Markup(files("neurocompile.report").joinpath("page.css").read_text())
    head = tag("head", HEAD, tag("title", title), tag("style", style))
    body = tag("body", *top, *warnings, *sections)
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def headlines(findings: Findings) -> Iterator[tuple[str, str]]:
    report, run = findings.program.report, findings.run
    for name, value in ({"neurons": report.neurons} | report.facts).items():
        if isinstance(value, int):
            yield f"{value:,}", name.replace("_", " ")
    if run is None:
        return
    if errors := [score.nrmse for score in run.scores if score.nrmse is not None]:
        yield f"{max(errors):.3g}", "NRMSE" if len(errors) == 1 else "largest NRMSE"
    for key, unit in (("energy", "J"), ("time", "s")):
        if values := sorted(profile[key] for profile in run.result.cost.values()):
            yield f"{si(values[0], unit)} to {si(values[-1], unit)}", f"estimated {key} a step"
