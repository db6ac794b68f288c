"""The picture of a target's chips: each core's load, and the traffic between them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import product
from math import isqrt
from typing import Any

from neurocompile.report.figures import shortened
from neurocompile.report.markup import Markup, joined, left_out, svg, tag

MOST_CHIPS = 16
CORE, GUTTER = 26, 16  # pixels
LOAD_COLOURS = ("#cfe1f2", "#94c1e0", "#549dcd", "#2a71b2", "#0d4385")
TRAFFIC = "#e07b1a"


def chip_maps(layout: Mapping[str, Any], traffic: Mapping[str, Any]) -> Markup:
    """A square for each core, and a line for each link of the mesh that carried messages."""
    mesh = layout["mesh"]
    side = isqrt(mesh["cores_per_tile"])
    pitch = side * CORE + GUTTER

    def corner(place: Mapping[str, int]) -> tuple[int, int]:
        return GUTTER + pitch * place["x"], GUTTER + pitch * (mesh["height"] - 1 - place["y"])

    shapes: dict[int, list[str]] = defaultdict(list)
    filled: Counter[tuple[int, ...]] = Counter()
    for number, core in enumerate(layout["cores"]):
        x, y = corner(core)
        row, column = divmod(filled[core["chip"], x, y], side)
        filled[core["chip"], x, y] += 1
        square = core_square(number, core, layout["limits"], x + CORE * column, y + CORE * row)
        shapes[core["chip"]].append(square)
    links = traffic.get("links", [])
    busiest = max((link["messages"] for link in links), default=0)
    for link in links:
        (x, y), half = corner(link), side * CORE // 2 - 1
        east, north = f"M{x + 2 * half} {y + half}h{GUTTER + 2}", f"M{x + half} {y}v-{GUTTER + 2}"
        shapes[link["chip"]].append(
            tag(
                "path",
                tag("title", f"{link['messages']:,.1f} messages a step"),
                d=east if link["heading"] == "east" else north,
                stroke=TRAFFIC,
                stroke_width=1 + 13 * link["messages"] / busiest,
            )
        )

    tiles = product(range(mesh["width"]), range(mesh["height"]))
    size = side * CORE - 2
    outlines = "".join(
        f"M{GUTTER + pitch * x} {GUTTER + pitch * y}h{size}v{size}h-{size}z" for x, y in tiles
    )
    ground = tag("path", d=outlines, fill="#f0f2f5")
    width, height = (GUTTER + pitch * mesh[key] for key in ("width", "height"))
    maps = [
        tag("figure", tag("figcaption", name), svg(name, width, height, ground, *shapes[chip]))
        for chip in sorted(shapes)[:MOST_CHIPS]
        for name in [f"chip {chip}"]
    ]
    chips = tag("div", *maps, class_="chips")
    return joined([chips, left_out(len(shapes) - MOST_CHIPS), load_legend(busiest)])


def fullest(load: Mapping[str, int], limits: Mapping[str, int]) -> tuple[float, str]:
    """The share that a core uses of its scarcest resource, and the name of that."""
    return max((load[name] / limit, name.replace("_", " ")) for name, limit in limits.items())


def core_square(
    number: int, core: Mapping[str, Any], limits: Mapping[str, int], x: int, y: int
) -> Markup:
    share, resource = fullest(core["load"], limits)
    shade = min(int(share * len(LOAD_COLOURS)), len(LOAD_COLOURS) - 1)
    title = f"core {number}: {share:.0%} of its {resource}\n{parts_text(core['parts'])}"
    size = {"width": CORE - 2, "height": CORE - 2}
    return tag("rect", tag("title", title), x=x, y=y, **size, fill=LOAD_COLOURS[shade])


def parts_text(parts: Sequence[str]) -> str:
    return shortened(parts[0], 50) + f" and {len(parts) - 1} more" * (len(parts) > 1)


def load_legend(busiest: float) -> Markup:
    keys: list[str] = ["Share of a core's scarcest resource in use:"]
    for shade, colour in enumerate(LOAD_COLOURS, 1):
        keys += [swatch(colour), f"to {shade / len(LOAD_COLOURS):.0%}"]
    if busiest:
        keys += [swatch(TRAFFIC), f"links, the widest with {busiest:,.1f} messages a step"]
    return tag("p", *keys, class_="note")


def swatch(colour: str) -> Markup:
    return tag("i", class_="swatch", style=f"background:{colour}")
