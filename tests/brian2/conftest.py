import pytest


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def keep_out_of_the_users_cache(shared_cache, monkeypatch):
    monkeypatch.setenv("NEUROCOMPILE_CACHE", str(shared_cache))
