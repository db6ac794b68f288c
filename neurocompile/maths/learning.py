"""One step of each learning rule. Weights are flat, row by row, and change in place."""

from neurocompile.maths.arrays import Array
from neurocompile.maths.predictor import step_predictor
from neurocompile.maths.vectors import add_scaled, dot, kernel

PES, RLS, BCM, OJA, VOJA, PREDICTOR = range(6)


@kernel
def relax(row: Array, kept: float, factor: float, pre: Array) -> None:
    for i in range(len(pre)):
        row[i] = kept * row[i] + factor * pre[i]


@kernel
def step_rls(gate: float, weights: Array, pre: Array, error: Array, memory: Array) -> None:
    size = len(pre)
    gain = memory[size * size : size * (size + 1)]
    for i in range(size):
        gain[i] = dot(pre, memory[i * size :])
    share = gate / (1 + gate * dot(pre, gain))
    for i in range(size):
        add_scaled(memory[i * size :], -share * gain[i], gain)
    for row in range(len(error)):
        add_scaled(weights[row * size :], -share * error[row], gain)


@kernel
def step_rule(
    rule: int,
    constants: Array,
    gate: float,
    weights: Array,
    output: Array,
    pre: Array,
    post: Array,
    threshold: Array,
    memory: Array,
) -> None:
    """`post` is the rule's second port, whatever its name, and `output` is this step's W x."""
    if rule == PREDICTOR:
        step_predictor(constants, gate, weights, output, pre, post, memory)
        return
    if rule == RLS:
        step_rls(gate, weights, pre, post, memory)
        return
    for index in range(len(post)):
        row, step = weights[index * len(pre) :], gate * constants[0] * post[index]
        if step == 0:
            continue
        if rule == PES:
            add_scaled(row, -step, pre)
        elif rule == BCM:
            add_scaled(row, step * (post[index] - threshold[index]), pre)
        elif rule == OJA:
            relax(row, 1 - step * constants[1] * post[index], step, pre)
        else:
            relax(row, 1 - step, step, pre)
