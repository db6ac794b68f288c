"""Imports a Nengo network as a declared graph."""

from neurocompile.frontends.nengo.importer import import_nengo
from neurocompile.frontends.nengo.ranges import set_range

__all__ = ["import_nengo", "set_range"]
