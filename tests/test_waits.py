"""Time off the CPU, against what the program itself has measured."""

from collections import Counter

import pytest
from harness import MAIN, PERF, PTRACE, THREAD, each_engine, needs_ptrace, output_of, values

WAITING = r"\[(sleeping|waiting for a CPU)\]$"


def measure(engine, event, program):
    spent = Counter()
    for line in output_of(*engine.command("-e", event, "--", program, "phases")).splitlines():
        spent[line.split()[0]] += 1000 * int(line.split()[1])
    return spent, values()


@each_engine
def test_wall_is_the_time_on_the_clock(build, engine):
    spent, recording = measure(engine, "wall", build("waits.c"))
    for function, time in spent.items():
        assert recording.count(f"{MAIN};phases;{function};") == pytest.approx(time, rel=0.1)
    assert recording.stacks.total() == pytest.approx(spent.total(), rel=0.05)


@each_engine
def test_off_cpu_leaves_out_the_work(build, engine):
    spent, recording = measure(engine, "off-cpu", build("waits.c"))
    assert recording.count(WAITING) == recording.stacks.total()
    assert recording.count(r";long_nap;.*\[sleeping\]") == pytest.approx(spent["long_nap"], rel=0.1)
    assert recording.count(";work;") < spent["work"] - 0.5e9
    has_kernel = engine not in (PERF, PTRACE)
    assert recording.count(r"nanosleep_\[k\]") > 0 or not has_kernel


@each_engine
def test_waiting_for_a_cpu_is_not_sleeping(build, engine):
    engine.record(build("waits.c"), "rivals", options=["-e", "wall"])
    recording = values()
    assert recording.count(rf"{THREAD};spinner;burn.*\[waiting for a CPU\]") > 1.7e9
    assert recording.count(r"spinner;burn.*\[sleeping\]") < 0.05e9
    assert recording.count("^spinner") == pytest.approx(3e9, rel=0.1)


@each_engine
def test_exec_from_a_thread_invents_no_time(build, engine):
    info = engine.record(build("waits.c"), "late_exec", options=["-e", "wall"]).info
    assert values().count(";work;burn(?!.*waiting)") == pytest.approx(0.2e9, rel=0.25)
    assert values().stacks.total() < 2 * info["duration_ns"] - 0.15e9


@needs_ptrace
@each_engine
def test_threads_that_sleep_throughout(serve, engine):
    recording = engine.attach("-e", "off-cpu", "-p", serve(SPINNERS=0).pid, "-d", 1.2)
    recording.assert_whole()
    duration = recording.info["duration_ns"]
    asleep = values().count(rf"{THREAD};sleeper;pause;\[sleeping\]")
    assert asleep == pytest.approx(3 * duration, 0.05)
    assert values().count(f"{MAIN};server;wait_for_input;read") == pytest.approx(duration, 0.05)
