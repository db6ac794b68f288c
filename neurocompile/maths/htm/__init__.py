"""Hierarchical temporal memory on plain arrays. A set of bits is an array of its indices."""

from neurocompile.maths.htm.changes import ChangeLog, Changes
from neurocompile.maths.htm.classifier import (
    Classifier,
    ClassifierParameters,
    Predictor,
    PredictorParameters,
)
from neurocompile.maths.htm.encoders import (
    CategoryEncoder,
    DateEncoder,
    PeriodicEncoder,
    RandomEncoder,
    ScalarEncoder,
)
from neurocompile.maths.htm.likelihood import AnomalyLikelihood, LikelihoodParameters, log_score
from neurocompile.maths.htm.memory import TemporalMemory
from neurocompile.maths.htm.parameters import PRESETS, MemoryParameters
from neurocompile.maths.htm.pooler import PoolerParameters, SpatialPooler
from neurocompile.maths.htm.segments import Segments, Synapses

__all__ = [
    "PRESETS",
    "AnomalyLikelihood",
    "CategoryEncoder",
    "ChangeLog",
    "Changes",
    "Classifier",
    "ClassifierParameters",
    "DateEncoder",
    "LikelihoodParameters",
    "MemoryParameters",
    "PeriodicEncoder",
    "PoolerParameters",
    "Predictor",
    "PredictorParameters",
    "RandomEncoder",
    "ScalarEncoder",
    "Segments",
    "SpatialPooler",
    "Synapses",
    "TemporalMemory",
    "log_score",
]
