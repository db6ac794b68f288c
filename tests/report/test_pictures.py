import warnings

import numpy as np
from matplotlib import rc_context

import neurocompile as nc
from neurocompile.report import figures
from neurocompile.report.drawing import BACK, BOX, PITCH, draw_graph, route
from neurocompile.report.layout import lay_out
from neurocompile.report.traces import outline, plot_run
from neurocompile.runtime.check.series import Series

AWKWARD = r"$\oops{$"


def test_a_long_trace_keeps_its_peaks():
    values = np.zeros((206_400, 2))
    values[77_777, 0], values[-1, 1] = 5, -3
    times, points = outline((0, len(values) - 1), Series.of(values))
    assert len(points) < 3000 and points.max(axis=0)[0] == 5 and points.min(axis=0)[1] == -3
    assert abs(times[points[:, 0].argmax()] - 77_777) < 400


def test_pictures_show_names_as_they_are(tmp_path):
    model = nc.Model()
    cells = model.population(AWKWARD, 20)
    model.connect(model.input("u", 1, nc.signals.sine()), cells)
    model.connect(cells, cells, transform=0.1, synapse=0.1)
    model.probe(AWKWARD, cells.spikes)
    program = nc.compile(model)
    with rc_context({"svg.fonttype": "none"}):
        plot_run(tmp_path / "run.svg", program, program.run(11.0), {})
        draw_graph(tmp_path / "graph.svg", model.graph, "title")
    plot, drawing = ((tmp_path / f"{name}.svg").read_text() for name in ("run", "graph"))
    assert f"probe {AWKWARD}" in plot and "the shaded stretch" in plot and "<image" in plot
    assert AWKWARD in drawing and "100 ms" in drawing and BACK in drawing


def test_letters_that_the_font_lacks_come_from_another_or_pass_quietly(
    tmp_path, monkeypatch, caplog
):
    def drawn(name):
        with warnings.catch_warnings(action="error"):
            draw_graph(tmp_path / "graph.svg", linked([("a", name)]), name)
        return (tmp_path / "graph.svg").read_text()

    drawn("記憶 स्मृति")
    # This one comes with Matplotlib, and has letters in circles.
    monkeypatch.setattr(figures, "FALLBACK_FONTS", ("Not Installed", "STIXGeneral"))
    assert "STIXGeneral" in drawn("Ⓐ")
    assert not caplog.records


def linked(pairs):
    model = nc.Model()
    for name in sorted({name for pair in pairs for name in pair}):
        model.sum(name)
    for source, target in pairs:
        model.connect(source, target)
    return model.graph


def test_only_the_edge_that_closes_a_loop_leads_back():
    places = lay_out(linked(["zc", "cb", "ba", "ac", "ad", "zd"]))
    assert [places[name][0] for name in "zcbad"] == [0, 1, 2, 3, 4]


def test_hundreds_of_nodes_fit_a_page_without_overlap():
    chain = [(f"n{i}", f"n{i + 1}") for i in range(200)]
    places = lay_out(linked(chain + [("n0", f"leaf{i}") for i in range(200)]))
    assert len(set(places.values())) == 401
    assert np.max(list(places.values())) < 60


def test_an_arrow_goes_round_a_box_in_its_way():
    boxes = PITCH * [(0, 0), (1, 0), (2, 0)]
    for start, end in (boxes[::2], boxes[::-2]):
        points, _ = route(start, end, boxes)
        assert abs((np.array([1, 3, 3, 1]) / 8 @ points)[1]) > BOX[1] / 2
