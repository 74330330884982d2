"""Usage: run.py SECONDS [TARGET]...

Makes seeds, and runs each fuzzer for that long. What one finds is left in build/fuzz/TARGET.runs.
"""

import gzip
import os
import random
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent))

from harness import PROGRAMS, RECORDING, ROOT, WICK, output_of  # noqa: E402
from test_stack_text import BPFTRACE, DTRACE, PERF  # noqa: E402

BUILD = ROOT / "build" / "fuzz"
HERE = ROOT / "tests" / "fuzz"


def compiled(*command):
    output_of(*command, cwd=BUILD)
    return BUILD / command[command.index("-o") + 1]


def cpp(name):
    return compiled("g++", "-O2", "-g", PROGRAMS / "inlines.cpp", "-o", name)


def tiny_cpp():
    flags = ["-O2", "-g1", "-nostartfiles", "-Wl,-z,noseparate-code"]
    return compiled("g++", *flags, HERE / "tiny.cpp", "-o", "elf")


def tiny_go():
    source = HERE / "tiny_go"
    headers = Path(output_of("go", "env", "GOROOT").strip()) / "pkg" / "include"
    for step in (
        ["compile", "-p", "runtime", "-pack", "-o", "runtime.a", source / "runtime.go"],
        ["asm", "-p", "routines", "-I", headers, "-o", "routines.o", source / "runtime.s"],
        ["pack", "r", "runtime.a", "routines.o"],
        ["compile", "-p", "main", "-symabis", source / "symabis", "-o", "go.o", source / "main.go"],
    ):
        output_of("go", "tool", *step, cwd=BUILD)
    # Code without a table is searched backwards, so little should lie below it.
    flags = [*"-s -w -E _entry -T 0x1000 -B 0x1234".split(), "-importcfg", source / "importcfg"]
    return compiled("go", "tool", "link", *flags, "-o", "go", "go.o")


def haskell(name, *flags):
    sources = [PROGRAMS / "Lazy.hs", BUILD / "foreign.o"]
    compiled("gcc", "-c", "-fPIC", "-D_GNU_SOURCE", PROGRAMS / "foreign.c", "-o", "foreign.o")
    return compiled("ghc", "-O", "-g", *flags, "-outputdir", f"{name}.o", *sources, "-o", name)


def bytes_of(*command):
    return output_of(*command, text=False, cwd=BUILD)


def perf_data():
    for options in "-g", "--call-graph dwarf,256", "-z -g -e page-faults":
        for output in "perf.data", "-":
            command = f"perf record -N -e cpu-clock {options} -o {output} -- ls -R /etc/apt"
            piped = bytes_of(*command.split())
            yield piped if output == "-" else (BUILD / output).read_bytes()


def chunks():
    data = RECORDING.read_bytes()[12:]
    while data:
        size = int.from_bytes(data[4:8], "little")
        yield output_of("zstd", "-d", input=data[8:8 + size], text=False)
        data = data[8 + size:]


def pprof():
    return [gzip.decompress(bytes_of(WICK, "export", "-fpprof", RECORDING))]


def jit_files():
    header = struct.pack("6I2Q", 0x4A695444, 1, 40, 62, 0, 7, 1, 0)
    lines = struct.pack("IIQQQQII8s", 2, 56, 110, 4096, 1, 4100, 7, 0, b"a.js")
    load = struct.pack("IIQIIQQQQ8s16x", 0, 80, 120, 7, 7, 4096, 4096, 16, 1, b"name")
    return [header + lines + load + load, b"1000 20 first one\n0x1010 0x8 second\n"]


def frames_sections():
    program = cpp("for-cfi")
    output_of("objcopy", "-Obinary", "-j.eh_frame", program, BUILD / "eh_frame")
    return [(BUILD / "eh_frame").read_bytes()]


def file(fuzzer, seeds):
    return lambda: (fuzzer, list(seeds()), {})


def damage(program, sections, is_tiny=False):
    """A large program takes long to open, so each input does much to it."""
    sizes, places = ((1, 2, 4, 8), 1) if is_tiny else ((1, 4, 16, 48, 200), 48)
    edits = [random.Random(size).randbytes(6 * size) for size in sizes]
    settings = {"FUZZ_SECTIONS": sections, "FUZZ_PLACES": str(places)}
    flags = []
    if is_tiny:
        settings["ASAN_OPTIONS"] = "quarantine_size_mb=2:malloc_context_size=4"
        flags = [f"-max_len={len(edits[-1])}", "-entropic=0"]
    return lambda: ("binary", edits, {"FUZZ_PROGRAM": str(program()), **settings}, *flags)


TARGETS = {
    "cfi": file("cfi", frames_sections),
    "elf": damage(tiny_cpp, "^(?!.debug)", is_tiny=True),
    "dwarf": damage(lambda: cpp("dwarf"), "^.debug"),
    "go": damage(tiny_go, "gopclntab|noptrdata|rodata|text", is_tiny=True),
    "ghc": damage(lambda: haskell("ghc", "-dynamic"), "text|data|symtab|strtab|debug|eh_frame"),
    "jit": file("jit", jit_files),
    "description": file("description", lambda: [
        b"libc.so*:ns::f*:return\nns::f<int>(char) const [clone .isra.0]",
        b"pid$target:a.out:operator():1f\nbase_GHCziBase_zdwmap_info",
        b"shop::Cart::add\n<shop::Cart<fn() -> u8>>::add::<i32>",
    ]),
    "recording": file("recording", chunks),
    "perf-data": file("import", perf_data),
    "perf-script": file("import", lambda: [PERF.encode(), PERF.encode("utf-16")]),
    "aggregations": file("import", lambda: [DTRACE.encode(), BPFTRACE.encode()]),
    "folded": file("import", lambda: [b"a;b_[k] 1.5\n", gzip.compress(b"a 1 2\nb 3 4\n")]),
    "pprof": file("import", pprof),
}


def fuzz(target, seconds, fuzzer, seeds, settings, *flags):
    folder = BUILD / f"{target}.runs"
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(seeds):
        (folder / "corpus" / f"seed-{index}").write_bytes(seed)
    limits = [f"-max_total_time={seconds}", "-timeout=20"]
    command = [BUILD / "tests/fuzz" / fuzzer, *limits, *flags, "corpus"]
    env = {**os.environ, "G_SLICE": "always-malloc", "G_DEBUG": "fatal-criticals", **settings}
    env["UBSAN_OPTIONS"] = "print_stacktrace=1"
    with open(folder / "log", "w") as log:
        status = subprocess.run(command, cwd=folder, env=env, stderr=log).returncode
    ending = (folder / "log").read_text(errors="replace").splitlines()[-1]
    print(f"{target}: {f'failed, see {folder}/log' if status else ending}", flush=True)
    return status


if __name__ == "__main__":
    jobs = [(name, sys.argv[1], *TARGETS[name]()) for name in sys.argv[2:] or TARGETS]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        sys.exit(any(list(pool.map(lambda job: fuzz(*job), jobs))))
