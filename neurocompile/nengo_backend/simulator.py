"""Runs a Nengo network on any target, behind the interface of `nengo.Simulator`."""

import warnings
from numbers import Real
from types import TracebackType
from typing import Any

import nengo
import numpy as np
from nengo.builder import Model
from nengo.exceptions import BuildError, ReadonlyError, SimulatorClosed, ValidationError
from nengo.utils.progress import Progress, ProgressTracker

from neurocompile.errors import InputError, ModelError, RunError
from neurocompile.frontends.nengo import importer
from neurocompile.frontends.nengo.errors import error_of_both, raised_as
from neurocompile.frontends.nengo.translation import translate
from neurocompile.ir.values import Box
from neurocompile.maths.arrays import Array
from neurocompile.nengo_backend.data import SimulationData, is_sampled
from neurocompile.nengo_backend.run import Run
from neurocompile.runtime.program import Program
from neurocompile.runtime.stepper import Stepper
from neurocompile.target import Fidelity


class Simulator:
    """Takes the arguments of `nengo.Simulator`, then those of `compile`."""

    def __init__(
        self,
        network: nengo.Network | None,
        dt: float = 0.001,
        seed: int | None = None,
        model: Model | None = None,
        progress_bar: Any = True,
        optimize: bool = True,
        *,
        target: str = "reference",
        fidelity: Fidelity | None = None,
        **options: Any,
    ) -> None:
        self.closed = True
        network = model.toplevel if network is None and model else network
        if not isinstance(network, nengo.Network) or (model and len(model.operators) > 1):
            raise ModelError(
                "a simulator compiles a network, and cannot run Nengo's operators.\n"
                "Pass a nengo.Network, and no model that has been built."
            )
        self.progress_bar, self.optimize = progress_bar, optimize
        self._settings = {"target": target, "fidelity": fidelity, **options}
        if seed is None:
            seed = np.random.randint(2**31 - 1) if network.seed is None else network.seed + 1
        with (
            ProgressTracker(progress_bar, Progress("Building", "Build")) as tracker,
            raised_as(BuildError),
        ):
            stage = tracker.next_stage("Building", "Build")
            if model or network.seed is None:
                chosen = model or importer.empty_model(network, dt)
                parameters = importer.built(network, chosen, stage, caches_all=bool(model))
                imported = translate(parameters, seed, looks_up=True)
            else:
                cache = options.get("cache", True)
                imported = importer.import_seeded(
                    network, dt, network.seed, seed, looks_up=True, cache=cache, progress=stage
                )
            self.model, self.seed = imported.parameters.model, seed
            self.data = SimulationData(imported.shapes)
            self._run = Run(imported, self._settings, self.data, {})
        self.closed = False

    def _run_anew(self, seed: int, ranges: dict[str, Box]) -> None:
        """From the same neurons and weights."""
        stepper = self.stepper
        with raised_as(BuildError):
            imported = translate(self._run.imported.parameters, seed, looks_up=True)
            self._run = Run(imported, self._settings, self.data, ranges)
        stepper.close()

    @property
    def program(self) -> Program:
        """The compiled network."""
        return self._run.program

    @property
    def stepper(self) -> Stepper:
        """What runs it."""
        return self._run.stepper

    @property
    def dt(self) -> float:
        return self.model.dt

    @dt.setter
    def dt(self, value: float) -> None:
        raise error_of_both(InputError, ReadonlyError, "dt is read-only.\nMake another simulator.")

    @property
    def n_steps(self) -> int:
        return self._run.steps

    @property
    def time(self) -> float:
        return self.n_steps * self.dt

    def run(self, time_in_seconds: float, progress_bar: Any = None) -> None:
        """Simulate for that long, rounded to whole steps."""
        if not (isinstance(time_in_seconds, Real) and 0 <= time_in_seconds < self.dt * 2**53):
            fault = f"time_in_seconds is {time_in_seconds!r}.\nGive a positive time in seconds."
            raise error_of_both(InputError, ValidationError, fault)
        if steps := round(float(time_in_seconds) / self.dt):
            self.run_steps(steps, progress_bar)
        else:
            warnings.warn(f"{time_in_seconds} s is a run of 0 timesteps.", stacklevel=2)

    def run_steps(self, steps: int, progress_bar: Any = None) -> None:
        self._require_open()
        if not isinstance(steps, int | np.integer) or steps < 1:
            fault = f"steps is {steps!r}.\nUse a whole number, from 1 up."
            raise error_of_both(InputError, ValidationError, fault)
        progress = Progress("Simulating", "Simulation", steps)
        with ProgressTracker(self.progress_bar if progress_bar is None else progress_bar, progress):
            self._run.advance_in_pieces(steps, progress.step)

    def step(self) -> None:
        self._require_open()
        self._run.advance(1)

    def reset(self, seed: int | None = None) -> None:
        """Go back to time zero. A new `seed` changes noise and other processes, and no neuron."""
        self._require_open()
        if seed is not None and seed != self.seed and self._run.imported.draws_at_random:
            self._run_anew(seed, self._run.ranges)
        else:
            self.stepper.close()
            self._run.begin()
        self.seed = self.seed if seed is None else seed
        self.clear_probes()

    def clear_probes(self) -> None:
        self.data.clear_probes()

    def trange(self, dt: float | None = None, sample_every: float | None = None) -> Array:
        """The times of the rows of a probe. `dt` is Nengo's former name for `sample_every`."""
        if dt is not None:
            if sample_every is not None:
                fault = "trange got both dt and sample_every.\nGive only sample_every."
                raise error_of_both(InputError, ValidationError, fault)
            warnings.warn("`dt` is deprecated: use `sample_every`.", DeprecationWarning, 2)
        steps = np.arange(1, self.n_steps + 1)
        return self.dt * steps[is_sampled(steps, dt or sample_every or self.dt, self.dt)]

    def close(self) -> None:
        """`data` can still be read."""
        if not self.closed:
            self.closed = True
            self.stepper.close()

    def _require_open(self) -> None:
        if self.closed:
            fault = "this simulator is closed.\nMake another."
            raise error_of_both(RunError, SimulatorClosed, fault)

    def __enter__(self) -> "Simulator":
        self._require_open()
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the network, its seeds and the state of the run. It is compiled again."""
        arguments = {name: getattr(self, name) for name in ("seed", "model", "progress_bar")}
        return {
            "arguments": arguments | self._settings | {"optimize": self.optimize},
            "recorded": {probe: self.data[probe] for probe in self.model.probes},
            "steps": self.n_steps,
            "ranges": self._run.ranges,
            "checkpoint": None if self.closed else self.stepper.checkpoint(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        Simulator.__init__(self, None, **state["arguments"])
        if state["ranges"]:
            self._run_anew(self.seed, state["ranges"])
        for probe, rows in state["recorded"].items():
            self.data.record(probe, rows)
        self._run.steps = state["steps"]
        if state["checkpoint"] is None:
            self.close()
        else:
            self.stepper.restore(state["checkpoint"])

    def __del__(self) -> None:
        if not getattr(self, "closed", True):
            text = f"Simulator of {self.model.label} was deallocated while open: close it."
            warnings.warn(text, ResourceWarning, stacklevel=1)
