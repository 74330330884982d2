"""The share of stacks that reach a root."""

import re
from pathlib import Path
from typing import Iterator

from common import COMPILE, PERF_MODES, PERF_SCRIPT, UNPRIVILEGED, WICK, Row
from common import perf_record, run, wick_info

PROGRAMS = {
    "clang++ compile": ["clang++-22", *COMPILE],
    "g++ compile": ["g++", *COMPILE],
    "40 gcc runs": ["sh", "-c", "for i in $(seq 40); do gcc -O2 empty.c; done"],
    "Python": ["/usr/bin/python3", "-c", "import json; json.dumps([{1: .5}] * 3000000)"],
    "Perl": ["perl", "-e", "my %h; $h{$_} = $_ for 1..1000000; my @a = sort keys %h"],
    "sort, gzip, sha512sum": ["sh", "-c", "seq 1000000 | sort -R | gzip -9 | sha512sum"],
}

NEAR_ROOT = re.compile(r"__libc_start_|\b_start\b|_dl_start|_dl_init|start_thread|clone3?\b")
USER_FRAME = re.compile(r"^\s*[0-9a-f]{1,12} ", re.MULTILINE)


def perf_share() -> float:
    """perf gets the benefit of the doubt: a frame near a root counts, as does no user frame."""
    samples = run([*PERF_SCRIPT, "-F", "ip,sym"]).strip("\n").split("\n\n")
    rooted = [bool(NEAR_ROOT.search(text)) or not USER_FRAME.search(text) for text in samples]
    return sum(rooted) / len(rooted)


def measure() -> Iterator[Row]:
    Path("empty.c").write_text("int main(void) { return 0; }\n")
    for name, command in PROGRAMS.items():
        shares = []
        for mode in PERF_MODES:
            run([*perf_record(mode), *command])
            shares.append(f"{perf_share():.1%}")
        own = []
        for recorder in [WICK, "record"], [*UNPRIVILEGED, WICK, "record", "--engine", "perf"]:
            run([*recorder, "--", *command])
            info = wick_info()
            lost = f", {info['lost']} lost" if info["lost"] else ""
            own.append(f"{info['complete'] / info['samples']:.2%} of {info['samples']:,}{lost}")
        yield Row(f"stacks that reach a root: {name}", "; ".join(shares), "; ".join(own))
