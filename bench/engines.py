"""The engines that need no privilege, time on the wall clock, and `wick stack`."""

import os
import resource
import subprocess
import time
from statistics import median
from typing import Iterator, Sequence

from common import COMPILE, PERF_SCRIPT, UNPRIVILEGED, WICK, WORKLOADS, Row
from common import perf_record, run, seconds_for, times, wick_info

ROUNDS = 7


def record(engine: str, *options: str) -> list[str]:
    prefix = [] if engine == "bpf" else UNPRIVILEGED
    return [*prefix, WICK, "record", "--engine", engine, *options, "--"]


def cpu_seconds_for(command: Sequence[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds_for(command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def cost_of_perf_engine() -> Row:
    """The compile reports its own CPU time, which is taken off the recorder's."""
    timed = ["/usr/bin/time", "-f", "%U %S", "-o", "used", "clang++-22", *COMPILE]

    def cost(recorder: list[str]) -> float:
        total = cpu_seconds_for([*recorder, *timed])
        with open("used") as used:
            return total - sum(map(float, used.read().split()))

    peer = [*UNPRIVILEGED, *perf_record("dwarf,65528")[:-1], "--user-callchains", "--"]
    perf = median(cost(peer) + cpu_seconds_for(PERF_SCRIPT) for _ in range(3))
    own = median(cost(record("perf")) for _ in range(3))
    figure = "perf engine: the recorder's CPU time for the clang++ compile"
    return Row(figure, f"{perf:.2f} s", f"{own:.2f} s", times(perf, own))


def losses_in_a_crowd() -> Row:
    crowd = ["./threads", "0", "200", "5"]
    run([*UNPRIVILEGED, *perf_record("dwarf,65528")[:-1], "--user-callchains", "--", *crowd])
    kept = len(run([*PERF_SCRIPT, "-G", "-F", "tid"]).splitlines())
    run([*record("perf"), *crowd])
    info = wick_info()
    taken = info["samples"] + info["lost"]
    peer = f"{max(0, 1 - kept / taken):.0%}"
    return Row("perf engine: lost beside 200 busy threads", peer, f"{info['lost'] / taken:.1%}")


def cost_of_brief_threads() -> Row:
    def cost(recorder: list[str]) -> float:
        pipe, null = subprocess.PIPE, subprocess.DEVNULL
        with subprocess.Popen([*UNPRIVILEGED, "./brief", "500"], stdin=pipe, stdout=pipe) as target:
            time.sleep(0.2)
            with subprocess.Popen([*recorder[:-1], "-p", str(target.pid)], stderr=null):
                time.sleep(1)
                return int(target.communicate()[0]) / 1000

    peer = [*UNPRIVILEGED, *perf_record("dwarf")]
    recorders = peer, record("bpf"), record("perf")
    perf, *own = (median(cost(recorder) for _ in range(3)) for recorder in recorders)
    figure = "a brief thread, attached to 500 others: bpf; perf"
    shown = "; ".join(f"{each:.0f} µs" for each in own)
    return Row(figure, f"{perf:.0f} µs", shown, "; ".join(times(perf, each) for each in own))


def slowdown_by_ptrace() -> Row:
    def lost_share(prefix: list[str]) -> float:
        return float(run([*prefix, "./frames", "35", "2"]).split()[0]) / 1e9

    pin = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
    shares = [
        median(lost_share(where + record("ptrace")) - lost_share(where) for _ in range(ROUNDS))
        for where in (["env"], pin)
    ]
    figure = "ptrace engine: slowdown with a core to spare; on the same core"
    return Row(figure, "", "; ".join(f"{share:.1%}" for share in shares))


def error_of_wall() -> Row:
    errors = []
    for engine in "bpf", "perf", "ptrace":
        printed = run([*record(engine, "-e", "wall"), "./threads", "0", "0", "5"])
        lines = run([WICK, "export", "-f", "folded", "--weight", "value"]).splitlines()
        worst = 0.0
        for name, spent in zip([";nap", ";work"], map(int, printed.split())):
            seen = sum(int(line.rsplit(" ", 1)[1]) for line in lines if name in line)
            worst = max(worst, abs(seen / spent - 1))
        errors.append(f"{worst:.2%}")
    return Row("`wall` against the clock: bpf; perf; ptrace", "", "; ".join(errors))


def speed_of_stack(busy: int) -> Row:
    with subprocess.Popen(["./threads", str(199 - busy), str(busy), "600"]) as process:
        pid = str(process.pid)
        time.sleep(0.5)
        commands = {
            "wick": [WICK, "stack", pid],
            "eu-stack -i -s": ["eu-stack", "-i", "-s", "-p", pid],
            "eu-stack": ["eu-stack", "-p", pid],
            "gdb": ["gdb", "-batch", "-nx", "-p", pid, "-ex", "thread apply all bt"],
        }
        try:
            rounds = [{k: seconds_for(v) for k, v in commands.items()} for _ in range(ROUNDS)]
        finally:
            process.kill()
    own, *peers = (median(seconds[name] for seconds in rounds) for name in commands)
    figure = f"`wick stack` on 200 threads, {busy or 'none'} of them busy"
    shown = "; ".join(f"{peer * 1000:.0f} ms" for peer in peers)
    return Row(figure, shown, f"{own * 1000:.0f} ms", "; ".join(times(peer, own) for peer in peers))


def measure() -> Iterator[Row]:
    run(["gcc", "-O2", str(WORKLOADS / "frames.c"), "-o", "frames"])
    run(["gcc", "-O2", "-g", str(WORKLOADS / "threads.c"), "-o", "threads"])
    run(["gcc", "-O2", str(WORKLOADS / "brief.c"), "-o", "brief"])
    yield speed_of_stack(0)
    yield speed_of_stack(1)
    yield slowdown_by_ptrace()
    yield error_of_wall()
    yield losses_in_a_crowd()
    yield cost_of_perf_engine()
    yield cost_of_brief_threads()
