"""The target for NVIDIA GPUs: the same Brian2 model through brian2cuda, with parallel kernels."""

import os
import re
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from neurocompile.errors import TargetError
from neurocompile.target import one_of
from neurocompile_brian2.build import Toolchain
from neurocompile_brian2.target import Brian2

NAME = "brian2-cuda"


@cache
def gpu_architecture() -> str | None:
    """Such as "sm_90", for the oldest GPU of this machine: the others can run its code too."""
    query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    try:
        listing = subprocess.run(query, capture_output=True, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return None
    found = [int(major + minor) for major, minor in re.findall(r"(\d+)\.(\d)", listing)]
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return f"sm_{min(found)}" if found and not is_hidden else None


@dataclass(frozen=True)
class CudaToolchain(Toolchain):
    """brian2cuda, and the compiler that CUDACXX names."""

    architecture: str | None = None  # by default, that of the GPU at hand

    device = "cuda"
    unit = "unit.cu"
    packages = ("brian2", "brian2cuda")
    needs_packages = (
        "It needs the extra 'cuda', on Python 3.12 or later. To run on the CPU, use -t brian2."
    )
    needs_compiler = (
        "It needs CUDA's nvcc, on the PATH or in the variable CUDACXX. To run on the CPU, use "
        "-t brian2."
    )

    @property
    def compiler(self) -> str:
        return os.environ.get("CUDACXX") or "nvcc"

    @property
    def flags(self) -> tuple[str, ...]:
        # brian2cuda declares its device variables extern, which takes relocatable code.
        return (
            *("-std=c++17", "-O2", "-rdc=true", "--extended-lambda", "--fmad=false", "-DNDEBUG"),
            *("-w", f"-arch={self.architecture or gpu_architecture()}"),
        )

    @property
    def self_description(self) -> tuple[str, ...]:
        return ("--version",)

    @property
    def builds_ahead(self) -> bool:
        return bool(self.architecture or gpu_architecture())

    def runnable(self, structure: dict[str, Any]) -> Path:
        if not gpu_architecture():
            raise TargetError(
                f"target '{NAME}' needs an NVIDIA GPU, and nvidia-smi finds none.\n"
                "Use -t brian2, which runs the same model on the CPU."
            )
        return self.program_for(structure)


class Brian2Cuda(Brian2):
    """`architecture`, such as "sm_90", builds for that kind of GPU, with or without one at hand.

    `device="cpu"` runs the same network and kernels on the CPU, to check them. It is slow.
    """

    def __init__(
        self,
        precision: str = "exact",
        device: str = "gpu",
        architecture: str | None = None,
        form: str = "groups",
        host: str = "refuse",
        seconds: float = 10.0,
    ) -> None:
        super().__init__(precision, form, host, seconds)
        if architecture is not None and not re.fullmatch(r"sm_\d+[a-z]?", str(architecture)):
            raise TargetError(f"architecture is {architecture!r}.\nName one as nvcc does: sm_90.")
        if one_of("device", device, ["gpu", "cpu"]) == "gpu":
            self.toolchain = CudaToolchain(NAME, parallel=True, architecture=architecture)
        else:
            self.toolchain = Toolchain(NAME, parallel=True)
