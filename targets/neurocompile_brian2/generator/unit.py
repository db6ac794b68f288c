"""Joins Brian2's project into one translation unit, which builds several times faster.

It gives each call in the schedule its kernel, and rewrites the neuron loops for the CPU.
"""

import re
from pathlib import Path
from typing import Any

C_TYPES = {"float64": "double", "float32": "float"}
# The headers of a model, by its kind and by whether its kernels are the parallel ones.
KERNELS = {
    ("circuit", False): "ports.h lesson.h vectors.h kernels.h learning.h",
    ("circuit", True): "ports.h lesson.h parallel/kernels.h parallel/learning.h",
    ("layer", False): "messages.h layer.h",
    ("layer", True): "messages.h parallel/kernels.h parallel/layer.h",
}
DEVICES = {"cpp": "cpu.h", "cuda": "parallel/no_random.h parallel/gpu.h"}
CALL = re.compile(r"(?P<stage>\w+)_(?P<kernel>[A-Z][A-Za-z]*)_call_codeobject")
NEURON_STEP = re.compile(r"(?P<stage>\w+)_step_codeobject")

LOCAL_RULE = """\
struct {name} : nc::Row {{
    const double {values};
    ON_DEVICE double factor() const {{ return {factor}; }}
    template <class Number>
    ON_DEVICE Number term(Number w, Number activity) const {{ return {term}; }}
}};"""


def write_unit(project: Path, structure: dict[str, Any]) -> None:
    suffix = ".cu" if structure["device"] == "cuda" else ".cpp"
    headers = (
        *(f"objects{suffix}", f"network{suffix}", "layouts.h"),
        *DEVICES[structure["device"]].split(),
        "serve.h",
        *KERNELS[structure["kind"], structure["parallel"]].split(),
    )
    code_objects = sorted((project / "code_objects").glob(f"*{suffix}"))
    parts = [
        f"using real = {C_TYPES[structure['float_type']]};",
        *(f'#include "{name}"' for name in headers),
        *(f"#include <{name}>" for name in ("cassert", "climits", "csignal")),
        '#include "brianlib/common_math.h"',
        *(local_rule(stage) for stage in structure.get("stages", ()) if "term" in stage),
        *(code_object(path, structure["parallel"]) for path in code_objects),
        without_includes((project / f"run{suffix}").read_text()),
        without_files(without_includes((project / f"main{suffix}").read_text())),
    ]
    (project / f"unit{suffix}").write_text("\n".join(parts))


def local_rule(stage: dict[str, Any]) -> str:
    """The formulas of a rule in rules.py, for the kernel `Local`."""
    values = [f"{name} = constants[{i}]" for i, name in enumerate(stage["constants"])]
    values += [f"{name} = port({i})" for i, name in enumerate(stage["row_ports"], 1)]
    return LOCAL_RULE.format(**stage, values=", ".join(values))


def code_object(path: Path, parallel: bool) -> str:
    name, source = path.stem, path.read_text()
    if name.startswith("after_run_"):
        return f"void _{name}() {{}}"  # Serving never ends.
    if call := CALL.fullmatch(name):
        stage, kernel = call.groups()
        return handed_to(f"Local<{stage}>" if kernel == "Local" else kernel, name, stage, "run")
    if step := NEURON_STEP.fullmatch(name):
        source = source if parallel else vectorised(source)
        entry = handed_to("Neurons", name, step["stage"], f"run<{name}::_run_{name}>")
    else:
        entry = f"using {name}::_run_{name};"
    # Each repeats the same helper functions, so each gets a namespace.
    return f"namespace {name} {{\n{without_includes(source)}\n}}\n{entry}"


def handed_to(kernel: str, name: str, stage: str, method: str) -> str:
    """The function that the schedule calls for a code object."""
    instance = f'static nc::{kernel} kernel{{{{"{stage}"}}}};'
    return f"void _run_{name}() {{ {instance} kernel.{method}(); }}"


def without_includes(source: str) -> str:
    return rewrite(source, r"(?m)^#include.*$", "")


def without_files(main: str) -> str:
    """Arrays come and go on the pipes. Code for files and profiles would only slow the build."""
    main = main.replace("CUDA_SAFE_CALL(cudaProfilerStop());", "")
    return rewrite(main, r"set_from_command_line\(args\);", "")


def vectorised(source: str) -> str:
    """The step of a neuron group, in vectors and for any stretch of its neurons."""
    source = rewrite(source, r"(void _run_\w+)\(\)", r"\1(int _first, int _last)")
    # The arrays do not overlap, but the compiler cannot see that.
    opening = "#pragma omp simd\nfor(int _idx=_first; _idx<_last;"
    head, loop = rewrite(source, r"for\(int _idx=0; _idx<_N;", opening).split(opening)
    # Brian2's clip and literals are in double precision, and its truth values are bytes.
    loop = loop.replace("_clip(", "nc::clip(").replace("const char ", "const bool ")
    return head + opening + re.sub(r"\b\d+\.\d+\b", r"real(\g<0>)", loop)


def rewrite(source: str, pattern: str, replacement: str) -> str:
    result, count = re.subn(pattern, replacement, source)
    if not count:
        raise ValueError(f"the C++ of this Brian2 release has nothing that matches {pattern!r}")
    return result
