"""wick empties its tables as a recording goes on. Memory stays flat, and the file loses nothing."""

from pathlib import Path

import pytest
from harness import MAIN, PROGRAMS, WICK, Recording, each_engine, needs_root
from harness import output_of, run, values

PEAK = "grep VmHWM /proc/$PPID/status"
# At 10 kHz, the addresses are dropped every six seconds.
COMPILES = f"timeout 8 sh -c 'while :; do gcc -O2 -D_GNU_SOURCE -c {PROGRAMS}/waits.c; done'"
ASLEEP = r"^sleep;.*;__libc_start_main;.*nanosleep;.*\[sleeping\]$"


def growth(printed):
    first, *_, last = (int(line.split()[1]) for line in printed.splitlines())
    return last - first


def assert_slept_throughout(recording):
    assert values().count(ASLEEP) == pytest.approx(recording.info["duration_ns"], rel=0.05)


@needs_root
@pytest.mark.needs_plain_build
@pytest.mark.parametrize("event", ["cpu", "wall"])
def test_ever_new_stacks(build, event):
    script = f"sleep 99 & for i in 1 2 3; do {build('tasks.c')} maze; {PEAK}; done; kill $!"
    printed = output_of(WICK, "record", "-F10000", "-e", event, "--", "sh", "-c", script)
    assert growth(printed) < 15_000
    recording = Recording.read("profile.wick")
    recording.assert_chain(f"{MAIN};maze(;left|;right){{40}};linger", at_least=30_000)
    assert len(recording.stacks) > 30_000
    if event == "wall":
        assert_slept_throughout(recording)


@needs_root
@pytest.mark.needs_plain_build
def test_ever_new_addresses():
    script = f"sleep 99 & perl -e '1 for 1..1e6'; {COMPILES}; kill $!"
    output_of(WICK, "record", "-F10000", "-e", "wall", "--", "sh", "-c", script)
    chunks = Path("profile.wick").read_bytes().split(b"\xc5wck")[1:]
    content = run("zstd", "-d", input=b"".join(chunk[4:] for chunk in chunks), text=False).stdout
    assert content.count(b"\0toplev::main(int, char**)\0") > 1
    assert content.count(b"\0/usr/bin/perl\0") == 1

    recording = Recording.read("profile.wick")
    recording.assert_chain(rf"{MAIN};toplev::main\(int, char\*\*\)", at_least=20_000)
    assert recording.info["complete"] > 0.99 * recording.info["samples"]
    late = output_of(WICK, "report", "--by", "file", "--time", "7..")
    assert all(file in late for file in ("cc1", "libc.so.6", "[kernel]")) and "perl" not in late
    assert_slept_throughout(recording)


@needs_root
def test_a_late_jit_map_names_what_was_dropped(build):
    entries = "for i in $(seq 0 131071); do printf '%x 40000000 late\\n' $((i << 30)); done"
    script = f"{build('jit.c')} none & sleep .2; kill -STOP $!; {COMPILES}; "
    script += f"{entries} >map; mv map /tmp/perf-$!.map; kill -CONT $!; wait; echo $!"
    pid = output_of(WICK, "record", "-F10000", "--", "sh", "-c", script).strip()
    Path(f"/tmp/perf-{pid}.map").unlink()
    recording = Recording.read("profile.wick")
    assert recording.count("run_first;late") > 200 and recording.count(r"\[jit\]") == 0


@each_engine
def test_ever_new_programs(build, engine):
    """Each has another build id, and is gone once it has run."""
    program = build("example.c", "-l:libz.so.1", "-Wl,--build-id=0x" + b"00000000".hex())
    script = f"""for i in $(seq 10000000 10000159); do
        sed s/00000000/$i/ {program} >p$i; chmod +x p$i; timeout .03 ./p$i for ever more; rm p$i
    done
    still_open() {{ ls -l /proc/$PPID/fd | grep -c '/p1.* (deleted)'; }}
    for i in $(seq 150); do [ $(still_open) -gt 32 ] && sleep .2; done; still_open >open"""
    assert engine.record("sh", "-c", script).count(f"^p1.*;{MAIN}") > 160
    assert 0 < int(Path("open").read_text()) <= 32
