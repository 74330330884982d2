"""The SVG and the report."""

from pathlib import Path
from statistics import median
from typing import Iterator

from common import COMPILE, WICK, Row, perf_record, run, seconds_for, times

FLAMEGRAPH = ["perl", "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"]
STACKS = 200_000


def fold_real_stacks() -> None:
    """Compiles are recorded until there are enough distinct stacks, and those are thinned out."""
    lines: dict[str, int] = {}
    for level in "123s":
        for compiler in "clang++-22", "g++":
            run([WICK, "record", "-F", "20000", "--", compiler, *COMPILE, f"-O{level}"])
            for line in run([WICK, "export", "-f", "folded"]).splitlines():
                stack, count = line.rsplit(" ", 1)
                lines[stack] = lines.get(stack, 0) + int(count)
        if len(lines) >= STACKS:
            break
    stacks = sorted(lines)
    chosen = (stacks[i * len(stacks) // STACKS] for i in range(STACKS))
    Path("stacks.folded").write_text("".join(f"{stack} {lines[stack]}\n" for stack in chosen))


def row(figure: str, peer: list[str], own: list[str]) -> Row:
    slow, fast = (median(seconds_for(command) for _ in range(3)) for command in (peer, own))
    return Row(figure, f"{slow:.2f} s", f"{fast * 1000:.0f} ms", times(slow, fast))


def measure() -> Iterator[Row]:
    fold_real_stacks()
    size = Path("stacks.folded").stat().st_size
    figure = f"SVG from {STACKS:,} folded stacks, {size / 1e6:.0f} MB"
    yield row(figure, [*FLAMEGRAPH, "stacks.folded"], [WICK, "flame", "stacks.folded", "-o", "-"])

    run([*perf_record("dwarf"), "clang++-22", *COMPILE])
    run([WICK, "record", "--", "clang++-22", *COMPILE])
    report = ["perf", "report", "-i", "perf.data", "--stdio", "--no-inline"]
    yield row("report on the clang++ compile", report, [WICK, "report"])
