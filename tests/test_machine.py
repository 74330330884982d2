"""What may be done only in a guest: the whole machine, cgroups, and other users and sysctls."""

import itertools
import re
import shutil

import pytest
from guest import cases_in_guest
from harness import MAIN, THREAD

pytestmark = pytest.mark.needs_plain_build

SCRIPT = """
user="/bin/setpriv --reuid=1000 --regid=1000 --clear-groups"
capable="$user --inh-caps=+bpf,+perfmon --ambient-caps=+bpf,+perfmon"
record="wick record -F 250"
set_() { sysctl -qw kernel.perf_event_paranoid=$1 kernel.kptr_restrict=$2; }

for paranoid in 1 2 3; do
    set_ $paranoid 0
    for engine in auto bpf perf ptrace; do
        case_ "launch $engine $paranoid" $user $record --engine $engine -- frames in_kernel
    done
    case_ "capable $paranoid" $capable wick record -F 250 -- frames in_kernel
    case_ "doctor $paranoid" $user wick doctor
done

all="wick record -a -F 250"
mkfifo input; SLEEPERS=1 SPINNERS=0 $user waits server <>input >/dev/null & server=$!
for paranoid in 1 2 3; do for kptr in 0 1 2; do
    set_ $paranoid $kptr
    for engine in bpf perf ptrace; do
        case_ "all root $engine $paranoid $kptr" $all --engine $engine -- frames plain
        case_ "all user $engine $paranoid $kptr" $user $all --engine $engine -d 1
    done
done; done
set_ 0 0
case_ open_to_all $user $all -- frames plain

set_ 2 0
sysctl -qw kernel.yama.ptrace_scope=1
case_ yama_launch $user wick record --engine ptrace -- frames plain
case_ yama_attach $user wick record --engine ptrace -p $server -d 1
case_ yama_stack $user wick stack $server
case_ yama_sleepers $user wick record -F 100 -e off-cpu -p $server -d .5
sysctl -qw kernel.yama.ptrace_scope=0
case_ stack $user wick stack $server

echo +pids >/sys/fs/cgroup/cgroup.subtree_control
kill $server; $user waits server <>input >/dev/null & server=$!
mkdir -p /sys/fs/cgroup/outer/inner
for engine in bpf perf ptrace; do
    enter='sleep .3; echo $$ >/sys/fs/cgroup/outer/inner/cgroup.procs; exec frames plain'
    case_ "cgroup $engine" wick record -F 250 --engine $engine --cgroup /outer -- \\
        sh -c "sh -c '$enter'; sh -c '$enter'; sh -c '$enter'"
done
for engine in bpf perf; do case_ "earlier $engine" $all --engine $engine -d 2; done
kill $server

insmod /brd.ko rd_size=65536
for engine in bpf perf; do
    all="wick record -a -F 499 --engine $engine"
    case_ "quiet $engine" $all -d .5
    case_ "idle $engine" $all -d 2 --idle
    case_ "threads $engine" $all -- \\
        sh -c 'dd if=/dev/zero of=/dev/ram0 bs=1M count=64; sync; tasks thread_storm'
    case_ "wall $engine" $all -e wall -- sleep 1
done

stream() {
    wick record -a -F 250 -o - >x.out & recorder=$!
    until frames plain && wick report --tree - <x.out 2>&1 | grep middle; do :; done
    kill -9 $recorder; wait
    wick report --tree - <x.out | grep -c middle; cp x.out profile.wick
}
case_ stream stream

second_cpu
for engine in bpf perf; do
    case_ "both $engine" wick record -a -F 100 --engine $engine -- \\
        sh -c 'taskset 1 /bin/frames plain; taskset 2 /bin/tasks short_threads'
done
"""

SPINNING = f"^spinner;{THREAD};spinner;burn"
READING = f"{MAIN};in_kernel;read"
PLAIN = f"{MAIN};plain;middle;burn"


@pytest.fixture(scope="module", params=["6.1", "6.12"])
def cases(request, build, tmp_path_factory):
    programs = [build("frames.c"), build("tasks.c"), build("waits.c")]
    programs.append(shutil.which("setpriv"))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("guest"))
        return cases_in_guest(request.param, SCRIPT, programs)


def assert_refused(case, cause):
    assert not case.info and cause in case.stderr and re.search("status (1|125)\n", case.stderr)


def test_an_ordinary_user_at_each_level_of_paranoia(cases):
    for paranoid in 1, 2, 3:
        best = "ptrace" if paranoid == 3 else "perf"
        assert cases[f"launch auto {paranoid}"].info["engine"] == best
        assert f"will use the {best} engine" in cases[f"doctor {paranoid}"].stderr
        assert_refused(cases[f"launch bpf {paranoid}"], "CAP_BPF and CAP_PERFMON")
        assert cases[f"launch ptrace {paranoid}"].count(READING) > 3
    assert cases["launch perf 1"].count(rf"{READING};.*vfs_read_\[k\]") > 3
    assert cases["launch perf 2"].info and cases["launch perf 2"].count(r"_\[k\]") == 0
    assert_refused(cases["launch perf 3"], "kernel.perf_event_paranoid is 3")
    assert "sudo sysctl kernel.perf_event_paranoid=2" in cases["doctor 3"].stderr


def test_two_capabilities(cases):
    assert [cases[f"capable {paranoid}"].info["engine"] for paranoid in (1, 2)] == ["bpf", "bpf"]
    assert all(cases[f"capable {paranoid}"].count(READING) > 3 for paranoid in (1, 2, 3))


def test_whole_machine_under_each_setting(cases):
    for paranoid, kptr in itertools.product((1, 2, 3), (0, 1, 2)):
        for engine in "bpf", "perf":
            case = cases[f"all root {engine} {paranoid} {kptr}"]
            case.assert_chain(PLAIN, at_least=10)
            assert case.count(r";(?!\[kernel\])[^;]*_\[k\]" if kptr == 2 else "^$") == 0
            assert case.count(r"\[kernel\]") < case.count(r"_\[k\]") or kptr == 2
        assert_refused(cases[f"all user bpf {paranoid} {kptr}"], "CAP_BPF and CAP_PERFMON")
        assert_refused(cases[f"all user perf {paranoid} {kptr}"], f"paranoid is {paranoid}")
        assert "paranoid=0" in cases[f"all user perf {paranoid} {kptr}"].stderr
        for who in "root", "user":
            assert_refused(cases[f"all {who} ptrace {paranoid} {kptr}"], "cannot take -a")
    cases["open_to_all"].assert_chain(PLAIN, at_least=10)


def test_yama(cases):
    assert cases["yama_launch"].count(PLAIN) > 3
    for name in "yama_attach", "yama_stack":
        assert_refused(cases[name], "kernel.yama.ptrace_scope is 1")
    assert cases["yama_sleepers"].count(r"^sleeper;\[truncated: not allowed\];\[sleeping\]") > 0
    assert re.search(r"pause .*\n.* sleeper .*\n.* start_thread ", cases["stack"].stderr)


@pytest.mark.parametrize("engine", ["bpf", "perf", "ptrace"])
def test_cgroup(cases, engine):
    case = cases[f"cgroup {engine}"]
    case.assert_chain(PLAIN, at_least=5)
    assert case.count("^(spinner|wick)") == 0


@pytest.mark.parametrize("engine", ["bpf", "perf"])
def test_idle_time_kernel_threads_and_interrupts(cases, engine):
    assert cases[f"idle {engine}"].count("^swapper.*do_idle") > 50
    quiet = cases[f"quiet {engine}"]
    assert quiet.count("^swapper") == quiet.count("^swapper.*(asm_sysvec|softirq|interrupt)") < 50
    assert cases[f"threads {engine}"].count(r"^k[^;]*;ret_from_fork.*;kthread_\[k\]") > 0
    assert cases[f"threads {engine}"].count("softirq") > 0


@pytest.mark.parametrize("engine", ["bpf", "perf"])
def test_whole_machine_asleep(cases, engine):
    case = cases[f"wall {engine}"]
    assert case.count(r"^kthreadd;.*\[sleeping\]") > 0 and case.count("^swapper.*sleeping") == 0
    assert case.count(r"^(sleep|busybox);.*nanosleep.*\[sleeping\]") > 0


@pytest.mark.parametrize("engine", ["bpf", "perf"])
def test_every_cpu_and_process(cases, engine):
    assert cases[f"earlier {engine}"].count(SPINNING) > 10
    case = cases[f"both {engine}"]
    assert case.count(PLAIN) > 0 and case.count(f"{THREAD};thread_body") > 0


def test_stream_is_read_while_it_grows_and_after_kill(cases):
    assert re.search(r"%  +middle\n(.*\n)*1\n", cases["stream"].stderr)
    assert not cases["stream"].info["finished"] and cases["stream"].count(PLAIN) > 3
