"""Load, abuse and faults around wick, with a target that has to come through them unharmed."""

import random
import re
import subprocess
import time
from pathlib import Path

import pytest
from harness import BPF, MAIN, THREAD, WICK, Recording, each_engine, needs_root
from harness import STOP_WICK, WAKE_WICK, output_of, record, run, task_states, wait_until

pytestmark = pytest.mark.needs_plain_build


def assert_accounted_for(recording, frequency, within):
    taken = recording.info["samples"] + recording.info["lost"]
    assert taken / frequency == pytest.approx(recording.info["cpu_time_ns"] / 1e9, rel=within)


@needs_root
def test_2000_busy_threads_at_10_khz(build):
    recording = record(build("waits.c"), "throng", options=["-F", 10000])
    assert recording.info["threads"] > 2000
    assert recording.count(f"{THREAD};member;burn") > 40000
    recording.assert_whole(0.999)


@needs_root
@pytest.mark.parametrize("storm", ["thread_storm", "spawns", "plugin_storm"])
def test_storms(build, plugins, storm):
    env = dict(zip(["FIRST", "SECOND"], plugins("sha1")))
    command = ["sh", "-c", f"for i in 1 2 3 4; do {build('tasks.c')} {storm} & done; wait"]
    recording = record(*command, options=["-F", 10000], env=env)
    recording.assert_whole(0.99)
    # The kernel stops a thread's clock partway through its exit, while samples go on to the end.
    expected = recording.info["cpu_time_ns"] / 1e9 * 10000
    assert recording.info["samples"] > 0.8 * expected
    assert recording.info["samples"] - recording.count(r";do_exit_\[k\]") < 1.2 * expected


def bpf_objects_of(pid):
    """As pairs of a kind and an id."""
    notes = "".join(path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir())
    return set(re.findall(r"^(prog|map|link)_id:\s+(\d+)", notes, re.MULTILINE))


@each_engine
def test_killed_200_times(serve, engine):
    server, chance, objects = serve(), random.Random(1), set()
    for turn in range(200):
        command = engine.command("-F", 5000, "-e", ["cpu", "wall"][turn % 2], "-p", server.pid)
        with subprocess.Popen(command, stderr=subprocess.PIPE) as wick:
            if turn % 4 == 0:
                assert b"Ctrl-C" in wick.stderr.readline()
                objects |= bpf_objects_of(wick.pid) if engine == BPF else set()
            time.sleep(chance.uniform(0, 0.06))
            wick.kill()
    assert set(task_states(server.pid)) <= {"R", "S"}
    engine.attach("-p", server.pid, "-d", 0.3).assert_chain(f"{THREAD};spinner", at_least=5)
    assert bool(objects) == (engine == BPF)
    for kind, id in objects:
        wait_until(lambda: run("/usr/sbin/bpftool", kind, "show", "id", id).returncode != 0)
    assert server.communicate(b"\n")[0] == b"" and server.returncode == 0


@needs_root
@pytest.mark.parametrize("engine", ["bpf", "perf"])
def test_a_starved_wick_counts_what_it_loses(build, engine):
    """It is stopped for so long that even samples which are cut short find no room."""
    runs = f"for i in $(seq 20); do {build('frames.c')} deep; done"
    script = f"{STOP_WICK}; {runs}; {WAKE_WICK}"
    output_of(WICK, "record", "-F9000", "--engine", engine, "--", "sh", "-c", script)
    recording = Recording.read("profile.wick")
    assert recording.info["lost"] > 0
    assert_accounted_for(recording, 9000, within=0.1)


def test_a_full_disk_leaves_a_file_that_opens(build):
    script = f"for i in $(seq 20); do {build('frames.c')} callback; done; echo done"
    limited = ["env", "--ignore-signal=XFSZ", "prlimit", "--fsize=9000"]
    result = run(*limited, WICK, "record", "--", "sh", "-c", script)
    assert (result.returncode, result.stdout) == (125, "done\n") and "too large" in result.stderr
    Recording.read("profile.wick").assert_chain(f"{MAIN};callback")


def test_a_closed_pipe_leaves_the_command_running(build):
    script = f"for i in $(seq 12); do {build('frames.c')} plain; done; touch done"
    result = run("sh", "-c", f"{WICK} record -o - -- sh -c '{script}' | timeout 1.5 cat >part")
    assert "Broken pipe" in result.stderr and Path("done").exists()
    Recording.read("part").assert_chain(f"{MAIN};plain;middle;burn")
