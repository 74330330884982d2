"""Stacks of one thread, against their known call chains."""

import re
import struct

import pytest
from harness import MAIN, needs_root, output_of, record

pytestmark = needs_root

CHAINS = {
    "plain": f"{MAIN};plain;middle;burn",
    "callback": f"{MAIN};callback;qsort_r(;msort_with_tmp[.a-z0-9]*)+;compare;burn",
    "deep": f"{MAIN};deep(;recurse){{2000}};burn",
    "untouched_pages": f"{MAIN};untouched_pages(;big_frame){{60}};burn",
    "signalled": f"{MAIN};signalled;wait_for_signal;__restore_rt;handler;burn",
    "alternate_stack": f"{MAIN};alternate_stack;wait_for_signal;__restore_rt;handler;burn",
    "ends_in_call": f"{MAIN};ends_in_call;never_returns;burn",
    "realigned": f"{MAIN};realigned;realign;middle;burn",
    "coroutine": "__start_context;coroutine_body;middle;burn",
}


@pytest.mark.parametrize("compiler", ["gcc", "clang-22"])
@pytest.mark.parametrize("scenario", CHAINS)
def test_known_chain(build, scenario, compiler):
    recording = record(build("frames.c", compiler=compiler), scenario)
    recording.assert_chain(CHAINS[scenario])
    recording.assert_whole()
    recording.assert_mostly_walked_in_kernel()


@pytest.mark.parametrize("scenario", CHAINS)
def test_kernel_walk_equals_user_space_walk(build, scenario):
    recording = record(build("frames.c"), scenario, options=["--cross-check"])
    recording.assert_chain(CHAINS[scenario])
    differing, compared = re.search(r"cross-check: (\d+) of (\d+)", recording.stderr).groups()
    assert int(differing) == 0 and int(compared) > 50


BUILDS = {
    "static": ["-static"],
    "static-pie": ["-static-pie"],
    "no-pie": ["-no-pie", "-fno-pie"],
    "gold": ["-fuse-ld=gold"],
    "lld": ["-fuse-ld=lld"],
    "mold": ["-fuse-ld=mold"],
    "cet": ["-fcf-protection", "-Wl,-z,ibtplt"],
    "unoptimised": ["-O0"],
    "no-build-id": ["-Wl,--build-id=none"],
    "no-eh-frame-hdr": ["-Wl,--no-eh-frame-hdr"],
    "debug-frame": ["-g", "-fno-asynchronous-unwind-tables"],
    "compressed-debug-frame": ["-g", "-gz", "-fno-asynchronous-unwind-tables"],
    "no-cfi": ["-fno-asynchronous-unwind-tables"],
    "no-cfi-frame-pointers": ["-fno-asynchronous-unwind-tables", "-fno-omit-frame-pointer"],
}


@pytest.mark.parametrize("kind", BUILDS)
def test_kinds_of_build(build, kind):
    recording = record(build("frames.c", *BUILDS[kind]), "plain")
    recording.assert_chain(CHAINS["plain"])
    recording.assert_whole()
    recording.assert_mostly_walked_in_kernel()


def test_debug_frame_is_read(build):
    """Nothing in the code of these functions tells of their callers."""
    recording = record(build("frames.c", *BUILDS["debug-frame"]), "ends_in_call")
    recording.assert_chain(CHAINS["ends_in_call"])


def test_file_without_section_headers(build, tmp_path):
    image = bytearray(build("frames.c").read_bytes())
    struct.pack_into("<Q", image, 0x28, 0)
    struct.pack_into("<HH", image, 0x3C, 0, 0)
    program = tmp_path / "bare"
    program.write_bytes(image)
    program.chmod(0o755)
    recording = record(program, "ends_in_call")
    recording.assert_whole()
    assert recording.count(r"__libc_start_call_main(;bare\+0x\w+){4}$") > 50


@pytest.mark.parametrize("kind", ["static", "no-pie", "gold", "lld", "mold", "cet"])
def test_import_stubs(build, kind):
    recording = record(build("frames.c", *BUILDS[kind]), "stubs")
    recording.assert_chain(f"{MAIN};stubs;strlen@plt", at_least=20)
    recording.assert_whole()


@pytest.mark.parametrize("kind", ["no-pie", "gold", "lld", "mold"])
@pytest.mark.needs_plain_build
def test_lazy_resolver(build, kind):
    program = build("frames.c", *BUILDS[kind], "-Wl,-z,lazy")
    recording = record(program, "imports", options=["-F", 10000], env={"LD_BIND_NOT": "1"})
    chains = recording.through("_dl_fixup")
    resolved = [count for chain, count in chains.items() if ";imports;_dl_runtime_resolve" in chain]
    assert sum(resolved) > 200
    recording.assert_whole()
    recording.assert_mostly_walked_in_kernel()


def test_vdso(build):
    recording = record(build("frames.c"), "vdso")
    assert recording.count(rf"{MAIN};vdso;clock_gettime;(\[vdso\]\+0x|__vdso_clock_gettime)") > 50
    recording.assert_whole()
    recording.assert_mostly_walked_in_kernel()


def test_signal_delivery_and_return(build):
    recording = record(build("frames.c"), "many_signals", options=["-F", 5000])
    assert recording.count(f"{MAIN};many_signals;raise;.*;__restore_rt;.*sigreturn") > 10
    recording.assert_whole(0.99)


def test_context_switches(build):
    recording = record(build("frames.c"), "switching", options=["-F", 10000])
    callers = rf"({MAIN};switching|__start_context;switch_back|\[truncated[^;]*)"
    assert all(re.fullmatch(callers + ";swapcontext", c) for c in recording.through("swapcontext"))
    assert recording.count("__start_context;switch_back;swapcontext") > 1000
    recording.assert_whole(0.998)


def test_constructor(build):
    recording = record(build("frames.c"), "none", env={"BURN_BEFORE_MAIN": "1"}, status=99)
    recording.assert_chain("_start;__libc_start_main;call_init;before_main;burn")


def test_dynamic_loader():
    recording = record("clang-22", "--version", options=["-F", 10000])
    assert recording.count(r"^[^;]*;_start;_dl_start;.*;_dl_relocate_object") > 20
    assert recording.count(r"^[^;]*;_dl_start_user;_dl_init;") > 5
    recording.assert_whole()


def test_kernel_frames_join_user_frames(build):
    recording = record(build("frames.c"), "in_kernel")
    kernel = r"entry_SYSCALL_64\w*_\[k\];do_syscall_64_\[k\];.*vfs_read_\[k\]"
    assert recording.count(f"{MAIN};in_kernel;read;{kernel}") > 100
    recording.assert_whole()


def test_stack_beyond_one_spill(build):
    """The first samples may be cut. The kernel then learns the way from what they did show."""
    recording = record(build("frames.c"), "touched_pages")
    chains = recording.through("burn")
    whole = MAIN + ";touched_pages" + ";big_frame" * 50 + ";burn"
    assert chains.pop(whole) > 150
    assert all(re.fullmatch(r"\[truncated: [\w ]+\](;big_frame)*;burn", chain) for chain in chains)


def test_depth_limit_keeps_the_innermost_frames(build):
    recording = record(build("frames.c"), "very_deep")
    assert recording.info["truncated"].keys() == {"depth limit"}
    assert recording.count(r"^frames;\[truncated: depth limit\](;recurse){4095};burn$") > 100
    assert "raise --max-depth" in recording.stderr


@pytest.mark.parametrize("depth, is_whole", [(10006, True), (10005, False)])
def test_depth_limit_is_exact(build, depth, is_whole):
    recording = record(build("frames.c"), "very_deep", options=["--max-depth", depth])
    assert (recording.count(f"{MAIN};very_deep(;recurse){{10000}};burn$") > 100) == is_whole


def test_exceptions_in_flight(build):
    recording = record(build("exceptions.cpp"), options=["-F", 5000])
    thrower = r"app::catcher\(\);void app::passer<int>\(int\)[^;]*;app::thrower\(int\)[^;]*"
    recording.assert_chain(f"{MAIN};{thrower};__cxa_throw", at_least=1000)
    assert recording.count("_Unwind_Resume") > 100
    # While the handler is being entered, it is the caller.
    entering = rf"{MAIN};app::catcher\(\)(;void app::passer[^;]*)?;_Unwind_RaiseException"
    assert all(
        chain.endswith("__cxa_throw;_Unwind_RaiseException") or "[trunc" in chain
        or re.fullmatch(entering, chain)
        for chain in recording.through("_Unwind_RaiseException")
    )
    recording.assert_whole(0.999)


def test_exceptions_skip_no_frame_that_has_a_frame_pointer(build):
    recording = record(build("exceptions.cpp", "-O0"), options=["-F", 10000])
    chain = r"app::catcher\(\);void app::passer<int>\(int\);app::thrower\(int\)"
    for callers in recording.through("__cxa_throw"):
        assert re.fullmatch(rf"({MAIN};{chain}|\[truncated.*);__cxa_throw", callers)
    recording.assert_whole(0.999)


def test_forced_frame_pointers(build):
    program = build("frames.c", "-fno-omit-frame-pointer")
    recording = record(program, "plain", options=["--unwind", "fp"])
    # Debian's libc keeps no frame pointer, so the chain stops short of a root.
    chain = r"\[truncated: no frame pointer\];__libc_start_call_main;main;plain;middle;burn"
    recording.assert_chain(chain)
    assert record(build("frames.c"), "plain", options=["--unwind", "fp"]).count(";middle;") == 0


def test_stripped_functions_are_named_by_their_start(build):
    program = build("frames.c")
    output_of("strip", "-o", "stripped", program)
    symbols = {line.split()[-1]: line.split()[0] for line in output_of("nm", program).splitlines()}
    names = [rf"stripped\+{int(symbols[name], 16):#x}" for name in ("plain", "middle", "burn")]
    record("./stripped", "plain").assert_chain(".*;" + ";".join(names))
