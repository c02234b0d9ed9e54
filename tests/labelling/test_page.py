"""In Chromium: no key changes a decision that its owner did not mean to change."""

import csv
import shutil

import pytest
from playwright.sync_api import expect

from tests.labelling.clients import Site

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def classes(site):
    return [site.client.add(name) for name in ("FRI", "FRII")]


def test_two_tabs_are_dealt_apart_stay_in_step_and_undo_their_own(site, classes, open_tab):
    first, second = (open_tab(site.link, "label") for _ in range(2))
    assert first.shown != second.shown
    made = [tab.label(key) for tab, key in ((second, "2"), (first, "1"), (first, "1"))]
    second.press("z", "z")
    expect(second.at("#message")).to_have_text("You have nothing to undo.")
    assert second.shown == made[0] and site.client.labels() == dict.fromkeys(made[1:], "FRI")
    expect(first.at(".choice small")).to_have_text(["2", "0", "0"])

    # A tab that has not heard of a change is refused, and not taken at its word.
    for change in (
        lambda: site.client.decide(classes[0], second.shown),
        lambda: first.edit("FRI", "Rename", typed="bent"),
    ):
        with second.slow("state") as polls:
            second.catch_up()
            second.wait_for(polls)
            change()
            before = site.client.labels()
            second.keyboard.press("1")
            expect(second.at("#message")).to_contain_text("changed in another tab")
        expect(second.at("#name")).not_to_have_text(made[0])
        assert site.client.labels() == before
    first.edit("bent", "Remove")
    expect(second.at(".choice")).to_have_text(["2FRII0", "SSkip0"])


def test_keys_go_to_the_control_that_has_the_focus(site, classes, open_tab):
    tab = open_tab(site.link, "label")
    made = {tab.label("1"): "FRI"}
    tab.add_classes("Fuzzy 2", MARKUP)
    expect(tab.at(".choice span")).to_have_text(["FRI", "FRII", "Fuzzy 2", MARKUP, "Skip"])
    tab.at("[name=zoom]").focus()
    tab.press("2", "s", "z", "Escape")
    assert site.client.labels() == made and not tab.at("#choices img").count()
    tab.page.reload()
    expect(tab.at("[name=zoom]")).to_have_value("2×")

    tab.go("Find")
    grid = tab.cards()
    with tab.page.expect_file_chooser():
        tab.at("#choose-files").press("Enter")
    tab.settle()
    assert tab.cards() == grid


def test_only_an_image_that_was_shown_is_decided(site, classes, open_tab):
    tab = open_tab(site.link, "review")
    with tab.slow("picture"):
        tab.go("Label")
        expect(tab.at("#prompt")).to_have_text("Which class is this?")
        tab.press("1")
    assert not site.client.labels()

    made = {tab.shown: "FRII"}
    tab.at(".choice").nth(1).dblclick(delay=150)
    tab.settle()
    made[tab.shown] = "FRI"
    with tab.slow("decide"):
        tab.keyboard.type("122")
    assert site.client.labels() == made


def test_a_search_from_an_upload_to_its_download(site, galaxies, open_tab):
    tab = open_tab(site.link, "find")
    tab.at("#upload").set_input_files(galaxies / "test/FRI/60.png")
    expect(tab.at("#examples img")).to_have_count(1)
    tab.settle()
    ids = list(tab.cards())
    # The last key comes after the round's last image.
    tab.press("d", "a", *["ArrowDown"] * 8, "a", "d")
    with tab.slow("find"):
        for key in ("ArrowLeft", "Enter", "d"):
            tab.keyboard.press(key)
    decided = {ids[0]: "declined", ids[1]: "approved", ids[-1]: "approved"}
    assert not tab.cards().keys() & decided.keys()

    tab.go("Review")
    tab.at("#review-task").select_option(label="Search: found")
    tab.settle()
    assert tab.cards() == decided
    tab.go("Finish")
    rows = csv.DictReader(tab.download("The approved images").read_text().splitlines())
    assert [(row["id"], row["label"]) for row in rows] == [(ids[1], "found"), (ids[-1], "found")]

    tab.go("Find")
    tab.at("#edit-search").click()
    tab.at("#edit-remove").click()
    expect(tab.at("#searches")).to_be_hidden()
    tab.press("z")
    expect(tab.at("#find-status")).to_contain_text("2 approved and 1 declined")


def test_undo_takes_back_one_act_whatever_the_network_does(site, classes, open_tab):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    tab = open_tab(site.link, "label")
    made = [tab.label("1") for _ in range(4)]
    for fault in (lambda route: route.abort(), lose_the_answer):
        with tab.failing("undo", fault):
            tab.press("z")
        expect(tab.at("#message")).to_contain_text("did not answer")
        with tab.page.expect_response("**/api/state?*"):
            tab.catch_up()
        tab.press("z")
        assert tab.shown == made.pop() and [*site.client.labels()] == made

    waiting = tab.shown
    with tab.failing("decide", lambda r: r.fulfill(status=503, json={"error": "Disk full."})):
        tab.press("2")
    expect(tab.at("#message")).to_have_text("Disk full.")
    assert tab.shown == waiting

    site.restart()
    expect(tab.at("#offline")).to_contain_text("Open the link")
    open_tab(site.link, "label").press("z")
    assert [*site.client.labels()] == made[:1]


def test_every_decision_is_reviewed_by_the_keyboard_alone(site, classes, galaxies, open_tab):
    ids = [f"{path.parent.name}/{path.name}" for path in sorted(galaxies.glob("train/*/*"))]
    site.client.decide(classes[0], *ids)
    expected, tab = dict.fromkeys(ids, "FRI"), open_tab(site.link, "label")
    expect(tab.at("#prompt")).to_contain_text("Nothing is left")
    tab.go("Review")
    tab.at("#review-which").press("ArrowDown")
    tab.press("Escape")
    first = list(tab.cards())
    tab.press("s", "Space", "Escape")
    assert site.client.labels() == expected

    tab.at(".grid:visible").focus()
    tab.press("Delete", "z", "2", "Delete", "Shift+ArrowRight", "Shift+ArrowRight", "2")
    expected |= dict.fromkeys([first[0], *first[2:5]], "FRII")
    del expected[first[1]]
    assert site.client.labels() == expected
    expect(tab.at("#history b")).to_have_text(["FRII, was FRI", "FRI"])
    tab.press("PageDown")
    assert sorted([*first, *tab.cards()]) == ids

    tab.press("Control+a", "2")
    assert set(site.client.labels().values()) == {"FRII"}
    tab.press("z")
    tab.edit("FRII", "Merge", into="FRI")
    assert site.client.labels() == dict.fromkeys(expected, "FRI")
    tab.press("z")
    assert site.client.labels() == expected
    tab.at("#review-which").select_option("all")
    tab.at("#review-who").select_option(label="By alpha")
    expect(tab.at("figcaption:visible")).to_have_text(["FRII"] * 4)


def test_a_deleted_file_can_only_be_skipped_and_its_label_cleared(galaxies, open_tab, tmp_path):
    data = shutil.copytree(galaxies / "test" / "FRI", tmp_path / "data")
    with Site(data, tmp_path / "work", model="mirabest") as site:
        site.client.decide(site.client.add("FRI"), "60.png")
        (data / "60.png").unlink()
        site.restart()
        shutil.rmtree(data)
        tab = open_tab(site.link, "label")
        expect(tab.at("#stage")).to_have_text("This picture cannot be loaded.")
        tab.press("1", "s")
        expect(tab.at(".choice small")).to_have_text(["0", "1"])
        tab.go("Review")
        tab.at("#review-which").select_option(label="Images that are gone (1)")
        tab.settle()
        tab.press("Delete")
        expect(tab.at("#review-which :checked")).to_have_text("Images that are gone (0)")


def test_a_phone_keeps_the_picture_and_its_buttons_in_sight(site, classes, open_tab):
    tab = open_tab(site.link, "finish")
    tab.page.set_viewport_size({"width": 360, "height": 680})
    for view in ("Label", "Find", "Explore"):
        tab.go(view)
        if view != "Label":
            tab.at("figure:visible").last.click()
        for each in (tab.at("#stage"), *tab.at(".choice").all()):
            expect(each).to_be_in_viewport(ratio=0.99)
        assert tab.page.evaluate("document.documentElement.scrollWidth") == 360
