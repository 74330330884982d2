"""wick stack, against eu-stack and the program's source; and wick doctor."""

import os
import re
import signal
from pathlib import Path

from harness import (
    PARANOID,
    PROGRAMS,
    UNPRIVILEGED,
    WICK,
    needs_ptrace,
    needs_root,
    output_of,
    run,
    task_states,
    wait_until,
)


def stacks_of(pid):
    """For each thread, its state and its frames' lines."""
    threads = {}
    for group in output_of(*UNPRIVILEGED, WICK, "stack", pid).split("\n\n")[1:]:
        head, *frames = group.splitlines()
        count, state, ids = re.fullmatch(r"(\d+) threads?, ([a-z ]+): (.*)", head).groups()
        tids = re.findall(r"\d+", ids)
        assert len(tids) == int(count)
        threads.update(dict.fromkeys(tids, (state, [line.split(None, 1)[1] for line in frames])))
    return threads


def names(frames):
    return [frame.split()[0] for frame in frames]


def line_of(text):
    lines = (PROGRAMS / "waits.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


@needs_ptrace
def test_all_threads_grouped_with_inlines_and_lines(serve):
    server = serve(SLEEPERS=200, SPINNERS=2)
    assert "\n200 threads, sleeping: " in output_of(WICK, "stack", server.pid)
    threads = stacks_of(server.pid)
    assert threads.keys() == set(os.listdir(f"/proc/{server.pid}/task"))
    state, frames = threads[str(server.pid)]
    assert f"wait_for_input (inlined) at {PROGRAMS}/waits.c:{line_of('read(STDIN')}" in frames
    assert state == "sleeping" and names(frames)[-5:-3] == ["server", "main"]
    running = [names(frames) for state, frames in threads.values() if state == "running"]
    assert [frames[-4:-1] for frames in running] == [["burn", "spinner", "start_thread"]] * 2
    assert task_states(server.pid) == {"S": 201, "R": 2}


@needs_ptrace
def test_lines_match_eu_stack(serve):
    server = serve(SPINNERS=0)
    own = stacks_of(server.pid)
    for thread in output_of("eu-stack", "-i", "-s", "-p", server.pid).split("TID ")[1:]:
        expected = re.findall(r"([\w.-]+\.[chS]:\d+)", thread)
        frames = own[thread.split(":")[0]][1]
        assert [frame.rsplit("/", 1)[1] for frame in frames if " at " in frame] == expected


@needs_ptrace
def test_sleepers_are_not_woken(serve):
    server = serve(SPINNERS=0)
    wait_until(lambda: task_states(server.pid) == {"S": 4})

    def turns():
        return [path.read_text() for path in Path(f"/proc/{server.pid}/task").glob("*/schedstat")]

    before = turns()
    assert len(stacks_of(server.pid)) == 4 and turns() == before


@needs_ptrace
def test_frame_that_needs_a_register(serve):
    server = serve("variable_frame")
    assert names(stacks_of(server.pid)[str(server.pid)][1])[-5:-3] == ["variable_frame", "main"]
    assert server.communicate() and server.returncode == 0


@needs_ptrace
def test_a_write_is_not_cut_short_for_a_register(serve):
    server = serve("variable_frame_in_write")
    wait_until(lambda: task_states(server.pid) == {"S": 1})
    assert stacks_of(server.pid)[str(server.pid)][1][-1].startswith("[truncated")
    assert server.communicate() and server.returncode == 0


@needs_ptrace
def test_stopped_process(serve):
    server = serve()
    server.send_signal(signal.SIGSTOP)
    wait_until(lambda: task_states(server.pid) == {"T": 5})
    threads = stacks_of(server.pid).values()
    assert {state for state, _ in threads} == {"stopped"}
    assert all(names(frames)[-1] in ("_start", "clone3", "clone") for _, frames in threads)
    assert task_states(server.pid) == {"T": 5}


def test_no_such_process():
    result = run(WICK, "stack", 4194305)
    assert (result.returncode, result.stderr) == (1, "wick: there is no process 4194305\n")
    assert run(WICK, "stack").returncode == 2


@needs_root
def test_doctor_as_root():
    printed = output_of(WICK, "doctor")
    for subject in "perf_event_paranoid", "kptr_restrict", "yama", "seccomp", "memlock", "BTF":
        assert subject in printed
    assert printed.count("engine: works") == 3 and "will use the bpf engine" in printed


def test_doctor_in_a_sandbox(build):
    limited = ["prlimit", "--memlock=65536", *UNPRIVILEGED, build("sandbox.c")]
    printed = output_of(*limited, "perf,bpf", WICK, "doctor")
    assert "perf engine: unavailable, because a seccomp filter refuses perf_event_open" in printed
    assert "--cap-add PERFMON" in printed and "will use the ptrace engine" in printed
    assert "remedy: ulimit -l 8192" in printed or PARANOID < 0
    result = run(*limited, "perf,bpf,ptrace", WICK, "doctor")
    assert result.returncode == 1 and "No engine works" in result.stdout
