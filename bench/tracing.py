"""`wick trace` beside bpftrace."""

import re
from pathlib import Path
from statistics import median
from typing import Iterator

from common import WICK, WORKLOADS, Row, run, seconds_for, times

ROUNDS = 5
MANY = 2500
TIMING = """uprobe:./calls:{0} {{ @began[tid] = nsecs; }}
uretprobe:./calls:{0} /@began[tid]/ {{
    @times = hist(nsecs - @began[tid]); delete(@began[tid]);
}}"""
COUNTING = "uprobe:./calls:{0} {{ @entries = count(); }}"
JOBS = {
    "counting entries": (COUNTING, ["--count", "calls:{0}:entry"]),
    "counting entries and returns": (
        COUNTING + " uretprobe:./calls:{0} {{ @returns = count(); }}",
        ["--count", "calls:{0}"],
    ),
    "timing calls": (TIMING, ["--stats", "calls:{0}"]),
}


def commands(job: str, function: str, count: int) -> list[list[str]]:
    script, words = JOBS[job]
    workload = ["./calls", function, str(count)]
    return [
        ["bpftrace", "-e", script.format(function), "-c", " ".join(workload)],
        [WICK, "trace", *[word.format(function) for word in words], "--", *workload],
    ]


def microseconds_for_a_call(command: list[str]) -> float:
    return median(int(re.findall(r"took (\d+)", run(command))[0]) for _ in range(ROUNDS)) / 1e3


def costs(build: str) -> Iterator[Row]:
    for job in JOBS:
        for function in "saves_registers", "tail_calls", "leaf":
            peer, own = map(microseconds_for_a_call, commands(job, function, 30000))
            figure = f"{job}: `{function}`, {build}"
            yield Row(figure, f"{peer:.2f} µs", f"{own:.2f} µs", times(peer, own))


def start() -> Row:
    peer, own = [
        median(seconds_for(command) for _ in range(2 * ROUNDS + 1))
        for command in commands("counting entries", "leaf", 1)
    ]
    figure = "a trace of one function, from start to end"
    return Row(figure, f"{peer * 1e3:.0f} ms", f"{own * 1e3:.0f} ms", times(peer, own))


def many_functions() -> Row:
    """bpftrace would take minutes over them all, so it gets a hundredth."""
    functions = [f"int f{number}(int x) {{ return x * {number} + 1; }}" for number in range(MANY)]
    Path("many.c").write_text("\n".join(functions) + "\nint main(void) { return f0(0) - 1; }\n")
    run(["gcc", "-O1", "-fno-inline", "many.c", "-o", "many"])
    limit = ["prlimit", "--nofile=1024"]
    probes = ",".join(f"uprobe:./many:f{number}" for number in range(MANY // 100))
    peer = seconds_for([*limit, "bpftrace", "-e", probes + " { @ = count(); }", "-c", "./many"])
    command = [*limit, WICK, "trace", "--stats", "many:f*", "--", "./many"]
    own = median(seconds_for(command) for _ in range(ROUNDS))
    figure = f"attaching and detaching {MANY:,} functions, with `ulimit -n 1024`"
    return Row(figure, f"{peer:.2f} s for {MANY // 100}", f"{own:.2f} s")


def measure() -> Iterator[Row]:
    for build in "-fcf-protection", "-fcf-protection=none":
        run(["gcc", "-O2", "-fno-ipa-ra", build, str(WORKLOADS / "calls.c"), "-o", "calls"])
        yield from costs(f"`{build}`")
    yield start()
    yield many_functions()
