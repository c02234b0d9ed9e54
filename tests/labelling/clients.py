"""The page's server, and its two kinds of client: a program, and a person at a browser."""

import csv
import io
import re
from contextlib import contextmanager

import httpx
from playwright.sync_api import expect

from rgkeras import api

expect.set_options(timeout=30_000)


class Client(httpx.Client):
    def __init__(self, link, who="alpha", tab=None):
        address, token = link.split("/?token=")
        params = {"token": token, "task": 0, "who": who, "tab": tab or who}
        # Without `verify`, no time goes on loading certificates that plain HTTP never needs.
        options = {"timeout": 60, "trust_env": False, "verify": False}
        super().__init__(base_url=f"{address}/api", params=params, **options)

    def ask(self, route, body=None, **query):
        method = "GET" if body is None else "POST"
        return self.request(method, route, params=self.params.merge(query), json=body)

    def add(self, name, kind="class"):
        """Returns the choice that stands for it."""
        return self.ask("add", {"kind": kind, "name": name}).json()["number"], name

    def decide(self, choice, *ids, was=None, picked="random", task=0):
        body = {"choice": choice, "seen": dict.fromkeys(ids, was), "picked": picked}
        return self.ask("decide", body, task=task)

    def undo(self):
        return self.ask("undo", {}, act=self.ask("state").json()["undo"]["act"]).json()

    def standing(self, **query):
        cards = self.ask("decisions", count=10_000, **query).json()["cards"]
        return {card["id"]: card["value"] for card in cards}

    def table(self, name="labels", **query):
        return list(csv.DictReader(io.StringIO(self.ask("table", name=name, **query).text)))

    def labels(self):
        return {row["id"]: row["label"] for row in self.table()}


class Site:
    """`api.label`, on a free port."""

    def __init__(self, data, folder, **options):
        self.data, self.folder, self.options = data, folder, options
        self._start(0)

    def _start(self, port):
        self.server = api.label(self.data, self.folder, port, **self.options)
        self.link, self.client = self.server.url, Client(self.server.url, "script")

    def restart(self):
        self.__exit__()
        self._start(self.server.port)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.close()
        self.server.stop()


class Tab:
    def __init__(self, context, link, view):
        self.page = context.new_page()
        self.at, self.keyboard = self.page.locator, self.page.keyboard
        self.open(link, view)

    def open(self, link, view):
        self.page.goto(f"{link}#{view}")
        self.settle()

    def settle(self):
        self.page.wait_for_selector("[aria-busy=false]", state="attached")

    def go(self, view):
        self.page.get_by_role("link", name=view, exact=True).press("Enter")
        expect(self.at("[aria-current]")).to_have_text(view)
        self.settle()

    def catch_up(self):
        """Skip to the page's next look at the server."""
        self.page.clock.fast_forward(1000)

    def press(self, *keys):
        for key in keys:
            self.keyboard.press(key)
            self.settle()

    @property
    def shown(self):
        """The id of the large picture, once there is one."""
        return self.at("#closeup:not(.loading) #stage img").get_attribute("alt")

    def label(self, key):
        """Returns the id of the image that the key was for."""
        name = self.shown
        self.press(key)
        expect(self.at("#name")).not_to_have_text(name)
        return name

    def add_classes(self, *names):
        self.at("#new-class").focus()
        for name in names:
            self.keyboard.type(name)
            self.press("Enter")
        self.press("Escape")

    def edit(self, name, button, typed=None, into=None):
        self.page.get_by_role("button", name=re.compile(f"remove {name}$")).press("Enter")
        if typed:
            self.keyboard.type(typed)
        if into:
            self.at("#edit-into").select_option(label=into)
        self.at("#edit").get_by_role("button", name=button).press("Enter")
        self.settle()

    def cards(self):
        """The captions on the sheet by id, once its pictures are there."""
        script = """async (cards) => {
            await Promise.allSettled(cards.map((card) => card.querySelector("img").decode()));
            return cards.map((card) => [card.title, card.textContent]);
        }"""
        return dict(self.at("section:visible figure").evaluate_all(script))

    @contextmanager
    def slow(self, route):
        """These requests reach the server only when the block ends. Yields the list of them."""
        held = []
        self.page.route(f"**/api/{route}?*", lambda request: held.append(request))
        yield held
        self.wait_for(held)
        while held:
            held.pop().continue_()
        self.page.unroute_all()
        self.settle()

    @contextmanager
    def failing(self, route, fault):
        with self.page.route(f"**/api/{route}?*", fault):
            yield

    def wait_for(self, held):
        for _ in range(1000):
            if held:
                return
            self.page.wait_for_timeout(20)
        raise TimeoutError

    def download(self, text):
        with self.page.expect_download() as arriving:
            self.page.get_by_role("link", name=text).click()
        return arriving.value.path()
