import numpy as np

import neurocompile as nc


def test_a_model_prints_what_was_set_and_leaves_out_what_is_open():
    model = nc.Model("a demo", seed=3)
    x = model.population("x", 50, 2, neuron=nc.LIF(tau_rc=0.05), radius=2.0)
    model.connect(model.input("it's", range=(0, 5)), x.neurons, synapse=nc.Alpha(0.01), delay=0.002)
    model.probe("out", x, function=np.prod)
    assert str(model).splitlines() == [
        "model 'a demo' dt=0.001 seed=3",
        "  Population x neurons=50 dimensions=2 tuning=Tuning(neuron=LIF(tau_rc=0.05)) radius=2",
        '  Input "it\'s" size=1 range=(0, 5)',
        "  Probe out::probe size=1",
        '  "it\'s" -> x.current transform=<50x1> synapse=Alpha(tau=0.01) delay=2',
        "  x -> out::probe transform=[1] function=prod argument=[1 0; 0 1]",
    ]


def test_a_name_with_a_line_break_stays_on_its_line():
    model = nc.Model()
    model.sum("two\nlines")
    assert str(model).splitlines()[1:] == [r"  Sum 'two\nlines' size=1"]
