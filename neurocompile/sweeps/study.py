"""What all points of a sweep share: the model, its inputs, and what is measured."""

import hashlib
import os
import pickle
import runpy
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from importlib.metadata import version
from inspect import Parameter, signature
from pathlib import Path
from typing import Any

from neurocompile.errors import InputError, ModelError
from neurocompile.frontends.script import is_nengo, running
from neurocompile.sweeps.grid import Point
from neurocompile.sweeps.shipping import Luggage, digest_of, forgetting, neighbours_of, pickled

Hook = Callable[..., Any]


@dataclass(frozen=True)
class Plan:
    """`model` is a function that builds one, or whatever `compile` takes, or None."""

    model: Any
    metrics: Hook | None
    experiment: Hook | None
    inputs: dict[str, Any]
    duration: float | None
    rate: float | None
    ideal: bool

    @property
    def build(self) -> Hook | None:
        return self.model if callable(self.model) else None

    def check(self, parameters: Iterable[str]) -> None:
        if self.model is None and self.experiment is None:
            raise ModelError(
                "there is no model to sweep.\nDefine `model`, `build(...)` or `experiment(...)`."
            )
        if self.experiment and self.metrics:
            raise InputError(
                "there are both metrics and an experiment, which leaves no result to measure.\n"
                "Return all metrics from the experiment."
            )
        if self.metrics and "result" not in signature(self.metrics).parameters:
            raise InputError("metrics() has no parameter 'result'.\nDefine metrics(result, ...).")
        hooks = [hook for hook in (self.build, self.experiment, self.metrics) if hook]
        for name in parameters:
            if not any(taken_by(hook, {name: None}) for hook in hooks):
                known = dict.fromkeys(name for hook in hooks for name in signature(hook).parameters)
                raise ModelError(
                    f"the model has no parameter '{name}'.\n"
                    f"Its functions take: {', '.join(known) or 'none'}."
                )


def taken_by(hook: Hook, parameters: Mapping[str, Any], **offered: Any) -> dict[str, Any]:
    """What it names. With **keywords it takes every parameter too."""
    named = signature(hook).parameters
    takes_all = any(each.kind is Parameter.VAR_KEYWORD for each in named.values())
    chosen = {name: value for name, value in offered.items() if name in named}
    return chosen | {name: v for name, v in parameters.items() if takes_all or name in named}


@dataclass(frozen=True)
class Study:
    """It is pickled to workers. The user's own objects are unpickled only inside a point."""

    plan: bytes
    paths: dict[str | None, Path]  # of the inputs, by name; under None, that of the model
    files: list[Path]
    luggage: Luggage | None = None  # None where workers see our files

    @classmethod
    def of(cls, plan: Plan, attached: Iterable[Any], written: list[Path]) -> "Study":
        """What the sweep itself has `written` is no part of an attached folder."""
        for name in ("metrics", "experiment"):
            if not (getattr(plan, name) is None or callable(getattr(plan, name))):
                raise InputError(f"{name} cannot be called.\nPass a function that gives a dict.")
        given: dict[Any, Any] = {None: plan.model, **dict(sorted(plan.inputs.items()))}
        paths = {name: Path(item).resolve() for name, item in given.items() if is_path(item)}
        files = [*paths.values(), *(file for item in attached for file in files_in(item, written))]
        if is_script(script := paths.get(None)) and script and script.is_file():
            files += neighbours_of(script)
        inputs = {name: item for name, item in plan.inputs.items() if name not in paths}
        plan = replace(plan, model=None if None in paths else plan.model, inputs=inputs)
        functions = [plan.build, plan.metrics, plan.experiment, *inputs.values()]
        return cls(pickled(plan, filter(callable, functions)), paths, list(dict.fromkeys(files)))

    def digest(self) -> str:
        """Points that were stored under another are of no use."""
        parts = [version("neurocompile"), repr(list(self.paths)), digest_of(self.files)]
        return hashlib.sha256(self.plan + " ".join(parts).encode()).hexdigest()

    def packed(self) -> "Study":
        return replace(self, luggage=Luggage.of(self.files))

    @contextmanager
    def opened(self, point: Point) -> Iterator[Plan]:
        """The plan with its files at hand, and with what a fresh run of its script defines."""
        with ExitStack() as stack:
            locate = stack.enter_context(self.luggage.unpacked()) if self.luggage else Path
            stack.enter_context(forgetting(map(locate, self.files)))
            paths: dict[Any, Path] = {name: locate(path) for name, path in self.paths.items()}
            plan: Plan = pickle.loads(self.plan)
            model: Any = paths.pop(None, plan.model)
            plan = replace(plan, model=model, inputs=plan.inputs | paths)
            if is_script(model):
                stack.enter_context(running(model))
                plan = with_script(plan, runpy.run_path(str(model), run_name=model.stem), point)
            yield plan


def with_script(plan: Plan, names: Mapping[str, Any], point: Point) -> Plan:
    """Functions that the caller passed take the place of the script's."""
    found = {key: value for key, value in names.items() if callable(value)}
    model, build = names.get("model"), found.get("build")
    # As in a plain run, a script's `model` stands unless there is something to tell its `build`.
    if build and (model is None or taken_by(build, point.parameters, **point.given_seed)):
        model = build
    plan = replace(plan, model=model)
    if is_nengo(plan.model):
        from neurocompile.frontends.nengo.names import label_after

        label_after(plan.model, names)
    if plan.metrics or plan.experiment:
        return plan
    return replace(plan, metrics=found.get("metrics"), experiment=found.get("experiment"))


def is_path(item: Any) -> bool:
    return isinstance(item, str | os.PathLike)


def is_script(item: Any) -> bool:
    return isinstance(item, Path) and item.suffix.lower() == ".py"


def files_in(item: Any, but: list[Path]) -> list[Path]:
    if not is_path(item):
        raise InputError(f"cannot attach {item!r}.\nPass a list of paths.")
    path = Path(item).resolve()
    inside = (file for file in path.rglob("*") if file.is_file() and file.suffix != ".pyc")
    inside = (file for file in inside if not any(map(file.is_relative_to, but)))
    return sorted(inside) if path.is_dir() else [path]
