"""Both flows in Chromium, on real FITS files and real aerial images."""

import os
import shlex
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from rgkeras.tables.files import read_table
from tests.servers import running

MARKUP = "<img src=x onerror=alert(1)>"
# Left alone, Chromium looks up its maker's services.
NO_LOOKUPS = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
expect.set_options(timeout=30_000)


@contextmanager
def page_of(*arguments):
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with running("label", *arguments) as (_, link), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=[NO_LOOKUPS])
        page, faults = browser.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda r: "//127.0.0.1:" in r.url or faults.append(r.url))
        page.goto(link)
        yield page
        assert not faults


def download(page, button):
    page.get_by_role("link", name="Finish").click()
    with page.expect_download() as arriving:
        page.get_by_role("button", name=button).click()
    command = shlex.split(page.locator("#command").inner_text())[1:]
    saved = Path(command[command.index("--labels") + 1])
    assert arriving.value.path().read_bytes() == saved.read_bytes()
    return read_table(saved), command


def find(page, example, is_wanted, rounds):
    page.locator("#upload").set_input_files(example)
    expect(page.locator("#found figure")).to_have_count(1)
    decided = {}
    for _ in range(rounds):
        for _ in range(5):
            name = page.locator("#name").inner_text()
            assert name not in decided
            decided[name] = is_wanted(name)
            page.keyboard.press("a" if decided[name] else "d")
            expect(page.locator("#name")).not_to_have_text(name)
        page.keyboard.press("Enter")
        expect(page.locator("#grid :is(.approved, .declined)")).to_have_count(0)
    page.keyboard.press("z")
    expect(page.locator("#name")).to_have_text(name)
    page.reload()
    del decided[name]
    approved = sum(decided.values())
    expect(page.locator("#find-status")).to_contain_text(
        f"{approved} approved and {len(decided) - approved} declined"
    )
    table, command = download(page, "The search")
    assert dict(zip(table["id"], table["label"] == "found", strict=True)) == decided
    return decided, command


def label(page, names, class_of, count):
    page.get_by_role("link", name="Label").click()
    for at, name in enumerate(names):
        page.get_by_placeholder("New class").fill(name)
        page.keyboard.press("Enter")
        expect(page.locator("#classes .class")).to_have_count(at + 1)
    decided = {}
    for _ in range(count):
        name = page.locator("#name").inner_text()
        page.keyboard.press("s")
        expect(page.locator("#name")).not_to_have_text(name)
        page.keyboard.press("z")
        expect(page.locator("#name")).to_have_text(name)
        page.keyboard.press(str(class_of(name) + 1))
        expect(page.locator("#name")).not_to_have_text(name)
        decided[name] = names[class_of(name)]
    page.reload()
    expect(page.locator("#decided figure")).to_have_count(count)
    page.locator("#decided figure").first.click()
    expect(page.locator("#classes .current span")).to_have_text(decided[name])
    page.keyboard.press("1")
    decided[name] = names[0]
    expect(page.locator("#label-status")).to_have_text("Which class is this?")
    page.once("dialog", lambda dialog: dialog.accept("renamed"))
    page.locator("#classes .rename").last.click()
    expect(page.locator("#classes .class span")).to_have_text([*names[:-1], "renamed"])
    assert not page.locator("#classes img, figcaption img").count()
    table, command = download(page, "The labels")
    expected = {key: "renamed" if value == names[-1] else value for key, value in decided.items()}
    assert dict(zip(table["id"], table["label"], strict=True)) == expected
    assert set(table["picked"]) == {"random", "suggested"}
    return command


def test_fits_files(real_data, radio_featuriser, tmp_path, cli):
    data = real_data / "mirabest_fits"
    with page_of(data, "--model", radio_featuriser, "--out", tmp_path) as page:
        find(page, max(data.iterdir()), lambda name: name[0] == "2", rounds=2)
        command = label(page, [MARKUP, "=1+1", "other"], lambda name: int(name[0] != "1"), 12)
    assert "--from" in command and "Trained on 12 labels" in cli(*command)


def test_aerial_images_from_nothing(real_data, tmp_path, cli):
    classes, source = ["beach", "forest", "harbor"], real_data / "UCMerced_LandUse" / "Images"
    (data := tmp_path / "archive").mkdir()
    for path in (path for name in classes for path in sorted((source / name).iterdir())[:15]):
        shutil.copy(path, data)
    with page_of(data, "--out", tmp_path / "work") as page:
        example = max((source / "harbor").iterdir())
        decided, command = find(page, example, lambda name: name.startswith("harbor"), rounds=4)
        label(page, classes, lambda name: classes.index(name[:-6]), 11)
    assert sum(decided.values()) >= 14
    assert "Trained on 19 labels" in cli(*command)
