"""Go and Haskell: how many stacks are whole, and what sampling them costs."""

import os
import re
import shutil
from pathlib import Path
from statistics import median
from typing import Iterator

from common import WICK, WORKLOADS, Row, run, wick_info

ROUNDS = 9
GO_BUILD = ["go", "build", "-a", "-p", "1", "net/http"]
SCRIPTS = ["/usr/bin/tzselect", "/usr/bin/zgrep", "/usr/bin/ldd", "/usr/bin/gzexe"] * 6


def whole(figure: str, command: list[str]) -> Row:
    run([WICK, "record", "--", *command])
    info = wick_info()
    share = f"{info['complete'] / info['samples']:.2%} of {info['samples']:,}"
    kernel = info["walked_in_kernel"] / info["samples"]
    return Row(f"whole stacks: {figure}", "", f"{share}; {kernel:.0%} walked in the kernel")


def with_callers(figure: str, command: list[str]) -> Row:
    """A stack that is only too deep has its callers. One that is cut for another reason has not."""
    run([WICK, "record", "--", *command])
    info = wick_info()
    good = info["complete"] + info["truncated"].get("depth limit", 0)
    share = f"{good / info['samples']:.2%} of {info['samples']:,}"
    return Row(f"samples with their callers: {figure}", "", share)


def own_seconds(prefix: list[str], command: list[str]) -> float:
    """The command's own time on the clock, which leaves out wick's start and end."""
    script = 'began=$(date +%s%N); "$@" >/dev/null; echo $(($(date +%s%N) - began))'
    return int(run([*prefix, "sh", "-c", script, "-", *command])) / 1e9


def slowdown(prefix: list[str], command: list[str], base: list[str]) -> float:
    return median(own_seconds(prefix, command) / own_seconds([], base) for _ in range(ROUNDS))


def cost_of_time(figure: str, command: list[str]) -> Row:
    ratio = slowdown([WICK, "record", "--"], command, command)
    return Row(f"slowdown at 999 Hz: {figure}", "", f"{ratio - 1:.1%}")


def allocation() -> Iterator[Row]:
    shutil.copy(WORKLOADS / "Words.hs", ".")
    build = ["ghc", "-O", "-rtsopts", "-fforce-recomp", "Words.hs", "-o"]
    run([*build, "words"])
    run([*build, "profiled", "-prof", "-fprof-auto"])
    record = [WICK, "record", "-e", "ghc-alloc", "--"]
    peer = slowdown([], ["./profiled", "+RTS", "-p"], ["./words"])
    own = slowdown(record, ["./words"], ["./words"])
    yield Row("time with `ghc-alloc`, or with `-prof -fprof-auto`", f"{peer:.2f}×", f"{own:.2f}×")

    run([*record, "./words", "+RTS", "-sstatistics"])
    counted = re.findall(r"([\d,]+) bytes allocated", Path("statistics").read_text())[0]
    lines = run([WICK, "export", "-f", "folded", "--weight", "value"]).splitlines()
    total = sum(int(line.rsplit(" ", 1)[1]) for line in lines)
    share = total / int(counted.replace(",", ""))
    yield Row("its bytes, as a share of those of `+RTS -s`", "", f"{share:.1%}")


def measure() -> Iterator[Row]:
    os.environ["GOCACHE"] = os.path.abspath("go-cache")
    yield whole("`go build -a net/http`", GO_BUILD)
    compiler = "cd $(go env GOROOT)/src/go/types; go tool compile -p types -o $OLDPWD/types.o"
    sources = " $(go list -f '{{join .GoFiles \" \"}}')"
    one_core = ["env", "GOMAXPROCS=1", "sh", "-c", compiler + sources]
    yield cost_of_time("the Go compiler on `go/types`", one_core)
    shellcheck = ["sh", "-c", 'shellcheck "$@"; :', "-", *SCRIPTS]
    yield with_callers("shellcheck", shellcheck)
    shutil.copy(WORKLOADS / "Words.hs", ".")
    yield with_callers("`ghc -O2`", ["ghc", "-O2", "-fforce-recomp", "-c", *["Words.hs"] * 8])
    yield cost_of_time("shellcheck", shellcheck)
    yield from allocation()
