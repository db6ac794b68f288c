"""Joins Brian2's project into one translation unit, which builds several times faster. It gives
each call its kernel, and for the CPU rewrites the neuron loops so that they vectorise."""

import re
from pathlib import Path
from typing import Any

C_TYPES = {"float64": "double", "float32": "float"}
KERNELS = {"circuit": ("kernels.h", "learning.h"), "layer": ("kernels.h", "layer.h")}
CALL = re.compile(r"(?P<stage>\w+)_(?P<kernel>[A-Z][A-Za-z]*)_call_codeobject")


def translation_unit(project: Path, structure: dict[str, Any]) -> str:
    suffix = ".cu" if structure["device"] == "cuda" else ".cpp"
    sources = {path.stem: path.read_text() for path in project.glob(f"*{suffix}")}
    parts = [
        f"using real = {C_TYPES[structure['float_type']]};",
        *(f'#include "{name}"' for name in (f"objects{suffix}", f"network{suffix}")),
        *(f'#include "{name}"' for name in headers(structure)),
        *(f"#include <{name}>" for name in ("cassert", "climits", "csignal")),
        '#include "brianlib/common_math.h"',
        *map(code_object, sorted((project / "code_objects").glob(f"*{suffix}"))),
        without_includes(sources["run"]),
        without_files(without_includes(sources["main"])),
    ]
    return "\n".join(parts)


def headers(structure: dict[str, Any]) -> list[str]:
    if structure["device"] == "cuda":
        memory = ["parallel/no_random.h", "parallel/gpu.h"]
    else:
        memory = ["cpu.h", *["parallel/in_turn.h"] * structure["parallel"]]
    messages = ["messages.h"] * (structure["kind"] == "layer")
    folder = "parallel/" * structure["parallel"]
    kernels = [folder + name for name in KERNELS[structure["kind"]]]
    return ["layouts.h", *memory, "serve.h", *messages, *kernels]


def code_object(path: Path) -> str:
    """Each repeats the same helper functions, so each gets a namespace."""
    name, source = path.stem, path.read_text()
    if name.startswith("after_run_"):
        return f"void _{name}() {{}}"  # Serving never ends.
    if call := CALL.fullmatch(name):
        instance = f'static nc::{call["kernel"]} kernel{{{{"{call["stage"]}"}}}};'
        return f"void _run_{name}() {{ {instance} kernel.run(); }}"
    if "_step" in name and path.suffix == ".cpp":
        source = vectorised(source)
    return f"namespace {name} {{\n{without_includes(source)}\n}}\nusing {name}::_run_{name};"


def without_includes(source: str) -> str:
    return rewrite(source, r"(?m)^#include.*$", "")


def without_files(main: str) -> str:
    """Arrays come and go on the pipes. Code for files and profiles would only slow the build."""
    main = main.replace("CUDA_SAFE_CALL(cudaProfilerStop());", "")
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
