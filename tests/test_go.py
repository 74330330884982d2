"""Go's stacks, names and calls, with each `go` on the PATH."""

import os
import re

import pytest
from guest import cases_in_guest
from harness import BPF, PERF, PTRACE, UNPRIVILEGED, WICK, each_installed, needs_perf, needs_ptrace
from harness import needs_root, output_of, record, values
from tracing import counts, hits, trace

each_go = each_installed("go")
whole_engines = pytest.mark.parametrize(
    "engine", [pytest.param(BPF, id="bpf", marks=needs_root), pytest.param(PTRACE, id="ptrace")]
)
STRIPPED = ["-ldflags=-s -w", "gopher.go"]
WITH_C = ["gopher.go", "gopher_with_c.go"]
MAIN = "runtime.goexit;runtime.main;main.main"
SPIN = "main.middle;main.inlined;main.spin"
INTO_C = "main._Cfunc_into_c;runtime.cgocall;runtime.asmcgocall;into_c"
BACK_IN_GO = (
    "backInGo;crosscall2;runtime.cgocallback(;runtime.cgocallbackg1?)+;_cgoexp\\w+;main.backInGo"
)
CROSSINGS = {
    "allocates": f"{MAIN};main.allocates;runtime.makeslice;.*;runtime.systemstack;runtime",
    "grows": "runtime.goexit;main.inParallel.*(;main.recurse)+;runtime.morestack;runtime.newstack",
    "clock": f"{MAIN};main.clock;time.Now;.*;__vdso_clock_gettime",
    "signals": f"{MAIN};main.signals;syscall.Tgkill;.*;runtime.sigreturn\\w*;runtime.sigtramp",
}


@each_go
@whole_engines
@pytest.mark.parametrize("words", [["gopher.go"], STRIPPED], ids=["plain", "stripped"])
def test_frameless_leaf_and_inlined_call(build_go, go, engine, words):
    recording = engine.record(build_go(go, *words), "plain")
    recording.assert_chain(f"{MAIN};main.plain;{SPIN}")
    recording.assert_whole(0.99)


@needs_root
@each_go
@pytest.mark.parametrize("scenario", CROSSINGS)
def test_kernel_crosses_between_stacks(build_go, go, scenario):
    program = build_go(go, *STRIPPED)
    recording = BPF.record(program, scenario, options=["-F", 4999])
    assert recording.count(CROSSINGS[scenario]) > 5
    recording.assert_whole(0.998)
    recording.assert_mostly_walked_in_kernel()
    checked = BPF.record(program, scenario, options=["--cross-check"])
    assert re.search(r"cross-check: 0 of [1-9]", checked.stderr)


@each_go
@whole_engines
@pytest.mark.parametrize("mode", ["exe", "pie"])
def test_into_c_and_back(build_go, go, engine, mode):
    recording = engine.record(build_go(go, f"-buildmode={mode}", *WITH_C), "c")
    start = f"{MAIN};main.callsC"
    recording.assert_chain(f"{start}(;{INTO_C};{BACK_IN_GO}){{2}};{INTO_C};spin_in_c", 10)
    recording.assert_chain(f"{start}(;{INTO_C};{BACK_IN_GO}){{1,2}};{SPIN}", 10)


@needs_perf
@each_go
def test_without_privilege(build_go, go):
    program = build_go(go, *STRIPPED)
    chosen = record(program, "grows", prefix=UNPRIVILEGED)
    assert chosen.info["engine"] == "ptrace" and chosen.count(CROSSINGS["grows"]) > 5
    by_perf = PERF.record(program, "grows")
    assert by_perf.count(r"^gopher;\[truncated: runtime's stack not copied\];runtime.morestack") > 5
    assert not by_perf.count(CROSSINGS["grows"])


@needs_root
@each_go
def test_go_compiler(go):
    env = {"GOCACHE": os.path.abspath("cache")}
    BPF.record(go, "build", "-gcflags=-N", "go/types", env=env).assert_whole(0.998)


@needs_ptrace
@each_go
def test_stack_of_a_running_program(build_go, go, serve):
    server = serve("serves", program=build_go(go, *STRIPPED))
    dumps = "".join(output_of(WICK, "stack", server.pid) for _ in range(3))
    assert re.search(r"main.spin at \S+gopher.go:\d+\n.*main.inlined.*\n.*main.middle", dumps)
    assert "truncated" not in dumps


@needs_root
@each_go
def test_stack_at_a_probe_is_what_the_runtime_says(build_go, go):
    program = build_go(go, *STRIPPED)
    log = trace("--stack", "main.witness:entry", "--", program, "callers")
    frames = re.findall(r"#\d+ +(\S+).* (at \S+)", log)[1:]
    assert [" ".join(frame) for frame in frames] == output_of(program, "callers").splitlines()


@needs_root
@each_go
def test_calls_pair_while_stacks_move(build_go, go):
    command = ["main.descend", "--", build_go(go, *STRIPPED), "calls"]
    expected = {"main.descend:entry": 4000, "main.descend:return": 4000}
    assert counts(trace("--count", *command)) == expected
    assert re.search(r"^ +4000 .* main.descend$", trace("--stats", *command), re.M)
    lines = hits(trace("-o", "profile.wick", *command), keeps_durations=True)
    assert sum(line.startswith("main.descend:return  ") for line in lines) == 4000
    assert len(lines) == 8000 and max(stack.count(";") for stack in values().stacks) == 1000


@needs_root
@each_go
def test_arguments_in_registers(build_go, go):
    typed = hits(trace("--args", "main.greet", "--", build_go(go, "gopher.go"), "calls"))
    assert typed == [
        'main.greet:entry (string name = "hello", int count = 2, bool isLoud = true)',
        'main.greet:return = "hellohello"',
    ]
    bare = hits(trace("--args", "main.greet", "--", build_go(go, *STRIPPED), "calls"))
    assert bare[0].startswith('main.greet:entry ("hello", 5, 2, 1, ')


@needs_root
@each_go
def test_panic_unwinds_and_recovery_returns(build_go, go):
    names = ["main.survives", "main.panics"]
    log = trace("--flow", *names, "--", build_go(go, *STRIPPED), "recovers")
    once = ["-> main.survives", "  -> main.panics", "  <- main.panics  unwound", "<- main.survives"]
    assert hits(log) == once * 2


@needs_root
@each_go
def test_every_function_can_be_probed(build_go, go):
    found = counts(trace("--count", "--stats", "a.out:*", "--", build_go(go, *STRIPPED), "calls"))
    assert len(found) > 2000 and found["main.descend:return"] == 4000


@pytest.mark.needs_plain_build
def test_debian_kernel(build_go):
    script = """case_ grows wick record --engine bpf -F 199 -- gopher grows
        case_ calls wick trace --count --stack main.greet -- gopher calls"""
    cases = cases_in_guest("6.1", script, [build_go("go", *STRIPPED)])
    assert cases["grows"].count(CROSSINGS["grows"]) > 5
    assert re.search(r"main.calls.*\n.*main.main(.|\n)*main.greet:return 1", cases["calls"].stderr)
