"""What Nengo's tests need besides its wheel: the settings of its own conftest, and a simulator."""

import matplotlib
from nengo.rc import rc

import neurocompile as nc


class OnLoihi(nc.Simulator):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, target="loihi", **options)


def pytest_configure(config):
    matplotlib.use("agg")


def pytest_runtest_setup(item):
    rc.reload_rc([])
    rc["decoder_cache"]["enabled"] = "False"
    rc["exceptions"]["simplified"] = "False"
    rc["nengo.Simulator"]["fail_fast"] = "True"
    rc["progress"]["progress_bar"] = "False"
