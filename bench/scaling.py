"""Each command that reads a profile, on one of a usual size and on one of ten times that."""

from pathlib import Path
from statistics import median
from typing import Iterator

from common import WICK, Row, megabytes, seconds_for, times
from page import wander, write_page

COMMANDS = [
    "info @",
    "report @",
    "report --tree @",
    "diff @ @",
    "flame @ -o out.html",
    "flame @ -o out.svg",
    "flame --chart @ -o out.svg",
    *(f"export -f {each} @" for each in "folded pprof speedscope firefox chrome wick".split()),
]


def cost(command: str, path: str) -> tuple[float, int]:
    timed = ["/usr/bin/time", "-qf%M", "-o", "memory", WICK, *command.replace("@", path).split()]
    return median(seconds_for(timed) for _ in range(3)), 1024 * int(Path("memory").read_text())


def measure() -> Iterator[Row]:
    write_page("usual", list(wander(100_000, 24)))
    write_page("large", list(wander(1_000_000, 24)))
    for command in COMMANDS:
        small, large = cost(command, "usual.wick"), cost(command, "large.wick")
        shown = [f"{seconds * 1000:.0f} ms, {megabytes(size)}" for seconds, size in (small, large)]
        growth = f"{times(large[0], small[0])}, {times(large[1], small[1])}"
        yield Row(f"`{command.replace(' @', '')}`", shown[0], shown[1], growth)
