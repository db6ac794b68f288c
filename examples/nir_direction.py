"""A NIR graph that tells which way a spot moves along a row of sensors.

Each detector adds one sensor's spike to a delayed spike of its neighbour, and fires if they meet.

python examples/nir_direction.py          writes direction.nir and sweeps.npy, and runs them
neurocompile run direction.nir -t brian2 -i input=sweeps.npy --plot direction.png
"""

import nir
import numpy as np

import neurocompile as nc

DT, SENSORS, STEPS_APART = 0.001, 12, 5


def direction_graph() -> nir.NIRGraph:
    pairs = SENSORS - 1
    left, right, ones = np.eye(pairs, SENSORS), np.eye(pairs, SENSORS, 1), np.ones(2 * pairs)
    nodes = {
        "input": nir.Input(np.array([SENSORS])),
        "earlier": nir.Linear(np.vstack([left, right])),
        "wait": nir.Delay(STEPS_APART * DT * ones),
        "later": nir.Linear(np.vstack([right, left])),
        "detectors": nir.LIF(tau=3 * DT * ones, r=2.1 * ones, v_leak=0 * ones, v_threshold=ones),
        "count": nir.Linear(np.kron(np.eye(2), np.ones(pairs))),
        "output": nir.Output(np.array([2])),
    }
    edges = [
        *[("input", "earlier"), ("earlier", "wait"), ("wait", "detectors")],
        *[("input", "later"), ("later", "detectors")],
        *[("detectors", "count"), ("count", "output")],
    ]
    return nir.NIRGraph(nodes, edges)


def sweeps() -> np.ndarray:
    """To the right, and after a pause to the left."""
    rows = np.zeros((SENSORS * STEPS_APART + 20, SENSORS))
    rows[np.arange(SENSORS) * STEPS_APART, np.arange(SENSORS)] = 1
    return np.vstack([rows, rows[:, ::-1]])


if __name__ == "__main__":
    program = nc.compile(direction_graph(), dt=DT)
    print(program.report)
    first, second = np.split(program.run(inputs={"input": sweeps()})["output"], 2)
    print("Votes for right and left:", first.sum(axis=0), "and then", second.sum(axis=0))
    nc.save(program, "direction.nir")  # The file now carries its step.
    np.save("sweeps.npy", sweeps())
