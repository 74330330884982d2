"""The page, in Chromium."""

import re
import shutil
from pathlib import Path

from harness import MAIN, RECORDING, WICK, needs_root, output_of, record
from selenium import webdriver


class Page:
    def __init__(self, browser, path):
        output_of(WICK, "flame", path)
        browser.get(Path("flame.html").resolve().as_uri())
        self.browser = browser

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def point(self, share, depth):
        """Moves to a box, and gives the chain of actions for a click."""
        canvas = self.find("canvas")
        x = (share - 0.5) * canvas.size["width"]
        y = canvas.size["height"] / 2 - 18 * depth - 9
        actions = webdriver.ActionChains(self.browser, 0)
        actions.move_to_element_with_offset(canvas, int(x), int(y)).perform()
        return actions

    def name_at(self, share, depth):
        self.point(share, depth)
        return self.find("footer b").text


def test_page_zooms_and_searches(browser, recording):
    page = Page(browser, RECORDING)
    assert f"{recording.info['samples']:,} samples" in page.find("#headline").text
    assert page.name_at(0.5, 0) == "all"
    share = next(x / 20 for x in range(19, 0, -1) if page.name_at(x / 20, 6) == "plain")
    page.point(share, 6).click().perform()
    assert [page.name_at(x, 7) for x in (0.02, 0.98)] == ["middle", "middle"]
    page.find("#reset").click()
    assert page.name_at(0.02, 7) != "middle"

    page.find("#search").send_keys("^(recurse|burn)$")
    assert page.find("#matched").text.startswith(f"{recording.count(';(recurse|burn)')} samples")
    assert browser.get_log("browser") == []


@needs_root
def test_hostile_names_stay_inert(browser, build):
    hostile = "</script><img src=x onerror=alert(1)><!--\x1b]0;\n"
    shutil.copy(build("tasks.c"), "a<b>&\x1b")
    recording = record("./a<b>&\x1b", "odd_name", hostile)
    name = r'</script>;\x1b\xff&"'
    assert recording.count("^" + re.escape(name.replace(";", ":")) + f";{MAIN};odd_name") > 50
    page = Page(browser, "profile.wick")
    assert page.name_at(0.5, 1) == name and "<img src=x" in page.find("h1").text
    assert browser.get_log("browser") == []


@needs_root
def test_profile_without_samples(browser):
    assert record("true", options=["-F", 1]).info["samples"] == 0
    assert output_of(WICK, "report").startswith("0 samples")
    assert Page(browser, "profile.wick").find("footer").text == "This profile has no samples."
