"""Memory over a ten-minute recording of a build machine."""

import os
import subprocess
import time
from pathlib import Path
from typing import Iterator

from common import WICK, WORKLOADS, Row, field, megabytes, wick_info

MINUTES = 10
SHOWN = 1, 2, 5, 10
# Each round builds a program that has never run before, and runs it.
BUILDS = f"""i=0; while [ ! -e enough ]; do i=$((i + 1))
    gcc -O2 -g -Wl,--build-id=uuid {WORKLOADS}/calls.c -o p$i && ./p$i leaf 9000000; rm p$i
done"""


def measure() -> Iterator[Row]:
    sizes, files = [], []
    command = [WICK, "record", "-q", "--", "sh", "-c", BUILDS]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as wick:
        for minute in range(1, MINUTES + 1):
            time.sleep(60)
            if minute in SHOWN:
                sizes.append(1024 * field(Path(f"/proc/{wick.pid}/status").read_text(), "VmHWM:"))
                files.append(len(os.listdir(f"/proc/{wick.pid}/fd")))
        Path("enough").touch()
    info, when = wick_info(), "; ".join(map(str, SHOWN))
    job = f"{info['samples']:,} samples of {info['processes']:,} processes, {info['lost']} lost"
    yield Row(f"peak memory after {when} minutes", job, "; ".join(map(megabytes, sizes)))
    yield Row("open files", "", "; ".join(map(str, files)))
