"""Stands in for nvcc: builds brian2cuda's project with the C++ compiler, against runtime.h."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

RUNTIME = Path(__file__).with_name("runtime.h")
LAUNCH = re.compile(r"(\w+)<<<(.*?)>>>(\(.*?\));", re.DOTALL)

if "--version" in sys.argv:
    print(RUNTIME.read_text(), Path(__file__).read_text())
    sys.exit()

folders = [argument[2:] for argument in sys.argv if argument.startswith("-I")]
shutil.copytree(folders[1], "generator")
for source in (Path("unit.cu"), Path("generator/parallel/gpu.h")):
    source.write_text(LAUNCH.sub(r"mock::launch(\2, [&] { \1\3; });", source.read_text()))
Path("thrust").mkdir()
for header in ("device_vector", "host_vector", "system_error"):
    Path(f"thrust/{header}.h").touch()
paths = "-I.", "-Igenerator", "-Igenerator/parallel", "-include", str(RUNTIME)
flags = "-std=c++17", "-O1", "-w", "-ffp-contract=off", "-x", "c++"
sys.exit(subprocess.call(["c++", *flags, *paths, *sys.argv[-3:]]))
