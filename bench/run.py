"""Usage: run.py [GROUP]...

Measures wick beside its peers, and prints the table of docs/performance.md.
"""

import os
import sys
import tempfile

import endurance
import engines
import footprint
import importing
import naming
import overhead
import page
import runtimes
import scaling
import stacks
import tracing
import views

MODULES = [stacks, overhead, footprint, naming, engines, views, page, tracing, runtimes]
MODULES += [importing, scaling, endurance]
GROUPS = {module.__name__: module.measure for module in MODULES}


def main() -> None:
    os.environ.pop("DEBUGINFOD_URLS", None)
    chosen = sys.argv[1:] or list(GROUPS)
    if not set(chosen) <= GROUPS.keys():
        raise SystemExit(f"the groups are: {' '.join(GROUPS)}")
    print("| figure | peer | wick | ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory(prefix="wick-bench-") as folder:
        os.chdir(folder)
        for group in chosen:
            for row in GROUPS[group]():
                print(f"| {row.figure} | {row.peer} | {row.wick} | {row.ratio} |", flush=True)


if __name__ == "__main__":
    main()
