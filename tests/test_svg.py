"""The SVG, as markup and in Chromium."""

import os
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import RECORDING, WICK, output_of, record, run, wait_until
from viewer import write_pprof_of_many_lines

SVG = "{http://www.w3.org/2000/svg}"
FOLDED = "main;parse;lex 30\nmain;draw 49\nmain;parse;parse;lex 20\nmain;tiny_[k] 1\n"


@dataclass
class Box:
    name: str
    details: str
    x: float
    y: float
    width: float
    height: float
    fill: str


def boxes_in(markup):
    boxes = []
    for group in ElementTree.fromstring(markup).iter(SVG + "g"):
        if "data-x" in group.attrib:
            name, details = group.findtext(SVG + "title")[:-1].rsplit(" (", 1)
            rect = group.find(SVG + "rect")
            sizes = [float(rect.get(key)) for key in ("x", "y", "width", "height")]
            boxes.append(Box(name, details, *sizes, rect.get("fill")))
    return boxes


def draw(*options, folded=FOLDED):
    return output_of(WICK, "flame", "-", "-o", "-", *options, input=folded)


def by_name(markup):
    return {box.name: box for box in reversed(boxes_in(markup))}


def test_boxes_have_their_share_of_the_width(recording):
    boxes = by_name(output_of(WICK, "flame", RECORDING, "-o", "-"))
    share = recording.through("plain").total() / recording.info["samples"]
    assert boxes["plain"].width / boxes["all"].width == pytest.approx(share, abs=0.002)
    assert boxes["middle"].y < boxes["plain"].y


def test_options_of_flamegraph_pl():
    options = ["--title", "T<1>", "--subtitle=S&s", "--countname", "bytes", "--hash"]
    markup = draw(*options, "--width", 520, "--height", 30, "--minwidth", 6)
    texts = [text.text for text in ElementTree.fromstring(markup).iter(SVG + "text")]
    boxes = by_name(markup)
    assert texts[:2] == ["T<1>", "S&s"] and "tiny" not in boxes
    assert (boxes["all"].width, boxes["all"].y - boxes["main"].y) == (499.5, 30)
    assert boxes["parse"].details == "50 bytes, 50.00%"
    assert "draw" not in by_name(draw("--minwidth", "49.5%"))


def test_inverted_and_reversed():
    boxes = by_name(draw("--inverted"))
    assert boxes["all"].y < boxes["main"].y < boxes["parse"].y
    boxes = by_name(draw("--reverse"))
    assert boxes["lex"].details.startswith("50 ") and boxes["all"].y - boxes["lex"].y == 16


def test_colours():
    plain, blue = by_name(draw()), by_name(draw("--colors", "blue"))
    assert plain["draw"].fill[1:3] > plain["draw"].fill[5:]
    assert plain["tiny"].fill[1:3] < plain["tiny"].fill[5:] and ">kernel<" in draw()
    assert all(box.fill[1:3] < box.fill[5:] for box in blue.values())


def test_flamechart_keeps_the_order_of_lines():
    boxes = boxes_in(draw("--flamechart"))
    row = sorted((box.x, box.name) for box in boxes if box.name in ("parse", "draw"))
    assert [name for _, name in row] == ["parse", "draw", "parse", "parse"]
    assert [box.details for box in boxes if box.name == "main"] == ["100 samples, 100%"]
    result = run(WICK, "flame", "--chart", "-", input=FOLDED)
    assert result.returncode == 1 and "folded stacks have no times" in result.stderr


def test_pprof_keeps_a_function_whose_lines_are_each_too_narrow():
    path = write_pprof_of_many_lines()
    boxes = by_name(output_of(WICK, "flame", path, "-o", "-", "--minwidth=5%"))
    assert boxes["spread"].details == "100 samples, 100%"
    boxes = by_name(output_of(WICK, "flame", path, "-o", "-", "--flamechart"))
    assert boxes["spread"].details == "100 ms, 100%"


def test_chart_is_in_time_order_with_a_track_for_each_thread(build):
    record("sh", "-c", f"{build('waits.c')} phases; :", options=["-e", "wall"])
    boxes = boxes_in(output_of(WICK, "flame", "--chart", "-o", "-"))
    wide = sorted((box.x, box.name) for box in boxes if box.width > 20)
    steps = [name for _, name in wide if name in ("long_nap", "work", "short_naps")]
    assert [step for step, last in zip(steps, [None] + steps) if step != last] == [
        "long_nap",
        "work",
        "short_naps",
    ] * 3
    assert len({box.y for box in boxes if box.name.startswith(("sh-", "waits-"))}) == 2


def test_empty_picture_says_why():
    markup = output_of(WICK, "flame", RECORDING, "--focus", "no such", "-o", "-")
    assert not boxes_in(markup) and "This profile has no samples" in markup


def test_open_hands_the_file_to_the_desktop():
    Path("xdg-open").write_text('#!/bin/sh\necho "$1" >opening; mv opening opened\n')
    Path("xdg-open").chmod(0o755)
    env = {"PATH": f"{Path().absolute()}:{os.environ['PATH']}"}
    output_of(WICK, "flame", RECORDING, "--open", env=env)
    wait_until(Path("opened").exists)
    assert Path("opened").read_text() == f"{Path('flame.html').absolute()}\n"


def test_zoom_and_search_in_a_browser(browser):
    hostile = "]]></script><img src=x onerror=alert(1)>&amp"
    Path("out.svg").write_text(draw(folded=FOLDED.replace("draw", hostile)))
    browser.get(Path("out.svg").resolve().as_uri())

    def find(selector):
        return browser.find_element("css selector", selector)

    def width(selector):
        return float(find(selector + " rect").get_attribute("width"))

    drawing, parsing = '[data-x="0 49"]', '[data-x="49 50"]'
    find(parsing).click()
    assert width(parsing) > 1170 and not find(drawing).is_displayed()
    assert width('[data-x="79 20"]') == pytest.approx(1180 * 0.4, abs=1)
    find("#reset").click()
    assert width(parsing) == pytest.approx(590, abs=1) and find(drawing + " text").text == hostile

    find("#search").click()
    find("#search").send_keys("^(parse|lex)$")
    assert find("#details").text == "Matched: 50.00% of the whole profile"
    assert browser.get_log("browser") == []
