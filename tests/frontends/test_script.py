import pytest

import neurocompile as nc
from neurocompile.frontends.script import model_from_script


@pytest.fixture
def loaded(tmp_path):
    def load(text, **parameters):
        path = tmp_path / "mine.py"
        path.write_text(f"import neurocompile as nc\n{text}")
        return model_from_script(path, parameters)

    return load


def test_a_script_gives_a_model_or_builds_one(loaded):
    assert loaded("model = nc.Model('plain')").name == "plain"
    assert loaded("def build(seed=1): return nc.Model(seed=seed)", seed=5).seed == 5


@pytest.mark.parametrize(
    ("text", "parameters", "message"),
    [
        ("x = 1 / 0", {}, r"mine.py:2: ZeroDivisionError"),
        ("\nx = (", {}, r"mine.py:3: SyntaxError"),
        ("raise SystemExit(1)", {}, r"mine.py:2: SystemExit"),
        ("nc.Model().sum('s', 0)", {}, r"sum 's' \(mine.py:2\)"),
        ("def build(): pass", {}, r"mine.py gives no model"),
        ("def build(a=1): pass", {"b": 2}, r"(?s)'b'.*\(a=1\)"),
        ("model = nc.Model()", {"b": 2}, r"no parameter 'b'"),
    ],
)
def test_a_fault_in_a_script_is_named(loaded, text, parameters, message):
    with pytest.raises(nc.ModelError, match=message):
        loaded(text, **parameters)
