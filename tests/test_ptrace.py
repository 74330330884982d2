"""The ptrace engine leaves no mark on its target."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import (
    MAIN,
    PTRACE,
    THREAD,
    UNPRIVILEGED,
    needs_ptrace,
    task_states,
    values,
    wait_until,
)


@pytest.mark.parametrize("event", ["cpu", "wall"])
@pytest.mark.parametrize(
    "scenario", ["fragile_calls", "long_transfers", "signal_storm", "thread_execs"]
)
def test_program_notices_nothing(build, scenario, event):
    recording = PTRACE.record(build("waits.c"), scenario, options=["-F", 2000, "-e", event])
    assert recording.info["samples"] > 10


def test_dd_sees_whole_blocks():
    script = "dd if=/dev/zero bs=4M count=200 | dd of=/dev/null bs=4M iflag=fullblock"
    stderr = PTRACE.record("sh", "-c", script, env={"LC_ALL": "C"}, options=["-F", 1000]).stderr
    assert stderr.count("200+0 records") == 4


def test_only_cpu_time_counts(build):
    PTRACE.record(build("waits.c"), "phases")
    assert values().count(";work;") / 1e9 == pytest.approx(0.6, rel=0.1)
    assert values().count("nap") / 1e9 < 0.1


def test_threads_that_share_a_cpu_are_weighed_by_their_use_of_it(build):
    info = PTRACE.record(build("waits.c"), "rivals").info
    sampled = values().count(f"{THREAD};spinner")
    assert sampled < 1.1 * info["duration_ns"]
    assert sampled == pytest.approx(info["cpu_time_ns"], rel=0.1)


@pytest.mark.parametrize("script, status", [("exit 42", 42), ("kill -SEGV $$", 139)])
def test_exit_status(script, status):
    busy = "i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done; "
    assert PTRACE.record("sh", "-c", busy + script, status=status, options=["-F", 5000]).stacks


def test_signals_and_job_control(build):
    command = PTRACE.command("-F", 2000, "--", build("signals.c"))
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, process_group=0) as wick:
        pid = int(wick.stdout.readline().split()[1])
        try:
            for _ in range(10):
                os.killpg(wick.pid, signal.SIGINT)
                assert int(wick.stdout.readline()) == signal.SIGINT
                os.killpg(wick.pid, signal.SIGTSTP)
                assert os.WSTOPSIG(os.waitpid(wick.pid, os.WUNTRACED)[1]) == signal.SIGTSTP
                assert task_states(pid) == {"T": 1}
                os.killpg(wick.pid, signal.SIGCONT)
                assert int(wick.stdout.readline()) == signal.SIGCONT
                time.sleep(0.1)
        finally:
            os.kill(pid, signal.SIGTERM)
            os.kill(pid, signal.SIGCONT)
        assert wick.wait(30) == 7
    assert values().count(f"{MAIN};burn") > 0


@needs_ptrace
def test_a_stopped_process_stays_stopped(serve):
    server = serve()
    with subprocess.Popen(PTRACE.command("-q", "-F", 5000, "-d", 1, "-p", server.pid)):
        time.sleep(0.5)
        server.send_signal(signal.SIGSTOP)
    assert task_states(server.pid) == {"T": 5}


@needs_ptrace
def test_killing_wick_leaves_no_thread_stopped(serve):
    server = serve(SPINNERS=4)
    for attempt in range(20):
        with subprocess.Popen(PTRACE.command("-q", "-F", 10000, "-p", server.pid)) as wick:
            time.sleep(0.05 + attempt / 200)
            wick.kill()
        wait_until(lambda: task_states(server.pid) == {"S": 4, "R": 4})
    assert server.communicate() and server.returncode == 0


@needs_ptrace
def test_a_debugger_is_named_as_the_obstacle(serve):
    server = serve()
    command = [*UNPRIVILEGED, "gdb", "-q", "-nx", "-p", str(server.pid)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as gdb:
        status = Path(f"/proc/{server.pid}/status")
        wait_until(lambda: f"TracerPid:\t{gdb.pid}" in status.read_text())
        result = subprocess.run(PTRACE.command("-p", server.pid), capture_output=True, text=True)
    assert result.returncode == 1 and f"traced by process {gdb.pid}" in result.stderr
