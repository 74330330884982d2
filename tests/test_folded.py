"""Folded stacks as input."""

import random
import subprocess
from pathlib import Path

import pytest
from harness import RECORDING, WICK, Recording, output_of, run

CLEAN = "main;parse;lex 30\nmain;draw 50\nmain;naïve name 2 15\nmain 5\n"


def refold(content, *options):
    Path("in").write_bytes(content if isinstance(content, bytes) else content.encode())
    return run(WICK, "export", "-f", "folded", *options, "in")


def test_round_trip_of_a_recording(recording):
    folded = output_of(WICK, "export", "-f", "folded", "--kernel", RECORDING)
    assert refold(folded, "--kernel").stdout == folded
    assert Recording.read("in").info["truncated"] == recording.info["truncated"]


def test_lines_in_any_order_add_up():
    generator = random.Random(5)
    names = ["a", "ab", "a b", "b", "abc", "x" * 40]
    lines = [
        (";".join(generator.choices(names, k=generator.randint(1, 5))), generator.randint(1, 99))
        for _ in range(20000)
    ]
    expected = {}
    for stack, count in lines:
        expected[stack] = expected.get(stack, 0) + count
    for order in lines, sorted(lines):
        assert Recording.fold(refold("".join(f"{s} {n}\n" for s, n in order)).stdout) == expected


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        b"\xfe\xff" + CLEAN.encode("utf-16-be"),
        ("# made by hand\n\n" + CLEAN.replace("\n", "  \n\n")).encode(),
        CLEAN.rstrip().replace(" 30", "\t30").encode(),
    ],
)
def test_files_as_they_are_saved(saved):
    expected = refold(CLEAN).stdout
    result = refold(saved)
    assert (result.stdout, result.stderr) == (expected, "") and "naïve name 2 15" in expected


def test_utf16_across_blocks():
    text = "".join(f"main;𝔣{number} 1\n" for number in range(40000))
    assert refold(text.encode("utf-16")).stdout == refold(text).stdout != ""


def test_fractions():
    assert refold("a 2\na;b 0.25\na;b 1.5\n").stdout == "a 2\na;b 1.75\n"


def test_a_bad_line_is_reported_by_number():
    result = refold(CLEAN + "oops\n")
    assert result.stdout == refold(CLEAN).stdout and "line 5 does not end in" in result.stderr


@pytest.mark.parametrize(
    "content, options, message",
    [
        ("Dear reader,\nthis is prose.\n", [], "not folded stacks: line 1"),
        ("a;b 1 2\na;c 3 4\n", [], "every line has two counts"),
        ("a 99999999999999999999999\n", [], "the counts add up to more than"),
        (CLEAN.encode("utf-16-le"), [], "UTF-16 with a byte-order mark"),
        (b"a" * (65 << 20), [], "line 1 is longer than 64 MiB"),
        (CLEAN, ["--time", "1..2"], "folded stacks have no times"),
        (CLEAN, ["--thread", "main"], "use --focus"),
    ],
    ids=range(7),
)
def test_refusals(content, options, message):
    result = refold(content, *options)
    assert (result.returncode, message in result.stderr) == (1, True), result.stderr


@pytest.mark.parametrize("how", ["{} < in", "cat in | {}", "(sleep .5; cat in) | {}", "{} - < in"])
def test_flame_takes_stdin(how):
    Path("in").write_text(CLEAN)
    Path("profile.wick").write_bytes(RECORDING.read_bytes())
    output_of("sh", "-c", how.format(f"{WICK} flame -o out.svg"))
    assert "parse (30 samples" in Path("out.svg").read_text()


def test_flame_writes_the_svg_that_stdout_leads_to():
    output_of("sh", "-c", f"{WICK} flame > out.svg", input=CLEAN)
    assert "parse (30 samples" in Path("out.svg").read_text()


def test_flame_does_not_wait_on_a_pipe_that_it_has_inherited():
    Path("profile.wick").write_bytes(RECORDING.read_bytes())
    with subprocess.Popen([WICK, "flame", "-o", "out.svg"], stdin=subprocess.PIPE) as wick:
        assert wick.wait(30) == 0
    assert "middle (" in Path("out.svg").read_text()
