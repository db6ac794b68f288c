from benchmarks import features


def test_the_table_of_features_is_current(tmp_path, monkeypatch):
    monkeypatch.setenv("NEUROCOMPILE_CACHE", str(tmp_path))
    assert features.PAGE.read_text("utf-8") == features.page(), "Run python -m benchmarks.features"
