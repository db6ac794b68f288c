"""What these examples share: their arguments, their figure and their line of results."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import neurocompile as nc
from neurocompile.report.figures import figure_for

ARENA = [(-1.0, 1.0)] * 2
WIDE_ARENA = [(-1.2, 1.2)] * 2
INNER_ARENA = [(-0.9, 0.9)] * 2


def parser_for(script: str, about: str | None, has_target: bool = True) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=about)
    if has_target:
        parser.add_argument("target", nargs="?", default="reference")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plot", type=Path, default=Path(Path(script).stem + ".png"))
    return parser


def rates_on(target: str) -> tuple[float, float] | None:
    """The usual 200 to 400 Hz. On Loihi the compiler chooses."""
    return None if target == "loihi" else (200.0, 400.0)


def show(name: str, measured: float, reference: str) -> None:
    print(f"{name:<36} {measured:>8.3g}  (reference: {reference})")


@contextmanager
def panels(path: Path, rows: int = 1, columns: int = 1, side: float = 4.0) -> Iterator[Any]:
    with figure_for(path, side * columns + 0.5, side * rows) as figure:
        figure.set_layout_engine("constrained")
        yield figure.subplots(rows, columns)
    print(f"wrote {path}")


def draw_map(axes: Any, values: Any, space: nc.SspSpace, title: str) -> None:
    axes.imshow(values.T, origin="lower", extent=space.domain.ravel())
    axes.set_title(title)


def run(main: Any) -> None:
    try:
        main()
    except nc.Error as error:
        print(error, file=sys.stderr)
        sys.exit(2)
