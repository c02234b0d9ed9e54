import os
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import sync_playwright

from tests.labelling.clients import Site, Tab

# Left alone, Chromium looks up its maker's services.
NO_LOOKUPS = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@pytest.fixture(scope="session")
def indexed(galaxies, tmp_path_factory):
    """A labelling folder for the 60 training galaxies, with no decisions."""
    with Site(galaxies / "train", tmp_path_factory.mktemp("indexed"), model="mirabest") as site:
        return site.folder


@pytest.fixture
def site(galaxies, indexed, tmp_path):
    with Site(galaxies / "train", shutil.copytree(indexed, tmp_path / "work")) as site:
        yield site


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[NO_LOOKUPS])


@pytest.fixture
def open_tab(browser):
    """Open a link in one more tab of one browser, or with `who` in that person's own browser."""
    faults = []

    def new_context(who):
        context = stack.enter_context(browser.new_context(viewport={"width": 1100, "height": 650}))
        context.clock.install()
        context.add_init_script(f"if (location.pathname == '/') localStorage.who ??= {who!r}")
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("request", lambda r: "//127.0.0.1:" in r.url or faults.append(r.url))
        return context

    with ExitStack() as stack:
        shared = new_context("alpha")
        yield lambda link, view, who=None: Tab(new_context(who) if who else shared, link, view)
    assert not faults
