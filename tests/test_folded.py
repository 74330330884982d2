"""Folded stacks as input."""

import random
import re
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


def test_two_columns_are_two_events_and_a_difference():
    result = refold("a;b 10 30\na;c 30 10\n")
    assert result.stdout == "a;b 30\na;c 10\n" and "can also choose before" in result.stderr
    assert refold(Path("in").read_text(), "--event=before").stdout == "a;b 10\na;c 30\n"
    assert re.search(r"25.00% +75.00% .* b\n", output_of(WICK, "diff", "in"))


@pytest.mark.parametrize("packer", ["gzip", "zstd"])
def test_compressed_files_whole_and_cut_off(packer):
    generator = random.Random(3)
    text = "".join(f"main;f{generator.getrandbits(60)} 100\n" for _ in range(50000))
    packed = output_of(packer, input=text.encode(), text=False)
    whole = refold(text).stdout
    assert refold(packed).stdout == whole
    assert refold(packed + packed).stdout == whole.replace(" 100\n", " 200\n")
    part = refold(packed[: len(packed) // 2])
    assert set() < set(part.stdout.splitlines()) < set(whole.splitlines())
    assert "cut off" in part.stderr


@pytest.mark.parametrize(
    "text", ["main;Worker 1 30\nmain;Worker 2 40\n", "main;g 4\nmain;step 1.5: run;f 3\n"]
)
def test_names_that_look_like_other_formats(text):
    assert refold(text).stdout == text


@pytest.mark.parametrize("format", ["wick", "pprof"])
def test_fractions_survive_export(format):
    refold("a;b 0.4\na;c 2.5\n")
    output_of(WICK, "export", "-f", format, "-o", "out", "in")
    counts = output_of(WICK, "export", "-ffolded", "--weight=value", "out").split()[1::2]
    assert float(counts[1]) / float(counts[0]) == 6.25


def test_a_bad_line_is_reported_by_number():
    result = refold(CLEAN + "oops\n")
    assert result.stdout == refold(CLEAN).stdout and "line 5 does not end in" in result.stderr


@pytest.mark.parametrize(
    "content, options, message",
    [
        ("Dear reader,\nthis is prose.\n", [], "its line 1 does not end in a count"),
        (b"\x7fELF\2\1\1", [], "this is a program or library"),
        ('{"traceEvents": []}', [], "this is JSON"),
        (b"", [], "the file is empty"),
        ("a 99999999999999999999999\n", [], "the counts add up to more than"),
        (CLEAN.encode("utf-16-le"), [], "UTF-16 with a byte-order mark"),
        (b"a" * (65 << 20), [], "line 1 is longer than 64 MiB"),
        (CLEAN, ["--time", "1..2"], "--time needs samples with their times"),
        (CLEAN, ["--thread", "main"], "use --focus"),
    ],
    ids=range(9),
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
