"""Running processes, and the options that say when to sample."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import (
    BPF,
    MAIN,
    PERF,
    PTRACE,
    THREAD,
    UNPRIVILEGED,
    WICK,
    Recording,
    each_engine,
    needs_perf,
    needs_ptrace,
    needs_root,
    output_of,
    run,
    values,
    wait_until,
)

pytestmark = needs_ptrace

SPINNING = f"{THREAD};spinner;burn"


def assert_matches_cpu_time(recording, rel=0.15):
    assert values().stacks.total() == pytest.approx(recording.info["cpu_time_ns"], rel=rel)


def cpu_time_of(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) * 1e9 / os.sysconf("SC_CLK_TCK")


@each_engine
def test_only_the_named_processes(serve, engine):
    first, second, _ = serve(), serve(), serve()
    recording = engine.attach("-p", f"{first.pid},{second.pid}", "-d", 0.6)
    recording.assert_chain(SPINNING, at_least=30)
    recording.assert_whole()
    assert recording.info["duration_ns"] == pytest.approx(0.6e9, rel=0.2)
    labels = {stack.split(";")[0] for stack in values("profile.wick", "--pid").stacks}
    assert labels == {f"spinner-{first.pid}", f"spinner-{second.pid}"}
    assert_matches_cpu_time(recording)


@each_engine
@pytest.mark.needs_plain_build
def test_threads_born_during_attach_count_once(serve, engine):
    relay = serve("relay")
    before, began = cpu_time_of(relay.pid), time.monotonic()
    recording = engine.attach("-p", relay.pid, "-d", 1)
    share = (cpu_time_of(relay.pid) - before) / (time.monotonic() - began)
    recording.assert_chain(f"{THREAD};runner;burn", at_least=30)
    assert 0.4 * share < values().count("runner") < 1.1e9


@each_engine
def test_2000_threads_within_1024_descriptors(serve, engine):
    server = serve(SLEEPERS=1999)
    command = ["prlimit", "--nofile=1024", *engine.command("-e", "wall", "-p", server.pid, "-d", 1)]
    recording = Recording.read("profile.wick", output_of(*command))
    assert recording.info["threads"] == 2001
    recording.assert_chain(SPINNING, at_least=30)
    recording.assert_whole(0.999)
    asleep = values().count(rf"{THREAD};sleeper;pause;\[sleeping\]")
    assert asleep == pytest.approx(1999 * recording.info["duration_ns"], rel=0.1)


@needs_perf
def test_smaller_copies_of_threads_beyond_the_descriptor_limit(serve):
    """A pause fills the rings, and copies shrink. The first process's events are on a shelf."""
    first, second = serve(), serve(SLEEPERS=200, SPINNERS=0)
    command = ["prlimit", "--nofile=1024", *PERF.command("-p", f"{first.pid},{second.pid}")]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as wick:
        assert b"Ctrl-C ends the recording" in wick.stderr.readline()
        for number, wait in (0, 0.1), (signal.SIGSTOP, 0.2), (signal.SIGCONT, 1):
            wick.send_signal(number)
            time.sleep(wait)
        wick.send_signal(signal.SIGINT)
        wick.communicate(timeout=30)
    recording = Recording.read("profile.wick")
    recording.assert_chain(SPINNING, at_least=300)
    taken = recording.info["samples"] + recording.info["lost"]
    assert taken / PERF.frequency == pytest.approx(recording.info["cpu_time_ns"] / 1e9, rel=0.15)


@each_engine
def test_children_old_and_new_and_the_end_of_the_process(build, engine):
    os.mkfifo("fifo")
    script = f"{build('waits.c')} server <>fifo & read word; {build('frames.c')} deep; kill $!"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*UNPRIVILEGED, "sh", "-c", script], **pipes) as shell:
        assert shell.stdout.readline() == b"ready\n"
        with subprocess.Popen(engine.command("-p", shell.pid), stderr=subprocess.PIPE) as wick:
            assert b"Ctrl-C ends the recording" in wick.stderr.readline()
            shell.communicate(b"go\n")
            wick.communicate(timeout=30)
    recording = Recording.read("profile.wick")
    assert wick.returncode == 0 and recording.info["finished"]
    recording.assert_chain(f"{THREAD};spinner", at_least=10)
    assert recording.count(f"{MAIN};deep(;recurse){{2000}};burn") > 10


@each_engine
def test_process_whose_main_thread_has_left(serve, engine):
    engine.attach("-p", serve("main_thread_leaves").pid, "-d", 0.3).assert_chain(SPINNING, 10)


@each_engine
def test_program_deleted_before_attach(build, serve, engine):
    server = serve(program=shutil.copy(build("waits.c"), Path("doomed").absolute()))
    os.unlink("doomed")
    engine.attach("-p", server.pid, "-d", 0.3).assert_chain(SPINNING, at_least=10)


@each_engine
@pytest.mark.parametrize("end", [signal.SIGINT, signal.SIGTERM])
def test_signals_pause_resume_and_end(serve, engine, end):
    server = serve()
    command = engine.command("-e", "wall", "-p", server.pid)
    with subprocess.Popen(command, stderr=subprocess.PIPE) as wick:
        wick.stderr.readline()
        sampled = 0
        for number, sign in (signal.SIGUSR1, 1), (signal.SIGUSR1, 0), (end, 1):
            began = time.monotonic()
            time.sleep(0.4)
            wick.send_signal(number)
            sampled += sign * (time.monotonic() - began)
        assert b"SIGUSR1 paused" in wick.stderr.read()
    assert wick.returncode == 0 and server.poll() is None
    assert values().count("^spinner") / 1e9 == pytest.approx(sampled, rel=0.2)
    assert values().count("^sleeper") / 3e9 == pytest.approx(sampled, rel=0.2)


@each_engine
def test_delay_and_duration_of_a_command(build, engine):
    frames, waits = build("frames.c"), build("waits.c")
    script = f"{frames} deep; SPINNERS=1 SECONDS=2 {waits} crowd; {frames} plain; exit 3"
    recording = engine.record("sh", "-c", script, options=["--delay", 1, "-d", 0.5], status=3)
    assert recording.count("recurse|middle") == 0
    recording.assert_chain(SPINNING, at_least=30)
    assert recording.info["duration_ns"] == pytest.approx(0.5e9, rel=0.2)
    assert_matches_cpu_time(recording)


def test_the_graph_is_there_while_the_command_runs_on():
    command = [WICK, "flame", "-d", "0.1", "--", "sh", "-c", "read status; exit $status"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as wick:
        wait_until(Path("flame.html").exists)
        wick.communicate(b"5\n")
    assert wick.returncode == 5


def test_a_command_can_set_the_length(serve):
    assert run(WICK, "flame", "-p", serve().pid, "-o", "f.svg", "--", "sleep", ".3").returncode == 0
    assert "spinner" in Path("f.svg").read_text()
    assert Recording.read("profile.wick").info["processes"] == 1


def test_refusals_name_their_cause(serve):
    server = serve()
    thread = next(tid for tid in os.listdir(f"/proc/{server.pid}/task") if tid != str(server.pid))
    cases = [
        (["-p", 4194305], 1, "there is no process 4194305"),
        (["-p", thread], 1, f"{thread} is a thread: its process is {server.pid}"),
        (["--cgroup", "no/such"], 1, "there is no cgroup no/such"),
        (["-p", "x"], 2, "'x' is not a process id"),
        (["-p", server.pid, "--cgroup", "x"], 2, "do not go together"),
        (["-p", server.pid, "-d", 0], 2, "-d takes a number of seconds"),
        (["-p", server.pid, "--delay", "nan"], 2, "--delay takes a number of seconds"),
        (["-p", server.pid, "-c", 5], 2, "-c is for events that are counted"),
    ]
    for options, status, message in cases:
        result = run(WICK, "record", *options)
        assert (result.returncode, message in result.stderr) == (status, True), result.stderr
    assert list(Path().iterdir()) == []


@needs_root
def test_another_users_process(serve):
    server = serve(prefix=["setpriv", "--reuid=65534"])
    result = run(*PTRACE.command("-p", server.pid))
    assert result.returncode == 1 and "belongs to another user" in result.stderr


@needs_root
@pytest.mark.needs_plain_build
def test_memory_stays_flat_over_many_processes():
    forks = "sub burst { (fork or POSIX::_exit 0), wait for 1 .. 12000 }"
    peak = 'sub peak { system "grep VmHWM /proc/" . getppid . "/status" }'
    script = f"use POSIX; {forks} {peak} burst; burst; peak; burst; burst; burst; peak"
    printed = output_of(*BPF.command("-F", 2500, "--", "perl", "-e", script))
    early, late = (int(line.split()[1]) for line in printed.splitlines())
    assert late - early < 3000
    assert Recording.read("profile.wick").info["processes"] > 15000
    assert values().count("^perl;") == values().stacks.total() - values().count("^(sh|grep);")
