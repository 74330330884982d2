"""Runs `wick trace`, and reads its log."""

import re
from pathlib import Path

from harness import WICK, output_of

DURATION = r"([0-9.]+)(ns|us|ms|s)\b"


def seconds(text):
    number, unit = re.search(DURATION, text).groups()
    return float(number) * {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1}[unit]


def trace(*words, **options):
    """Gives the log, and checks that the command prints what it does without wick."""
    words = [str(word) for word in words]
    printed = output_of(WICK, "trace", "--log", "log", *words, **options)
    assert printed == output_of(*words[words.index("--") + 1:], **options)
    return Path("log").read_text()


def hits(log, keeps_durations=False):
    lines = re.findall(r"^ *[0-9.]+ +\d+ .{15} (.*)$", log, re.M)
    return lines if keeps_durations else [re.sub("  " + DURATION, "", line) for line in lines]


def counts(log):
    return {name: int(count) for name, count in re.findall(r"^(.+:\w+) (\d+)$", log, re.M)}


def fired(log):
    return {name: count for name, count in counts(log).items() if count}
