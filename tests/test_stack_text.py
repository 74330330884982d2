"""The text of perf script, DTrace and bpftrace, as it is printed, saved and damaged."""

import json
import subprocess
from pathlib import Path

import pytest
from harness import WICK, output_of, run

PERF = """\
# captured on: Sat Jan  2 10:00:00 2027
Web Content 2 [x]  4000/4002  [001]   100.000100:     250000 cpu-clock:pppH:
\tffffffff81000010 schedule+0x10 ([kernel.kallsyms])
\t    55d000001200 run(int; char*)+0x20 (/opt/my app (new)/app)
\t    55d000001100 main+0x8 (/opt/my app (new)/app)

swapper     0/0     [000]   100.000200: sched:sched_switch: prev_comm=a ==> next_comm=b 1.5: x
\tffffffff81000020 __schedule+0x1 ([kernel.kallsyms])

Web Content 2 [x]  4000/4002  [001]   100.500100:     250000 cpu-clock:pppH:
\t    7f0000000010 [unknown] (/tmp/perf-4000.map)
\t    55d000001100 main+0x8 (/opt/my app (new)/app)
"""
DTRACE = """\
CPU     ID                    FUNCTION:NAME
  0  64091                        :tick-60s

              libc.so.1`read+0x15
              app`main+0x4
               12

              app`_ZN3foo3barEv+0x1
              app`main+0x9
                3
"""
BPFTRACE = """\
Attaching 1 probe...

@[
    vfs_read+12
    ksys_read+95
,
    read+18
    main+31
, cat]: 7
@[
,
    0x7f0000001000
, sh]: 2
"""
FOLDED = {
    PERF: "Web Content 2 [x];main;[perf-4000.map]_[j] 1\n"
    "Web Content 2 [x];main;run(int: char*);schedule_[k] 1\n",
    DTRACE: "app`main;app`foo::bar() 3\napp`main;libc.so.1`read 12\n",
    BPFTRACE: "cat;main;read;ksys_read;vfs_read 7\nsh;0x7f0000001000 2\n",
}
each_text = pytest.mark.parametrize("text", FOLDED, ids=["perf", "DTrace", "bpftrace"])


def fold(content, *options):
    Path("in").write_bytes(content if isinstance(content, bytes) else content.encode())
    return run(WICK, "export", "-ffolded", "--all", "--weight=samples", *options, "in")


@each_text
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", " \n"])
def test_as_it_is_saved(text, encoding, newline):
    for variant in text, text.rstrip(), f"\n\n{text}\n\n", text.expandtabs():
        result = fold(variant.replace("\n", newline).encode(encoding))
        assert result.stdout == FOLDED[text] and "line" not in result.stderr


def test_the_first_event_is_shown_and_the_others_are_named():
    assert "--event can also choose sched:sched_switch" in fold(PERF).stderr
    assert fold(PERF, "--event=sched:sched_switch").stdout == "swapper;__schedule_[k] 1\n"


def test_times_are_kept():
    assert fold(PERF, "--time=0.4..0.6", "--tid").stdout == (
        "Web Content 2 [x]-4000/4002;main;[perf-4000.map]_[j] 1\n"
    )
    output_of(WICK, "flame", "--chart", "-o", "chart.svg", "in")
    assert "schedule" in Path("chart.svg").read_text()


@each_text
def test_a_stack_that_is_cut_off_is_left_out(text):
    result = fold(text[: text.rindex("main" if text != BPFTRACE else "0x7f") + 3])
    assert len(result.stdout.splitlines()) == 1 and result.stdout in FOLDED[text]
    assert "cut off" in result.stderr


def test_an_address_of_data_is_no_frame():
    text = "ls 7 1.5: 1 page-faults:     55d21b1c35c0 [heap] (//anon)\n\t1100 main (/bin/ls)\n"
    assert fold(text).stdout == "ls;main 1\n"


def test_a_stack_with_no_frames_keeps_its_count():
    assert fold("@[]: 97\n@[\n    main+1\n]: 3\n").stdout == "[no frames] 97\nmain 3\n"


@pytest.mark.parametrize(
    "file, mark", [("/lib/e1000.ko", "_[k]"), ("/lib/e1000.ko.xz", "_[k]"), ("/app.kotlin.so", "")]
)
def test_kernel_modules_are_told_by_their_suffix(file, mark):
    assert fold(f"app 1 1.0: cycles:\n\t1100 work ({file})\n").stdout == f"app;work{mark} 1\n"


def test_periods_that_cannot_be_summed_are_refused():
    result = fold("app 1 1.0: 900000000000000 cycles:\n\t1100 main (/app)\n\n" * 21000)
    assert result.returncode != 0 and "the counts add up to more than" in result.stderr


def test_samples_without_times_have_no_duration():
    fold("app 1 cycles:\n\t1100 main (/app)\n")
    assert json.loads(output_of(WICK, "info", "--json", "in"))["duration_ns"] == 0


def test_keys_and_inlined_calls_keep_their_order():
    assert fold("@[a, b,\n    f+1\n, c]: 1\n").stdout == "a;b;c;f 1\n"
    text = "  app`main\n  1\n\n  outer->middle->inner+0x1\n  app`main\n  2\n"
    assert "app`main;outer;middle;inner 2\n" in fold(text).stdout.replace("_[i]", "")


@pytest.mark.parametrize("form", ["@[{}\n  f+1\n]: 1\n", "  a`b\n  1\n\n  {}z\n  a`b\n  1\n"])
def test_a_long_line_takes_linear_time(form):
    Path("in").write_text(form.format("a,->" * 2_000_000))
    assert run(WICK, "info", "in", timeout=20).returncode == 0


def test_a_bad_line_is_reported_by_number():
    result = fold(PERF.replace("\nswapper", "\nWarning!\n\nswapper"))
    assert result.stdout == FOLDED[PERF] and "line 7 is neither" in result.stderr


@pytest.mark.needs_plain_build
def test_memory_does_not_follow_the_size_of_a_text():
    deep = "\t    55d000001100 recurse+0x8 (/opt/app)\n" * 100
    block = f"app 1 1.000000: 1 cycles:\n{deep}\n".encode() * 1000
    wick = subprocess.Popen([WICK, "info", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    for _ in range(50):
        wick.stdin.write(block)
    status = Path(f"/proc/{wick.pid}/status").read_text().split()
    assert b"50,000" in wick.communicate()[0]
    assert int(status[status.index("VmHWM:") + 1]) << 10 < 50 * len(block) / 10
