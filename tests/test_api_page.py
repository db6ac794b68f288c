"""docs/api.md gives every public call, with the arguments that it really has."""

import re
from inspect import ismodule, signature
from pathlib import Path

import pytest

import neurocompile as nc

PAGE = (Path(__file__).parents[1] / "docs/api.md").read_text("utf-8")
CALLS = dict(re.findall(r"^\| `([\w.]+)\((.*?)\)` \|", PAGE, re.MULTILINE))
OWNERS = {
    "nc": nc,
    "model": nc.Model,
    "program": nc.Program,
    "result": nc.Result,
    "stepper": nc.Stepper,
    "space": nc.SspSpace,
}


def arguments(function):
    parameters = signature(function).parameters.values()
    return [(p.name, p.kind, p.default) for p in parameters if p.name != "self"]


@pytest.mark.parametrize("name", CALLS)
def test_a_call_is_given_as_it_is(name):
    written = eval(f"lambda {CALLS[name]}: None", OWNERS)
    assert arguments(written) == arguments(eval(name, OWNERS))


def test_all_that_is_public_is_there():
    public = {f"nc.{name}" for name in nc.__all__}
    public |= {f"model.{name}" for name in dir(nc.Model) if not name.startswith("_")}
    for module in (name for name in nc.__all__ if ismodule(getattr(nc, name))):
        names = set(getattr(getattr(nc, module), "__all__", ())) - {*nc.__all__}
        public |= {f"nc.{module}.{name}" for name in names}
    assert [name for name in public if not re.search(rf"`{name}\b", PAGE)] == []
