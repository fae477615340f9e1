import pytest
from hypothesis import settings

from moce.models.embedder import default_embedder

settings.register_profile("moce", derandomize=True, max_examples=100, deadline=None, database=None)
settings.load_profile("moce")


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MOCE_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def embedder():
    return default_embedder()


@pytest.fixture(scope="module")
def browser():
    from browser import chromium

    with chromium() as browser:
        yield browser


@pytest.fixture
def web(browser):
    from browser import tab

    with tab(browser) as page:
        yield page
