"""The BPF engine on Debian's own kernels. Emulation is slow, so one boot runs all the cases."""

import re

import pytest
from guest import cases_in_guest
from harness import MAIN, THREAD

pytestmark = pytest.mark.needs_plain_build

SCRIPT = """
record="wick record --engine bpf -F 499"
case_ deep $record -F 99 -- sh -c 'frames deep; frames deep; frames deep'
case_ cross_check $record --cross-check -- sh -c 'frames plain; frames plain; frames plain'
case_ alternate_stack $record -- frames alternate_stack
case_ untouched_pages $record -- frames untouched_pages
case_ in_kernel $record -- frames in_kernel
case_ namespace unshare -pf $record -- tasks short_threads
case_ plugins env FIRST=/bin/first SECOND=/bin/second $record -- tasks plugins
case_ i386 $record -- i386
insmod /brd.ko rd_size=65536
case_ module $record -- dd if=/dev/zero of=/dev/ram0 bs=1M count=64 conv=fsync
sysctl -qw kernel.perf_event_max_stack=3
case_ shallow $record -- frames in_kernel
sysctl -qw kernel.perf_event_max_stack=127 kernel.kptr_restrict=2
case_ hidden $record -- frames in_kernel
sysctl -qw kernel.kptr_restrict=0
second_cpu
case_ second_cpu $record -- busybox taskset 2 /bin/frames plain
"""


@pytest.mark.parametrize("series", ["6.1", "6.12"])
def test_debian_kernel(build, plugins, series):
    i386 = build("i386.S", "-m32", "-nostdlib", "-static")
    programs = [build("frames.c"), build("tasks.c"), i386]
    cases = cases_in_guest(series, SCRIPT, programs + plugins("sha1"))
    chains = {
        "deep": f"{MAIN};deep(;recurse){{2000}};burn",
        "alternate_stack": f"{MAIN};alternate_stack;wait_for_signal;__restore_rt;handler;burn",
        "untouched_pages": f"{MAIN};untouched_pages(;big_frame){{60}};burn",
        "in_kernel": rf"{MAIN};in_kernel;read;entry_SYSCALL_64\w*_\[k\];.*;vfs_read_\[k\]",
        "namespace": f"{THREAD};thread_body;burn",
        "plugins": f"{MAIN};plugins;call_plugin;second_entry;second_work",
        "second_cpu": f"{MAIN};plain;middle;burn",
    }
    for name, chain in chains.items():
        assert cases[name].count(chain) > 10, name
        # busybox, which starts some of the cases, ships without unwind tables.
        cases[name].assert_whole(0.97, but_for=r"\[truncated: no unwind info\];busybox\+")
    assert re.search(r"cross-check: 0 of [1-9]", cases["cross_check"].stderr)
    assert cases["shallow"].count(r";read;\[truncated: kernel depth limit\](;[^;]+){3}$") > 10
    assert cases["hidden"].count(r";in_kernel;read;\[kernel\]_\[k\]$") > 10
    assert "[kernel] lacks names" in cases["hidden"].stderr
    assert cases["module"].count(r";brd_submit_bio_\[k\]") > 0
    assert cases["i386"].count(r"^i386;\[truncated: 32-bit code\];_start$") > 10
