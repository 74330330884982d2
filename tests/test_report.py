"""wick report, and the filters that all views share."""

import fcntl
import json
import os
import pty
import re
import shutil
import struct
import subprocess
import termios
import unicodedata
from collections import Counter
from pathlib import Path

import pytest
from harness import RECORDING, WICK, Recording, output_of, record, run, values


def report(*options, path=RECORDING):
    return output_of(WICK, "report", *options, path).splitlines()[3:]


def on_terminal(columns, *arguments, **env):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    env = {"TERM": "xterm", **env}
    with subprocess.Popen([WICK, *map(str, arguments)], stdout=theirs, env=env):
        os.close(theirs)
        shown = subprocess.run("cat", stdin=ours, capture_output=True, text=True).stdout
    os.close(ours)
    return shown


def test_recursion_counts_once(recording):
    total = recording.info["samples"]
    own, through = Counter(), Counter()
    for stack, count in recording.stacks.items():
        frames = stack.split(";")[1:]
        own[frames[-1]] += count
        through.update(dict.fromkeys(frames, count))
    rows = [line.split() for line in report()]
    shown = {row[-1]: (row[0], row[1]) for row in rows}
    for name in "burn", "recurse", "main":
        assert shown[name] == (f"{own[name] / total:.2%}", f"{through[name] / total:.2%}")
    for lines in report(), report("--min-percent", 20):
        assert sum(float(line[:6]) for line in lines) == pytest.approx(100, abs=0.5)


def test_tree_indents_callees():
    names = [line[18:] for line in report("--tree", "--min-percent", 5)]
    first = names.index("    plain")
    assert names[first:first + 3] == ["    plain", "     middle", "      burn"]


def test_callers():
    Path("in").write_text("main;a;f(int) 60\nmain;b;f(int);g 10\nmain;g 30\n")
    assert [line[1:] for line in report("--callers", "f", path="in")] == [
        "70.00%  f(int)",
        "60.00%   a",
        "60.00%    main",
        "10.00%   b",
        "10.00%    main",
    ]
    assert report("--callers", "f()", path="in") == report("--callers", "f", path="in")
    assert "no sample has a function h" in run(WICK, "report", "--callers", "h", "in").stderr


def test_groups(build):
    tasks = build("tasks.c", "-g")
    record("sh", "-c", f"{build('frames.c')} plain; {tasks} short_threads")
    whole = values().stacks.total()

    def shares(what):
        rows = [line.split(None, 2) for line in report("--by", what, path="profile.wick")]
        assert sum(float(row[0][:-1]) for row in rows) == pytest.approx(100, abs=1.5)
        return {name: float(total[:-1]) / 100 for _, total, name in rows}

    expected = pytest.approx(values().count("^tasks") / whole, abs=0.03)
    assert next(share for name, share in shares("process").items() if "tasks" in name) == expected
    assert sum(name.startswith("tasks ") for name in shares("thread")) > 100
    assert shares("file")[str(tasks)] == expected
    assert next(v for name, v in shares("source-file").items() if "tasks.c" in name) == expected
    assert re.search(r"%  tasks-\d+$", report("--tree", "--by", "process", path="profile.wick")[0])


def test_asm_against_objdump(build):
    program = shutil.copy(build("frames.c", "-g"), "program")
    recording = record("./program", "plain")
    pattern = r"(?: *([\d.]+)% +[\d.]+%)? +(?:[\d.]+% +)?([0-9a-f]+)  (\w+)"
    rows = [re.match(pattern, line) for line in report("--asm", "burn", path="profile.wick")]
    listing = output_of("objdump", "-M", "intel", "--disassemble=burn", "-w", program)
    expected = re.findall(r"^ +([0-9a-f]+):\t[^\t]+\t(\w+)", listing, re.MULTILINE)
    assert [row[2] for row in rows if row] == [address for address, _ in expected]
    assert {row[3] for row in rows if row} >= {"push", "call", "ret"}
    own = 100 * values().count(";burn(;cpu_ms)?$") / values().stacks.total()
    assert sum(float(row[1] or 0) for row in rows if row) == pytest.approx(own, abs=0.2)
    assert recording.count("burn") and any("clock_gettime@plt" in row.string for row in rows if row)

    shutil.copy(build("tasks.c"), "program")
    assert "is not the file that ran" in run(WICK, "report", "--asm", "burn").stderr


@pytest.mark.parametrize("command", [["report"], ["report", "--tree"], ["diff", "other"]])
@pytest.mark.parametrize("columns", [64, 100])
def test_fits_the_terminal(command, columns):
    name = "std::map<" + "key, " * 30 + "value>::find(int)"
    Path("in").write_text(f"{'deep;' * 300}{name} 900\n{'漢字' * 60} 900\n")
    Path("other").write_text("deep 900\n")
    coloured = on_terminal(columns, *command, "in")
    plain = on_terminal(columns, *command, "in", NO_COLOR="1")
    assert "\x1b[" in coloured and re.sub("\x1b\\[\\d*m", "", coloured) == plain
    assert "find()" in plain
    for line in plain.splitlines():
        assert sum(1 + (unicodedata.east_asian_width(each) == "W") for each in line) <= columns
    piped = output_of(WICK, *command, "in")
    assert name in piped and "\x1b" not in piped


def filtered(*options, path=RECORDING):
    return Recording.fold(output_of(WICK, "export", "-f", "folded", "--kernel", *options, path))


def test_focus_and_ignore(recording):
    def where(test):
        return {stack: count for stack, count in recording.stacks.items() if test(stack)}

    assert filtered("--focus", "^mid") == where(lambda stack: ";middle" in stack) != {}
    assert filtered("--ignore", "^mid") == where(lambda stack: ";middle" not in stack)
    both = where(lambda stack: ";burn" in stack and ";recurse" not in stack)
    assert filtered("--focus", "burn", "--ignore", "recurse") == both
    info = json.loads(output_of(WICK, "info", "--json", "--focus", "^mid", RECORDING))
    assert info["samples"] == recording.count(";middle")
    assert "has no samples" in output_of(WICK, "report", "--focus", "no such", RECORDING)


def test_threads_and_processes(recording):
    by_id = filtered("--tid")
    name, pid, tid = re.match(r"(.*)-(\d+)/(\d+);", next(iter(by_id))).groups()
    count = sum(count for stack, count in by_id.items() if f"/{tid};" in stack)
    assert filtered("--thread", tid).total() == count < by_id.total()
    assert filtered("--process", f"1,{pid}").total() >= count
    assert filtered("--thread", name[:-1] + "?").total() == recording.count(f"^{name};")


def test_time_shortens_a_wait(build):
    record("sleep", "0.6", options=["-e", "wall"])
    assert values("profile.wick", "--time", "0.3..0.4").stacks.total() == 10**8
    parts = [values("profile.wick", "--time", part).stacks for part in ("..0.35", "0.35..")]
    assert parts[0] + parts[1] == values().stacks


@pytest.mark.parametrize(
    "options, status, message",
    [
        (["--event", "cycles"], 1, "there is no event cycles: it has cpu"),
        (["--focus", "("], 2, "--focus: "),
        (["--time", "3"], 2, "--time takes seconds"),
        (["--time", "3..1"], 2, "must end after it starts"),
        (["--tree", "--asm", "f"], 2, "give only one of"),
        (["--by", "colour"], 2, "it takes function, file"),
    ],
)
def test_refusals(options, status, message):
    result = run(WICK, "report", *options, RECORDING)
    assert (result.returncode, message in result.stderr) == (status, True), result.stderr
