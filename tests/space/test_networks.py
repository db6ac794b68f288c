"""The SSP encoder node, and what the networks mean: their ideals, and what they refuse."""

import numpy as np
import pytest
from typer.testing import CliRunner

import neurocompile as nc
from neurocompile.cli.commands import app
from neurocompile.maths import ssp
from neurocompile.maths.arrays import identity
from neurocompile.report.tuning import tuning_curves

PLANE = nc.SspSpace.hexagonal([(-1, 1)] * 2, 3, 1, 0.3, scale_range=(0.5, 2))
PATH = ssp.smooth_path([(-0.9, 0.9)] * 2, 2, 0.5)
FINE = nc.SspSpace.hexagonal(PLANE.domain, 3, 3, 0.2, scale_range=(0.9, 3))
SIEVE = FINE.grid(5).reshape(-1, 2)


def encoding(space=PLANE):
    model = nc.Model()
    pointer = model.ssp("pointer", model.input("x", 2, PATH), space)
    model.probe("out", pointer)
    model.probe("parts", pointer.phasors)
    return model, pointer


def test_the_node_encodes_and_survives_saving(tmp_path):
    model, _ = encoding()
    nc.save(model, tmp_path / "model.h5")
    nc.save(nc.compile(model), tmp_path / "program.h5")
    for program in nc.compile(nc.load(tmp_path / "model.h5")), nc.load(tmp_path / "program.h5"):
        result = program.run()
        np.testing.assert_array_equal(result["out"], PLANE.encode(PATH))
        np.testing.assert_array_equal(PLANE.assemble(result["parts"]), result["out"])


def test_a_point_outside_the_domain_ends_the_run():
    with pytest.raises(nc.InputError, match=r"SSP encoder 'pointer'.*\(1.05, 0\) lies outside"):
        nc.compile(encoding()[0]).run(0.01, inputs={"x": [1.05, 0]})


@pytest.mark.parametrize("port", ["value", "phasors"])
def test_the_range_of_a_pointer_is_closely_bounded(port):
    space = nc.SspSpace.random([(-1, 1)] * 2, 101, 0.4)
    places = space.grid(141).reshape(-1, 2)
    entries = space.encode(places) if port == "value" else space.phasors(places).view(float)
    box = encoding(space)[1].node.range_through(port, identity(entries.shape[1]))
    for margin in entries.min(axis=0) - box.low, box.high - entries.max(axis=0):
        assert margin.min() > -1e-9 and margin.max() < 0.06


@pytest.mark.parametrize("size", [7, 8])
@pytest.mark.parametrize("unbind", [False, True])
def test_the_ideal_of_binding_is_circular_convolution(size, unbind):
    model, (a, b) = nc.Model(), np.random.default_rng(0).normal(size=(2, size)) / 4
    first, second = model.input("a", size, a), model.input("b", size, b)
    model.probe("both", nc.space.binding(model, "n", first, second, 500, unbind=unbind))
    model.probe("constant", nc.space.binding(model, "c", first, b, unbind=unbind))
    result = nc.compile(model, "ideal").run(0.2)
    for name in "both", "constant":
        np.testing.assert_allclose(result[name][-1], (ssp.unbind if unbind else ssp.bind)(a, b))


def test_binding_with_a_constant_folds_into_one_transform():
    model, key = nc.Model(), ssp.symbols(1, 9)[0]
    bound = nc.space.binding(model, "bound", model.input("u", 9), key)
    model.probe("out", nc.space.binding(model, "freed", bound, key, unbind=True))
    (edge,) = nc.compile(model).circuit.edges
    np.testing.assert_allclose(edge.transform.toarray(), np.eye(9), atol=1e-12)


def integrating(velocity, top_speed, neurons=900):
    model = nc.Model()
    given = model.input("v", 2, velocity)
    pointer, _ = nc.space.path_integrator(
        model, "place", given, PLANE, neurons, top_speed=top_speed, start=PATH[0]
    )
    model.probe("out", pointer, synapse=0.05)
    return model


def test_the_ideal_path_integrator_gives_the_present_pointer():
    velocity = np.array([1.0, -0.5])
    result = nc.compile(integrating(velocity, 1.2), "ideal").run(0.3)
    expected = PLANE.shift(PATH[0] + result.t[:, None] * velocity)
    assert np.linalg.norm(result["out"] - expected, axis=1)[250:].max() < 0.025


def test_too_high_a_top_speed_gives_way_to_the_range_of_the_velocity():
    model, line = nc.Model(), nc.SspSpace.of([4.0], (-0.3, 0.3))
    velocity = model.input("v", 1, nc.signals.sine(1, 0.5))
    place = nc.space.path_integrator(model, "place", velocity, line, 600, top_speed=50, start=0)
    model.probe("phasor", place.phasors, synapse=0.05)
    model.probe("turning", "place turning", synapse=0.05)
    held = nc.compile(model).run(2)
    true = line.phasors((1 - np.cos(2 * np.pi * held.t[:, None])) / (4 * np.pi)).view(float)
    assert np.abs(held["phasor"] - true)[300:].mean() < 0.05
    # The population's own value is as declared: the speed adds next to nothing to it.
    assert np.abs(held["turning"].mean(axis=1)).max() < 0.04


def test_too_high_a_speed_ends_the_run_even_after_saving(tmp_path):
    nc.save(integrating([1.0, 0.0], top_speed=0.5), tmp_path / "fast.h5")
    with pytest.raises(nc.RunError, match=r"past 1.5 times its top_speed of 0.5"):
        nc.compile(nc.load(tmp_path / "fast.h5")).run(0.2)


def test_a_guarded_network_can_be_checked_and_reported(tmp_path):
    model = nc.Model()
    model.probe("out", given := model.input("u", 1, 0.5))
    model.guard("limit", given, 1.0, "too much.")
    assert [score.name for score in nc.check(model, duration=0.1).scores["reference"]] == ["out"]
    nc.save(model, tmp_path / "model.h5")
    files = ["--plot", str(tmp_path / "a.png"), "--report", str(tmp_path / "a.html")]
    ran = CliRunner().invoke(app, ["run", str(tmp_path / "model.h5"), "--time", "0.1", *files])
    assert ran.exit_code == 0, ran.output


def test_the_ideal_trajectory_memory_is_the_integral():
    model, spacetime = nc.Model(), nc.SspSpace.random([(-1, 1), (-1, 1), (0, 2)], 81, 0.5)
    memory = nc.space.trajectory_memory(model, "m", model.input("x", 2, PATH), spacetime, 1600)
    model.probe("out", memory.pointer, synapse=0.05)
    held, expected = (
        nc.compile(model, "ideal").run()["out"][-1],
        ssp.trajectory(spacetime, PATH, 0.001),
    )
    np.testing.assert_allclose(held, expected - expected.mean(), atol=0.002)


@pytest.mark.parametrize(
    ("cells", "role", "points"),
    [
        (nc.space.border_cells, "wall", np.linspace((1, -1), (1, 1), 30)),
        (nc.space.object_vector_cells, "objects", [(0.4, -0.5), (-0.2, 0.4), (-0.6, -0.6)]),
    ],
)
def test_vector_cells_are_silent_far_from_their_things(cells, role, points):
    model, space = nc.Model(), nc.SspSpace.hexagonal(PLANE.domain, length_scale=0.2)
    pointer = model.ssp("pointer", model.input("x", 2), space)
    made = cells(model, "cells", pointer, space, 30, reach=0.4, **{role: points})
    model.probe("spikes", made.population.spikes)
    places = space.grid(41).reshape(-1, 2)
    rates = tuning_curves(nc.compile(model), "cells", space.encode(places))
    is_far = np.linalg.norm(places[:, None] - points, axis=2).min(axis=1) > 0.7
    assert not rates[is_far].any() and rates.max(axis=0).min() > 15


@pytest.mark.parametrize("share", [0.1, 0.75])
def test_that_share_of_an_agents_cells_is_active(share):
    with nc.compile(nc.space.state_cells(PLANE, 2000, share)).start() as stepper:
        activity = nc.space.ActorCritic(stepper, 2).observe([0.3, -0.2])
    assert np.mean(activity > 0) == pytest.approx(share, abs=0.03)


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda m, x, p: m.ssp("q", x, "plane"), "its space is 'plane'"),
        (lambda m, x, p: m.ssp("q", x[0], PLANE), "takes 2 value"),
        (lambda m, x, p: nc.space.place_cells(m, "c", x, PLANE, 9), "pointer has 2 dimension"),
        (
            lambda m, x, p: nc.space.grid_cells(m, "c", p, nc.SspSpace.random(PLANE.domain, 19), 9),
            "no modules",
        ),
        (
            lambda m, x, p: nc.space.border_cells(
                m, "c", m.ssp("q", x, FINE), FINE, 9, wall=SIEVE, reach=0.4
            ),
            "cannot tell its points from other places",
        ),
        (lambda m, x, p: nc.space.binding(m, "b", p, p), "neurons is 0"),
        (lambda m, x, p: nc.space.binding(m, "b", p, np.ones(3)), "constant has shape"),
        (lambda m, x, p: nc.space.trajectory_memory(m, "t", x, PLANE, 900), "no axis of age"),
        (lambda m, x, p: integrating([0, 0], 1, neurons=400), "too few for its 9 oscillators"),
        (lambda m, x, p: integrating([0, 0], 0), "top_speed is 0"),
    ],
)
def test_bad_declarations_are_named(declare, message):
    model = nc.Model()
    x = model.input("x", 2)
    with pytest.raises(nc.ModelError, match=message):
        declare(model, x, model.ssp("p", x, PLANE))
