"""Each command on a job of a usual size, and on one of ten times that."""

import os
import pty
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import Any, Callable, Iterator, Sequence

from common import PERF_SCRIPT, WICK, WORKLOADS, Row, megabytes, perf_record, run, times
from naming import sample_addresses
from page import wander, write_page

Cost = tuple[float, int]  # seconds and peak bytes

SCALES = 1, 10
READERS = [
    "info @",
    "report @",
    "report --tree @",
    "diff @ @",
    "flame @ -o out.html",
    "flame @ -o out.svg",
    "flame --chart @ -o out.svg",
    *(f"export -f {each} @" for each in "folded pprof speedscope firefox chrome wick".split()),
]
LIBC = "/lib/x86_64-linux-gnu/libc.so.6"


def cost(words: Sequence[str], by_cpu: bool = False, **streams: Any) -> Cost:
    """The median of three runs, by the clock or by CPU time."""
    timed = ["/usr/bin/time", "-qf%M", "-o", "memory", WICK, *words]
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **streams}
    runs = []
    for _ in range(3):
        began = time.perf_counter()
        with subprocess.Popen(timed, **streams) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"wick {' '.join(words)} failed")
        runs.append(usage.ru_utime + usage.ru_stime if by_cpu else time.perf_counter() - began)
    return median(runs), 1024 * int(Path("memory").read_text())


def grow(figure: str, cost_at: Callable[[int], Cost]) -> Row:
    small, large = map(cost_at, SCALES)
    shown = [f"{seconds * 1000:,.0f} ms, {megabytes(size)}" for seconds, size in (small, large)]
    growth = f"{times(large[0], small[0])}, {times(large[1], small[1])}"
    return Row(figure, shown[0], shown[1], growth)


def reading() -> Iterator[Row]:
    for scale in SCALES:
        write_page(str(scale), list(wander(100_000 * scale, 24)))
    for command in READERS:
        figure = f"`{command.replace(' @', '')}`, 100,000 samples"
        yield grow(figure, lambda scale: cost(command.replace("@", f"{scale}.wick").split()))


def importing() -> Iterator[Row]:
    for scale in SCALES:
        for kind in "folded", "pprof":
            run([WICK, "export", "-f", kind, f"{scale}.wick", "-o", f"{scale}.{kind}"])
        run([*perf_record("dwarf", 1000 * scale), "objdump", "-d", LIBC])
        Path(f"{scale}.txt").write_text(run(PERF_SCRIPT))
        os.rename("perf.data", f"{scale}.data")
    for suffix, figure in [
        ("folded", "folded stacks, 100,000 samples"),
        ("pprof", "pprof, 100,000 samples"),
        ("data", "`perf.data` of objdump at 1 kHz"),
        ("txt", "`perf script` text of the same"),
    ]:
        yield grow(f"`report` on {figure}", lambda scale: cost(["report", f"{scale}.{suffix}"]))


@contextmanager
def running(*command: str) -> Iterator[str]:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        time.sleep(0.5)
        try:
            yield str(process.pid)
        finally:
            process.kill()


def cost_on_terminal(words: Sequence[str]) -> Cost:
    screen, terminal = pty.openpty()

    def look_away() -> None:
        with suppress(OSError):
            while os.read(screen, 1 << 16):
                continue

    threading.Thread(target=look_away, daemon=True).start()
    try:
        return cost(words, True, stdin=terminal, stdout=terminal, env={"TERM": "xterm"})
    finally:
        os.close(terminal)


def watching() -> Iterator[Row]:
    with running("objdump", "-d", *[LIBC] * 9999) as pid:

        def target(scale: int) -> list[str]:
            return ["-p", pid, "-d", str(scale / 2)]

        for options in "", " -e wall", " --engine perf", " --engine ptrace":
            words = f"record{options}".split()
            figure = f"`record{options}`, 0.5 s of objdump, by CPU time"
            yield grow(figure, lambda scale: cost(words + target(scale), True))
        yield grow("`top`, the same", lambda scale: cost_on_terminal(["top", *target(scale)]))


def cost_of_threads(words: Sequence[str], scale: int) -> Cost:
    with running("./threads", str(200 * scale), "0", "600") as pid:
        return cost([*words, pid], words[0] != "stack")


def cost_of_hits(options: str, count: int) -> Cost:
    script = f"chdir '.' for 1..{count}"
    return cost(["trace", *options.split(), "libc:chdir", "--", "perl", "-e", script])


def cost_of_probes(scale: int) -> Cost:
    symbols = [line.split() for line in run(["nm", "-D", "/usr/bin/perl"]).splitlines()]
    names = [row[2] for row in symbols if row[1] == "T" and row[2].startswith("Perl_")]
    probes = [f"perl:{name}:entry" for name in names[: 120 * scale]]
    return cost(["trace", "--count", *probes, "--", "perl", "-e1"])


def cost_of_names(scale: int) -> Cost:
    Path("addresses").write_text(sample_addresses(Path(WICK), 10_000 * scale))
    return cost(["symbolize", WICK], preexec_fn=lambda: os.dup2(os.open("addresses", 0), 0))


def measure() -> Iterator[Row]:
    yield from reading()
    yield from importing()
    yield from watching()
    run(["gcc", "-O2", "-g", str(WORKLOADS / "threads.c"), "-o", "threads"])
    yield grow("`stack`, 200 threads", lambda scale: cost_of_threads(["stack"], scale))
    for engine in "bpf", "perf", "ptrace":
        words = f"record -e wall --engine {engine} -d 1 -p".split()
        figure = f"`record -e wall --engine {engine}`, 200 threads, by CPU time"
        yield grow(figure, lambda scale: cost_of_threads(words, scale))
    for options in "--stats", "--flow", "--stack", "--count -o out.wick":
        figure = f"`trace {options}`, 10,000 calls in Perl"
        yield grow(figure, lambda scale: cost_of_hits(options, 10_000 * scale))
    yield grow("`trace --count`, 120 of Perl's functions", cost_of_probes)
    yield grow("`symbolize`, 10,000 addresses of wick", cost_of_names)
