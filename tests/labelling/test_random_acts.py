"""Three people act at random in their browsers, and the server restarts under them."""

import random
from collections import defaultdict
from itertools import count

from playwright.sync_api import expect


class Notebook:
    """What should stand, worked out from the screens and the keys alone.

    A cell is an image, whose value is a class's first name; or such a name, whose value is the
    class's present one.
    """

    def __init__(self):
        self.writes, self.acts = defaultdict(list), defaultdict(list)

    def __getitem__(self, cell):
        return self.writes[cell][-1][1] if self.writes[cell] else None

    def write(self, who, values):
        self.acts[who].append(values)
        for cell, value in values.items():
            self.writes[cell].append((values, value))

    def undo(self, who):
        for cell in (act := self.acts[who].pop() if self.acts[who] else {}):
            *earlier, (latest, _) = self.writes[cell]
            before, is_image = earlier and earlier[-1][1], cell.endswith(".png")
            is_blocked = before and not self[before] if is_image else not earlier and self.of(cell)
            if latest is act and not is_blocked:
                self.writes[cell].pop()

    def of(self, first_name):
        return [c for c in [*self.writes] if c.endswith(".png") and self[c] == first_name]

    def classes(self):
        return {self[c]: c for c in [*self.writes] if not c.endswith(".png") and self[c]}

    def labels(self):
        return {image: name for name, first in self.classes().items() for image in self.of(first)}


def test_the_log_the_screens_and_the_download_agree(site, open_tab):
    chance, book, new_names = random.Random(3), Notebook(), (f"c{n}" for n in count())
    tabs = {who: open_tab(site.link, "label", who) for who in ("alpha", "beta", "gamma")}

    def add(who, tab):
        tab.add_classes(name := next(new_names))
        book.write(who, {name: name})

    def choose(who, tab, images):
        """By a class's key. A tab that is behind may be refused, but never misunderstood."""
        key, name, _ = chance.choice(tab.at("div:has(.edit) > .choice").all_inner_texts()).split()
        with tab.page.expect_response("**/api/decide?*") as answer:
            tab.press(key)
        if answer.value.status == 200:
            book.write(who, dict.fromkeys(images, book.classes()[name]))

    def label(who, tab):
        choose(who, tab, [tab.shown])

    def relabel(who, tab):
        tab.go("Review")
        if len(images := list(tab.cards())[:2]) == 2:
            tab.press("Shift+ArrowRight")
            choose(who, tab, images)
        tab.go("Label")

    def undo(who, tab):
        tab.press("z")
        book.undo(who)

    def rename_or_merge(who, tab):
        classes = book.classes()
        tab.catch_up()
        expect(tab.at("div:has(.edit) > .choice span")).to_have_text(list(classes))
        old, other = chance.sample(sorted(classes), 2)
        if len(classes) < 4:
            tab.edit(old, "Rename", typed=(name := next(new_names)))
            book.write(who, {classes[old]: name})
        else:
            tab.edit(old, "Merge", into=other)
            moved = dict.fromkeys(book.of(classes[old]), classes[other])
            book.write(who, {classes[old]: None} | moved)

    def restart(*_):
        site.restart()
        for tab in tabs.values():
            tab.open(site.link, "label")

    for name in (next(new_names) for _ in range(3)):
        site.client.add(name)
        book.write("script", {name: name})
    acts = [label] * 20 + [undo] * 14 + [relabel] * 6 + [rename_or_merge] * 4 + [add] * 2
    for act in [restart, *chance.sample([*acts, restart], len(acts) + 1)]:
        who = chance.choice(sorted(tabs))
        act(who, tabs[who])

    expected, logged = book.labels(), {}
    assert len(expected) > 5 and site.client.labels() == expected
    for row in site.client.table("log"):
        if row["task"] == "labels":
            assert row["was"] == logged.get(row["id"], "")
            logged[row["id"]] = row["value"]
    assert {image: name for image, name in logged.items() if name} == expected
    for tab in tabs.values():
        tab.catch_up()
        counts = [f"{len(book.of(first))}" for first in book.classes().values()]
        expect(tab.at(".choice small")).to_have_text([*counts, "0"])
        tab.go("Review")
        assert tab.cards() == expected
