"""Builds HTML and SVG. Text is escaped unless it is `Markup`, so users' text stays text."""

from collections.abc import Iterable, Sequence
from html import escape

from neurocompile.report.figures import shortened

MOST_ROWS, MOST_CHARACTERS = 16, 160


class Markup(str):
    """Text that is already escaped."""


def joined(pieces: Iterable[str]) -> Markup:
    return Markup("".join(p if isinstance(p, Markup) else escape(p) for p in pieces))


def tag(name: str, *content: str, **attributes: object) -> Markup:
    """`class_` stands for class, and `stroke_width` for stroke-width."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(attribute_text(value))}"'
        for key, value in attributes.items()
    )
    return Markup(f"<{name}{written}>{joined(content)}</{name}>")


def attribute_text(value: object) -> str:
    return f"{round(value, 1):g}" if isinstance(value, float) else str(value)


def svg(label: str, width: float, height: float, *content: str) -> Markup:
    box = f"0 0 {width:.0f} {height:.0f}"
    return tag("svg", *content, viewBox=box, width=round(width), role="img", aria_label=label)


def note(text: str) -> Markup:
    return tag("p", text, class_="note")


def left_out(count: int) -> Markup:
    return note(f"And {count:,} more, which the JSON lists.") if count > 0 else Markup()


def table(
    title: str, heads: Sequence[str], rows: Sequence[Sequence[str]], names: int = 1
) -> Markup:
    """The first `names` columns hold names, and the others figures. Without rows, it is nothing."""

    def line(kind: str, cells: Sequence[str]) -> Markup:
        labels = (tag(kind, shortened(c, MOST_CHARACTERS), class_="name") for c in cells[:names])
        return tag("tr", *labels, *(tag(kind, cell) for cell in cells[names:]))

    if not rows:
        return Markup()
    lines = [line("th", heads), *(line("td", row) for row in rows[:MOST_ROWS])]
    grid = tag("div", tag("table", *lines), class_="scrolls")
    return joined([tag("h3", title) if title else "", grid, left_out(len(rows) - MOST_ROWS)])


def listing(items: Sequence[str]) -> Markup:
    if not items:
        return Markup()
    shown = tag("ul", *(tag("li", item) for item in items[:MOST_ROWS]))
    return joined([shown, left_out(len(items) - MOST_ROWS)])


def bar(share: float, text: str | None = None) -> Markup:
    """A figure beside a bar that is full at 1."""
    fill = tag("i", style=f"width:{min(share, 1):.0%}")
    return joined([percent(share) if text is None else text, tag("span", fill, class_="bar")])


def percent(share: float) -> str:
    if 0 < share < 1e-4:
        return "under 0.01%"
    return f"{share:.0%}" if share >= 0.1 else f"{100 * share:.2g}%"
