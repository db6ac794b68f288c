"""Each network over SSPs, at a small size, on every target."""

from functools import cache

import numpy as np
import pytest

import neurocompile as nc
from neurocompile.target import target_names

TARGETS = [name for name in target_names() if name != "ideal"]
ARENA = [(-1, 1)] * 2
LINE = nc.SspSpace.of([1.0, 2.3, 4.1], (-1, 1))
PATH = nc.ssp.smooth_path([(-0.8, 0.8)], 2, 0.5)


def binding(model, position):
    first = model.ssp("a", position, LINE)
    second = model.ssp("b", model.input("y", 1, nc.signals.sine(2, 0.5)), LINE)
    return nc.space.binding(model, "bound", first, second, 1200)


def path_integrator(model, position):
    velocity = np.gradient(PATH, model.dt, axis=0)
    given, top = model.input("v", 1, velocity), np.abs(velocity).max()
    return nc.space.path_integrator(model, "at", given, LINE, 1800, top_speed=top, start=PATH[0])[0]


def trajectory_memory(model, position):
    spacetime = nc.SspSpace.random([(-1, 1), (0, 2)], 25, 0.6)
    return nc.space.trajectory_memory(model, "past", position, spacetime, 2400)[0]


# The NRMSE against the ideal.
BOUNDS = {binding: 0.04, path_integrator: 0.11, trajectory_memory: 0.14}


@cache
def traces(target):
    """One model holds them all, so that a target builds only once."""
    model = nc.Model(seed=3)
    position = model.input("x", 1, PATH)
    for network in BOUNDS:
        model.probe(network.__name__, network(model, position), synapse=0.05)
    return nc.compile(model, target).run()


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("network", BOUNDS)
def test_a_network_follows_its_ideal(network, target):
    ideal, measured = (traces(name)[network.__name__] for name in ("ideal", target))
    error = np.linalg.norm(measured - ideal) / np.linalg.norm(ideal)
    assert error < BOUNDS[network]
    if target == "brian2":
        np.testing.assert_allclose(measured, traces("reference")[network.__name__], atol=1e-9)


@pytest.mark.parametrize("target", TARGETS)
def test_spatial_cells_fire_where_they_should(target):
    space, model = nc.SspSpace.hexagonal(ARENA, 5, 4, 0.2, scale_range=(0.9, 3)), nc.Model()
    path = nc.ssp.foraging_path(ARENA, 40, 4)
    pointer = model.ssp("pointer", model.input("x", 2, path), space)
    thing, wall = np.array([0.2, -0.3]), np.linspace((1, -1), (1, 1), 30)
    cells = {
        "place": nc.space.place_cells(model, "p", pointer, space, 20, intercepts=0.5),
        "grid": nc.space.grid_cells(model, "g", pointer, space, 20),
        "object": nc.space.object_vector_cells(
            model, "o", pointer, space, 9, objects=thing, reach=0.4
        ),
        "border": nc.space.border_cells(model, "b", pointer, space, 9, wall=wall, reach=0.4),
    }
    for kind, (population, _) in cells.items():
        model.probe(kind, population.spikes)
    result = nc.compile(model, target).run()

    def miss(kind, expected, axes=slice(None)):
        middles = np.array([np.median(path[fired > 0], axis=0) for fired in result[kind].T])
        return np.median(np.abs(middles - expected)[:, axes])

    assert miss("place", cells["place"].preferred) < 0.05
    assert miss("object", thing - cells["object"].preferred) < 0.05
    assert miss("border", 1 - cells["border"].preferred, 0) < 0.05
    maps = nc.ssp.RateMaps(space)
    maps.add(path, np.hstack([result["grid"], result["place"]]))
    grid, place = np.median(nc.ssp.gridness(maps.rates).reshape(2, -1), axis=1)
    assert grid > 1.0 and place < 0.3


@pytest.mark.parametrize("target", TARGETS)
def test_rates_are_the_density_and_follow_its_updates(target):
    density, model, points = nc.ssp.Density((-4, 4), 1.0), nc.Model(), np.linspace(-4, 4, 17)
    vectors, expected = [], []
    for mean in -1.5, 1.5:
        density.add(np.random.default_rng(0).normal(mean, 0.7, 100))
        vectors.append(density.vector)
        expected.append(density(points))
    space = density.space
    vector = model.input("vector", space.size, vectors, rate=0.5)
    model.probe("all", nc.space.density_neurons(model, "map", vector, space, points).neurons)
    pointer = model.ssp("pointer", model.input("x", 1, [[1.5], [0.0]], rate=0.5), space)
    model.probe("one", nc.space.density_neuron(model, "cell", pointer, density).neurons)
    result = nc.compile(model, target).run()
    both, one = (result[name].reshape(2, 2000, -1).mean(axis=1) / 50 for name in ("all", "one"))
    np.testing.assert_allclose(both, expected, atol=0.02)
    np.testing.assert_allclose(one[:, 0], density([1.5, 0.0]), atol=0.02)


@pytest.mark.parametrize("target", TARGETS)
def test_the_agent_learns_minigrid_in_closed_loop(target):
    gymnasium = pytest.importorskip("gymnasium")
    pytest.importorskip("minigrid")
    space = nc.SspSpace.hexagonal([(1, 3), (1, 3), (0, 3)], 4, 2, scale_range=(1, 2.5))
    program = nc.compile(nc.space.state_cells(space, 200, 0.15), target)
    assert ("no rate neurons" in str(program.report)) == (target == "loihi")
    with gymnasium.make("minigrid:MiniGrid-Empty-5x5-v0") as task, program.start() as stepper:
        agent = nc.space.ActorCritic(stepper, 3)

        def state_of(observation):
            return [*task.unwrapped.agent_pos, observation["direction"]]

        returns = [agent.episode(task, state_of) for _ in range(40)]
    assert np.mean(returns[-10:]) > 0.9  # The best path gives 0.955.
