"""Where other people's data is kept. None of it is part of the project."""

import os
from pathlib import Path


def nab_folder() -> Path:
    """It holds the `data` folder of github.com/numenta/NAB, and its labels as `windows.json`."""
    return Path(os.environ.get("NEUROCOMPILE_DATA", "../shared/data")) / "nab"


def absence(path: Path) -> str | None:
    """Why whatever needs this file is skipped; None if it is there."""
    way_out = "Set NEUROCOMPILE_DATA to a folder that holds the Numenta Anomaly Benchmark as nab/."
    return None if path.exists() else f"Skipped: there is no {path}. {way_out}"
