import numpy as np
import pytest

import neurocompile as nc
from neurocompile.maths import ssp

ARENA = [(-1, 1)] * 2
CHEESES = np.array([(-0.4, -0.4), (0.7, 0.4)])


def room(seed):
    memory = ssp.ObjectMemory(ssp.SspSpace.random(ARENA, 601, 0.2), seed)
    memory.add("rat", (0, 0.7))
    memory.add("cheese", CHEESES)
    memory.add_region("wall", np.linspace((-0.8, -0.3), (-0.8, 0.5), 50))
    return memory


@pytest.mark.parametrize("seed", range(4))
def test_objects_are_found_by_name_and_by_place(seed):
    memory = room(seed)
    np.testing.assert_allclose(memory.where("rat"), (0, 0.7), atol=0.03)
    np.testing.assert_allclose(sorted(memory.where("cheese", 2).tolist()), CHEESES, atol=0.03)
    assert memory.where("wall")[0] == pytest.approx(-0.8, abs=0.06)
    assert memory.what((0, 0.7)) == "rat"
    assert memory.what([CHEESES[0], (-0.8, 0.1), (0.6, -0.7)]) == ["cheese", "wall", None]


def test_bad_queries_are_named():
    with pytest.raises(nc.InputError, match=r"no 'cat'.\nIt holds: 'rat', 'cheese', 'wall'"):
        room(0).where("cat")
    with pytest.raises(nc.InputError, match="outside the encoded domain"):
        room(0).what((0, 2))


def test_a_path_is_recalled_at_any_age_inside_the_domain():
    spacetime = ssp.SspSpace.random([*ARENA, (0, 5)], 601, 0.4)
    path = ssp.smooth_path([(-0.8, 0.8)] * 2, 5, 0.4, dt=0.01)
    memory, ages = ssp.trajectory(spacetime, path, 0.01), np.arange(30, 480, 20)
    errors = np.linalg.norm(ssp.recall(spacetime, memory, ages / 100) - path[-1 - ages], axis=1)
    assert np.median(errors) < 0.05
    with pytest.raises(nc.InputError, match=r"age 6 s lies outside the encoded domain \[0, 5\]"):
        ssp.recall(spacetime, memory, 6)


def crowded(count, size):
    memory = ssp.ObjectMemory(ssp.SspSpace.random([(0, 5), (0, 3)], size, 0.4))
    places = np.random.default_rng(0).uniform(0, 3, (count, 2))
    for name, place in enumerate(places):
        memory.add(name, place)
    return memory, places


def test_the_noise_of_many_objects_is_not_taken_for_one():
    memory, places = crowded(12, 401)
    assert memory.what(places) == list(range(12))
    empty = np.linspace((4, 0), (5, 3), 40)
    assert memory.what(empty).count(None) >= 38
    assert memory.what(empty, least=0.3).count(None) < 35


def test_an_overfull_memory_says_so():
    memory, places = crowded(60, 257)
    for query in (lambda: memory.where(0), lambda: memory.what(places[0])):
        with pytest.raises(nc.InputError, match="size 257 is too small for this memory"):
            query()


def test_a_wide_region_given_as_a_mesh_is_one_object_and_is_found():
    memory, _ = crowded(0, 2001)
    memory.add("boat", (4, 1))
    memory.add_region("lake", memory.space.grid(30)[:15])
    assert memory.what([(1, 1), (2, 2), (4, 1), (4, 2.5)]) == ["lake", "lake", "boat", None]


@pytest.mark.parametrize(
    "make", [ssp.ObjectMemory, ssp.Regression, ssp.RateMaps, lambda s: ssp.recall(s, [1], 0)]
)
def test_a_domain_is_no_space(make):
    with pytest.raises(nc.ModelError, match="the space is a list"):
        make(ARENA)
