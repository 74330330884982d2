"""`wick trace` on programs whose every call is known."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from guest import run_in_guest
from harness import UNPRIVILEGED, WICK, needs_root, output_of, run, values, wait_until
from tracing import counts, fired, hits, seconds, trace

pytestmark = needs_root

AWKWARD = ["*_tail", "leaf", "loops_to_start", "inline_table", "marked", "has_data"]
AWKWARD_COUNTS = {
    f"{name}:{where}": 8 if name == "leaf" else 4
    for name in ["direct_tail", "conditional_tail", "indirect_tail", *AWKWARD[1:]]
    for where in ("entry", "return")
}
JUMPS = """\
-> jumps
  -> passage
    -> jumper
    <- jumper  unwound
  <- passage  unwound
  -> passage
    -> jumper
    <- jumper
  <- passage
<- jumps"""
THROWS = """\
-> shop::visit(int)
  -> int shop::order<int>(int)
    -> shop::price(int)
    <- shop::price(int)  unwound
    -> shop::Guard::~Guard()
    <- shop::Guard::~Guard()
  <- int shop::order<int>(int)  unwound
<- shop::visit(int)
-> shop::visit(int)
  -> int shop::order<int>(int)
    -> shop::price(int)
    <- shop::price(int)
    -> shop::Guard::~Guard()
    <- shop::Guard::~Guard()
  <- int shop::order<int>(int)
<- shop::visit(int)
-> shop::price(char const*)
<- shop::price(char const*)"""


def test_padded_return_fires_three_probes_in_order(probed):
    log = trace("pid$target::padded:", "--", probed, "awkward")
    assert hits(log) == ["padded:entry", "padded:0", "padded:return"] * 4


@pytest.mark.parametrize("more", [[], ["--flow"], ["--stats"], ["--args", "--stack"]])
def test_each_call_has_one_entry_and_one_return(probed, more):
    assert fired(trace("--count", *more, *AWKWARD, "--", probed, "awkward")) == AWKWARD_COUNTS


def test_tail_calls_are_marked_when_they_are_taken(probed):
    log = trace("conditional_tail:return", "indirect_tail:return", "--", probed, "awkward")
    plain = ["conditional_tail:return", "indirect_tail:return"]
    assert hits(log) == (plain + [hit + "  (tail call)" for hit in plain]) * 2


@pytest.mark.parametrize("scenario", ["awkward", "table", "jumps"])
def test_counting_at_cheaper_sites_gives_the_same_counts(probed, scenario):
    words = ["--count", "a.out:*:", "--", probed, scenario]
    exact = counts(trace("--flow", *words))
    cheap = counts(trace(*words))
    assert len(exact) > 500 and {name: cheap[name] for name in exact} == exact


def test_table_and_cold_part(probed):
    found = counts(trace("--count", "cases", "cases.cold:0", "--", probed, "table"))
    assert found == {"cases:entry": 7, "cases.cold:0": 1, "cases:return": 7}


def test_bad_offset_is_refused_before_anything_runs(probed):
    result = run(WICK, "trace", "leaf:1", "--", probed, "awkward")
    assert (result.returncode, result.stdout) == (125, "")


def test_name_that_matches_nothing(probed):
    result = run(WICK, "trace", "--count", "lief", "--", probed, "once")
    assert result.returncode == 125 and "near names are leaf" in result.stderr


def test_deep_recursion(probed):
    lines = hits(trace("--flow", "recurse", "--", probed, "deep"), keeps_durations=True)
    assert ["->" in line for line in lines] == [True] * 10000 + [False] * 10000
    durations = [seconds(line) for line in lines[10000:]]
    assert durations == sorted(durations)
    row = trace("--stats", "recurse", "--", probed, "deep").splitlines()[1].split()
    assert row[0] == "10000" and row[1] == row[2] == row[6], "recursion counts once"


def test_longjmp(probed):
    log = trace("--flow", "jumps", "passage", "jumper", "--", probed, "jumps")
    assert "\n".join(hits(log)) == JUMPS


@pytest.mark.parametrize("compiler", ["g++", "clang++-22"])
def test_exception(build, compiler):
    shop = build("probed.cpp", "-g", compiler=compiler)
    assert "\n".join(hits(trace("--flow", "shop::*", "--", shop))) == THROWS
    found = counts(trace("--count", "shop::order", "--", shop))
    assert list(found.values()) == [2, 1]


def test_signal_on_a_higher_stack(probed):
    log = trace("--flow", "interrupted", "handler", "--", probed, "signals")
    assert hits(log) == ["-> interrupted", "  -> handler", "  <- handler", "<- interrupted"]


def test_coroutines(probed):
    first, second = hits(trace("yield", "--", probed, "coroutines"), keeps_durations=True)[2:]
    flow = hits(trace("--flow", "yield", "leaf", "--", probed, "coroutines"))
    assert flow == ["-> yield", "  -> yield", "<- yield", "-> leaf", "<- leaf", "  <- yield"]
    assert seconds(first) >= 0.1 and seconds(first) - seconds(second) > 0.09


def test_threads(probed):
    log = trace("--count", "--stats", "leaf", "--", probed, "threads")
    assert counts(log) == {"leaf:entry": 20000, "leaf:return": 20000}
    assert re.search(r"^ +20000 .* leaf$", log, re.M)


def test_forked_and_execed_children(probed):
    log = trace("--count", "leaf:entry", "--", "sh", "-c", f"{probed} children; {probed} once")
    assert counts(log) == {"leaf:entry": 8}


def test_exec_by_a_second_thread(probed):
    script = f"for i in $(seq 40); do {probed} thread_execs; done"
    assert counts(trace("--count", "leaf:entry", "--", "sh", "-c", script)) == {"leaf:entry": 40}


def test_descendant_that_outlives_the_command_is_named(probed):
    script = "sleep 1 >/dev/null 2>&1 & sleep .1"
    result = run(WICK, "trace", "exit", "--", "sh", "-c", script)
    assert "1 of its descendants still run" in result.stderr


def test_library_that_is_loaded_later(probed, plugins):
    env = {**os.environ, "FIRST": str(plugins("sha1")[0])}
    log = trace("--count", "first:first_work", "--", probed, "plugin", env=env)
    assert counts(log) == {"first_work:entry": 2, "first_work:return": 2}


def test_ifunc(probed):
    log = trace("--args", "libc:strlen", "--", probed, "measures")
    assert log.count('entry ("some text"') == 1000 and hits(log).count("strlen:return = 9") >= 1000


@pytest.mark.parametrize("compiler", ["gcc", "clang-22"])
def test_arguments_with_their_types(build, compiler):
    probed = build("probed.c", "awkward.S", "-g", compiler=compiler)
    log = trace("--args", "greet", "--", probed, "arguments")
    lines = hits(log.replace("unsigned long", "long unsigned int"))
    assert [re.sub("0x7\\w+", "STACK", line) for line in lines] == [
        'greet:entry (const char *name = "world", int count = -3, double weight = ?, '
        "long unsigned int *total = STACK, bool is_loud = true)",
        'greet:return = "HELLO"',
        'greet:entry (const char *name = "a\\033\\n\\"", int count = 7, double weight = ?, '
        "long unsigned int *total = STACK, bool is_loud = false)",
        'greet:return = "hello"',
    ]


@pytest.mark.parametrize("compiler", ["gcc", "clang-22"])
def test_arguments_that_a_compiler_has_dropped(build, compiler):
    program = build("probed.c", "awkward.S", "-g", compiler=compiler)
    lines = hits(trace("--args", "ignores:entry", "--", program, "drops_arguments"))
    assert lines[0].endswith("(int unused = ?, int kept = 1)")


def test_rust_result_that_the_compiler_has_dropped(build_rust):
    lines = hits(trace("--args", "rust::weigh", "--", build_rust("-g")))
    assert lines == ["rust::weigh:entry (i32 item = -2)", "rust::weigh:return = ?"]


def test_arguments_without_types(build):
    lines = hits(trace("--args", "greet", "--", build("probed.c", "awkward.S"), "arguments"))
    assert lines[0].startswith('greet:entry ("world", ') and lines[1] == 'greet:return = "HELLO"'


def test_stack_is_whole_at_entry_and_return(probed):
    log = trace("--stack", "leaf", "--", probed, "signals")
    chain = "leaf handler __restore_rt .* raise interrupted signals main .* _start"
    assert re.fullmatch(f"{chain} {chain}", " ".join(re.findall(r"#\d+ +(\S+)", log)))


def test_min_duration(probed):
    log = trace("--min-duration", "55ms", "nap:return", "--", probed, "naps")
    durations = [seconds(line) for line in hits(log, keeps_durations=True)]
    assert min(durations) >= 0.055 and sum(duration >= 0.06 for duration in durations) >= 2
    assert len(durations) < 4


def test_stats_tell_self_from_total(probed):
    rows = trace("--stats", "nap", "naps", "--", probed, "naps").splitlines()[1:3]
    (_, total, own, *_), (calls, inner, _, _, p90, _, longest, _) = [row.split() for row in rows]
    assert calls == "4" and seconds(inner) >= 0.18 and seconds(longest) >= 0.12
    assert seconds(total) == pytest.approx(seconds(inner) + seconds(own), rel=0.01)
    assert seconds(p90) == pytest.approx(seconds(longest), rel=0.04)


def test_reader_that_stalls_costs_counted_hits_and_never_holds_the_command(probed):
    script = f"for i in 1 2 3 4 5 6 7 8; do {probed} threads; done; touch done"
    command = [WICK, "trace", "--stack", "--count", "leaf", "--", "sh", "-c", script]
    wick = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    wait_until(Path("done").exists)
    log, said = wick.communicate()
    lost = int(re.search(r"([\d,]+) hits were lost", said)[1].replace(",", ""))
    assert len(hits(log)) + lost == sum(counts(log).values()) == 8 * 40000


def test_recording_has_exact_times_and_counts(probed):
    log = trace("-o", "profile.wick", "--flow", "nap", "naps", "nap:0", "--", probed, "naps")
    times = values().stacks
    assert times.keys() == {"probed;naps", "probed;naps;nap"}
    assert times.total() / 1e9 == pytest.approx(seconds(hits(log, True)[-1]), rel=0.005)
    chart = output_of(WICK, "flame", "--chart", "--minwidth=0", "-o", "-")
    assert chart.count("<title>nap (") == 4
    assert re.search(r"^ +4 .*imul", output_of(WICK, "report", "--asm", "nap"), re.M)


def stats(probed, scenario):
    """Gives the first cells of each function's row, and what wick has said."""
    result = run(WICK, "trace", "--stats", "descend", "nap", scenario, "--", probed, scenario)
    rows = [line.split() for line in result.stdout.split("\n\n")[0].splitlines()[1:]]
    return {row[7]: row[:3] for row in rows}, result.stderr


@pytest.mark.parametrize(
    "scenario, loss",
    [
        ("abandons", "^$"),
        ("litters", "^wick: 260,000 calls that seemed to have been unwound .*\n$"),
        ("overflows", r"^wick: 7,85\d calls were not timed"),
    ],
)
def test_timing_goes_on_after_the_kernel_has_run_out_of_room(probed, scenario, loss):
    rows, said = stats(probed, scenario)
    assert rows["nap"][0] == "4" and seconds(rows["nap"][1]) >= 0.18
    assert re.search(loss, said)
    if scenario != "overflows":
        assert seconds(rows[scenario][1]) > 0.18, "a call that is still open keeps its place"


def test_call_that_was_unwound_takes_nothing_from_the_total(probed):
    _, total, own = stats(probed, "retries")[0]["descend"]
    assert total == own and seconds(total) >= 0.05


def test_loops_that_signals_have_ended(probed):
    result = run(WICK, "trace", "--count", "loops_to_start:entry", "--", probed, "breaks_loops")
    assert 39500 < counts(result.stdout)["loops_to_start:entry"] <= 40001, "a signal may come first"


class Attached:
    """A trace of the server of probed.c."""

    def __init__(self, server, *words):
        self.server = server
        command = [WICK, "trace", "--count", *words, "-p", str(server.pid)]
        self.wick = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        assert any(b"Ctrl-C ends the trace" in line for line in self.wick.stderr)

    def end(self, number=signal.SIGINT):
        self.wick.send_signal(number)
        return counts(self.wick.communicate()[0].decode())


def ask(server, line):
    server.stdin.write(line.encode() + b"\n")
    server.stdin.flush()
    assert server.stdout.readline() == b"ready\n"


def code_of(server):
    maps = Path(f"/proc/{server.pid}/maps").read_text()
    with open(f"/proc/{server.pid}/mem", "rb") as memory:
        for start, end in re.findall(r"^(\w+)-(\w+) r-xp.* /", maps, re.M):
            memory.seek(int(start, 16))
            yield memory.read(int(end, 16) - int(start, 16))


def test_attaching(serve, probed, plugins):
    server = serve(program=probed, FIRST=plugins("sha1")[0])
    bystander = serve(program=probed)
    untouched = list(code_of(bystander))
    ask(server, "m")
    tracer = Attached(server, "leaf:entry", "libc:strlen:entry", "first:first_entry:entry")
    for line in "mpc1":
        ask(server, line)
        ask(bystander, "1")
    assert list(code_of(bystander)) == untouched != list(code_of(server))
    found = tracer.end()
    assert (found["leaf:entry"], found["first_entry:entry"]) == (8, 2)
    assert found["strlen:entry"] >= 1000


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_probe_is_left_behind(serve, probed, number):
    server = serve(program=probed)
    untouched = list(code_of(server))
    tracer = Attached(server, "a.out:*:", "malloc")
    ask(server, "1")
    tracer.end(number)
    wait_until(lambda: list(code_of(server)) == untouched)
    ask(server, "c")


def is_stopped(process):
    return Path(f"/proc/{process.pid}/stat").read_text().rpartition(") ")[2][0] in "Tt"


def test_ctrl_z_lets_go_of_a_running_process_for_the_while(serve, probed):
    server = serve(program=probed)
    untouched = list(code_of(server))
    tracer = Attached(server, "leaf:entry")
    ask(server, "1")
    tracer.wick.send_signal(signal.SIGTSTP)
    wait_until(lambda: is_stopped(tracer.wick))
    assert list(code_of(server)) == untouched
    ask(server, "c")
    tracer.wick.send_signal(signal.SIGCONT)
    wait_until(lambda: list(code_of(server)) != untouched)
    ask(server, "c")
    assert tracer.end() == {"leaf:entry": 8}


def test_stopped_command_that_alone_is_continued():
    script = "echo $$; kill -TSTP $$; echo continued"
    command = [WICK, "trace", "--log=log", "libc:chdir", "--", "sh", "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, process_group=0) as wick:
        pid = int(wick.stdout.readline())
        wait_until(lambda: is_stopped(wick))
        os.kill(pid, signal.SIGCONT)
        try:
            assert wick.communicate(timeout=10)[0] == "continued\n"
        finally:
            wick.kill()


def test_process_that_is_stopped_stays_so(serve, probed):
    server = serve(program=probed)
    tracer = Attached(server, "leaf:entry")
    for number in signal.SIGSTOP, signal.SIGCONT:
        server.send_signal(number)
        wait_until(lambda: is_stopped(server) == (number == signal.SIGSTOP))
    ask(server, "c")
    server.send_signal(signal.SIGSTOP)
    wait_until(lambda: is_stopped(server))
    assert tracer.end() == {"leaf:entry": 7}
    wait_until(lambda: is_stopped(server))


def test_return_is_not_paired_with_an_entry_from_before_a_pause(serve, probed):
    server = serve(program=probed)
    tracer = Attached(server, "--stats", "--flow", "libc:read")
    for _ in range(2):
        ask(server, "1")
        time.sleep(0.3)
        tracer.wick.send_signal(signal.SIGUSR1)
        time.sleep(0.3)
    ask(server, "1")
    tracer.wick.send_signal(signal.SIGINT)
    log = tracer.wick.communicate()[0].decode()
    assert hits(log, keeps_durations=True)[:3] == ["<- read", "-> read", "<- read"]
    assert re.search(r"^ +[12] +- +- .* read ", log, re.M)


def test_static_program(build):
    program = build("probed.c", "awkward.S", "-static")
    log = trace("--flow", "jumps", "passage", "jumper", "--", program, "jumps")
    assert "\n".join(hits(log)) == JUMPS
    assert counts(trace("--count", "strlen", "--", program, "measures"))["strlen:entry"] >= 1000


def test_missing_privilege_is_named(probed):
    result = run(*UNPRIVILEGED, WICK, "trace", "leaf", "--", probed, "once")
    assert result.returncode == 125 and "root, or CAP_BPF and CAP_PERFMON" in result.stderr


def test_every_function_of_sqlite():
    query = """create table t as with recursive n(i) as (select 1 union all select i + 1 from n
        where i < 200) select i, printf('%x', i * i) h from n; create index k on t(h);
        select count(*), sum(i), group_concat(h) from t where h like '%a%'; select nothing;"""
    command = ["sh", "-c", 'echo "$0" | sqlite3 2>&1; :', query]
    found = counts(trace("--count", "--stats", "sqlite3:*", "libsqlite3:*", "--", *command))
    called = [name[: -len(":entry")] for name in found if ":entry" in name and found[name]]
    unpaired = [name for name in called if found[name + ":entry"] != found.get(name + ":return")]
    assert len(found) > 4000 and len(called) > 400
    assert len(unpaired) == 1, "only the program's start does not return"


GUEST_SCRIPT = f"""
count() {{ wick trace --count "$@" 2>&1; echo "####"; }}
wick trace 'pid$target::padded:' -- probed awkward; echo "####"
count --stats {" ".join(f"'a.out:{name}'" for name in AWKWARD)} -- probed awkward
count leaf:entry -- sh -c 'probed children; probed once'
FIRST=/bin/first count first_work:entry -- probed plugin
wick trace --flow jumps passage jumper -- probed jumps; echo "####"
wick trace --flow 'shop::*' -- shop; echo "####"
wick trace --stats --args --stack greet:entry -- probed arguments; echo "####"
count libc:strlen:entry -- probed measures
(sleep 1; until [ -s said ]; do sleep .1; done; echo c; echo 1) | probed server >/dev/null &
count leaf:entry -p $! 2>&1 | tee said
"""


@pytest.mark.parametrize("series", ["6.1", "6.12"])
@pytest.mark.needs_plain_build
def test_debian_kernel(probed, build, plugins, series):
    Path("shop").symlink_to(build("probed.cpp", "-g"))
    programs = [probed, Path("shop").absolute(), plugins("sha1")[0]]
    logs = run_in_guest(series, GUEST_SCRIPT, programs).split("####\n")
    padded, awkward, children, plugin, jumps, throws, arguments, ifunc, attached, _ = logs
    assert hits(padded) == ["padded:entry", "padded:0", "padded:return"] * 4
    assert counts(awkward) == AWKWARD_COUNTS and re.search(r"^ +8 .* leaf$", awkward, re.M)
    assert counts(children) == counts(attached) == {"leaf:entry": 8}
    assert counts(plugin) == {"first_work:entry": 2}
    assert ("\n".join(hits(jumps)), "\n".join(hits(throws))) == (JUMPS, THROWS)
    assert re.search(r'name = "a\\033.*\n.*greet.*\n.*arguments.*\n.*main', arguments)
    assert counts(ifunc)["strlen:entry"] >= 1000
