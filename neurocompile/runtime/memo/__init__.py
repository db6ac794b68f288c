"""Spares a second compile of an unchanged model, in this process or in a later one."""

from neurocompile.runtime.memo.recall import compiled

__all__ = ["compiled"]
