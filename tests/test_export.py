"""Each format that wick writes, read by the tool that it is for."""

import json
import os
import re
from collections import Counter
from pathlib import Path

import pytest
from harness import PROGRAMS, RECORDING, ROOT, WICK, Recording, output_of, values, wait_until
from viewer import write_known_profile

MODULES = ROOT / "node_modules"
AWKWARD = 'main;quote"\\ </script>\x7f 3\nmain;na\u00efve 5\nmain 2\n'


def export(format, source=RECORDING, *options):
    output_of(WICK, "export", "-f", format, "-o", f"out.{format}", *options, source)
    return os.path.abspath(f"out.{format}")


def own_nanoseconds():
    times = Counter()
    for stack, time in values(RECORDING).stacks.items():
        times[stack.rsplit(";", 1)[1].removesuffix("_[k]")] += time
    return times


def pprof(*options):
    return output_of("go", "tool", "pprof", "-symbolize=none", *options)


def test_pprof_has_the_same_times():
    rows = pprof("-top", "-unit=ns", "-nodefraction=0", export("pprof")).split("cum%\n")[1]
    flat = {row.split(None, 5)[5]: int(row.split()[0].rstrip("ns")) for row in rows.splitlines()}
    assert +Counter(flat) == own_nanoseconds()


def test_pprof_has_mappings_inlines_lines_and_labels():
    assert re.search(r"/libc.so.6 [0-9a-f]{40}", pprof("-raw", export("pprof")))
    write_known_profile()
    path = export("pprof", "known.wick")
    assert re.search(r"100ms .* peek \S*reader.cpp:30 \(inline\)", pprof("-top", "-lines", path))
    assert "Showing nodes accounting for 400ms" in pprof("-top", "-tagfocus=thread=worker", path)


def test_pprof_is_of_the_program_that_the_filters_keep():
    sample = "{0} 1 1.0: cycles:\n\t1100 f (/lib/libc.so)\n\t1200 in_{0} (/bin/{0})\n\n"
    Path("in").write_text(sample.format("other") + sample.format("kept"))
    path = export("pprof", "in", "--focus=in_kept")
    assert "File: kept" in pprof("-top", path) and "other" not in pprof("-raw", path)


def test_options_of_folded_stacks():
    known = write_known_profile()
    assert values(known, "--inline").count(";peek$") == 100_000_000
    assert values(known, "--srcline").count(r"cpp:20;peek:\S+/reader.cpp:30$") == 100_000_000
    assert values(known, "--no-inline").count("::parse.*const$") == 300_000_000
    assert values(known, "--event-filter=page-faults").stacks == {"server;main;touch": 60}
    Path("in").write_text("app 1 1.0: cycles:\n\t7f10 [unknown] (/lib/libz.so)\n")
    assert values("in", "--addrs").stacks == {"app;[libz.so <7f10>]": 1}


@pytest.mark.parametrize("format", ["pprof", "wick"])
def test_round_trip(format):
    path = export(format)
    assert values(path, "--tid").stacks == values(RECORDING, "--tid").stacks
    assert Recording.read(path).stacks == Recording.read(RECORDING).stacks


def test_an_exported_recording_has_only_what_the_filters_keep():
    path = export("wick", RECORDING, "--focus", "^middle$")
    assert values(path).stacks == values(RECORDING, "--focus", "^middle$").stacks != {}
    assert "wait_for_signal" not in output_of(WICK, "report", path)


def test_speedscope(browser_with_webgl):
    browser = browser_with_webgl
    browser.get((MODULES / "speedscope/dist/release/index.html").as_uri())
    wait_until(lambda: browser.find_elements("css selector", "input[type=file]"))
    path = export("speedscope", RECORDING, "--thread=808")
    browser.find_element("css selector", "input[type=file]").send_keys(path)
    body = browser.find_element("tag name", "body")
    wait_until(lambda: "Sandwich" in body.text)
    body.send_keys("3")
    wait_until(lambda: "chacha_permute" in body.text)
    expected = values(RECORDING, "--thread=808").count(r";chacha_permute_\[k\]$") / 1e6
    assert re.search(rf"\s{expected:.2f}ms \(\S+\)\s+chacha_permute", body.text), body.text


def test_firefox_profiler():
    env = {**os.environ, "PROFILER_CLI_NO_SYMBOLICATE": "1", "PROFILER_CLI_SESSION_DIR": "session"}

    def ask(*words):
        return output_of(MODULES / ".bin/profiler-cli", *words, env=env)

    ask("load", export("firefox"))
    try:
        found = Counter()
        for thread in re.findall(r"^[* ] (t-\d+)", ask("thread", "list"), re.MULTILINE):
            listing = ask("thread", "functions", "--thread", thread, "--json")
            for function in json.loads(listing)["functions"]:
                found[function["name"]] += function["selfSamples"] * 1e6
    finally:
        ask("stop")
    assert dict(+found) == pytest.approx(dict(own_nanoseconds()))


def test_chrome_devtools():
    found = json.loads(output_of("node", PROGRAMS / "read_trace.mjs", export("chrome")))
    for name, time in own_nanoseconds().most_common(3):
        assert found[name] * 1000 == pytest.approx(time, rel=0.05)


@pytest.mark.parametrize("format", ["speedscope", "firefox", "chrome"])
def test_names_survive_json_from_input_without_times(format):
    Path("in").write_text(AWKWARD)
    text = repr(json.loads(Path(export(format, "in")).read_text()))
    assert "na\u00efve" in text and 'quote"\\\\ </script>' in text
