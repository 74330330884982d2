"""The page beside speedscope, in headless Chromium, on samples that are made up for both."""

import json
import os
import random
import tarfile
from pathlib import Path
from statistics import median
from typing import Any, Iterator

from common import WICK, Row, megabytes, run, times
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from synthetic import Frame, Recorder

SPEEDSCOPE = "speedscope@1.25.0"
PERIOD = 1_000_000
FUNCTIONS = 5000
ROUNDS = 3

Stack = tuple[int, ...]

# Both viewers label their boxes on a canvas, so the first label of `main` shows that one has drawn.
WATCH = """
addEventListener("change", () => (window.began = performance.now()), true);
window.labelled = new Promise((resolve) => {
  const prototype = CanvasRenderingContext2D.prototype, fillText = prototype.fillText;
  prototype.fillText = function (text, x, y) {
    fillText.call(this, text, x, y);
    if (text === "main") {
      prototype.fillText = fillText;
      resolve(performance.now());
    }
  };
});
window.afterFrame = () => new Promise((resolve) => {
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = () => resolve(performance.now());
  port2.postMessage(0);
});
window.painted = labelled.then(() => new Promise(requestAnimationFrame)).then(afterFrame);
"""

# Each zoom starts with a frame, as input does, and ends when that frame has been painted.
ZOOM = """
const [places, isDeep, done] = arguments;
const canvas = document.querySelector("#stage canvas"), box = canvas.getBoundingClientRect();
async function time(target, event) {
  await new Promise((resolve) => setTimeout(resolve, 400));
  await new Promise(requestAnimationFrame);
  const began = performance.now();
  target.dispatchEvent(event);
  return (await afterFrame()) - began;
}
(async () => {
  const spans = [];
  for (const [x, y] of places) {
    if (isDeep) document.querySelector("#stage").scrollTop = 0;
    const place = { clientX: box.left + x * box.width, clientY: box.top + y * box.height };
    const zoomIn = await time(canvas, new MouseEvent("click", place));
    if (/zoom|range/.test(location.hash)) {
      const escape = new KeyboardEvent("keydown", { key: "Escape", bubbles: true });
      spans.push(zoomIn, await time(document.body, escape));
    }
  }
  done(spans);
})();
"""


def wander(count: int, depth: int) -> Iterator[Stack]:
    """Stacks of a program that, from one sample to the next, returns a little and calls again."""
    chance = random.Random(1)
    callees = [[chance.randrange(1, FUNCTIONS) for _ in range(4)] for _ in range(FUNCTIONS)]
    stack = [0]
    for _ in range(count):
        del stack[max(len(stack) - int(chance.expovariate(0.25)), 1):]
        for _ in range(depth + chance.randrange(-6, 7) - len(stack)):
            stack.append(callees[stack[-1]][min(int(chance.expovariate(1.9)), 3)])
        yield tuple(stack)


def name_of(function: int) -> str:
    return f"space{function % 40}::Class{function % 300}::call{function}" if function else "main"


def write_page(name: str, stacks: list[Stack]) -> int:
    """Returns the count of distinct stacks."""
    recorder = Recorder()
    frames = [Frame(name_of(function)) for function in range(FUNCTIONS)]
    thread, event = recorder.thread(1, 1, "program", "program"), recorder.event("cpu")
    ids: dict[Stack, int] = {}
    for index, stack in enumerate(stacks):
        ids[stack] = ids.get(stack) or recorder.stack(frames[function] for function in stack)
        recorder.sample(index * PERIOD, PERIOD, ids[stack], thread, event)
    recorder.write(f"{name}.wick", name, len(stacks) * PERIOD)
    run([WICK, "flame", f"{name}.wick", "-o", f"{name}.html"])
    return len(ids)


def write_speedscope(path: str, stacks: list[Stack]) -> None:
    profile = {"type": "sampled", "name": "program", "unit": "milliseconds", "startValue": 0}
    profile |= {"endValue": len(stacks), "samples": stacks, "weights": [1] * len(stacks)}
    content = {
        "$schema": "https://www.speedscope.app/file-format-schema.json",
        "shared": {"frames": [{"name": name_of(function)} for function in range(FUNCTIONS)]},
        "profiles": [profile],
    }
    Path(path).write_text(json.dumps(content, separators=(",", ":")))


def open_browser(page: str, fragment: str = "", needs_webgl: bool = False) -> Any:
    options: Any = webdriver.ChromeOptions()
    options.binary_location = "/usr/bin/chromium"
    flags = ["headless", "disable-background-networking", "disable-component-update"]
    flags += ["enable-unsafe-swiftshader" if needs_webgl else "disable-gpu"]
    for flag in flags + ["window-size=1400,900"] + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument("--" + flag)
    browser = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
    browser.set_script_timeout(600)
    browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": WATCH})
    browser.get(Path(page).resolve().as_uri() + fragment)
    return browser


def first_draw_of_wick(page: str, view: str) -> float:
    with open_browser(page, f"#view={view}") as browser:
        return float(browser.execute_async_script("painted.then(arguments[0])"))


def first_draw_of_speedscope(path: str) -> float:
    """Its own start and its painting, which WebGL makes slow without a GPU, are not counted."""
    with open_browser("package/dist/release/index.html", needs_webgl=True) as browser:
        browser.implicitly_wait(60)
        browser.find_element("css selector", "input[type=file]").send_keys(os.path.abspath(path))
        script = "labelled.then((time) => arguments[0](time - began))"
        return float(browser.execute_async_script(script))


def zooms(page: str, view: str, is_deep: bool = False) -> str:
    places = [(0.03 + 0.047 * step, 0.15 + 0.07 * (step * 3 % 10)) for step in range(20)]
    with open_browser(page, f"#view={view}") as browser:
        spans = sorted(browser.execute_async_script(ZOOM, places, is_deep))
    return f"{median(spans):.1f} ms; {spans[-1]:.1f} ms"


def measure() -> Iterator[Row]:
    with tarfile.open(run(["npm", "pack", "--silent", SPEEDSCOPE]).strip()) as package:
        package.extractall()
    stacks = list(wander(1_000_000, 24))
    distinct = write_page("million", stacks)
    write_speedscope("million.json", stacks)
    write_page("deep", list(wander(2000, 4000)))
    del stacks

    peer_size, size = (os.path.getsize(f"million.{kind}") for kind in ("json", "html"))
    figure = f"file for a million samples of {distinct:,} stacks"
    yield Row(figure, megabytes(peer_size), megabytes(size), times(peer_size, size))
    peer = median(first_draw_of_speedscope("million.json") for _ in range(ROUNDS))
    for view in "graph", "chart":
        own = median(first_draw_of_wick("million.html", view) for _ in range(ROUNDS))
        yield Row(f"first draw, as a {view}", f"{peer:.0f} ms", f"{own:.0f} ms", times(peer, own))
    for view in "graph", "chart":
        yield Row(f"a zoom of that {view}: median; slowest", "", zooms("million.html", view))
    own = median(first_draw_of_wick("deep.html", "graph") for _ in range(ROUNDS))
    yield Row("first draw of stacks 4,000 deep", "", f"{own:.0f} ms")
    yield Row("a zoom at their top: median; slowest", "", zooms("deep.html", "graph", True))
