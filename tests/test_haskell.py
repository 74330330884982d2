"""Haskell's stacks, names and events, with each `ghc` on the PATH."""

import functools
import os
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest
from guest import cases_in_guest
from harness import BPF, MAIN, PERF, PROGRAMS, PTRACE, UNPRIVILEGED, WICK, Recording
from harness import each_installed, needs_perf, needs_ptrace, needs_root, output_of, record, run
from harness import values

each_ghc = each_installed("ghc")
BUILDS = {"static": [], "-g": ["-g"], "threaded and dynamic": ["-threaded", "-dynamic"]}
each_build = pytest.mark.parametrize("flags", BUILDS.values(), ids=BUILDS)

ANY = "(;[^;]+)*?"
ENTER = f"scheduleWaitThread{ANY};StgRun;stg_stop_thread"
START = f"{MAIN};hs_main;{ENTER};stg_catch_frame{ANY}"
BURN = r"Main.\$wouter;Main.\$wmiddle;Main.\$wburn"
CALLS_OUT = r"(Main.callsOut1?|lazy\+\w+);[^;]+"
CHAINS = {
    "plain": f"{START};stg_upd_frame;[^;]+;{BURN}",
    "deep": rf"{START}(;Main.\$wrecurse){{3000}};Main.\$wburn",
    "catch": f"{START};[^;]+;stg_catch_frame{ANY};{BURN}",
    "stm": f"{START};stg_atomically_frame;stg_catch_retry_frame;stg_catch_stm_frame{ANY};{BURN}",
    "unsafe": f"{START};{CALLS_OUT};spin_in_c",
    "safe": f"{START};{CALLS_OUT};spin_in_c",
    "callback": f"{START};{CALLS_OUT};call_back{ANY};{ENTER}{ANY};{BURN}",
}


@pytest.fixture(scope="session")
def lazy(tmp_path_factory):
    @functools.cache
    def compile_once(ghc, *flags):
        folder = tmp_path_factory.mktemp("haskell")
        sources = [shutil.copy(PROGRAMS / name, folder) for name in ("Lazy.hs", "foreign.c")]
        env = {**os.environ, "PATH": f"{Path(ghc).parent}:{os.environ['PATH']}"}
        output_of(ghc, "-O", "-rtsopts", *flags, *sources, "-o", "lazy", cwd=folder, env=env)
        return folder / "lazy"

    return compile_once


def without_spans(recording):
    stacks = Counter()
    for stack, count in recording.stacks.items():
        stacks[re.sub(r";[^;]*\.hs:[^;]*", "", stack)] += count
    return Recording(recording.info, stacks)


def assert_chain(recording, scenario, at_least=50):
    leaf = CHAINS[scenario].rsplit(";", 1)[1].replace("\\", "")
    chains = without_spans(recording).through(leaf)
    matching = sum(n for chain, n in chains.items() if re.fullmatch(CHAINS[scenario], chain))
    wrong = [chain for chain in chains if not re.match(CHAINS[scenario] + r"$|\[truncated", chain)]
    assert wrong == [] and matching >= max(at_least, 0.95 * chains.total())


@needs_root
@each_ghc
@each_build
@pytest.mark.parametrize("scenario", CHAINS)
def test_whole_chain(lazy, ghc, flags, scenario):
    assert_chain(BPF.record(lazy(ghc, *flags), scenario), scenario)


@each_ghc
@pytest.mark.parametrize("scenario", ["deep", "callback"])
def test_without_privilege(lazy, ghc, scenario):
    recording = record(lazy(ghc), scenario, prefix=UNPRIVILEGED)
    assert recording.info["engine"] == "ptrace"
    assert_chain(recording, scenario, at_least=20)


@needs_perf
@each_ghc
def test_perf_engine_marks_what_it_cannot_see(lazy, ghc):
    recording = PERF.record(lazy(ghc), "plain")
    recording.assert_chain(r"\[truncated: runtime's stack not copied\];Main.\$wburn")


@needs_root
@each_ghc
@pytest.mark.needs_plain_build
def test_depth_limit_keeps_the_innermost_frames(lazy, ghc):
    chains = BPF.record(lazy(ghc), "endless").through("Main.$wburn")
    expected = "[truncated: depth limit]" + ";Main.$wrecurse" * 4095 + ";Main.$wburn"
    assert chains[expected] > 0.95 * chains.total() > 50


@each_ghc
def test_collector_has_the_runtime_s_frames(lazy, ghc):
    recording = PTRACE.record(lazy(ghc), "collects")
    chains = recording.through("GarbageCollect")
    assert chains.total() > 5 and not any("StgRun" in chain for chain in chains)
    recording.assert_whole(0.97)


@each_ghc
def test_stripped_program(lazy, ghc):
    output_of("strip", "-R", ".comment", "-o", "bare", lazy(ghc))
    start = int(re.search(r"(\w+) T Main_zdwburn_info", output_of("nm", lazy(ghc)))[1], 16)
    recording = PTRACE.record("./bare", "plain")
    code = r"bare\+0x\w+"
    root = ".*;StgRun;stg_stop_thread;stg_catch_frame.*"
    chain = rf"{root};stg_upd_frame(;{code}){{3}};bare\+{start:#x}"
    recording.assert_chain(chain, at_least=20)


@each_ghc
def test_unknown_runtime_is_cut(lazy, ghc):
    code = lazy(ghc).read_bytes()
    saves = [bytes.fromhex("4c896010"), bytes.fromhex("4c896818")]
    Path("odd").write_bytes(code.replace(saves[0] + saves[1], saves[1] + saves[0]))
    Path("odd").chmod(0o755)
    recording = PTRACE.record("./odd", "plain")
    recording.assert_chain(rf"\[truncated: unknown runtime\];stg_stop_thread;.*;{BURN}", 20)
    assert "this build of GHC" in recording.stderr


@each_ghc
def test_local_functions_and_source_notes(lazy, ghc):
    lines = (PROGRAMS / "Lazy.hs").read_text().splitlines()
    line = lines.index("outer seed = middle seed * 5") + 1
    with_notes = PTRACE.record(lazy(ghc, "-g"), "plain")
    assert with_notes.count(rf";Main.for;.*;Main.\$wouter;Lazy.hs:{line}:1-28;Lazy.hs:{line}:") > 20
    without = PTRACE.record(lazy(ghc), "plain")
    assert without.count(r";lazy\+0x\w+;stg_upd_frame;") > 20 and not without.count("frame_dummy")
    assert "ghc -g" in without.stderr


@each_ghc
def test_names_are_decoded(lazy, ghc):
    symbols = output_of("nm", lazy(ghc))

    def name(symbol):
        address = re.search(rf"(\w+) T \S*{symbol}$", symbols, re.M)[1]
        return output_of(WICK, "symbolize", lazy(ghc), address).splitlines()[0]

    assert name("GHCziBase_zpzp_info") == "GHC.Base.++"
    assert name("GHCziClasses_modIntzh_info") == "GHC.Classes.modInt#"
    assert name("GHCziTuple_Z2T_con_info") == "GHC.Tuple.(,)"
    assert name("ZCMain_main_info") == ":Main.main"


@needs_ptrace
@each_ghc
def test_stack_of_a_running_program(lazy, ghc, serve):
    server = serve("serves", program=lazy(ghc, "-g"))
    dumps = "".join(output_of(WICK, "stack", server.pid) for _ in range(3))
    assert re.search(r"Main.\$wouter at \S+Lazy.hs:\d+\n(.*\n)+.*StgRun(.*\n)+.*_start", dumps)


@needs_root
@each_ghc
@each_build
def test_allocation_adds_up_to_the_runtime_s_count(lazy, ghc, flags):
    command = [lazy(ghc, *flags), "allocates", "+RTS", "-s"]
    recording = BPF.record(*command, options=["-e", "ghc-alloc"])
    count = re.search(r"([\d,]+) bytes allocated in the heap", recording.stderr)[1]
    allocated = without_spans(values())
    assert allocated.stacks.total() == pytest.approx(int(count.replace(",", "")), rel=0.05)
    pinned = allocated.count(";stg_newPinnedByteArrayzh;allocatePinned")
    assert pinned == pytest.approx(2e8, rel=0.05)
    assert allocated.count(r";Main.\$wchurn$") > 0.3 * allocated.stacks.total()
    recording.assert_whole(0.98)


@needs_root
@each_ghc
@each_build
def test_each_block_on_a_thunk_is_a_sample(lazy, ghc, flags):
    recording = BPF.record(lazy(ghc, *flags), "waits", options=["-e", "ghc-blackhole"])
    assert recording.count(";StgRun;stg_stop_thread;.*;stg_block_blackhole$") == 10
    assert recording.info["samples"] == 10


@needs_root
def test_events_say_what_they_lack(lazy):
    output_of("strip", "-o", "bare", lazy("ghc"))
    result = run(WICK, "record", "-e", "ghc-alloc", "--", "./bare", "waits")
    assert "lacks the symbols of GHC's runtime" in result.stderr


@needs_root
def test_ghc_itself():
    shutil.copy(PROGRAMS / "Lazy.hs", ".")
    recording = BPF.record("ghc", "-O2", "-c", "Lazy.hs")
    assert recording.count(r";StgRun;.*;GHC\.\w+") > 0.15 * recording.info["samples"]
    recording.assert_whole(0.98)


@pytest.mark.needs_plain_build
def test_debian_kernel(lazy):
    script = """case_ plain wick record --engine bpf -F 199 -- lazy plain
        case_ waits wick record -e ghc-blackhole -- lazy waits"""
    cases = cases_in_guest("6.1", script, [lazy("ghc")])
    assert cases["plain"].count(f"StgRun;.*;{BURN}") > 10
    assert cases["waits"].count(";StgRun;.*;stg_block_blackhole$") > 0
