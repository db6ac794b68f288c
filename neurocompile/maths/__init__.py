"""Mathematics on plain arrays."""

from neurocompile.maths import first_use  # noqa: F401
