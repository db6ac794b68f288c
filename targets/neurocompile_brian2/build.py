"""From the structure of a model to a program: Brian2 writes the code, and a compiler builds it."""

import hashlib
import json
import logging
import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar

from neurocompile.cache import BUILDS, cached
from neurocompile.errors import TargetError

GENERATOR = Path(__file__).parent / "generator"

# No -ffast-math, and no fused multiply-add: neurons round as they do on the reference engine.
FLAGS = (
    *("-std=c++17", "-O2", "-fpeel-loops", "-march=native", "-fopenmp-simd", "-fwhole-program"),
    *("-fno-trapping-math", "-fno-math-errno", "-ffp-contract=off", "-w"),
)


@dataclass(frozen=True)
class Toolchain:
    """Brian2's C++ device, and the compiler that CXX names."""

    target: str = "brian2"
    parallel: bool = False  # whether it takes the kernels that are written for a GPU

    device = "cpp"
    unit = "unit.cpp"
    packages: ClassVar[tuple[str, ...]] = ("brian2",)
    needs_packages = "It needs Brian2 2.9 or 2.10."
    needs_compiler = (
        "It needs g++ or clang++ with C++17, and OpenMP for threads: name another compiler in the "
        "variable CXX, or use target 'reference'."
    )

    @property
    def compiler(self) -> str:
        return os.environ.get("CXX") or "c++"

    @property
    def flags(self) -> tuple[str, ...]:
        return FLAGS

    @property
    def self_description(self) -> tuple[str, ...]:
        """A dry run shows the compiler's version, and what "native" means on this processor."""
        return *FLAGS, "-###", "-E", "-x", "c++", os.devnull

    @property
    def builds_ahead(self) -> bool:
        """Whether to build when compiling, so that a missing compiler is found then."""
        return True

    def runnable(self, structure: dict[str, Any]) -> Path:
        """The built program, if this machine can run it."""
        return self.program_for(structure)

    def program_for(self, structure: dict[str, Any]) -> Path:
        """The built program, from the cache if it is there."""
        request = json.dumps(structure | {"device": self.device, "parallel": self.parallel})
        flags = [*self.flags, "-fopenmp"] if structure.get("has_teams") else self.flags

        def build(program: Path) -> None:
            logging.getLogger("neurocompile").warning(
                f"Building the model with Brian2 and {self.compiler}. Later runs reuse the build."
            )
            generate = [sys.executable, "-m", f"{__package__}.generator"]
            failure = "Brian2 could not generate its code"
            self.run(failure, self.needs_packages, generate, program.parent, request)
            folders = (f"-I{folder}" for folder in (".", GENERATOR, GENERATOR / "parallel"))
            arguments = [*command(self.compiler), *flags, *folders, self.unit, "-o", program.name]
            failure = f"'{self.compiler}' could not build the model"
            self.run(failure, self.needs_compiler, arguments, program.parent)

        everything = [fingerprint(self, self.compiler), *flags, request]
        key = hashlib.sha256("\n".join(everything).encode()).hexdigest()[:32]
        return cached(BUILDS, key, build)

    def run(
        self, failure: str, way_out: str, arguments: list[str], folder: Path, text: str = ""
    ) -> str:
        """Give what the program wrote."""
        done = subprocess.run(
            arguments, cwd=folder, input=text, capture_output=True, text=True, errors="replace"
        )
        if done.returncode:
            lines = done.stderr.strip().splitlines() or [f"it ended with status {done.returncode}"]
            cause = next((line for line in lines if "error:" in line.lower()), lines[-1]).strip()
            raise TargetError(f"target '{self.target}': {failure} ({cause}).\n{way_out}")
        return done.stdout + done.stderr


@cache
def fingerprint(toolchain: Toolchain, compiler: str) -> str:
    """All but the structure and the flags that shapes a build."""
    cannot, way_out = f"target '{toolchain.target}' cannot", toolchain.needs_compiler
    try:
        releases = [version(package) for package in toolchain.packages]
        arguments = [*command(compiler), *toolchain.self_description]
        failure = f"'{compiler}' does not work as its compiler"
        plan = toolchain.run(failure, way_out, arguments, Path("/"))
    except ImportError as error:
        message = f"{cannot} find the package {error.name}.\n{toolchain.needs_packages}"
        raise TargetError(message) from error
    except (OSError, ValueError) as error:
        raise TargetError(f"{cannot} run the compiler '{compiler}'.\n{way_out}") from error
    sources = sorted(path for path in GENERATOR.rglob("*") if path.suffix in (".py", ".h"))
    return "\n".join([compiler, plan, *releases, *(path.read_text() for path in sources)])


def command(compiler: str) -> list[str]:
    """It may hold arguments, as in "ccache g++"."""
    program, *arguments = shlex.split(compiler)
    # It runs in another folder, so a relative path has to be resolved here.
    return [str(Path(program).absolute()) if os.sep in program else program, *arguments]
