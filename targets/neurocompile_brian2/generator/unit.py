"""Joins Brian2's project into one translation unit, which builds several times faster, and
rewrites its neuron loops so that they vectorise."""

import re
from pathlib import Path

C_TYPES = {"float64": "double", "float32": "float"}
INCLUDED = "objects.cpp", "network.cpp", "serve.h", "kernels.h", "learning.h", "layer.h"


def translation_unit(project: Path, float_type: str) -> str:
    code_objects = sorted((project / "code_objects").glob("*.cpp"))
    parts = [
        f"using real = {C_TYPES[float_type]};",
        *(f'#include "{name}"' for name in INCLUDED),
        "#include <climits>",
        '#include "brianlib/common_math.h"',
        *(code_object(path.stem, path.read_text()) for path in code_objects),
        without_includes((project / "run.cpp").read_text()),
        "#include <csignal>",
        without_arguments(without_includes((project / "main.cpp").read_text())),
    ]
    return "\n".join(parts)


def code_object(name: str, source: str) -> str:
    """Each repeats the same helper functions, so each gets a namespace."""
    if "_step" in name:
        source = vectorised(source)
    function = f"_{name}" if name.startswith("after_run_") else f"_run_{name}"
    return f"namespace {name} {{\n{without_includes(source)}\n}}\nusing {name}::{function};"


def without_includes(source: str) -> str:
    return rewrite(source, r"(?m)^#include.*$", "")


def without_arguments(main: str) -> str:
    """Arrays arrive on the pipe. Code to read them from files would only slow the build."""
    return rewrite(main, r"set_from_command_line\(args\);", "")


def vectorised(source: str) -> str:
    # The arrays do not overlap, but the compiler cannot see that.
    pragma = "#pragma omp simd\n"
    head, loop = rewrite(source, r"for\(int _idx=0;", rf"{pragma}\g<0>").split(pragma)
    # Brian2's clip and literals are in double precision, and its truth values are bytes.
    loop = loop.replace("_clip(", "nc::clip(").replace("const char ", "const bool ")
    return head + pragma + re.sub(r"\b\d+\.\d+\b", r"real(\g<0>)", loop)


def rewrite(source: str, pattern: str, replacement: str) -> str:
    result, count = re.subn(pattern, replacement, source)
    if not count:
        raise ValueError(f"the C++ of this Brian2 release has nothing that matches {pattern!r}")
    return result
