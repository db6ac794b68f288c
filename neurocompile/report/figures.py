"""What all pictures share: users' text stays text, and a file is written whole or not at all."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib import font_manager, rc_context, rcParams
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
# Matplotlib tries these in turn for a letter that its own font lacks: Linux, Windows, then macOS.
FALLBACK_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "WenQuanYi Micro Hei", "Droid Sans Fallback"),
    *("Noto Sans Devanagari", "Noto Sans Thai"),
    *("Microsoft YaHei", "Malgun Gothic", "Nirmala UI", "Leelawadee UI"),
    "Arial Unicode MS",
)


@contextmanager
def figure_for(path: Path, width: float, height: float) -> Iterator[Figure]:
    """A figure of that size in inches, which is saved if the block succeeds."""
    installed = font_manager.get_font_names()
    fonts = [*rcParams["font.family"], *(name for name in FALLBACK_FONTS if name in installed)]
    with rc_context(STYLE | {"font.family": fonts}), quiet_about_fonts():
        figure = Figure(figsize=(width, height))
        yield figure
        with replacing(path) as scratch:
            dpi = min(DPI, MOST_PIXELS / max(width, height))
            figure.savefig(scratch, format=path.suffix[1:].lower(), dpi=dpi)


@contextmanager
def quiet_about_fonts() -> Iterator[None]:
    """Matplotlib warns of each letter that no font has, and logs each font that has no bold."""
    log = logging.getLogger(font_manager.__name__)
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib .* not support")
            yield
    finally:
        log.setLevel(level)


def shortened(text: str, most: int) -> str:
    """Names that the compiler makes differ at their ends, so it is the middle that goes."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"
