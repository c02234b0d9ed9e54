import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy.spatial import KDTree

from rgkeras.data.open import open_data
from rgkeras.labelling.explore import layout
from rgkeras.labelling.quick_model import QuickModel
from rgkeras.search.index import Index
from rgkeras.search.store import Store
from tests.labelling.clients import Site


class Embedded(SimpleNamespace):
    """An archive of vectors alone, whose ids are their places."""

    def __len__(self):
        return len(self.embeddings)

    def vectors(self, places):
        return self.embeddings[places]

    def places(self, ids):
        return np.array(list(ids))


def test_images_beyond_the_landmarks_lie_among_their_kind(clusters, monkeypatch):
    monkeypatch.setattr(layout, "_LANDMARKS", 100)
    vectors, kinds = clusters([300, 300, 300, 100, 1, 1])
    xy, oddest = layout.lay_out(Embedded(embeddings=vectors, usable=np.arange(len(kinds))))
    assert np.mean(kinds[KDTree(xy).query(xy, 2)[1][:, 1]] == kinds) > 0.98
    assert len(np.unique(xy, axis=0)) == len(xy) and {*kinds[oddest[:2]]} == {4, 5}


@pytest.mark.parametrize(("noise", "trend"), [(0.3, "level"), (4, "rising")])
def test_the_curve_says_whether_more_labels_would_help(clusters, noise, trend):
    vectors, kinds = clusters([500] * 8, noise, width=64)
    decided = {n: SimpleNamespace(value=kinds[n] + 1, picked="random") for n in range(400)}
    model = QuickModel(Embedded(embeddings=vectors), 0, decided)
    curve, unseen = model.curve(), np.arange(400, len(kinds))
    truth = np.mean(model.predict(unseen) == kinds[unseen] + 1)
    assert curve["trend"] == trend and curve["points"][-1] == (400, pytest.approx(truth, abs=0.08))


@contextmanager
def forwarded(port):
    """Another port that leads to this one, as `ssh -L` makes."""

    def pipe(source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as far:
                threading.Thread(target=pipe, args=(self.request, far), daemon=True).start()
                pipe(far, self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as tunnel:
        tunnel.daemon_threads = True
        threading.Thread(target=tunnel.serve_forever, args=(0.05,), daemon=True).start()
        yield tunnel.server_address[1]
        tunnel.shutdown()


def test_the_sky_and_an_approximate_search_through_a_forwarded_port(
    galaxies, open_tab, tmp_path, monkeypatch
):
    monkeypatch.setattr("rgkeras.search.index.EXACT_UP_TO", 10)
    monkeypatch.setattr("rgkeras.search.index._CELLS_SEARCHED", 3)
    images = open_data(galaxies / "train")
    # A strip across 0°, with a gap in its middle.
    east = np.r_[np.linspace(-4, -1, 40), np.linspace(1, 4, 20)]
    images = replace(images, columns={"ra": east % 360, "dec": np.linspace(9, 11, 60)})
    with Site(images, tmp_path, model="mirabest") as site, forwarded(site.server.port) as port:
        site.client.add("east")
        tab = open_tab(site.link.replace(f":{site.server.port}", f":{port}"), "explore")
        tab.at("#map").select_option("Sky")
        expect(tab.at("#chart-status")).to_contain_text("60 in view. RA across")
        box = tab.at("#chart").bounding_box()
        corners = {"x": 3, "y": 3}, {"x": box["width"] / 2, "y": box["height"] - 3}
        tab.at("#chart").drag_to(
            tab.at("#chart"), source_position=corners[0], target_position=corners[1]
        )
        expect(tab.at("#explored .status")).to_have_text("20 images")
        tab.settle()
        tab.press("Control+a", "1")
        rows = site.client.table()
        assert {row["id"]: float(row["ra"]) for row in rows} == dict(
            zip(images.ids[40:], east[40:], strict=True)
        )
        tab.at("#map").select_option("Oddest images")
        expect(tab.at("#explored .status")).to_have_text("15 images")

        tab.go("Find")
        example = next(iter(tab.cards()))
        tab.press("a", "Enter")
        assert list(tmp_path.glob("index/cells-*"))
        store = Store(tmp_path / "index")
        exact = Index(store, exact=True)
        nearest = store.ids(exact.nearest(exact.vectors(store.rows([example]))[0], 4))[1:]
        assert list(tab.cards())[:3] == nearest.tolist()
        tab.go("Finish")
        expect(tab.at("#train-summary")).to_contain_text("in memory")
