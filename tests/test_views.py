"""What the reading commands make of a recording."""

import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import MAIN, RECORDING, WICK, Recording, needs_root, output_of, record, run

SVG = "{http://www.w3.org/2000/svg}"


def test_a_released_recording_opens_whole(recording):
    assert recording.stacks == Recording.fold(RECORDING.with_suffix(".folded").read_text())
    assert recording.info["finished"] and recording.info["engine"] == "bpf"
    recording.assert_chain(f"{MAIN};plain;middle")


def test_info_counts_each_cut(recording):
    cut = recording.count(r";\[truncated: depth limit\];")
    assert cut > 0 and recording.info["truncated"] == {"depth limit": cut}
    assert recording.info["complete"] == recording.info["samples"] - cut
    assert f"{cut} truncated: depth limit" in output_of(WICK, "info", RECORDING)


def test_folded_options(recording):
    def fold(*options):
        return Recording.fold(output_of(WICK, "export", "-f", "folded", *options, RECORDING))

    assert fold() == {stack.replace("_[k]", ""): n for stack, n in recording.stacks.items()}
    assert fold("--weight", "value").total() == recording.info["samples"] * (10**9 // 999)
    assert all(re.match(r"[^;]+-\d+;", stack) for stack in fold("--pid"))
    assert all(re.match(r"[^;]+-\d+/\d+;", stack) for stack in fold("--tid"))


@needs_root
def test_hostile_names_stay_inert(build):
    hostile = "</script><img src=x onerror=alert(1)><!--\x1b]0;\n"
    shutil.copy(build("tasks.c"), "a<b>&\x1b")
    recording = record("./a<b>&\x1b", "odd_name", hostile)
    name = r'</script>;\x1b\xff&"'
    assert recording.count("^" + re.escape(name.replace(";", ":")) + f";{MAIN};odd_name") > 50
    for command in ["report"], ["report", "--tree"], ["info"], ["info", "--json"]:
        assert "\x1b" not in output_of(WICK, *command)
    image = ElementTree.fromstring(output_of(WICK, "flame", "-o", "-"))
    assert any(title.text.startswith(name) for title in image.iter(SVG + "title"))


def test_file_that_is_cut_off():
    Path("cut.wick").write_bytes(RECORDING.read_bytes()[:-9])
    result = run(WICK, "export", "-f", "folded", "cut.wick")
    assert result.returncode == 0 and "damaged or cut off" in result.stderr
    assert ";burn " in result.stdout


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        ([], 2, "Usage: wick"),
        (["flames"], 2, "'flames' is not a wick command"),
        (["record", "--frobnicate", "--", "true"], 2, "Unknown option --frobnicate"),
        (["record", "true"], 2, "goes after '--'"),
        (["record", "-F0", "--", "true"], 2, "-F must be from 1 to"),
        (["record", "--max-depth", "9999999", "--", "true"], 2, "--max-depth must be from 1 to"),
        (["record", "--unwind", "lbr", "--", "true"], 2, "it takes auto, fp"),
        (["flame", "-o", "out.png"], 2, "ends in .html or .svg"),
        (["export"], 2, "-f is needed"),
        (["report"], 1, "cannot open profile.wick"),
        (["report", "/dev/null"], 1, "the file is empty"),
        (["report", "/"], 1, "Is a directory"),
        (["info", "/dev/zero"], 1, "not a wick recording"),
        (["export", "-f", "folded", RECORDING, "-o", "/dev/full"], 1, "No space left"),
    ],
)
def test_refusals(arguments, status, message):
    result = run(WICK, *arguments)
    assert (result.returncode, message in result.stderr) == (status, True), result.stderr
