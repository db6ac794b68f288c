"""The learning rules as Brian2 has them, for runs, the GPU and exports alike."""

from dataclasses import dataclass, replace

from neurocompile.ir.learning import ERROR, POST, PRE, THRESHOLD
from neurocompile.maths import learning

# What a formula calls each port. Brian2 keeps the words "pre" and "post" for itself.
VARIABLES = {PRE: "activity", POST: "response", ERROR: "error", THRESHOLD: "theta"}


def variable_of(port: str) -> str:
    return VARIABLES.get(port, port)


@dataclass(frozen=True)
class LocalRule:
    """Each step, w += factor * term. The formulas are valid both in Brian2's language and in C++.

    Both may use the constants, the ports of the weight's row, and the gate `learn`. Only the term
    may use `w` and the `activity` of its column, so a row whose factor is zero can be skipped.
    """

    parameters: dict[str, str]  # the rule's own fields, each with its unit
    constants: dict[str, str]  # in the order of `Rule.constants`, each in terms of the parameters
    factor: str
    term: str = "activity"


HEBBIAN = LocalRule({"rate": "Hz"}, {"step": "rate * dt"}, factor="learn * step * response")

LOCAL_RULES = {
    learning.PES: replace(
        HEBBIAN, constants={"step": "rate * dt / N_pre"}, factor="-learn * step * error"
    ),
    learning.BCM: replace(HEBBIAN, factor="learn * step * response * (response - theta)"),
    learning.OJA: replace(
        HEBBIAN,
        parameters={"rate": "Hz", "beta": "1"},
        constants={"step": "rate * dt", "beta": "beta"},
        term="(activity - beta * response * w)",
    ),
    learning.VOJA: replace(HEBBIAN, term="(activity - w)"),
}

# A rule with a memory is an algorithm, not a formula. It has a kernel of this name in both
# learning.h files of the generator, and a method in export/learning.py.
KERNELS = {learning.RLS: "RLS", learning.PREDICTOR: "LegendrePredictor"}
