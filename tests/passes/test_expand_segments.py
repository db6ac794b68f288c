import neurocompile as nc
from tests.passes.graphs import after, assert_wiring, between


def one_segment():
    model = nc.Model()
    x = model.population("x", 1)
    model.connect(model.input("v"), x, synapse=0.01)
    segment = model.segments("s", x, threshold=2, window=0.002, plateau=0.01, current=3)
    model.connect(model.input("u"), segment)
    return model


def test_a_segment_becomes_a_detector_and_a_latch():
    assert_wiring(
        after("expand_segments", one_segment()),
        """
        v -> x transform=[1] synapse=Lowpass(tau=0.01)
        u -> s::detector.current transform=[1] delay=1
        u -> s::detector.current transform=[1] delay=2
        s::detector.spikes -> s::detector.current transform=[-3] delay=1
        s::detector.spikes -> s.current transform=[1] delay=1
        s::detector.spikes -> s.current transform=[-2] delay=11
        s.spikes -> s.current transform=[1] delay=1
        s.spikes -> s::detector.current transform=[-3] delay=1
        s.spikes -> x.current transform=[3] delay=1
        """,
    )


def test_where_neurons_have_one_filter_the_plateau_passes_it():
    graph = after("expand_segments", one_segment(), "loihi")
    assert between(graph, "s", "x").synapse == nc.Lowpass(0.01)
