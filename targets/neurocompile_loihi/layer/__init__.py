"""HTM sequence memory on Loihi's cores."""

from .circuit import LayerCores
from .frozen import FrozenLayer
from .learning import LearningLayer

__all__ = ["FrozenLayer", "LayerCores", "LearningLayer"]
