"""The engine on Debian's own kernels. Emulation is slow, so one boot runs all the cases."""

import re

import pytest
from guest import run_in_guest
from harness import MAIN, THREAD, Recording

SCRIPT = """
profile() {
    echo "#### $1"; shift
    "$@"
    echo "##"; wick info --json; echo "##"; wick export -f folded --kernel
}
record="wick record -F 499"
profile deep $record --cross-check -- frames deep
profile alternate_stack $record -- frames alternate_stack
profile untouched_pages $record -- frames untouched_pages
profile in_kernel $record -- frames in_kernel
profile namespace unshare -pf $record -- tasks short_threads
profile plugins env FIRST=/bin/first SECOND=/bin/second $record -- tasks plugins
profile i386 $record -- i386
insmod /brd.ko rd_size=65536
profile module $record -- dd if=/dev/zero of=/dev/ram0 bs=1M count=64 conv=fsync
sysctl -qw kernel.perf_event_max_stack=3
profile shallow $record -- frames in_kernel
sysctl -qw kernel.perf_event_max_stack=127 kernel.kptr_restrict=2
profile hidden $record -- frames in_kernel
sysctl -qw kernel.kptr_restrict=0
echo 0 >/sys/devices/system/cpu/cpu1/online
profile offline_cpu $record -- frames plain
"""


@pytest.mark.parametrize("series", ["6.1", "6.12"])
def test_debian_kernel(build, plugins, series):
    i386 = build("i386.S", "-m32", "-nostdlib", "-static")
    programs = [build("frames.c"), build("tasks.c"), i386]
    printed = run_in_guest(series, SCRIPT, programs + plugins("sha1"))
    cases = {}
    for case in printed.split("#### ")[1:]:
        head, info, folded = case.split("##\n")
        assert "wrote profile.wick" in head
        cases[head.split()[0]] = Recording.parse(info, folded, head)

    chains = {
        "deep": f"{MAIN};deep(;recurse){{2000}};burn",
        "alternate_stack": f"{MAIN};alternate_stack;wait_for_signal;__restore_rt;handler;burn",
        "untouched_pages": f"{MAIN};untouched_pages(;big_frame){{60}};burn",
        "in_kernel": rf"{MAIN};in_kernel;read;entry_SYSCALL_64\w*_\[k\];.*;vfs_read_\[k\]",
        "namespace": f"{THREAD};thread_body;burn",
        "plugins": f"{MAIN};plugins;call_plugin;second_entry;second_work",
        "offline_cpu": f"{MAIN};plain;middle;burn",
    }
    for name, chain in chains.items():
        assert cases[name].count(chain) > 10, name
        # The emulated CPUs take long turns, in which large spills can fill the ring.
        info = cases[name].info
        starved = info["truncated"].get("buffer full", 0) / info["samples"]
        cases[name].assert_whole(0.99 - starved)
    assert re.search(r"cross-check: 0 of [1-9]", cases["deep"].stderr)
    assert cases["shallow"].count(r";read;\[truncated: kernel depth limit\](;[^;]+){3}$") > 10
    assert cases["hidden"].count(r";in_kernel;read;\[kernel\]_\[k\]$") > 10
    assert "[kernel] lacks names" in cases["hidden"].stderr
    assert cases["module"].count(r";brd_submit_bio_\[k\]") > 0
    assert cases["i386"].count(r"^i386;\[truncated: 32-bit code\];_start$") > 10
