"""What a sample costs the profiled program, with the recorder on the same core."""

import os
from statistics import median
from typing import Iterator

from common import PERF_MODES, WICK, WORKLOADS, Row, perf_record, run, times

FREQUENCY = 5000
DEPTH = 35
DEEP = 535
SECONDS = 1
ROUNDS = 7


def measure() -> Iterator[Row]:
    run(["gcc", "-O2", str(WORKLOADS / "frames.c"), "-o", "frames"])
    pin = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
    workload = ["./frames", str(DEPTH), str(SECONDS)]
    wick = [WICK, "record", "-F", str(FREQUENCY), "--"]
    commands = {
        "alone": workload,
        "bare": [*workload, str(FREQUENCY)],
        "wick": [*wick, *workload],
        "deep": [*wick, "./frames", str(DEEP), str(SECONDS)],
        **{mode: [*perf_record(mode, FREQUENCY), *workload] for mode in PERF_MODES},
    }
    # The runs of one round are close in time, so their differences cancel the machine's drift.
    rounds = []
    for _ in range(ROUNDS):
        rounds.append({name: run(pin + command).split() for name, command in commands.items()})
        os.sync()

    def difference(name: str, base: str, column: int) -> float:
        return median(float(r[name][column]) - float(r[base][column]) for r in rounds)

    def microseconds(name: str, base: str = "bare") -> float:
        return difference(name, base, 0) / FREQUENCY / 1000

    own, peers = microseconds("wick"), [microseconds(mode) for mode in PERF_MODES]
    floor = f"{microseconds('bare', 'alone'):.1f} µs"
    yield Row("the bare timer interrupt", floor, floor)
    yield Row(
        f"slowdown for each sample beyond that, {DEPTH} frames",
        "; ".join(f"{cost:.1f} µs" for cost in peers),
        f"{own:.2f} µs",
        "; ".join(times(cost, own) for cost in peers),
    )
    per_frame = difference("deep", "wick", 1) / (DEEP - DEPTH)
    yield Row("time in the kernel for each further frame", "", f"{per_frame:.0f} ns")
