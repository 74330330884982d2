"""Which probes `wick trace -l` finds. None of this needs a privilege."""

import re
from collections import defaultdict
from pathlib import Path

import pytest
from harness import WICK, output_of, run

LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
PADDING = r"nop|int3|xchg +%ax,%ax"


def listed(path, *descriptions):
    return output_of(WICK, "trace", "-l", *descriptions, "--file", path).splitlines()


def sites(path, *descriptions):
    """From each probe to its sites."""
    lines = [line.split("\t") for line in listed(path, "--addresses", *descriptions)]
    return [(name, addresses) for name, *addresses in lines]


@pytest.mark.parametrize("name", ["padded", "zero_padded", "nop_padded"])
def test_padding_has_no_probes(probed, name):
    expected = [f"{name}:entry", f"{name}:0", f"{name}:return"]
    assert listed(probed, f"pid$target::{name}:") == expected


def test_data_has_no_probes_and_a_table_leads_to_its_cases(probed):
    def offsets(name):
        return [probe.split(":")[1] for probe in listed(probed, name + ":")[1:-1]]

    assert offsets("has_data") == ["0", "7", "b"]
    assert offsets("inline_table") == ["0", "7", "a", "e", "11", "1b", "20", "21", "26"]


def test_tail_calls_are_told_from_inner_jumps(probed):
    found = dict(sites(probed, "*_tail:return", "loops_to_start:return", "cases:return"))
    tail_calls = {name: sum("tail" in site for site in found[name]) for name in found}
    assert tail_calls == {
        "direct_tail:return": 1,
        "conditional_tail:return": 1,
        "indirect_tail:return": 1,
        "loops_to_start:return": 0,
        "cases:return": 0,
    }


def test_cold_parts_and_landing_pads_belong_to_their_function(probed, build):
    assert "cases.cold:0" in listed(probed, "cases:")
    assert listed(probed, "cases.cold:0") == ["cases.cold:0"]
    assert not any("cold" in probe for probe in listed(probed, "cases*"))
    assert "shop::visit(int) [clone .cold]:0" in listed(build("probed.cpp", "-g"), "shop::visit:")


@pytest.mark.parametrize(
    "description, reason",
    [
        ("leaf:1", "leaf:1 is not the start of an instruction: that one starts at 0"),
        ("padded:1", "it is padding or data"),
        ("has_data:c", "it is padding or data"),
        ("leaf:1000", "offset 1000 is past the end of leaf"),
        ("lief", "near names are leaf"),
        ("libz:leaf", "there is no program or library libz"),
    ],
)
def test_refusals(probed, description, reason):
    result = run(WICK, "trace", "-l", description, "--file", probed)
    assert (result.returncode, result.stdout) == (1, "") and reason in result.stderr


def test_unsafe_site_is_named_and_the_rest_are_listed(probed):
    result = run(WICK, "trace", "-l", "locked:", "--file", probed)
    assert "locked:5 is not probed: the kernel takes no probe on a locked" in result.stderr
    assert "locked:5" not in result.stdout and "locked:b\n" in result.stdout


def test_cpp_names(build):
    shop = build("probed.cpp", "-g")
    both = ["shop::price(int):entry", "shop::price(char const*):entry"]
    assert sorted(listed(shop, "shop::price:entry")) == sorted(both)
    assert listed(shop, "shop::price(int):entry") == listed(shop, "_ZN4shop5priceEi:entry")
    assert listed(shop, "pid$target:a.out:shop::order:entry") == ["int shop::order<int>(int):entry"]


def test_rust_names(build_rust):
    assert listed(build_rust(), "rust::main") == ["rust::main:entry", "rust::main:return"]


def test_rust_names_without_their_type_arguments(build_rust):
    program = build_rust("-C", "symbol-mangling-version=v0")
    assert listed(program, "rust::Cart::add:entry") == ["<rust::Cart<u8>>::add::<i32>:entry"]


def test_clones_go_by_their_base_name():
    symbols = "\n".join(listed(LIBRARIES / "libc.so.6", "*:entry"))
    clone = re.search(r"^(\w+)\.(isra|constprop)\.0:entry", symbols, re.M)
    assert clone[0] in listed(LIBRARIES / "libc.so.6", clone[1])


def test_stripped_functions_go_by_their_address(probed):
    output_of("strip", "-o", "bare", probed)
    start = int(re.search(r"(\w+) t recurse$", output_of("nm", probed), re.M)[1], 16)
    name = f"bare+{start:#x}"
    assert listed("bare", name) == [name + ":entry", name + ":return"]


def disassemble(path):
    """From the address of each instruction to its text."""
    listing = output_of("objdump", "-d", "--no-show-raw-insn", path)
    return {int(at, 16): text for at, text in re.findall(r"^ +(\w+):\t(.*)$", listing, re.M)}


@pytest.mark.parametrize("name", ["libc.so.6", "libstdc++.so.6", "go"])
def test_against_objdump(build_go, name):
    path = build_go("go", "gopher.go") if name == "go" else LIBRARIES / name
    code = disassemble(path)
    result = run(WICK, "trace", "-l", "--addresses", "*:", "--file", path)
    # This one jumps over data, which objdump takes for code.
    result.stdout = re.sub(r".*sig.StandardCrypto.*\n", "", result.stdout)
    doubted = set(re.findall(r"^wick: (.*) may miss returns", result.stderr, re.M))
    refused = set(re.findall(r"^wick: (.*) is not probed", result.stderr, re.M))
    parts = defaultdict(set)
    for part, offset, at in re.findall(r"^(.*):([0-9a-f]+)\t(\w+)$", result.stdout, re.M):
        parts[part, int(at, 16) - int(offset, 16)].add(int(at, 16))
    starts = set().union(*parts.values())
    ends = re.findall(r"\t(\w+)( \(tail)?", "".join(re.findall(":return(\t.*)", result.stdout)))

    assert len(starts) > 0.8 * len(code) and starts <= code.keys() and len(doubted) < 10
    returns = {at for at in starts if re.match(r"(repz |bnd )?ret", code[at])}
    assert returns == {int(at, 16) for at, is_tail_call in ends if not is_tail_call}
    missed = [
        f"{part}:{at - start:x} {code[at]}"
        for (part, start), found in parts.items()
        for at in range(start, max(found))
        if at in code and at not in found and not re.search(PADDING, code[at])
        if part not in doubted and f"{part}:{at - start:x}" not in refused
    ]
    assert len(missed) < 5, missed  # there is some dead code, as after a hlt
