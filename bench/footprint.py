"""The file, the wait and the memory for a compile, and the time for a trivial command."""

import time
from pathlib import Path
from statistics import median
from typing import Iterator

from common import COMPILE, PERF_MODES, PERF_SCRIPT, WICK, Row
from common import megabytes, peak_memory, perf_record, run, seconds_for, times, wick_info

MARKED_COMPILE = ["sh", "-c", 'clang++-22 "$@" && date +%s.%N >ended', "-", *COMPILE]


def since_compile() -> float:
    return time.time() - float(Path("ended").read_text())


def measure() -> Iterator[Row]:
    perf_sizes, perf_waits, perf_memory = [], [], []
    for mode in PERF_MODES:
        run([*perf_record(mode), *MARKED_COMPILE])
        seconds_for(PERF_SCRIPT)
        perf_waits.append(since_compile())
        perf_sizes.append(Path("perf.data").stat().st_size)
        perf_memory.append(peak_memory(PERF_SCRIPT))

    waits = []
    for _ in range(3):
        run([WICK, "flame", "--", *MARKED_COMPILE])
        waits.append(since_compile())
    info, size, wait = wick_info(), Path("profile.wick").stat().st_size, median(waits)
    memory = peak_memory([WICK, "flame", "--", "clang++-22", *COMPILE])

    in_kernel = f"{info['walked_in_kernel'] / info['samples']:.1%}"
    seconds = info["duration_ns"] / 1e9
    yield Row(f"walked in the kernel, {seconds:.1f} s clang++ compile", "", in_kernel)
    yield Row(
        "file for that compile",
        "; ".join(map(megabytes, perf_sizes)),
        f"{size / 1e3:.0f} kB",
        "; ".join(times(other, size) for other in perf_sizes),
    )
    yield Row(
        "wait from its end, for perf's text or wick's page",
        "; ".join(f"{other:.2f} s" for other in perf_waits),
        f"{wait * 1000:.0f} ms",
        "; ".join(times(other, wait) for other in perf_waits),
    )
    yield Row(
        "memory, to read perf's file or for all that wick does",
        "; ".join(map(megabytes, perf_memory)),
        megabytes(memory),
        "; ".join(times(other, memory) for other in perf_memory),
    )

    perf_true, wick_true = [*perf_record("dwarf"), "true"], [WICK, "record", "--", "true"]
    pairs = [(seconds_for(perf_true), seconds_for(wick_true)) for _ in range(9)]
    perf, wick = (median(column) for column in zip(*pairs))
    again = median(seconds_for(wick_true) for _ in range(21))
    for figure, own in ("recording `true`", wick), ("the same, in a loop with no pause", again):
        yield Row(figure, f"{perf * 1000:.0f} ms", f"{own * 1000:.0f} ms", times(perf, own))
