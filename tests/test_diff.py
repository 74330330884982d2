"""wick diff."""

import random
from collections import Counter
from pathlib import Path

import pytest
from harness import RECORDING, WICK, output_of, record, run
from test_svg import by_name

BEFORE = {"main;steady": 4000, "main;slower": 1000, "main;gone": 1000, "main;faster": 4000}
AFTER = {"main;steady": 4030, "main;slower": 3000, "main;fresh": 970, "main;faster": 2000}


def diff(before, after, *options):
    for name, stacks in ("before", before), ("after", after):
        Path(name).write_text("".join(f"{stack} {count}\n" for stack, count in stacks.items()))
    return run(WICK, "diff", "before", "after", *options)


def rows(result):
    lines = [line.split() for line in result.stdout.splitlines() if line.lstrip()[:1] in "+-"]
    return {words[-1]: words[:-1] for words in lines if words}


def doubled(stacks):
    return {stack: 2 * count for stack, count in stacks.items()}


def test_table_of_shares():
    assert rows(diff(BEFORE, doubled(AFTER))) == {
        "slower": ["+20.00%", "10.00%", "30.00%", "+20.00%", "grew"],
        "faster": ["-20.00%", "40.00%", "20.00%", "-20.00%", "shrank"],
        "gone": ["-10.00%", "10.00%", "0%", "-10.00%", "vanished"],
        "fresh": ["+9.70%", "0%", "9.70%", "+9.70%", "new"],
        "steady": ["+0.30%", "40.00%", "40.30%", "+0.30%", "noise"],
    }


def test_absolute_sees_what_shares_do_not():
    assert "No function has changed" in diff(BEFORE, doubled(BEFORE)).stdout
    absolute = rows(diff(BEFORE, doubled(BEFORE), "--absolute"))
    assert absolute["main"] == ["+0", "0", "0", "+10,000", "grew"]


def test_recursion_counts_once():
    result = diff({"f;f;f": 500, "g": 500}, {"f;f;f;f": 800, "g": 200})
    assert rows(result)["f"][3] == "+30.00%"


@pytest.mark.parametrize("options", [[], ["--absolute"]])
def test_two_draws_from_one_program_are_noise(options):
    generator = random.Random(1)
    stacks, odds = zip(*((f"main;f{rank}", 1 / rank) for rank in range(1, 200)))
    alarms = 0
    for _ in range(10):
        draws = [Counter(generator.choices(stacks, odds, k=5000)) for _ in range(2)]
        alarms += sum(row[-1] != "noise" for row in rows(diff(*draws, *options)).values())
    assert alarms <= 4


def test_fail_above():
    failed = diff(BEFORE, AFTER, "--fail-above", 15)
    assert failed.returncode == 1 and "slower has grown by 20.00%" in failed.stderr and rows(failed)
    assert diff(BEFORE, AFTER, "--fail-above", 25).returncode == 0
    assert diff({"a": 5, "b": 5}, {"a": 8, "b": 2}, "--fail-above", 0).returncode == 0
    assert diff(BEFORE, doubled(BEFORE), "--fail-above", 50, "--absolute").returncode == 1


def test_graph_shows_what_vanished():
    boxes = by_name(diff(BEFORE, AFTER, "-o", "-").stdout)
    assert boxes["gone"].details == "10.00% to 0%, -10.00%"
    assert boxes["gone"].width == pytest.approx(boxes["slower"].width / 3, abs=1)
    assert len({boxes[name].fill for name in ("steady", "slower", "faster", "gone", "fresh")}) == 5
    assert boxes["steady"].fill == boxes["main"].fill


def test_graph_as_a_page(browser):
    assert diff(BEFORE, AFTER, "-o", "diff.html").returncode == 0
    browser.get(Path("diff.html").resolve().as_uri())
    browser.find_element("css selector", "#search").send_keys("er$")
    assert browser.find_element("css selector", "#details").text == "Matched: 2 frames"
    assert browser.get_log("browser") == []


def test_recordings(build):
    record(build("frames.c"), "plain")
    record(build("frames.c"), "deep")
    verdicts = rows(run(WICK, "diff", "profile.wick.old", "profile.wick"))
    assert (verdicts["middle"][-1], verdicts["recurse"][-1]) == ("vanished", "new")
    record("sleep", "0.05", options=["-e", "wall"])
    assert "cannot be compared" in run(WICK, "diff", RECORDING, "profile.wick").stderr
    assert "nothing to compare" in run(WICK, "diff", RECORDING, RECORDING, "--focus=^$").stderr


def test_counts_that_are_nanoseconds_are_not_taken_for_samples():
    before = {f"main;f{rank}": 4000321 * rank for rank in range(1, 12)}
    assert diff(before, {**before, "main;f3": 4000321 * 6}, "--fail-above", 1).returncode == 0
    assert diff(before, {**before, "main;f3": 4000321 * 300}, "--fail-above", 1).returncode == 1


def test_a_recording_and_its_folded_text_are_the_same():
    Path("text").write_text(output_of(WICK, "export", "-f", "folded", RECORDING))
    assert rows(run(WICK, "diff", "--absolute", RECORDING, "text")) == {}
