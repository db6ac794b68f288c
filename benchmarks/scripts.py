"""Imports the scripts of examples/, each of which takes what it shares from its own folder."""

import sys
from importlib import import_module
from pathlib import Path
from typing import Any

EXAMPLES = Path(__file__).parents[1] / "examples"


def script_of(subject: str, name: str) -> Any:
    if (folder := str(EXAMPLES / subject)) not in sys.path:
        sys.path.append(folder)
    return import_module(name)
