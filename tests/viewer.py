"""Drives the page as a reader does, and makes the profile that most of its tests use."""

import sys
from pathlib import Path

from harness import ROOT, WICK, output_of, wait_until
from selenium import webdriver
from selenium.webdriver.support.select import Select

sys.path.append(str(ROOT / "bench"))

from synthetic import CUT, GENERATED, KERNEL, WAIT, Frame, Recorder  # noqa: E402

MS = 1_000_000
ROW = 18
PARSE = "bool json::Reader<char>::parse(std::vector<int, std::allocator<int> > const&) const"


def write_known_profile():
    """A second of `wall`, with a few page faults. In milliseconds:

    server, 10   parses until 300, sleeps until 800, and then recurses
    worker, 11   copies until 400
    sh, 20       becomes `script` at 50 and ends at 100. Its stacks are cut
    """
    source = Path("reader.cpp").resolve()
    source.write_text("".join(f"\tstep({line}); // </script>\n" for line in range(1, 41)))
    main, walk, visit = Frame("main"), Frame("walk"), Frame("visit")
    parse, call = (Frame(PARSE, file=str(source), line=line) for line in (5, 20))
    cut = Frame("[truncated: no unwind info]", "no unwind info", CUT)
    jitted = [cut, Frame("jitted", "[jit]", GENERATED)]
    asleep = [Frame("schedule", "[kernel]", KERNEL), Frame("[sleeping]", "sleeping", WAIT)]

    recorder = Recorder()
    wall, faults = recorder.event("wall"), recorder.event("page-faults", "faults")
    server = recorder.thread(10, 10, "server", "server")
    worker = recorder.thread(10, 11, "worker", "server")
    for thread, start, end, frames in [
        (server, 800, 1000, [main, walk, visit, walk, visit, walk]),
        (worker, 0, 400, [Frame("work"), Frame("memcpy", "/lib/libc.so.6")]),
        (server, 0, 200, [main, parse]),
        (server, 200, 300, [main, Frame("peek", file=str(source), line=30, inlined_into=call)]),
        (recorder.thread(20, 20, "sh", "sh"), 0, 50, jitted),
        (recorder.thread(20, 20, "script", "script"), 50, 100, jitted),
    ]:
        for time in range(start, end):
            recorder.sample(time * MS, MS, recorder.stack(frames), thread, wall)
    recorder.sample(300 * MS, 500 * MS, recorder.stack([main, Frame("nap"), *asleep]), server, wall)
    for time in range(50, 650, 100):
        recorder.sample(time * MS, 10, recorder.stack([main, Frame("touch")]), server, faults)
    recorder.write("known.wick", "./server", 1000 * MS, lost=7)
    return "known.wick"


def write_pprof_of_many_lines():
    """A millisecond at each of a hundred lines of one function."""
    recorder = Recorder()
    thread, event = recorder.thread(1, 1, "program", "program"), recorder.event("cpu")
    for line in range(1, 101):
        stack = recorder.stack([Frame("main"), Frame("spread", file="spread.c", line=line)])
        recorder.sample(line * MS, MS, stack, thread, event)
    recorder.write("lines.wick", "./program", 1000 * MS)
    output_of(WICK, "export", "-fpprof", "-o", "lines.pprof", "lines.wick")
    return "lines.pprof"


def write_folded(text):
    Path("stacks.folded").write_bytes(text if isinstance(text, bytes) else text.encode())
    return "stacks.folded"


class Page:
    """Places are shares of an element's width, and rows count from the root or the chart's axis."""

    def __init__(self, browser, *arguments, fragment=""):
        output_of(WICK, "flame", *arguments)
        self.browser = browser
        self.open(Path("flame.html").resolve().as_uri() + fragment)

    def open(self, url):
        self.actions().reset_actions()  # or a click could pass for the second of two
        self.browser.get("about:blank")
        self.browser.get(url)
        self.settle()

    def script(self, source, *arguments):
        return self.browser.execute_script(source, *arguments)

    def settle(self):
        wait_until(lambda: self.script("return document.body.ariaBusy") == "false")
        assert self.browser.get_log("browser") == []

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def text(self, selector):
        return self.find(selector).text

    def rows(self, selector):
        cells = "(row) => [...row.cells].map((cell) => cell.textContent)"
        return self.script(f"return [...document.querySelectorAll('{selector} tr')].map({cells})")

    def actions(self):
        return webdriver.ActionChains(self.browser, 0)

    def perform(self, actions):
        actions.perform()
        self.settle()

    def press(self, *keys):
        self.perform(self.actions().send_keys(*keys))

    def push(self, label):
        self.browser.find_element("xpath", f"//button[starts-with(., '{label}')]").click()
        self.settle()

    def pick(self, picker, label):
        Select(self.find(picker)).select_by_visible_text(label)
        self.settle()

    def go(self, steps):
        before = self.browser.current_url
        self.script(f"history.go({steps})")
        wait_until(lambda: self.browser.current_url != before)
        self.settle()

    def spot(self, share, row):
        """In the canvas."""
        width, height, grows_down = self.script(
            """const { width, height } = document.querySelector('#stage canvas');
            const pressed = [...document.querySelectorAll('[aria-pressed=true]')];
            return [width, height, pressed.some((each) => /Inverted|chart/.test(each.innerText))]"""
        )
        distance = ROW * row + ROW // 2
        return int(share * width), distance if grows_down else height - distance

    def over(self, share, row):
        corner, (x, y) = self.find("#stage canvas").location, self.spot(share, row)
        actions = self.actions()
        actions.w3c_actions.pointer_action.move_to_location(corner["x"] + x, corner["y"] + y)
        return actions

    def tooltip(self, share, row):
        self.over(share, row).perform()
        return self.text("#tooltip").splitlines()

    def name_at(self, share, row):
        return next(iter(self.tooltip(share, row)), None)

    def stack_at(self, share, first_row=1):
        name = self.name_at(share, first_row)
        return [name, *self.stack_at(share, first_row + 1)] if name else []

    def click(self, share, row):
        self.perform(self.over(share, row).click())

    def colour_at(self, share, row):
        x, y = self.spot(share, row)
        copy = "const copy = new OffscreenCanvas(1, 1).getContext('2d');"
        draw = f"copy.drawImage(document.querySelector('#stage canvas'), {-x}, {7 - y});"
        return tuple(self.script(f"{copy} {draw} return [...copy.getImageData(0, 0, 1, 1).data]"))

    def drag(self, selector, start, end):
        element = self.find(selector)
        width = element.size["width"]
        actions = self.actions().move_to_element_with_offset(element, (start - 0.5) * width, 0)
        self.perform(actions.click_and_hold().move_by_offset((end - start) * width, 0).release())

    def scroll_to_end(self):
        """Waits for a frame, which is when the page hears of it."""
        scroll = "document.querySelector('#stage').scrollTop = 1e6"
        self.browser.execute_async_script(f"{scroll}; requestAnimationFrame(arguments[0])")

    def state(self, key):
        return self.script(f"return new URLSearchParams(location.hash.slice(1)).get('{key}')")

    def span(self, key):
        return [float(number) for number in self.state(key).split("_")]
