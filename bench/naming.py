"""Naming addresses with their inlined calls and lines."""

import random
import re
import subprocess
from pathlib import Path
from statistics import median
from typing import Iterator, Sequence

from common import PERF_SCRIPT, WICK, WORKLOADS, Row
from common import megabytes, perf_record, run, seconds_for, times

ADDRESSES = 10_000
PEERS = {
    "llvm-symbolizer": ["llvm-symbolizer", "--obj"],
    "addr2line": ["addr2line", "-fiC", "-e"],
    "eu-addr2line": ["eu-addr2line", "-fiC", "-e"],
}
PATIENCE = 20  # seconds
# The debug file of Ceph's librados, from Debian: C++ with compressed sections.
LARGE_PACKAGE = "librados2-dbg"


def sample_addresses(path: Path, count: int = ADDRESSES) -> str:
    """Spread evenly over the code, and so over more of it than any profile is."""
    table = [line.split() for line in run(["nm", "-S", "--defined-only", str(path)]).splitlines()]
    functions = [row for row in table if len(row) == 4 and row[2] in "tTW"]
    code = [(int(row[0], 16), int(row[1], 16)) for row in functions]
    chance = random.Random(1)
    chosen = chance.choices(code, [size for _, size in code], k=count)
    return "".join(f"{start + chance.randrange(size):#x}\n" for start, size in chosen)


def cost(command: Sequence[str]) -> tuple[float, int]:
    """Seconds and peak bytes. One that runs out of patience counts as if it had finished then."""
    timed = ["/usr/bin/time", "-qf%M", "-o", "memory", "timeout", str(PATIENCE), *command]
    runs: list[float] = []
    while len(runs) < 9 and sum(runs) < 5:
        with open("addresses") as addresses:
            runs.append(seconds_for(timed, addresses, check=False))
    return median(runs), 1024 * int(Path("memory").read_text())


def dwarf_size(path: Path) -> int:
    run(["objcopy", "--decompress-debug-sections", str(path), "unpacked"])
    sizes = re.findall(r"^\.debug_\w+ +(\d+)", run(["size", "-A", "unpacked"]), re.MULTILINE)
    Path("unpacked").unlink()
    return sum(map(int, sizes))


def compare(label: str, path: Path) -> Iterator[Row]:
    Path("addresses").write_text(sample_addresses(path))
    peers = {name: cost([*command, str(path)]) for name, command in PEERS.items()}
    fastest = min(peers, key=lambda name: peers[name])
    seconds, memory = peers[fastest]
    own_seconds, own_memory = cost([WICK, "symbolize", str(path)])
    yield Row(
        f"naming {ADDRESSES:,} addresses of {label}, {dwarf_size(path) / 1e6:.1f} MB of DWARF",
        f"{fastest}: {seconds * 1000:.0f} ms, {megabytes(memory)}",
        f"{own_seconds * 1000:.0f} ms, {megabytes(own_memory)}",
        f"{times(seconds, own_seconds)}, {times(memory, own_memory)}",
    )


def fetch_large() -> Path:
    run(["apt-get", "download", LARGE_PACKAGE])
    run(["dpkg", "-x", str(next(Path().glob("*.deb"))), "package"])
    return max(Path("package").rglob("*.debug"), key=lambda path: path.stat().st_size)


def compare_profiles() -> Iterator[Row]:
    """wick names as it records, so it is charged for its whole run, on the program's own core."""
    pin = ["taskset", "-c", "0"]
    run([*perf_record("dwarf"), "./search"])
    script = [word.replace("--no-inline", "--inline") for word in PERF_SCRIPT]
    perf = median(seconds_for(script) for _ in range(3))
    recording = median(seconds_for([*pin, WICK, "record", "--", "./search"]) for _ in range(3))
    alone = median(seconds_for([*pin, "./search"]) for _ in range(3))
    own = recording - alone + seconds_for([WICK, "export", "-f", "folded"])
    figure = "naming a 2 s profile of C++ built with `-O2 -g`"
    yield Row(figure, f"perf: {perf:.2f} s", f"{own * 1000:.0f} ms", times(perf, own))


def measure() -> Iterator[Row]:
    sources = [str(WORKLOADS / name) for name in ("templates.cpp", "search.cpp")]
    flags = ["-std=c++23", "-O2", "-g", "-Wl,--build-id"]
    subprocess.run(["g++", *flags, *sources, "-o", "search"], check=True)
    yield from compare("a small program", Path("search"))
    yield from compare("Ceph's common library", fetch_large())
    yield from compare_profiles()
