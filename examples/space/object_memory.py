"""One vector holds a rat, two cheeses and a wall. Neurons hold the vector, and answer for it.

python examples/space/object_memory.py [TARGET]
"""

import numpy as np
from showing import ARENA, draw_map, panels, parser_for, run, show

import neurocompile as nc

RAT, CHEESES = (0.0, 0.7), [(0.7, 0.4), (-0.4, -0.4)]
WALLS = np.linspace((-0.8, -0.7), (-0.8, 0.5), 50), np.linspace((-0.9, -0.8), (0.5, -0.8), 50)
NEURONS_A_DIMENSION = 20


def remember(seed: int) -> nc.ssp.ObjectMemory:
    space = nc.SspSpace.hexagonal(ARENA, 10, 5, length_scale=0.1, scale_range=(0.5, 3.1))
    memory = nc.ssp.ObjectMemory(space, seed)
    memory.add("rat", RAT)
    memory.add("cheese", CHEESES)
    for wall in WALLS:
        memory.add_region("wall", wall)
    return memory


def answers(memory: nc.ssp.ObjectMemory, target: str, seed: int) -> dict[str, np.ndarray]:
    """Each query unbinds a constant, which costs no neurons: it folds into the decoders."""
    size = memory.space.size
    model = nc.Model("object memory", seed=seed)
    held = model.population("memory", NEURONS_A_DIMENSION * size, size)
    model.connect(model.input("stored", size, memory.vector, range=abs(memory.vector).max()), held)
    for name, key in (memory.symbols | {"there": memory.space.encode(CHEESES[0])}).items():
        model.probe(name, nc.space.binding(model, f"unbind {name}", held, key, unbind=True))
    result = nc.compile(model, target).run(0.3)
    return {name: result[name][50:].mean(axis=0) for name in [*memory.symbols, "there"]}


def rat_error(memory: nc.ssp.ObjectMemory, found: dict[str, np.ndarray]) -> float:
    return float(np.linalg.norm(memory.space.decode(found["rat"]) - RAT))


def main() -> None:
    given = parser_for(__file__, __doc__).parse_args()
    memory = remember(given.seed)
    space, found = memory.space, answers(memory, given.target, given.seed)
    cheeses, _ = space.peaks(found["cheese"], 2)
    misses = np.linalg.norm(cheeses - np.array(CHEESES)[:, None], axis=2).min(axis=1)
    show("where is the rat: error", rat_error(memory, found), "0.018")
    show("where is cheese: the larger error", misses.max(), "under 0.045")
    nearest = max(memory.symbols, key=lambda name: memory.symbols[name] @ found["there"])
    print(f"what is at {CHEESES[0]}: {nearest}")
    with panels(given.plot, columns=3) as row:
        for axes, name in zip(row, memory.symbols, strict=True):
            draw_map(axes, space.similarity(found[name], space.grid()), space, f"where is {name}?")


if __name__ == "__main__":
    run(main)
