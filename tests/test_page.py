"""The page's views and controls, in Chromium."""

from pathlib import Path

import pytest
from harness import wait_until
from selenium.webdriver import Keys
from viewer import MS, PARSE, Page, write_known_profile

ALL = "1.50 s, 1,001 samples"
RECURSION = ["walk", "visit", "walk", "visit", "walk"]


@pytest.fixture
def page(browser):
    return Page(browser, write_known_profile())


def test_graph_has_the_heaviest_first_and_tells_time_from_samples(page):
    assert page.text("#amount") == ALL
    assert page.stack_at(0.1) == ["server", "main", "nap", "schedule", "[sleeping]"]
    assert page.stack_at(0.6) == ["server", "main", *RECURSION]
    assert page.tooltip(0.4, 3) == [
        PARSE,
        f"{Path.cwd()}/reader.cpp:5",
        "program · /bin/program",
        "Total 300 ms 300 samples 20.00% of all time",
        "Self 200 ms 200 samples 13.33%",
        "30.00% of main",
    ]
    assert "Total 500 ms 1 sample 33.33% of all time" in page.tooltip(0.1, 5)


def test_whole_stacks_and_losses_are_in_plain_sight(page):
    assert "93.33% whole stacks, 7 lost" in page.text("#headline")
    page.find("#headline").click()
    assert "100 truncated: no unwind info" in page.text("#notes")


def test_click_zooms_and_back_returns(page):
    page.click(0.6, 3)
    assert [page.name_at(share, 4) for share in (0.02, 0.98)] == ["visit", "visit"]
    assert page.text("#chips") == "Zoom: walk"
    page.go(-1)
    assert page.name_at(0.02, 4) == "schedule" and page.text("#chips") == ""
    page.go(1)
    page.open(page.browser.current_url)
    assert page.name_at(0.02, 4) == "visit"
    page.push("Zoom: walk")
    assert page.name_at(0.02, 4) == "schedule"


def test_wheel_zooms_about_the_pointer_and_a_drag_pans(page):
    corner, (x, y) = page.find("#stage canvas").location, page.spot(0.5, 3)
    wheel = {"type": "mouseWheel", "x": corner["x"] + x, "y": corner["y"] + y, "modifiers": 2}
    page.browser.execute_cdp_cmd("Input.dispatchMouseEvent", {**wheel, "deltaX": 0, "deltaY": -120})
    wait_until(lambda: page.state("window"))
    start, end = page.span("window")
    assert 0 < start and start + end == pytest.approx(1, abs=0.01)
    page.drag("#stage canvas", 0.5, 0.4)
    assert page.span("window")[0] == pytest.approx(start + 0.1 * (end - start), abs=0.01)
    assert page.state("zoom") is None


def test_inverted_and_bottom_up(page):
    page.push("Inverted")
    assert page.stack_at(0.8) == ["worker", "work", "memcpy"]
    page.push("Bottom-up")
    assert page.stack_at(0.1) == ["[sleeping]", "schedule", "nap", "main", "server"]
    assert "Self 400 ms 400 samples 26.67% of all time" in page.tooltip(0.5, 1)


def test_chart_has_a_track_for_each_thread_in_order_of_time(page):
    page.push("Flame chart")
    assert [page.name_at(share, 3) for share in (0.1, 0.5, 0.9)] == [PARSE, "nap", "walk"]
    assert "From 0.200 s to 0.300 s, 100 ms long" in page.tooltip(0.25, 4)
    assert "This run 1.00 s 501 samples 66.67% of all time" in page.tooltip(0.5, 2)
    assert page.stack_at(0.39, 10) == ["work", "memcpy"] and page.name_at(0.41, 10) is None
    assert "This run 100 ms 100 samples 6.67% of all time" in page.tooltip(0.02, 15)
    page.click(0.9, 3)
    assert page.span("range") == [800 * MS, 1000 * MS]
    page.push("Flame graph")
    assert page.stack_at(0.02) == ["server", "main", *RECURSION]


def test_dragging_on_the_timeline_selects_for_every_view(page):
    page.drag("#timeline", 0.7, 0.5)
    start, end = page.span("range")
    assert (start, end) == pytest.approx((500 * MS, 700 * MS), abs=3 * MS)
    length = f"{(end - start) / MS:.0f} ms"
    assert page.text("#amount") == f"Selected: {length}, 1 sample"
    assert page.name_at(0.98, 5) == "[sleeping]"
    page.push("Functions")
    assert page.rows("#table tbody")[0][:3] == ["100%", length, "1"]
    page.drag("#timeline .grip", 0.5, 1.0)
    assert page.span("range") == pytest.approx([600 * MS, 800 * MS], abs=5 * MS)
    page.perform(page.actions().click(page.find("#timeline")))
    assert page.text("#amount") == ALL


def test_pickers(page):
    page.pick("#process", "script 20")
    assert page.text("#amount") == "Selected: 100 ms, 100 samples"
    page.pick("#process", "All 2 processes")
    assert "sh → script 20" in page.text("#thread")
    page.pick("#thread", "worker 11")
    assert page.stack_at(0.02) == ["worker", "work", "memcpy"]
    page.pick("#event", "page-faults")
    assert page.text("#amount") == "60 faults, 6 samples"
    page.open(page.browser.current_url + f"&range={100 * MS}_{300 * MS}")
    assert page.text("#amount") == "Selected: 20 faults, 2 samples"


def test_search_counts_a_sample_once_and_says_of_what(page):
    plain = [page.colour_at(share, 3) for share in (0.1, 0.6)]
    page.press("/", "^(walk|visit|memcpy)$", Keys.ENTER)
    assert page.text("#matched") == "40.00% of all time matched (600 ms, 600 samples)"
    assert page.colour_at(0.1, 3) != plain[0] and page.colour_at(0.6, 3) == plain[1]
    page.click(0.1, 2)
    assert page.text("#matched").endswith(", and 20.00% of the zoomed frame")
    page.pick("#process", "server 10")
    assert page.text("#matched").startswith("42.86% of the selection matched")
    page.find("#search").send_keys("(")
    assert page.text("#matched") == "Not a regular expression"


def test_focus_hide_and_drop(page):
    page.press("t")
    page.perform(page.over(0.6, 3).send_keys("f"))
    assert page.stack_at(0.02) == RECURSION[1:]
    assert page.text("#amount") == "Selected: 200 ms, 200 samples"
    page.push("Focus: visit")
    page.perform(page.over(0.6, 3).send_keys("h"))
    assert page.stack_at(0.6) == ["main", "walk", "walk", "walk"] and page.text("#amount") == ALL
    page.click(0.1, 4)
    page.push("Drop")
    assert page.text("#amount") == "Selected: 1.00 s, 1,000 samples"


def test_recursion_folds_and_inlined_frames_go(page):
    assert page.stack_at(0.35) == ["server", "main", PARSE, "peek"]
    page.push("Fold recursion")
    page.push("Inlined")
    assert page.stack_at(0.6) == ["server", "main", "walk"]
    assert page.stack_at(0.35) == ["server", "main", PARSE]
    assert "Self 300 ms 300 samples 20.00%" in page.tooltip(0.35, 3)


def test_table_sorts_and_shows_callers_and_callees(page):
    page.push("Functions")
    rows = page.rows("#table tbody")
    assert [row[6] for row in rows[:4]] == ["[sleeping]", "memcpy", "json::Reader::parse", "walk"]
    assert rows[2][7:] == ["program", "reader.cpp:5"]
    assert rows[3][:6] == ["13.33%", "200 ms", "200"] * 2
    page.push("total")
    assert page.rows("#table tbody")[0][3:7] == ["66.67%", "1.00 s", "501", "main"]
    page.push("function")
    page.push("function")
    page.press(Keys.DOWN, Keys.DOWN)
    assert page.text("#function .name") == "walk"
    whole = ["100%", "200 ms"]
    assert sorted(page.rows("#callers")) == [[*whole, "main"], [*whole, "visit"]]
    page.perform(page.actions().click(page.find("#callees tr")))
    assert page.text("#function .name") == "visit"


def test_keyboard_alone(page):
    page.press(Keys.UP, Keys.UP, Keys.RIGHT, Keys.UP)
    assert page.text("#tooltip .name") == "work"
    page.press(Keys.ENTER, Keys.UP)
    assert page.text("#chips") == "Zoom: work" and page.text("#tooltip .name") == "memcpy"
    page.press(Keys.ESCAPE, "w", "a")
    assert page.span("window") == pytest.approx([1 / 30, 21 / 30])
    page.press("0", "]", "]")
    assert page.span("range") == [100 * MS, 200 * MS]
    page.press("?")
    assert "Search by regular expression" in page.text("#help")
    page.press(Keys.ESCAPE, "3")
    assert not page.find("#help").is_displayed() and page.state("view") == "chart"


def test_each_kind_has_a_colour_in_light_and_in_dark(page):
    kinds = ["program", "library", "inlined", "kernel", "JIT", "waiting", "truncated"]
    assert page.text("#legend").split() == kinds
    places = [(0.3, 2), (0.9, 3), (0.39, 4), (0.3, 4), (0.96, 3), (0.3, 5), (0.96, 2)]

    def looks():
        paper = page.find("body").value_of_css_property("background-color")
        return {paper, *(page.colour_at(*place) for place in places)}

    light = looks()
    dark_system = {"features": [{"name": "prefers-color-scheme", "value": "dark"}]}
    page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", dark_system)
    try:
        wait_until(lambda: not looks() & light)
        assert len(looks()) == len(light) == len(places) + 1
        page.press("l")
        assert looks() == light
    finally:
        page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []})


def test_nonsense_in_the_fragment_is_ignored(browser):
    nonsense = "#view=x&event=9&thread=5&range=9_1&zoom=99_x&window=1&focus=1e9&hidden=-1&sort=%"
    page = Page(browser, write_known_profile(), fragment=nonsense)
    assert page.text("#amount") == ALL and page.text("#chips") == ""
