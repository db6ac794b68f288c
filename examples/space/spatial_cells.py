"""Spiking place, grid, object-vector and border cells, along a generated or a recorded path.

python examples/space/spatial_cells.py [TARGET] [--path FILE [--rate HZ]]

A file is a table of x and y in any units, with a column of seconds or --rate rows a second. It is
played ten times faster, and scaled to fit the arena.
"""

import numpy as np
from showing import ARENA, draw_map, panels, parser_for, run, show

import neurocompile as nc

SPACE = nc.SspSpace.hexagonal(ARENA, 5, 4, length_scale=0.2, scale_range=(0.9, 3))
OBJECTS, REACH = [(0.4, -0.5), (-0.2, 0.4)], 0.4
WALL = np.linspace([(0.9, -1), (1, -1)], [(0.9, 1), (1, 1)], 20)
KINDS = {
    "place": (nc.space.place_cells, {}),
    "grid": (nc.space.grid_cells, {}),
    "object-vector": (nc.space.object_vector_cells, {"objects": OBJECTS, "reach": REACH}),
    "border": (nc.space.border_cells, {"wall": WALL, "reach": REACH}),
}
DURATION, SPEED, PIECE_STEPS = 60.0, 4.0, 1000


def build(neurons: int = 800, kinds: tuple[str, ...] = tuple(KINDS), seed: int = 0) -> nc.Model:
    model = nc.Model("spatial cells", seed=seed)
    position = model.input("position", 2, nc.ssp.foraging_path(ARENA, DURATION, SPEED, seed=seed))
    pointer = model.ssp("pointer", position, SPACE)
    model.probe("path", position)
    for kind in kinds:
        make, options = KINDS[kind]
        cells = make(model, f"{kind} cells", pointer, SPACE, neurons, **options)
        model.probe(kind, cells.population.spikes)
    return model


def recorded_path(file: str, rate: float) -> np.ndarray:
    player = nc.Model("player", dt=0.01)
    player.probe("path", player.input("position", 2, file, rate=rate))
    path = nc.compile(player, "ideal").run()["path"]
    centred = path - (path.min(axis=0) + path.max(axis=0)) / 2
    return centred / (np.abs(centred).max() or 1.0)


def rate_maps(
    model: nc.Model, target: str, path: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """A piece at a time: all the spikes at once would take gigabytes."""
    steps = round(DURATION / model.dt) if path is None else len(path)
    maps = {kind: nc.ssp.RateMaps(SPACE) for kind in KINDS if f"{kind} cells" in model.graph}
    with nc.compile(model, target).start() as stepper:
        while count := min(PIECE_STEPS, steps - stepper.step):
            inputs = {} if path is None else {"position": path[stepper.step :][:count]}
            piece = stepper.advance(count, inputs)
            for kind, counted in maps.items():
                counted.add(piece["path"], piece[kind], model.dt)
    return {kind: counted.rates for kind, counted in maps.items()}


def main() -> None:
    parser = parser_for(__file__, __doc__)
    parser.add_argument("--path")
    parser.add_argument("--rate", type=float, default=50.0)
    parser.add_argument("--neurons", type=int, default=800, help="of each kind")
    given = parser.parse_args()
    path = recorded_path(given.path, given.rate) if given.path else None
    maps = rate_maps(build(given.neurons, seed=given.seed), given.target, path)
    grid, place = (np.median(nc.ssp.gridness(maps[kind])) for kind in ("grid", "place"))
    show("median gridness of grid cells", grid, "0.40 to 0.89 in recorded cells")
    show("median gridness of place cells", place, "0.00")
    with panels(given.plot, len(maps), 5, side=2.0) as rows:
        for row, (kind, rates) in zip(rows, maps.items(), strict=True):
            for axes, cell in zip(row, rates[::4], strict=False):
                draw_map(axes, cell, SPACE, f"{kind}, {np.nanmax(cell):.0f} Hz")
                axes.set_axis_off()


if __name__ == "__main__":
    run(main)
