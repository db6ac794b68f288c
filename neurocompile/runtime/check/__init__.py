"""Holding a run against its yardstick: `nc.check`, and the scores that `run` prints."""

from neurocompile.runtime.check.api import TOLERANCE, check, options_by_target

__all__ = ["TOLERANCE", "check", "options_by_target"]
