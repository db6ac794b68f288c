"""The command line. Its commands import what they need when they run, so --help answers at once."""

from neurocompile.cli.entry import main

__all__ = ["main"]
