"""The file, the wait and the memory for a compile, and the time for a trivial command."""

import time
from pathlib import Path
from statistics import median
from typing import Iterator

from common import COMPILE, PERF_MODES, WICK, Row
from common import peak_memory, perf_record, run, seconds_for, times, wick_info

PERF_SCRIPT = ["perf", "script", "-i", "perf.data", "--no-inline"]
MARKED_COMPILE = ["sh", "-c", 'clang++ "$@" && date +%s.%N >ended', "-", *COMPILE]


def since_compile() -> float:
    return time.time() - float(Path("ended").read_text())


def megabytes(size: float) -> str:
    return f"{size / 1e6:.0f} MB"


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
    memory = peak_memory([WICK, "flame", "--", "clang++", *COMPILE])

    in_kernel = f"{info['walked_in_kernel'] / info['samples']:.1%}"
    yield Row(f"walked in the kernel, {info['duration_ns'] / 1e9:.1f} s clang++ compile", "", in_kernel)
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

    perf = median(seconds_for([*perf_record("dwarf"), "true"]) for _ in range(5))
    wick = median(seconds_for([WICK, "record", "--", "true"]) for _ in range(31))
    yield Row("recording `true`", f"{perf * 1000:.0f} ms", f"{wick * 1000:.0f} ms", times(perf, wick))
