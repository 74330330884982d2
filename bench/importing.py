"""Reading perf's files."""

import os
import shutil
from statistics import median
from typing import Iterator, Sequence

from common import COMPILE, PERF_SCRIPT, WICK, Row, megabytes, perf_record, run, seconds_for, times

FOLD = [WICK, "export", "-f", "folded"]


def typical(command: Sequence[str]) -> float:
    return median(seconds_for(command) for _ in range(5))


def measure() -> Iterator[Row]:
    run([*perf_record("dwarf,65528"), "clang++-22", *COMPILE])
    figure = f"{megabytes(os.path.getsize('perf.data'))} of DWARF `perf.data` to folded stacks"
    peers = {"perf script": PERF_SCRIPT}
    if shutil.which("samply"):
        peers["samply import"] = ["samply", "import", "--save-only", "-o", "out.json", "perf.data"]
    own = typical([*FOLD, "perf.data"])
    for name, command in peers.items():
        peer = typical(command)
        yield Row(figure, f"{name}: {peer * 1000:.0f} ms", f"{own * 1000:.0f} ms", times(peer, own))

    once = run(PERF_SCRIPT).encode()
    with open("script.txt", "wb") as text:
        text.writelines([once] * (1 + 10**9 // len(once)))
    size = os.path.getsize("script.txt")
    seconds = typical(["taskset", "-c", "0", *FOLD, "script.txt"])
    figure = f"{megabytes(size)} of `perf script` text, on one core"
    yield Row(figure, "", f"{size / seconds / 1e9:.2f} GB/s")
    os.unlink("script.txt")
