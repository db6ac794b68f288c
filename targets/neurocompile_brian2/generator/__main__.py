"""Reads a structure as JSON on standard input, and writes unit.cpp in the working folder."""

import json
import sys
from pathlib import Path

from neurocompile_brian2.generator.layer import layer_model
from neurocompile_brian2.generator.native import circuit_model, write_project
from neurocompile_brian2.generator.unit import translation_unit

MODELS = {"circuit": circuit_model, "layer": layer_model}

structure, folder = json.load(sys.stdin), Path.cwd()
write_project(MODELS[structure["kind"]], structure, folder)
(folder / "unit.cpp").write_text(translation_unit(folder, structure["float_type"]))
