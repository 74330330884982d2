"""Generated code. Each target runs in a container of sorts, with its own ids and its own /tmp."""

import re
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import MAIN, PROGRAMS, WICK, needs_root, output_of, record, run

pytestmark = needs_root


def record_contained(*command, prepare="true"):
    """The command is process 1."""
    script = f'set -e; mount -t tmpfs none /tmp; {prepare}; exec "$@"'
    return record("unshare", "-mpf", "--mount-proc", "sh", "-c", script, "-", *command)


@pytest.fixture(autouse=True)
def outside_tmp(in_own_folder, monkeypatch):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        monkeypatch.chdir(folder)
        yield


@pytest.fixture
def jit(build):
    return "./" + Path(shutil.copy(build("jit.c"), ".")).name


@pytest.mark.parametrize("mode", ["map", "rewritten-map", "replaced-map", "forked-map", "dump"])
def test_address_that_is_used_twice(jit, mode):
    recording = record_contained(jit, mode)
    recording.assert_chain(f"{MAIN};run_first;first function", at_least=70)
    recording.assert_chain(f"{MAIN};run_second;second function", at_least=230)
    recording.assert_whole(0.99)


@pytest.mark.parametrize("mode", ["late-map", "late-dump"])
def test_late_announcements_give_no_wrong_name(jit, mode):
    recording = record_contained(jit, mode)
    assert recording.count("run_first;second|run_second;first") == 0
    assert recording.count(r"run_(first|second);(\[jit\]|\w+ function)") > 300


def test_jitdump_lines(jit):
    record_contained(jit, "dump")
    assert re.search(r"script.js\n.* 42\n", output_of(WICK, "report", "--source", "first function"))


def test_unlisted_code_gets_a_remedy(jit):
    recording = record_contained(jit, "none")
    assert recording.count(r"run_second;\[jit\]") > 200
    assert re.search(r"\[jit\] lacks names in .*perf-PID.map", recording.stderr)


@pytest.mark.parametrize(
    "prepare, reason",
    [("chown nobody", "its owner is neither"), ("touch -d yesterday", "it is older than")],
)
def test_refused_map(jit, prepare, reason):
    entries = "for i in $(seq 0 131071); do printf '%x 40000000 forged\\n' $((i << 30)); done"
    script = f"{entries} >/tmp/perf-1.map; {prepare} /tmp/perf-1.map"
    recording = record_contained(jit, "none", prepare=script)
    assert f"/tmp/perf-1.map was refused: {reason}" in recording.stderr
    assert recording.count("forged") == 0


def test_map_of_the_process_owner(jit):
    Path(".").chmod(0o755)
    drop = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
    assert record_contained(*drop, jit, "map").count("run_second;second function") > 200


def find(program):
    if not shutil.which(program) or run(program, "--version").returncode != 0:
        pytest.skip(f"{program} is not installed")
    return program


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node(flag):
    recording = record_contained(find("node"), flag, shutil.copy(PROGRAMS / "fib.js", "."))
    assert recording.count(r";_start;.*;node::Start.*(;\w+:\*'?fib [^;]*fib.js:1[^;]*){5}") > 200
    assert recording.count(r"\[jit\]") < 0.02 * recording.info["samples"]
    recording.assert_whole(0.98)


def test_node_without_its_flag():
    recording = record(find("node"), PROGRAMS / "fib.js")
    assert "run node with --perf-basic-prof" in recording.stderr
    recording.assert_whole(0.98)


def test_jvm():
    output_of(find("javac"), "-d", ".", PROGRAMS / "Fib.java")
    advice = re.search("run java with (.*)", record("java", "Fib").stderr).group(1)
    recording = record_contained("java", *advice.split(), "Fib")
    assert recording.count(r";start_thread;.*;JavaMain;.*(;long Fib.fib\(int\)){3}") > 300
    recording.assert_whole(0.98)


def test_python_3_12():
    python = find("python3.12")
    script = "def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)\nfib(32)"
    recording = record_contained(python, "-X", "perf", "-c", script)
    assert recording.count(r";_start;.*;py::<module>:<string>(;.*?py::fib:<string>){5}") > 100
    recording.assert_whole(0.99)
