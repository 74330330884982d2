"""Builds test programs, runs wick on them, and reads what it made."""

import json
import os
import re
import subprocess
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ROOT / "tests" / "programs"
# Made by the first release of each format version, and never remade.
RECORDING = ROOT / "tests" / "recordings" / "version-1.wick"
WICK = os.environ.get("WICK", str(ROOT / "build" / "wick"))
CORPUS = ROOT.parent / "shared" / "corpus"

os.environ.pop("DEBUGINFOD_URLS", None)

MAIN = "_start;__libc_start_main;__libc_start_call_main;main"
THREAD = "clone3?;start_thread"

# For the script of a command. wick's threads do not all stop at once.
STOP_WICK, WAKE_WICK = "kill -STOP $PPID; sleep .1", "kill -CONT $PPID"

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="the BPF engine needs root")


# As root without capabilities, wick meets any user's limits and can still read the tree.
UNPRIVILEGED = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] * (os.geteuid() == 0)
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")

needs_corpus = pytest.mark.skipif(not CORPUS.exists(), reason="../shared/corpus is absent")
needs_perf = pytest.mark.skipif(PARANOID > 2, reason="perf_event_paranoid is over 2")
needs_ptrace = pytest.mark.skipif(
    YAMA.exists() and int(YAMA.read_text()) > 0, reason="Yama forbids attaching"
)


@dataclass
class Engine:
    name: str
    prefix: list
    frequency: int = 999

    def record(self, *command, options=(), **more):
        options = ["--engine", self.name, *options]
        return record(*command, options=options, prefix=self.prefix, **more)

    def command(self, *options):
        return [*self.prefix, WICK, "record", "--engine", self.name, *map(str, options)]

    def attach(self, *options):
        result = run(*self.command(*options))
        assert result.returncode == 0, result.stderr
        return Recording.read("profile.wick", result.stderr)


BPF = Engine("bpf", [])
PERF = Engine("perf", UNPRIVILEGED)
PERF_AS_ROOT = Engine("perf", [])
PTRACE = Engine("ptrace", UNPRIVILEGED, 250)

each_engine = pytest.mark.parametrize(
    "engine",
    [
        pytest.param(BPF, id="bpf", marks=needs_root),
        pytest.param(PERF_AS_ROOT, id="perf as root", marks=needs_root),
        pytest.param(PERF, id="perf", marks=needs_perf),
        pytest.param(PTRACE, id="ptrace"),
    ],
)


def run(*command, **options):
    options = {"capture_output": True, "text": True, "timeout": 120, **options}
    return subprocess.run([str(word) for word in command], **options)


def output_of(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def each_installed(name):
    """Parametrises a test by each version of a compiler that is on the PATH."""
    found = [Path(folder, name) for folder in os.get_exec_path()]
    paths = {path.resolve(): str(path) for path in found if path.exists()}
    return pytest.mark.parametrize(name, list(paths.values()))


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


@dataclass
class Recording:
    info: dict
    stacks: Counter  # from "thread;root;...;leaf", with _[k] after kernel frames, to samples
    stderr: str = ""

    @staticmethod
    def fold(folded):
        lines = [line.rsplit(" ", 1) for line in folded.splitlines()]
        stacks = Counter({stack: int(count) for stack, count in lines})
        assert len(stacks) == len(lines)
        return stacks

    @staticmethod
    def info_of(*words):
        return json.loads(output_of(WICK, "info", "--json", *words))

    @classmethod
    def parse(cls, info, folded, stderr=""):
        recording = cls(json.loads(info), cls.fold(folded), stderr)
        assert recording.stacks.total() == recording.info["samples"]
        return recording

    @classmethod
    def read(cls, path, stderr="", more=()):
        folded = output_of(WICK, "export", "-ffolded", "--kernel", "--weight=samples", *more, path)
        return cls.parse(output_of(WICK, "info", "--json", path), folded, stderr)

    def through(self, name):
        """The samples that have this frame, by their user frames up to its innermost call."""
        chains = Counter()
        for stack, count in self.stacks.items():
            frames = stack.split(";")[1:]
            if name in frames:
                chains[";".join(frames[: len(frames) - frames[::-1].index(name)])] += count
        return chains

    def count(self, pattern):
        return sum(count for stack, count in self.stacks.items() if re.search(pattern, stack))

    def assert_chain(self, pattern, at_least=50):
        """Every sample in the last function of the pattern has exactly these callers."""
        chains = self.through(pattern.rsplit(";", 1)[1].replace("\\", ""))
        assert chains.total() >= at_least, self.stacks.most_common(3)
        assert [chain for chain in chains if not re.fullmatch(pattern, chain)] == []

    def assert_whole(self, share=1.0, but_for=None):
        """`but_for` is a pattern of cut stacks that the share leaves out."""
        judged = self.info["samples"] - (self.count(but_for) if but_for else 0)
        cut = [stack for stack in self.stacks if "[truncated" in stack]
        assert self.info["samples"] > 0 and self.info["lost"] == 0
        assert self.info["complete"] >= share * judged, cut[:5]

    def assert_mostly_walked_in_kernel(self):
        assert self.info["walked_in_kernel"] > 0.7 * self.info["samples"]


def values(path="profile.wick", *options):
    """The recording with each stack's nanoseconds, or other unit, in place of its samples."""
    folded = output_of(WICK, "export", "-ffolded", "--kernel", "--weight=value", *options, path)
    return Recording({}, Recording.fold(folded))


def task_states(pid):
    stats = Path(f"/proc/{pid}/task").glob("*/stat")
    return Counter(stat.read_text().rsplit(") ", 1)[1][0] for stat in stats)


def record(*command, options=(), env=None, status=0, prefix=()):
    """Records a command into the current folder."""
    environment = {**os.environ, **(env or {})}
    result = run(*prefix, WICK, "record", *options, "--", *command, env=environment)
    assert result.returncode == status, result.stderr
    return Recording.read("profile.wick", result.stderr)
