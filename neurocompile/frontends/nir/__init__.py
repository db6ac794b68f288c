"""NIR, the Neuromorphic Intermediate Representation: graphs in, and graphs out."""

from neurocompile.frontends.nir.conventions import NIR_OPTIONS
from neurocompile.frontends.nir.importer import Imported, import_nir
from neurocompile.frontends.nir.reading import is_nir

__all__ = ["NIR_OPTIONS", "Imported", "import_nir", "is_nir"]
