"""The perf and ptrace engines give the stacks that the BPF engine does, with no privilege."""

import os
import re
from pathlib import Path

import pytest
from harness import (
    MAIN,
    PERF,
    PERF_AS_ROOT,
    PTRACE,
    STOP_WICK,
    THREAD,
    UNPRIVILEGED,
    WAKE_WICK,
    WICK,
    each_engine,
    needs_perf,
    needs_root,
    record,
    run,
    values,
)

both = pytest.mark.parametrize(
    "engine", [pytest.param(PERF, id="perf", marks=needs_perf), pytest.param(PTRACE, id="ptrace")]
)


@both
@pytest.mark.parametrize(
    "scenario, chain",
    [("plain", f"{MAIN};plain;middle;burn"), ("deep", f"{MAIN};deep(;recurse){{2000}};burn")],
)
def test_known_chains(build, engine, scenario, chain):
    recording = engine.record(build("frames.c"), scenario)
    assert recording.info["engine"] == engine.name
    recording.assert_chain(chain, at_least=15)
    recording.assert_whole()


@pytest.mark.parametrize(
    "scenario, chain",
    [
        ("alternate_stack", "alternate_stack;wait_for_signal;__restore_rt;handler;burn"),
        ("untouched_pages", "untouched_pages(;big_frame){60};burn"),
    ],
)
def test_ptrace_reads_any_stack(build, scenario, chain):
    PTRACE.record(build("frames.c"), scenario).assert_chain(f"{MAIN};{chain}", at_least=15)


@needs_perf
def test_perf_marks_a_stack_over_64_kb(build):
    recording = PERF.record(build("frames.c"), "very_deep", options=["--max-depth", 100000])
    recording.assert_chain(r"\[truncated: stack over 64 KB\](;recurse){1000,};burn")
    assert "use --engine bpf or ptrace" in recording.stderr


@both
def test_threads_and_children(build, engine):
    tasks = build("tasks.c")
    recording = engine.record("sh", "-c", f"{tasks} short_threads; {tasks} short_processes")
    recording.assert_chain(f"{THREAD};thread_body")
    recording.assert_chain(f"{MAIN};short_life")
    recording.assert_whole(0.98)
    assert values().count("thread_body") / 1e9 == pytest.approx(0.7, rel=0.3)
    assert values().count("short_life") / 1e9 == pytest.approx(0.95, rel=0.3)


@both
def test_orphans_are_followed(build, engine):
    script = f"({build('frames.c')} plain >&3 &) 3>&1 | cat"
    engine.record("sh", "-c", script).assert_chain(f"{MAIN};plain;middle;burn", at_least=15)


@both
@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_two_libraries_in_turn_at_one_address(build, plugins, engine, build_id):
    env = dict(zip(["FIRST", "SECOND"], plugins(build_id)))
    recording = engine.record(build("tasks.c"), "plugins", env=env)
    for name in "first", "second":
        recording.assert_chain(f"{MAIN};plugins;call_plugin;{name}_entry;{name}_work", at_least=20)
    assert values().count("first_work") == pytest.approx(values().count("second_work"), rel=0.4)


@both
def test_the_loader_is_a_root(build, engine):
    script = "for i in $(seq 30); do LD_BIND_NOW=1 clang-22 --version; done >/dev/null"
    recording = engine.record("sh", "-c", script)
    assert recording.count("^clang-22;_start;_dl_start;") > 10
    # perf's copy ends at a page that was never touched, and clang_main's frame has such pages.
    recording.assert_whole(0.98, but_for=r"\[truncated: stack not copied\];clang_main")


@both
def test_32_bit_code_is_marked(build, engine):
    program = build("i386.S", "-m32", "-nostdlib", "-static")
    if run("sh", "-c", program).returncode == 126:
        pytest.skip("this kernel runs no 32-bit code")
    assert engine.record(program).count(r"^i386;\[truncated: 32-bit code\];_start$") > 5


@needs_root
def test_perf_joins_kernel_frames(build):
    recording = PERF_AS_ROOT.record(build("frames.c"), "in_kernel")
    assert recording.count(rf"{MAIN};in_kernel;read;entry_SYSCALL_64\w*_\[k\];.*vfs_read") > 50
    recording.assert_whole()
    PERF_AS_ROOT.record(build("tasks.c"), "spawns", options=["-F", 10000]).assert_whole(0.95)


@needs_perf
@pytest.mark.needs_plain_build
def test_perf_beside_200_busy_threads(build):
    info = PERF.record(build("waits.c"), "crowd").info
    assert info["lost"] < 0.1 * info["samples"] and info["complete"] > 0.95 * info["samples"]
    assert (info["samples"] + info["lost"]) / 999 > 0.8 * info["cpu_time_ns"] / 1e9


@needs_perf
def test_perf_samples_the_maker_of_brief_threads(build):
    if [int(part) for part in re.findall(r"\d+", os.uname().release)[:2]] < [6, 12]:
        pytest.skip("before Linux 6.12, a thread that ends takes another's period with it")
    assert PERF.record(build("waits.c"), "churn").count(f"{MAIN};churn") > 200


@needs_perf
def test_perf_counts_what_finds_no_room(build):
    script = f"{STOP_WICK}; {build('frames.c')} deep; {build('frames.c')} deep; {WAKE_WICK}"
    info = PERF.record("sh", "-c", script).info
    assert info["lost"] > 100
    assert (info["samples"] + info["lost"]) / 999 == pytest.approx(0.4, rel=0.25)


@needs_perf
def test_perf_fits_its_rings_to_the_memlock_limit(build):
    prefix = ["prlimit", "--memlock=0", *UNPRIVILEGED]
    recording = record(build("frames.c"), "plain", options=["--engine", "perf"], prefix=prefix)
    recording.assert_chain(f"{MAIN};plain;middle;burn")


@needs_perf
def test_auto_takes_perf_and_says_what_it_lacks(build):
    recording = record(build("frames.c"), "plain", prefix=UNPRIVILEGED)
    assert recording.info["engine"] == "perf"
    assert re.search("by the perf engine; .* would add .*stacks over 64 KB", recording.stderr)


def test_auto_takes_ptrace_under_dockers_filter(build):
    prefix = [*UNPRIVILEGED, build("sandbox.c"), "perf,bpf"]
    recording = record(build("frames.c"), "plain", prefix=prefix)
    assert (recording.info["engine"], recording.info["frequency"]) == ("ptrace", 250)
    recording.assert_chain(f"{MAIN};plain;middle;burn", at_least=15)


def test_where_no_engine_works_each_cause_is_named(build):
    prefix = [*UNPRIVILEGED, build("sandbox.c"), "perf,bpf,ptrace"]
    result = run(*prefix, WICK, "record", "--", "touch", "ran")
    assert result.returncode == 125 and list(Path().iterdir()) == []
    assert "bpf: a seccomp filter refuses bpf" in result.stderr
    assert "perf: a seccomp filter refuses perf_event_open" in result.stderr
    assert "ptrace: a seccomp filter refuses ptrace" in result.stderr


@each_engine
def test_page_faults(build, engine):
    if engine is PTRACE:
        result = run(*engine.command("-e", "page-faults", "--", "true"))
        assert result.returncode == 125 and "ptrace cannot count page-faults" in result.stderr
        return
    recording = engine.record(build("waits.c"), "faults", options=["-e", "page-faults"])
    assert recording.info["events"] == ["page-faults"]
    period = 1 if engine.name == "bpf" else 61
    counted = values().count(";touch$") + period * recording.info["lost"]
    assert counted == pytest.approx(20000, abs=200) and recording.count(f"{MAIN};faults;touch$")


@each_engine
def test_context_switches(build, engine):
    result = run(*engine.command("-e", "context-switches", "--", build("waits.c"), "short_naps"))
    if result.returncode == 0:
        assert values().count(f"{MAIN};short_naps;usleep") == pytest.approx(300, abs=15)
    else:
        assert engine.prefix or os.geteuid() != 0
        assert re.search("ptrace cannot count|sysctl kernel.perf_event_paranoid=1", result.stderr)


@needs_perf
def test_hardware_counter_or_a_clear_message(build):
    result = run(WICK, "record", "-e", "instructions", "--", build("frames.c"), "plain")
    if list(Path("/sys/bus/event_source/devices").glob("cpu*")):
        assert values().count(f"{MAIN};plain;middle;burn") > 1e7
    else:
        assert result.returncode == 125 and "no such hardware counter" in result.stderr
