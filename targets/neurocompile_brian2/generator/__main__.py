"""Reads a structure as JSON on standard input, and writes the unit in the working folder."""

import json
import sys
from pathlib import Path

from neurocompile_brian2.generator.layer import layer_model
from neurocompile_brian2.generator.model import circuit_model
from neurocompile_brian2.generator.native import write_project
from neurocompile_brian2.generator.unit import write_unit

MODELS = {"circuit": circuit_model, "layer": layer_model}

structure, folder = json.load(sys.stdin), Path.cwd()
write_project(MODELS[structure["kind"]], structure, folder)
write_unit(folder, structure)
