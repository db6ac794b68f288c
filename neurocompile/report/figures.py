"""What all pictures share: users' text stays text, and a file is written whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from neurocompile.files import replacing

DPI = 110
MOST_PIXELS = 6000  # along the longer side
STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 9,
    "axes.formatter.limits": (-3, 6),  # Longer labels would leave the margin.
}


@contextmanager
def figure_for(path: Path, width: float, height: float) -> Iterator[Figure]:
    """A figure of that size in inches, which is saved if the block succeeds."""
    with rc_context(STYLE):
        figure = Figure(figsize=(width, height))
        yield figure
        with replacing(path) as scratch:
            dpi = min(DPI, MOST_PIXELS / max(width, height))
            figure.savefig(scratch, format=path.suffix[1:].lower(), dpi=dpi)


def shortened(text: str, most: int) -> str:
    """Names that the compiler makes differ at their ends, so it is the middle that goes."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"
