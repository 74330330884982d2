"""What the installed perf records and prints."""

import itertools
import os
import re
import shutil
import struct
import time
from collections import Counter
from pathlib import Path

import pytest
from harness import MAIN, PROGRAMS, WICK, Recording, needs_perf, needs_root
from harness import output_of, record, run, values

pytestmark = needs_perf

PERF = "perf record" + " --all-user --user-callchains" * (os.geteuid() != 0)
PLAIN = f"{MAIN};plain;middle;burn"


@pytest.fixture(autouse=True)
def own_build_id_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))


def perf_record(options, *command):
    output_of(*f"{PERF} -o perf.data -e cpu-clock -F 999 {options} --".split(), *command)


def samples_by_perf():
    return len(output_of("perf", "script", "-i", "perf.data", "-G", "-F", "tid").split())


@pytest.mark.parametrize("more", ["", "-z", "--buildid-mmap", "--sample-cpu -d", "-k monotonic"])
def test_dwarf(build, more):
    perf_record(f"--call-graph dwarf {more}", build("frames.c"), "plain")
    recording = Recording.read("perf.data")
    recording.assert_chain(PLAIN)
    assert recording.info["samples"] == samples_by_perf()


@pytest.mark.parametrize("filter", ["cat", "gzip", "zstd"])
def test_pipe_form(build, filter):
    piped = f"{PERF} -e cpu-clock --call-graph dwarf -o - {build('frames.c')} plain"
    output_of("sh", "-c", f"{piped} | {filter} | {WICK} export -f wick -o piped.wick -")
    Recording.read("piped.wick").assert_chain(PLAIN)


def test_frame_pointers(build):
    perf_record("-g", build("frames.c", "-O0"), "plain")
    cut = r"\[truncated: no frame pointer\]"
    Recording.read("perf.data").assert_chain(f"{cut};__libc_start_call_main;main;plain;middle;burn")


def test_a_stack_deeper_than_the_copy_is_marked(build):
    perf_record("--call-graph dwarf,1024", build("frames.c"), "deep")
    Recording.read("perf.data").assert_chain(r"\[truncated: stack not copied\](;recurse)+;burn")


def test_more_whole_stacks_than_perf_finds():
    compile = f"gcc -O2 -D_GNU_SOURCE -c {PROGRAMS / 'frames.c'}; "
    perf_record("--call-graph dwarf", "sh", "-c", compile * 5)
    printed = output_of("perf", "script", "-i", "perf.data", "--no-inline", "-F", "ip,sym")
    rooted = len(re.findall(r"(__libc_start_call_main|_dl_start|_dl_start_user)\n", printed))
    assert Recording.info_of("perf.data")["complete"] > rooted > 0


@needs_root
def test_kernel_names_equal_perfs():
    perf_record("", "dd", "if=/dev/urandom", "of=/dev/null", "bs=64k", "count=1000")
    printed = output_of("perf", "script", "-i", "perf.data", "-F", "ip,sym").splitlines()
    expected = Counter(line.split()[1] for line in printed if line.startswith(" ffff"))
    name, count = expected.most_common(1)[0]
    assert Recording.read("perf.data").count(rf";{name}_\[k\]$") == count


def test_events_stay_apart(build):
    perf_record("--call-graph dwarf -e page-faults/period=1/", build("frames.c"), "plain")
    Path("text").write_text(output_of("perf", "script", "-i", "perf.data", "--no-inline"))
    events = Recording.info_of("perf.data")["events"]
    assert [event[:9] for event in events] == ["cpu-clock", "page-faul"]
    assert events[1] in run(WICK, "report", "perf.data").stderr
    for event in events:
        totals = [values(path, "--event", event).stacks.total() for path in ("perf.data", "text")]
        assert totals[0] == totals[1] > 0


def test_members_of_a_group(build):
    group = ["-e", "{cpu-clock,page-faults}:S", "--", build("frames.c"), "plain"]
    output_of(*PERF.split(), "-o", "perf.data", *group)
    Path("text").write_text(output_of("perf", "script", "-i", "perf.data"))
    for event in Recording.info_of("text")["events"]:
        totals = [values(path, "--event", event).stacks.total() for path in ("perf.data", "text")]
        assert totals[0] == totals[1] > 0
    assert len(Recording.info_of("perf.data")["events"]) == 2


def test_a_rebuilt_program_lends_no_names_to_a_piped_file(build):
    perf_record("-z -g --no-buildid", shutil.copy(build("frames.c"), "./program"), "plain")
    time.sleep(2.1)
    shutil.copy(build("frames.c", "-O0"), "program")
    result = run("sh", "-c", f"cat perf.data | {WICK} export -ffolded -")
    assert "has changed since it ran" in result.stderr and "burn" not in result.stdout


def test_it_merges_and_compares_with_a_recording(build):
    perf_record("--call-graph dwarf", build("frames.c"), "plain")
    own = record(build("frames.c"), "plain").info["samples"]
    Path("text").write_text(output_of("perf", "script", "-i", "perf.data", "-F", "-period"))
    info = Recording.info_of("perf.data", "profile.wick", "text")
    assert (len(info["events"]), info["samples"]) == (1, own + 2 * samples_by_perf())
    assert "burn" in output_of(WICK, "diff", "perf.data", "profile.wick")


def test_a_program_that_is_gone_comes_from_the_cache_and_a_new_one_is_not_used(build):
    perf_record("--call-graph dwarf", shutil.copy(build("frames.c"), "./program"), "plain")
    os.unlink("program")
    shutil.copy(build("frames.c", "-O0"), "program")
    Recording.read("perf.data").assert_chain(PLAIN)
    shutil.rmtree(".debug")
    assert Recording.read("perf.data").count("burn|middle") == 0


def test_a_file_that_is_cut_off(build):
    perf_record("--call-graph dwarf", build("frames.c"), "plain")
    whole = samples_by_perf()
    os.truncate("perf.data", os.path.getsize("perf.data") // 2)
    recording = Recording.read("perf.data")
    recording.assert_chain(PLAIN)
    assert recording.info["samples"] == pytest.approx(whole / 2, rel=0.1)
    assert "cut off" in run(WICK, "report", "perf.data").stderr


def write_branch_stacks(program, chains):
    """Samples as `--call-graph lbr` makes them. A chain is of addresses, the innermost first."""

    def entry(kind, body):
        return struct.pack("IHH", kind, 2, 8 + len(body)) + body

    ip, tid, times, callchain, period, branches = 1, 2, 4, 32, 256, 2048
    fields, user_calls = ip | tid | times | callchain | period | branches, 1 | 1 << 11
    attributes = struct.pack("IIQQQ40xQ", 0, 112, 0, 1000, fields, user_calls).ljust(112, b"\0")
    path, status = os.fsencode(program).ljust(256, b"\0"), os.stat(program)
    identity = os.major(status.st_dev), os.minor(status.st_dev), status.st_ino, 0
    data = entry(3, struct.pack("II8s", 7, 7, b"made"))
    mapping = struct.pack("IIQQQIIQQII", 7, 7, 1 << 22, 1 << 20, 0, *identity, 5, 2)
    data += entry(10, mapping + path)
    for index, chain in enumerate(chains):
        body = struct.pack("QIIQQQqQ", chain[0], 7, 7, 1000 + index, 1000, 2, -512, chain[0])
        calls = [struct.pack("QQQ", caller, to, 0) for to, caller in itertools.pairwise(chain)]
        data += entry(9, body + struct.pack("Q", len(calls)) + b"".join(calls))
    header = struct.pack("8s6Q48x", b"PERFILE2", 104, 128, 104, 128, 232, len(data))
    Path("perf.data").write_bytes(header + attributes + bytes(16) + data)


def test_branch_stacks_read_as_perf_reads_them(build):
    program = build("frames.c", "-no-pie", "-fno-pie")
    symbols = [line.split() for line in output_of("nm", "--defined-only", program).splitlines()]
    inside = {name: int(address, 16) + 4 for address, _, name in symbols}
    chains = [["burn", "middle", "plain", "main"], ["burn", "main"], ["recurse"] * 3 + ["deep"]] * 2
    write_branch_stacks(program, [[inside[name] for name in chain] for chain in chains])
    Path("text").write_text(output_of("perf", "script", "-i", "perf.data", "-F", "comm,ip,sym"))
    ours, perfs = Recording.read("perf.data").stacks, Recording.read("text").stacks
    assert perfs == Counter(";".join(["made", *chain[::-1]]) for chain in chains)
    assert {stack.replace("[truncated: not recorded];", ""): 2 for stack in ours} == perfs


FIELDS = [
    "",
    "-F +pid",
    "-F +srcline",
    "-F +misc,+cpu --ns",
    "--header --show-mmap-events --show-task-events",
    "-F comm,pid,tid,cpu,time,event,ip,sym,dso",
    "-F comm,tid,event,ip,sym",
    "-F comm,tid,period,ip,sym,symoff,dso",
    "-F comm,time,ip,sym",
    "-F comm,tid,ip,sym",
    "-F +tod",
    "-F +insn",
]


@pytest.mark.parametrize("graph", ["-g", ""])
@pytest.mark.parametrize("name", ["a b 12 [3]", "C2: 1.5 x", "cc1", "#hash"])
def test_text_with_any_fields(build, graph, name):
    program = shutil.copy(build("frames.c", "-O0", "-g"), f"./{name}")
    perf_record(f"--sample-cpu -k mono --all-user {graph}", program, "plain")
    ending = ";main;plain;middle;burn$" if graph else ";burn$"
    expected = Recording.read("perf.data", more=["--no-inline"])
    for fields in FIELDS:
        text = output_of("perf", "script", "-i", "perf.data", "--no-inline", *fields.split())
        Path("text").write_text(text.rstrip("\n") + "\n")
        recording = Recording.read("text")
        assert recording.info["samples"] == expected.info["samples"], fields
        pattern = f"^{re.escape(name)}(;.*)?{ending}"
        assert recording.count(pattern) == expected.count(pattern) > 50, fields
        assert run(WICK, "info", "text").stderr == "", fields
        if "srcline" in fields:
            assert values("text", "--srcline").count(r";burn:\S+:\d+$")
        if not fields:
            duration = expected.info["duration_ns"]
            assert recording.info["duration_ns"] == pytest.approx(duration, abs=2000)
