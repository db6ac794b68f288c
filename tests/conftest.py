import signal

import pytest
from hypothesis import HealthCheck, settings

from neurocompile_brian2.cuda import NAME, gpu_architecture

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")

# A background job starts with Ctrl-C ignored, and so would its children. Some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_runtest_setup(item):
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    if NAME in [value for value in parameters if isinstance(value, str)] and not gpu_architecture():
        pytest.skip("there is no GPU")
