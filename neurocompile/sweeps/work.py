"""What a worker does with one point."""

import random
import sys
import threading
import warnings
from collections.abc import Mapping
from contextlib import redirect_stdout
from functools import cache
from inspect import signature
from typing import Any

import numpy as np

from neurocompile.errors import Error, ModelError
from neurocompile.maths.threads import one_thread
from neurocompile.report.findings import Run
from neurocompile.runtime.check.trial import Trial
from neurocompile.runtime.compiler import compile
from neurocompile.runtime.program import Program
from neurocompile.sweeps.grid import MESSAGE, RESERVED, SEED, STATUS, TARGET, Cell, Point, Row
from neurocompile.sweeps.study import Hook, Plan, Study, taken_by

DONE, FAILED = "done", "failed"

# A point has its process to itself: the module path, the working folder, NumPy's global seed.
ONE_AT_A_TIME = threading.Lock()


def work(study: Study, point: Point) -> Row:
    """Whatever goes wrong is the point's outcome."""
    with (
        ONE_AT_A_TIME,
        redirect_stdout(sys.stderr),
        warnings.catch_warnings(record=not sys.warnoptions),
        one_thread(),
    ):
        # Even code that draws from the global generators must not see what ran here before.
        random.seed(point.seed or 0)
        np.random.seed((point.seed or 0) % 2**32)
        try:
            with study.opened(point) as plan:
                return {STATUS: DONE} | measured(plan, point)
        except (Exception, SystemExit) as error:
            return failure(str(error) if isinstance(error, Error) else repr(error))


def failure(message: str) -> Row:
    return {STATUS: FAILED, MESSAGE: " ".join(message.split())}


def measured(plan: Plan, point: Point) -> Row:
    row: Row = {}

    @cache
    def program() -> Program:
        if plan.model is None:
            raise ModelError("the experiment takes a program, and there is no model.\nDefine one.")
        model = plan.model
        if plan.build:
            model = plan.build(**taken_by(plan.build, point.parameters, **point.given_seed))
        given: dict[str, Any] = {"seed": point.seed, "inputs": plan.inputs, "rate": plan.rate}
        given |= {"cache": False, **point.options}  # Each point is compiled only once.
        compiled = compile(model, point.target, **given)
        row.update({TARGET: compiled.settings.target, SEED: compiled.graph.seed})
        row.update(total_neurons=compiled.report.neurons, cores=compiled.report.cores)
        return compiled

    def ask(hook: Hook, **offered: Any) -> Row:
        if "program" in signature(hook).parameters:
            offered["program"] = program()
        row.setdefault(SEED, point.seed or 0)
        row.setdefault(TARGET, point.target or "reference")
        offered |= {SEED: row[SEED], TARGET: row[TARGET], "options": point.options}
        return own_metrics(hook(**taken_by(hook, point.parameters, **offered)), point)

    if plan.experiment:
        own = ask(plan.experiment)
        return row | own
    trial = Trial.of(program().graph, plan.duration)
    run = Run.of(program(), trial, trial.run(program()), may_rerun=plan.ideal)
    own = ask(plan.metrics, result=run.result) if plan.metrics else {}
    return row | usual_metrics(run) | own


def usual_metrics(run: Run) -> Row:
    errors = {f"error[{s.name}]": s.nrmse for s in run.scores if s.nrmse is not None}
    energy = next((float(profile["energy"]) for profile in run.result.cost.values()), None)
    row: Row = {"error": max(errors.values(), default=None), "energy": energy}
    return row | errors if len(errors) > 1 else row


def own_metrics(answer: Any, point: Point) -> Row:
    way_out = "Return a dict of single numbers or texts, by name"
    if not isinstance(answer, Mapping):
        raise ModelError(f"its metrics are a {type(answer).__name__}.\n{way_out}.")
    row: Row = {}
    for name, value in answer.items():
        is_single = isinstance(value, np.ndarray | np.generic) and value.size == 1
        row[name] = value.item() if is_single else value
        if not (isinstance(name, str) and isinstance(row[name], Cell)):
            raise ModelError(f"its metric {name!r} is a {type(value).__name__}.\n{way_out}.")
        if name in (*RESERVED, *point.row):
            raise ModelError(f"the table has a column '{name}' already.\nRename that metric.")
    return row
