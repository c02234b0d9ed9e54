from dataclasses import replace

import pytest

from rgkeras.data.named.registry import DATA_SETS
from tests.loopback import serving


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    """Moves every download to a loopback server of `site.folder`, with nothing built yet."""
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path / "tfds"))
    monkeypatch.setenv("RGKERAS_CACHE_DIR", str(tmp_path / "cache"))

    def respond(request):
        path = service.folder / request.path[1:]
        return (200, path.read_bytes()) if path.exists() else (404, b"")

    def moved(download):
        return download and replace(download, url=f"{service.url}/{download.name}")

    with serving(respond) as service:
        service.folder = tmp_path / "site"
        service.folder.mkdir()
        for name, each in DATA_SETS.items():
            lists = tuple(map(moved, each.split_lists))
            local = replace(each, archive=moved(each.archive), split_lists=lists)
            monkeypatch.setitem(DATA_SETS, name, local)
        yield service


@pytest.fixture
def manual(tmp_path):
    (tmp_path / "manual").mkdir()
    return tmp_path / "manual"
