"""Weights that learn, as Synapses whose rule runs every step."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, kron

from neurocompile.ir import learning as rules
from neurocompile.ir.learning import LEARN, OBSERVED, PRE, WEIGHTS, Plastic, rule_port
from neurocompile.ir.nodes import VALUE
from neurocompile.maths.arrays import Array, identity
from neurocompile_brian2.export.plan import (
    LEARNING,
    REGISTER,
    SHIFT,
    SUM,
    Code,
    Group,
    Kind,
    Link,
    Plan,
    Signal,
    Term,
    Turn,
    next_turn,
    through,
    whole,
)
from neurocompile_brian2.rules import LOCAL_RULES, variable_of

# {n} tells a second rule's variables from those of the first. Activities count Hz.
RLS_CHANGE = "w -= share{n}_pre * error{n}_post * gain{n}_pre"
RLS_DOWNDATE = "w -= share{n}_post * gain{n}_post * gain{n}_pre"
PREDICTOR_CHANGE = (
    "w -= learn{n}_pre * rate{n}_pre * dt / N_pre * error{n}_{j}_post * past{n}_{j}_pre"
)


class Learner:
    """Two groups with Synapses between them. Each rule adds its variables to those groups."""

    def __init__(self, plan: Plan, node: Plastic, about: str, dt: float) -> None:
        self.plan, self.node, self.about, self.dt = plan, node, about, dt
        source = Kind("LEARNING_SOURCE", "What learning synapses read.", ports=("value",))
        target = Kind("LEARNING_TARGET", "What learning synapses give.", ports=("value",))
        self.pre = plan.add(f"{node.name} source", f"What {about} reads.", node.size_in, source)
        self.post = plan.add(node.name, f"What {about} gives.", node.size_out, target)
        self.pre.stands_alone = self.post.stands_alone = True

    def apply(self, terms: list[Term]) -> dict[str, Signal]:
        node = self.node
        first = np.zeros((node.size_out, node.size_in)) if node.weights is None else node.weights
        ready = self.plan.gather(self.pre, "value", terms)
        self.synapses = self._dense("weights", "value", self.post, "value", first, ready)
        output = whole(self.post, "value", self.synapses.turn)
        return {VALUE: output, WEIGHTS: whole(self.synapses, "w")}

    def teach(self, arrivals: Mapping[str, list[Term]]) -> None:
        """All that teaches is read in the first turn of learning, before any weight changes."""
        turn = next_turn(LEARNING)
        for index, rule in enumerate(self.node.rules):
            n = rule_port("", index)
            ports = rule.ports(self.node.size_out, self.node.size_in)
            terms = {port: arrivals[port + n] for port in (*ports, LEARN)}
            for port in (port for port in ports if port != OBSERVED):
                side = self.pre if port == PRE else self.post
                self._gather(side, variable_of(port) + n, terms[port], LEARNING)
            if terms[LEARN]:
                to_all = through(np.ones((self.pre.size, 1)), terms[LEARN])
                self._gather(self.pre, f"learn{n}", to_all, LEARNING)
            else:
                self._set(f"learn{n}", "1", 1.0)
            if isinstance(rule, rules.RLS):
                change, turn = RLS_CHANGE.format(n=n), self._least_squares(rule, n, turn)
            elif isinstance(rule, rules.LegendrePredictor):
                change, turn = self._predict(rule, n, terms[OBSERVED], turn)
            else:
                change = self._local(rule, n)
            code = Code(
                type(rule).__name__.upper(), change, f"One step of the rule {type(rule).__name__}."
            )
            turn = self.plan.update(self.synapses, code, turn)

    def _local(self, rule: rules.Rule, n: str) -> str:
        """The rule's formula, with each variable on its own side of the Synapses."""
        formulas = LOCAL_RULES[rule.number]
        for name, unit in formulas.parameters.items():
            self._set(name + n, unit, getattr(rule, name))
        constants = {name: f"({text})" for name, text in formulas.constants.items() if name != text}
        sides = {name: f"{name}{n}_pre" for name in (LEARN, variable_of(PRE), *formulas.parameters)}
        sides |= {name: f"{name}{n}_post" for name in map(variable_of, rule.row_ports)}
        change = f"w += {formulas.factor} * {formulas.term}"
        return substituted(substituted(change, constants), sides)

    def _least_squares(self, rule: rules.RLS, n: str, turn: Turn) -> Turn:
        """gain = P activity, and share = 1 / (1 + activity . gain). P is a second Synapses."""
        pre, size = self.pre, self.pre.size
        equations = f"product{n} = activity{n} * gain{n} : 1\n"
        equations += f"share{n} = learn{n} / (1 + learn{n} * norm{n}) : 1\n"
        pre.kind = replace(
            pre.kind, equations=pre.kind.equations + equations, ports=(*pre.kind.ports, f"gain{n}")
        )
        first = rule.first_memory(self.dt, self.post.size, size)[: size * size].reshape(size, size)
        inverse = self._dense(f"inverse{n}", f"activity{n}", pre, f"gain{n}", first, turn)
        norm = self.plan.add(f"{self.node.name} norm", f"activity . gain of {self.about}.", 1, SUM)
        ones = csr_array(np.ones((1, size)))
        turn = self.plan.gather(norm, "value", [(whole(pre, f"product{n}"), ones)], inverse.turn)
        turn = self._gather(pre, f"norm{n}", [(whole(norm, "value"), csr_array(ones.T))], turn)
        return self.plan.update(
            inverse,
            Code("RLS_INVERSE", RLS_DOWNDATE.format(n=n), "The step of its matrix P."),
            turn,
        )

    def _predict(
        self, rule: rules.LegendrePredictor, n: str, observed: list[Term], turn: Turn
    ) -> tuple[str, Turn]:
        """Each synapse sums over the window: its row's error times its column's past."""
        order, rows, columns = rule.order, self.post.size, self.pre.size
        self._set(f"rate{n}", "Hz", rule.rate)
        constants = rule.constants(self.dt, rows, columns)[2:]
        advance, take_in, projections, _ = np.split(
            constants, np.cumsum([order**2, order, order**4])
        )
        dynamics = advance.reshape(order, order), take_in[:, None]
        predictions = self._window("predictions", whole(self.post, "value"), *dynamics, turn)
        past = self._window("past", whole(self.pre, f"activity{n}"), *dynamics, turn)
        projections, by_dimension = projections.reshape(order, order, -1), identity(rows // order)
        for j, unit in enumerate(np.eye(order)):
            coefficient = csr_array(kron(identity(columns), unit[None]))
            self._gather(self.pre, f"past{n}_{j}", [(past, coefficient)], turn)
            terms = [(predictions, csr_array(kron(by_dimension, projections[:, j])))]
            terms += through(kron(by_dimension, -unit[:, None]), observed)
            done = self._gather(self.post, f"error{n}_{j}", terms, turn)
        return "\n".join(PREDICTOR_CHANGE.format(n=n, j=j) for j in range(order)), done

    def _window(self, role: str, of: Signal, advance: Array, take_in: Array, turn: Turn) -> Signal:
        about = f"The {role} of {self.about}, as Legendre coefficients of a window."
        group = self.plan.add(f"{self.node.name} {role}", about, of.size * len(advance), REGISTER)
        pairs = (whole(group, "value"), advance), (of, take_in)
        terms = [(signal, csr_array(kron(identity(of.size), matrix))) for signal, matrix in pairs]
        ready = self.plan.update(group, SHIFT, self.plan.gather(group, "arriving", terms, turn))
        return whole(group, "value", ready)

    def _dense(
        self, role: str, variable: str, target: Group, port: str, first: Array, after: Turn
    ) -> Link:
        matrix = csr_array(np.ones(first.shape))
        matrix.data = first.astype(float).ravel()
        name, about = (
            f"{self.node.name} {role}",
            f"The {role} of {self.about}, which learning changes.",
        )
        self.plan.links.append(
            Link(self.pre, variable, target, port, matrix, next_turn(after), name, about)
        )
        return self.plan.links[-1]

    def _gather(self, side: Group, port: str, terms: list[Term], after: Turn) -> Turn:
        side.kind = replace(side.kind, ports=(*side.kind.ports, port))
        return self.plan.gather(side, port, terms, after)

    def _set(self, parameter: str, unit: str, value: float) -> None:
        kind = self.pre.kind
        self.pre.kind = replace(kind, parameters=(*kind.parameters, (parameter, unit)))
        self.pre.values[parameter] = value


def substituted(formula: str, words: Mapping[str, str]) -> str:
    return re.sub(r"\w+", lambda word: words.get(word[0], word[0]), formula)
