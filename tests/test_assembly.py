"""Code whose CFI is absent, wrong or exotic gives its true callers or a marked cut."""

import re

import pytest
from harness import MAIN, needs_root, record

pytestmark = needs_root


@pytest.fixture(params=["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def call(build, request):
    program = build("assembly_caller.c", "assembly.S", "-rdynamic", request.param)
    return lambda routine, count=2_000_000: record(program, routine, count)


@pytest.mark.parametrize(
    "chain", ["bare_leaf", "bare_pushes;bare_leaf", "bare_realigned", "wrong_offset"]
)
def test_true_caller(call, chain):
    recording = call(chain.split(";")[0])
    assert recording.count(f"{MAIN};caller;{chain}($|;.*_\\[k\\]$)") > 150
    recording.assert_whole()
    recording.assert_mostly_walked_in_kernel()


def test_rules_that_only_user_space_can_apply(call):
    recording = call("exotic")
    recording.assert_chain(f"{MAIN};caller;exotic;exotic_callee")
    assert recording.info["walked_in_kernel"] < 20


def test_frame_pointer_that_the_code_set_up(call):
    call("bare_frame_pointer", 400_000_000).assert_chain(f"{MAIN};caller;bare_frame_pointer")


def test_frame_pointer_of_some_caller_is_not_used(call):
    recording = call("bare_hopeless", 400_000_000)
    recording.assert_chain(r"\[truncated: no unwind info\];bare_hopeless")
    assert "truncated: no unwind info, as at bare_hopeless" in recording.stderr


@pytest.mark.parametrize("routine", ["wrong_silent", "wrong_frame_pointer", "wrong_unsaved"])
def test_table_that_leads_to_a_root_invents_and_skips_no_frame(call, routine):
    chains = call(routine).through(routine)
    assert chains.pop(f"{MAIN};caller;{routine}") > 50
    assert all(re.fullmatch(rf"\[truncated: [^;]*;{routine}", chain) for chain in chains)


def test_generated_code_with_a_frame_pointer(build):
    chains = record(build("tasks.c"), "generated").through("[jit]")
    assert chains.most_common(1)[0][0] == f"{MAIN};generated;run_code;[jit]"


def test_generated_code_without_one_skips_no_caller(build):
    recording = record(build("tasks.c", "-fno-omit-frame-pointer"), "generated_without_frame")
    chains = recording.through("[jit]")
    assert chains.pop(f"{MAIN};generated_without_frame;run_code;[jit]") > 100
    assert chains.keys() <= {"[truncated: no unwind info];[jit]"}


@pytest.mark.parametrize("library, leaf", [("gmp", "__gmpn_"), ("openssl", r"libcrypto.so.3\+")])
@pytest.mark.needs_plain_build
def test_shipped_libraries(build, library, leaf):
    program = build("libraries.c", "-lgmp", "-lcrypto")
    recording = record(program, library, options=["-F", 5000, "--cross-check"])
    assert recording.count(f"{MAIN};{library};.*{leaf}[^;]*$") > 1000
    assert re.search(r"cross-check: 0 of \d{4}", recording.stderr)
    # Nothing shows the frame just before the computed jumps of GMP's multiplication for AMD's CPUs.
    unknown = r"\[truncated: no unwind info\];__gmpn_(mul|sqr)_basecase"
    assert recording.count(unknown) < 0.01 * recording.info["samples"]
    recording.assert_whole(0.999, but_for=unknown)
