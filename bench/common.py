"""What the benchmarks share. They run in a scratch folder."""

import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Sequence

WORKLOADS = Path(__file__).resolve().parent / "workloads"
WICK = str(WORKLOADS.parent.parent / "build" / "wick")

COMPILE = ["-std=c++23", "-O2", "-c", str(WORKLOADS / "templates.cpp"), "-o", "/dev/null"]
UNPRIVILEGED = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
PERF_MODES = ["dwarf", "dwarf,65528"]
PERF_SCRIPT = ["perf", "script", "-i", "perf.data", "--no-inline"]


@dataclass
class Row:
    figure: str
    peer: str
    wick: str
    ratio: str = ""


def times(larger: float, smaller: float) -> str:
    return f"{larger / smaller:.1f}×" if smaller > 0 else "-"


def run(command: Sequence[str]) -> str:
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode != 0:
        raise SystemExit(f"{' '.join(command)} failed:\n{result.stderr}")
    return result.stdout


def megabytes(size: float) -> str:
    return f"{size / 1e6:.0f} MB"


def seconds_for(command: Sequence[str], stdin: IO[str] | None = None, check: bool = True) -> float:
    began = time.perf_counter()
    quiet = subprocess.DEVNULL
    subprocess.run(command, stdin=stdin, stdout=quiet, stderr=quiet, check=check)
    return time.perf_counter() - began


def perf_record(mode: str, frequency: int = 999) -> list[str]:
    """The build-id cache is left alone, which also spares perf a pass over its file."""
    options = f"-e cpu-clock -F {frequency} --call-graph {mode} --no-buildid --no-buildid-cache"
    return ["perf", "record", "-o", "perf.data", *options.split(), "--"]


def wick_info() -> Any:
    return json.loads(run([WICK, "info", "--json"]))


def peak_memory(command: Sequence[str]) -> int:
    """In bytes: the process's peak resident set, plus all its BPF maps, mapped or not."""
    resident, maps = 0, 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        proc = Path(f"/proc/{process.pid}")
        while process.poll() is None:
            try:
                resident = max(resident, 1024 * field((proc / "status").read_text(), "VmHWM:"))
                notes = [(proc / "fdinfo" / fd).read_text() for fd in os.listdir(proc / "fdinfo")]
                maps = max(maps, sum(map_size(note) for note in notes if "map_type:" in note))
            except OSError:
                pass
            time.sleep(0.001)
    return resident + maps


def field(text: str, name: str) -> int:
    return next((int(line.split()[1]) for line in text.splitlines() if line.startswith(name)), 0)


def map_size(note: str) -> int:
    ring_buffer = 27  # older kernels leave its data out of memlock
    data = field(note, "max_entries:") if field(note, "map_type:") == ring_buffer else 0
    return max(field(note, "memlock:"), data)
