import pytest
from nengo.rc import rc


@pytest.fixture(scope="session")
def nengo_caches(tmp_path_factory):
    return tmp_path_factory.mktemp("caches")


@pytest.fixture(autouse=True)
def keep_out_of_the_users_caches(nengo_caches, monkeypatch):
    monkeypatch.setenv("NEUROCOMPILE_CACHE", str(nengo_caches / "ours"))
    monkeypatch.setitem(rc["decoder_cache"], "path", str(nengo_caches / "nengo"))
    monkeypatch.setitem(rc["progress"], "progress_bar", "False")
