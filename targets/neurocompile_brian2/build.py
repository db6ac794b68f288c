"""From the structure of a model to a program: Brian2 writes the C++, and the compiler builds it."""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from neurocompile.cache import cached
from neurocompile.errors import TargetError

GENERATOR = Path(__file__).parent / "generator"

# No -ffast-math, and no fused multiply-add: neurons round as they do on the reference engine.
FLAGS = (
    *(
        "-std=c++17",
        "-O2",
        "-fpeel-loops",
        "-march=native",
        "-fopenmp-simd",
        "-fwhole-program",
        "-w",
    ),
    *("-fno-trapping-math", "-fno-math-errno", "-ffp-contract=off"),
)


def program_for(structure: dict[str, Any]) -> Path:
    """The built program, from the cache if it is there."""
    compiler, request = os.environ.get("CXX") or "c++", json.dumps(structure)

    def build(program: Path) -> None:
        project = program.parent
        generate = [sys.executable, "-m", f"{__package__}.generator"]
        run("Brian2 could not generate C++", generate, project, request)
        arguments = [*FLAGS, "-I.", f"-I{GENERATOR}", "unit.cpp", "-o", program.name]
        run(f"'{compiler}' could not build the model", command(compiler) + arguments, project)

    key = hashlib.sha256((toolchain(compiler) + request).encode()).hexdigest()[:32]
    return cached("brian2", key, build)


@cache
def toolchain(compiler: str) -> str:
    """All but the structure that shapes a build."""
    try:
        # A dry run shows the compiler's version, and what "native" means on this processor.
        dry_run = [*command(compiler), *FLAGS, "-###", "-E", "-x", "c++", os.devnull]
        plan = run(f"'{compiler}' does not work as a C++17 compiler", dry_run, Path("/"))
    except (OSError, ValueError) as error:
        raise TargetError(
            f"target 'brian2' needs a C++ compiler, and cannot run '{compiler}'.\n"
            "Install g++ or clang++, name yours in the variable CXX, or use target 'reference'."
        ) from error
    sources = [path.read_text() for path in sorted(GENERATOR.iterdir()) if path.is_file()]
    return "\n".join([compiler, plan, version("brian2"), *sources])


def command(compiler: str) -> list[str]:
    """CXX may hold arguments, as in "ccache g++"."""
    program, *arguments = shlex.split(compiler)
    # It runs in another folder, so a relative path has to be resolved here.
    return [str(Path(program).absolute()) if os.sep in program else program, *arguments]


def run(failure: str, arguments: list[str], folder: Path, text: str = "") -> str:
    """Give what the program wrote on standard error."""
    done = subprocess.run(
        arguments, cwd=folder, input=text, capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        lines = done.stderr.strip().splitlines() or [f"it ended with status {done.returncode}"]
        cause = next((line for line in lines if "error:" in line.lower()), lines[-1]).strip()
        raise TargetError(
            f"target 'brian2': {failure} ({cause}).\n"
            "It needs Brian2 2.9 or 2.10, and g++ or clang++ with C++17: name another compiler "
            "in the variable CXX, or use target 'reference'."
        )
    return done.stderr
