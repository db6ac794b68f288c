import neurocompile as nc
from neurocompile.passes.prune_dead import prune_dead
from tests.passes.graphs import applied, assert_wiring, fed, names


def test_a_loop_that_nothing_probes_is_removed_and_reported():
    model = nc.Model()
    u = model.input("u")
    model.probe("out", fed(model, u))
    dead = fed(model, u, "dead")
    model.connect(dead, dead)
    graph = applied(model, prune_dead)
    assert_wiring(
        graph,
        """
        u -> x transform=[1] synapse=Lowpass(tau=0.005)
        x -> out::probe transform=[1]
        """,
    )
    assert [note.origin.name for note in graph.notes] == ["dead"]


def test_unused_inputs_and_what_feeds_a_host_function_stay():
    model = nc.Model()
    model.input("unused")
    model.connect(model.population("x", 10), model.host("log", print, size_out=0))
    assert names(applied(model, prune_dead)) == ["unused", "x", "log"]


def test_a_model_without_probes_stays_whole():
    model = nc.Model()
    model.population("x", 10)
    assert names(applied(model, prune_dead)) == ["x"]
