"""Imports a Nengo network as a declared graph."""

from neurocompile.frontends.nengo.importer import import_nengo

__all__ = ["import_nengo"]
