import json
from html.parser import HTMLParser

import numpy as np
import pytest
from pytest import approx

import neurocompile as nc
from benchmarks.accuracy_models import bank
from neurocompile.report.findings import examine
from neurocompile.report.page import page_of
from neurocompile.report.text import largest_parts, si

ODD_NAME = "<script>\"&'</svg>"


class Page(HTMLParser):
    def __init__(self, findings):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(source := page_of(findings))
        self.size, self.text = len(source), "\n".join(self.texts)
        self.sections = {value for key, value in self.attributes if key == "id"}

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.texts.append(data)


def pair(name="x", amplitude=0.5, **options):
    model = nc.Model(name)
    u = model.input("u", 1, nc.signals.sine(2, amplitude), range=(-1, 1))
    x, y = model.population(name, 100, **options), model.population("y", 1100)
    model.connect(u, x, synapse=0.005)
    model.connect(x, y, synapse=0.05)
    model.probe(f"{name} out", y, synapse=0.02)
    return model


def examined(model, target):
    program = nc.compile(model, target)
    return examine(program, program.run(1.0))


@pytest.fixture(scope="module")
def on_loihi():
    return examined(pair(ODD_NAME, max_rates=(100, 200)), "loihi")


def test_text_stays_text_and_nothing_is_fetched(on_loihi):
    page = Page(on_loihi)
    assert ODD_NAME in page.texts and not {"script", "link", "img"} & set(page.tags)
    assert all(value[0] == "#" for key, value in page.attributes if key in ("href", "src"))


def test_sections_that_do_not_apply_are_left_out(on_loihi):
    of_a_run, of_cores = {"error", "traffic", "energy"}, {"cores", "traffic", "energy", "host"}
    whole = Page(on_loihi).sections
    assert whole >= of_a_run | of_cores | {"graph", "realised", "headroom", "choices"}
    assert whole - Page(examine(on_loihi.program)).sections == of_a_run
    assert whole - Page(examined(pair(), "reference")).sections == of_cores
    assert "realised" not in Page(examined(pair(), "ideal")).sections


def test_requested_beside_realised(on_loihi):
    (link,) = (each for each in on_loihi.realised.time_constants if each.into == "y")
    assert link.declared == 0.05 and 0.045 < link.compensated < 0.05
    decay = 4096 * -np.expm1(-0.001 / link.realised)
    assert decay == approx(round(4096 * -np.expm1(-0.001 / link.compensated)))
    x = on_loihi.realised.neurons[0]
    assert x.requested_rates == (100, 200) and 85 < x.realised_rates[0] < x.realised_rates[1] < 200
    assert on_loihi.layout["membranes"]["y"]["tau_rc"] == approx(-0.001 / np.log(1 - 200 / 4096))
    assert 0 < max(each["error"] for each in on_loihi.layout["weights"]) < 0.2


def test_the_second_run_has_the_traffic_of_the_first(on_loihi):
    facts = json.loads(json.dumps(on_loihi.as_dict(), allow_nan=False))
    traffic, events = facts["readings"]["traffic"], facts["estimated_cost"]["sana-fe"]["events"]
    wanted = approx(events["messages"] / 1000)
    assert sum(flow["messages"] for flow in traffic["flows"]) == wanted
    assert sum(traffic["into_cores"]) == wanted
    assert traffic["from_host"] + traffic["within_cores"] + traffic["between_cores"] == wanted


@pytest.mark.parametrize("target", ["reference", "loihi"])
def test_headroom_and_saturation(target):
    run = examined(pair(radius=0.25), target).run
    (u,), (x, y) = run.inputs, run.replay.uses
    assert (u.used, u.outside) == (approx(0.5), 0) and not run.warnings
    assert x.used == approx(2, rel=0.1) and x.outside == approx(2 / 3, abs=0.05)
    assert y.used < 1.5


def test_a_large_model_has_a_small_page():
    case = bank(0, 60, 50)
    program, inputs = nc.compile(case.model, "loihi"), {"u": case.u[:50]}
    result = program.run(inputs=inputs)
    findings = examine(program, result, inputs)
    page = Page(findings)
    assert page.size < 100_000 and "60 of member#" in page.texts and "And 44 more" in page.text
    assert len(findings.as_dict()["realised"]["neurons"]) == 60
    shown = [shares[0]["energy"] for shares in largest_parts(result.cost, 5).values()]
    assert len(shown) == 6 and sum(shown) == approx(result.cost["davies-2018"]["energy"])
    with pytest.raises(nc.InputError, match="inputs that the run had"):
        examine(program, result)


def test_links_carry_every_hop():
    program = nc.compile(long_chain(), "loihi")
    run = examine(program, program.run(0.05)).run
    hops = run.result.cost["sana-fe"]["events"]["hops"]
    links = run.replay.readings["traffic"]["links"]
    assert hops and sum(link["messages"] for link in links) == approx(hops / 50)


def long_chain():
    model = nc.Model()
    last = model.input("u", 1, 0.5)
    for index in range(14):
        model.connect(last, last := model.population(f"x{index}", 900))
    model.probe("out", last)
    return model


@pytest.mark.parametrize(
    ("value", "text"), [(0, "0"), (2.5e-9, "2.5 nJ"), (9.996e-7, "1 uJ"), (0.0314159, "31.4 mJ")]
)
def test_figures_get_a_prefix(value, text):
    assert si(value, "J") == text
