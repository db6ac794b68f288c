import numpy as np
import pytest

import neurocompile as nc
from neurocompile.maths import ssp
from neurocompile.maths.ssp import SspSpace, algebra
from neurocompile.maths.ssp.frequencies import simplex

SQUARE = [(-1, 1)] * 2
PLANE = SspSpace.hexagonal(SQUARE, length_scale=0.2)


def points_in(space, count, seed=0):
    return np.random.default_rng(seed).uniform(*space.domain.T, (count, space.dimensions))


def test_a_known_pointer():
    pointer = SspSpace.of([1, 2], (-1, 1)).encode(0.5)
    np.testing.assert_allclose(pointer, [0.7672, -0.2466, 0.1902, -0.2246, 0.5139], atol=1e-4)


@pytest.mark.parametrize("size", [63, 64])
def test_binding_adds_points_and_unbinding_subtracts_them(size):
    space = SspSpace.random(SQUARE, size)
    x, y = points_in(space, 5) / 2, points_in(space, 5, seed=1) / 2
    first, second = space.encode(x), space.encode(y)
    np.testing.assert_allclose(np.linalg.norm(first, axis=1), 1)
    np.testing.assert_allclose(ssp.bind(first, second), space.encode(x + y), atol=1e-12)
    np.testing.assert_allclose(ssp.unbind(first, second), space.encode(x - y), atol=1e-12)
    np.testing.assert_allclose(ssp.binding_matrix(first[0]) @ second[0], space.encode(x + y)[0])
    np.testing.assert_allclose(ssp.make_unitary(3 * first), first, atol=1e-12)


@pytest.mark.parametrize("size", [9, 10])
def test_the_matrices_take_a_vector_to_its_phasors_and_back(size):
    vector = ssp.symbols(1, size)[0]
    parts = algebra.analysis_matrix(size) @ vector
    np.testing.assert_allclose(parts.view(complex), algebra.to_phasors(vector))
    rest = algebra.from_phasors(np.zeros(4), size)
    np.testing.assert_allclose(algebra.synthesis_matrix(size) @ parts + rest, vector, atol=1e-12)


@pytest.mark.parametrize(("even", "bound"), [(True, 0.02), (False, 0.1)])
@pytest.mark.parametrize("kernel", ["sinc", "gaussian"])
def test_similarity_tends_to_the_kernel(kernel, even, bound):
    space = SspSpace.random(SQUARE, 2001, [0.5, 0.25], kernel=kernel, even=even)
    far = space.grid(9) / [0.5, 0.25]
    expected = (np.sinc(far) if kernel == "sinc" else np.exp(-(far**2) / 2)).prod(axis=-1)
    measured = space.similarity(space.encode([0, 0]), space.grid(9))
    np.testing.assert_allclose(measured, expected, atol=bound)


@pytest.mark.parametrize("dimensions", [1, 2, 3, 6])
def test_a_simplex_is_regular(dimensions):
    products = simplex(dimensions) @ simplex(dimensions).T
    np.testing.assert_allclose(
        products, np.eye(dimensions + 1) * (1 + 1 / dimensions) - 1 / dimensions
    )


@pytest.mark.parametrize("kind", ["random", "hexagonal"])
@pytest.mark.parametrize(("dimensions", "length"), [(1, 0.1), (2, 0.3), (3, 0.5), (8, 2.0)])
def test_decoding_finds_the_point_in_any_dimension(kind, dimensions, length):
    space = getattr(SspSpace, kind)([(2, 4)] * dimensions, length_scale=length)
    points = np.vstack([points_in(space, 4), space.domain.T]).reshape(2, 3, dimensions)
    np.testing.assert_allclose(space.decode(space.encode(points)), points, atol=1e-5)


def test_clean_up_removes_noise():
    pointers = PLANE.encode(points_in(PLANE, 50))
    noisy = pointers + np.random.default_rng(0).normal(0, PLANE.size**-0.5, pointers.shape)
    assert np.sum(PLANE.clean_up(noisy) * pointers, axis=1).min() > 0.95


def test_a_zero_vector_stands_for_no_point():
    vectors = PLANE.encode([[0.1, 0.2]] * 2) * [[0], [1]]
    np.testing.assert_allclose(PLANE.decode(vectors), [[np.nan] * 2, [0.1, 0.2]], atol=1e-6)
    np.testing.assert_allclose(PLANE.clean_up(vectors), vectors, atol=1e-6)


def test_a_bundle_has_a_peak_for_each_point():
    points = np.array([[0.6, 0.5], [-0.5, -0.4]])
    places, heights = PLANE.peaks(ssp.bundle(PLANE.encode(points) * [[1], [0.7]]), 2)
    np.testing.assert_allclose(places, points, atol=0.04)
    assert heights[0] > heights[1] > 0.6


def test_a_region_is_similar_to_its_points_alone():
    line = np.column_stack([np.linspace(-0.5, 0.5, 20), np.zeros(20)])
    space = SspSpace.random(SQUARE, 257, 0.2)
    region = space.region(line)
    assert np.linalg.norm(region) == pytest.approx(1)
    near, far = space.similarity(region, [line, np.add(line, [0, 0.8])])
    assert near.min() > 2 * far.max()


def test_what_lies_outside_the_domain_is_refused():
    with pytest.raises(nc.InputError, match=r"\(1.5, 0\) lies outside .*\[-1, 1\] x \[-1, 1\]"):
        PLANE.encode([[0, 0], [1.5, 0]])
    with pytest.raises(nc.InputError, match=r"decoded point \(2.1, 0.2\) lies outside"):
        PLANE.decode(ssp.bind(PLANE.encode([0.9, 0.2]), PLANE.shift([1.2, 0])))


@pytest.mark.parametrize(
    "make",
    [
        lambda: SspSpace.random((0, 100), 31),
        lambda: SspSpace.random([(0, 50)] * 2, 11, even=False),
        lambda: SspSpace.random([(0, 1)] * 3, 5),
        lambda: SspSpace.hexagonal([(0, 100)] * 2, 1, 1),
    ],
)
def test_an_ssp_too_small_for_its_domain_is_refused(make):
    with pytest.raises(nc.ModelError, match=r"too small for the domain(.|\n)*larger size"):
        make()


@pytest.mark.parametrize(
    ("fails", "message"),
    [
        (lambda: SspSpace.random([(1, 0)]), "low below high"),
        (lambda: SspSpace.random(SQUARE, 2.5), "size is 2.5"),
        (lambda: SspSpace.random(SQUARE, length_scale=0), "length_scale"),
        (lambda: SspSpace.random(SQUARE, kernel="box"), "no kernel"),
        (lambda: SspSpace.hexagonal(SQUARE, 1000, 1000), "the size"),
        (lambda: SspSpace.of(np.ones((4, 3)), SQUARE), "shape"),
        (lambda: SspSpace.random([(0, 50)] * 6).decode(np.ones(257)), "too many distinct places"),
        (lambda: PLANE.encode([0, np.nan]), "NaN"),
        (lambda: PLANE.encode([0, 0, 0]), "2 entries"),
        (lambda: PLANE.decode(np.ones(7)), "151 entries"),
        (lambda: ssp.bind(np.ones((2, 5)), np.ones((3, 5))), "cannot be bound"),
    ],
)
def test_bad_arguments_are_named(fails, message):
    with pytest.raises(nc.Error, match=message):
        fails()
