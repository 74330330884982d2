"""Names, inline chains and lines, against llvm-symbolizer on the same addresses."""

import os
import random
import re
import shutil
from pathlib import Path

import pytest
from harness import WICK, output_of, run

LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
# The compiler's own, which knows how it mangles the newest C++.
CXXFILT = output_of("g++", "-print-prog-name=c++filt").strip()


def instructions(path, count=4000):
    listing = output_of("objdump", "-d", "-j", ".text", "--no-show-raw-insn", path)
    found = re.findall(r"^ +([0-9a-f]+):\t(?!nop|xchg +%ax|int3|cs nop|data16)", listing, re.M)
    return random.Random(1).sample(found, min(count, len(found)))


def parse_frame(name, place):
    path, line = re.fullmatch(r"(.*?):(\d+)(?::\d+)?", place).groups()
    # llvm-symbolizer 14 puts a relative compilation folder in front of itself.
    return name, os.path.normpath(path) if path.startswith("/") else Path(path).name, line


def chains(text):
    """For each address, (name, path, line) for each frame from the innermost out."""
    blocks = [block.split("\n") for block in text.strip("\n").split("\n\n")]
    return [list(map(parse_frame, block[::2], block[1::2])) for block in blocks]


def by_wick(path, addresses, *options):
    return chains(output_of(WICK, "symbolize", *options, path, input="\n".join(addresses)))


def by_llvm(path, addresses, functions):
    words = "".join(f"0x{address}\n" for address in addresses)
    options = [f"--obj={path}", "--no-demangle", f"--functions={functions}"]
    mangled = output_of("llvm-symbolizer", *options, input=words)
    return chains(output_of(CXXFILT, "--no-verbose", "--no-recurse-limit", input=mangled))


def aliases(path):
    """From each name to the addresses that it is a name of."""
    build_id = re.search(r"Build ID: (..)(\w+)", output_of("readelf", "-n", path)).groups()
    debug = Path("/usr/lib/debug/.build-id/{}/{}.debug".format(*build_id))
    table = output_of("nm", "--defined-only", debug if debug.exists() else path)
    starts = {}
    for line in output_of(CXXFILT, "--no-verbose", input=table).splitlines():
        start, _, name = line.split(" ", 2)
        starts.setdefault(name.split("@")[0], set()).add(start)
    return starts


def assert_agrees(path, oracle=None):
    oracle = oracle or path
    addresses, starts = instructions(oracle), aliases(oracle)
    linkage, short = (by_llvm(oracle, addresses, kind) for kind in ("linkage", "short"))
    deepest = 0
    for address, ours, theirs, plain in zip(addresses, by_wick(path, addresses), linkage, short):
        if theirs[0][2] == "0" and len(theirs) == 1:
            assert len(ours) == 1 and ours[0][2] == "0", address
            continue
        assert [frame[1:] for frame in ours] == [frame[1:] for frame in theirs], address
        for mine, long, brief in zip(ours[:-1], theirs, plain):
            assert mine[0] in (long[0], brief[0]) or mine[0].endswith("::" + brief[0]), address
        function, expected = ours[-1][0], theirs[-1][0].split("@")[0]
        is_alias = starts[function] & starts.get(expected, set())
        assert function == expected or function.startswith(expected + ".") or is_alias, address
        deepest = max(deepest, len(ours))
    assert len(addresses) > 1000 and deepest > 2


@pytest.mark.parametrize("compiler", ["g++", "clang++-22"])
@pytest.mark.parametrize(
    "flags",
    [
        "-gdwarf-4",
        "-gdwarf-5",
        "-gdwarf-5 -gz",
        "-gdwarf-4 -gsplit-dwarf",
        "-gdwarf-5 -gsplit-dwarf",
        "-gdwarf-5 -gdwarf64",
        "-gdwarf-5 -ffunction-sections -Wl,--gc-sections -fuse-ld=lld",
    ],
)
def test_compilers(build, compiler, flags):
    program = build("inlines.cpp", "-g", *flags.split(), compiler=compiler)
    # The same code with its DWARF in one piece, which llvm-symbolizer 14 reads more surely.
    whole = [flag for flag in flags.split() if flag not in ("-gsplit-dwarf", "-gdwarf64")]
    assert_agrees(program, build("inlines.cpp", "-g", *whole, compiler=compiler))


@pytest.mark.parametrize("library", ["libc.so.6", "ld-linux-x86-64.so.2"])
def test_debian_debug_package(library):
    assert_agrees(LIBRARIES / library)


def test_wick_itself():
    assert_agrees(WICK)


def test_rust(build_rust):
    assert_agrees(build_rust("-g"))


@pytest.mark.parametrize("compression", ["zlib-gnu", "zstd"])
def test_other_compressions(build, compression):
    program = build("inlines.cpp", "-g")
    output_of("objcopy", f"--compress-debug-sections={compression}", program, "packed")
    assert_agrees("packed", program)


def test_dwz(build):
    program = build("inlines.cpp", "-g")
    shutil.copy(program, "one")
    shutil.copy(build("inlines.cpp", "-g", "-O1"), "other")
    output_of("dwz", "-m", "shared.dwz", "-M", "shared.dwz", "one", "other")
    assert_agrees("one", program)

    Path("shared.dwz").unlink()
    result = run(WICK, "symbolize", "one", *instructions(program))
    assert "its dwz file with build id" in result.stderr and "app::sorted" in result.stdout


@pytest.mark.parametrize("word", ["main", "-1", "1" * 17])
def test_what_is_no_address_is_refused(word):
    result = run(WICK, "symbolize", WICK, input=word)
    assert result.returncode != 0 and "is not a hexadecimal address" in result.stderr


def test_damage_costs_only_names(build):
    program = build("inlines.cpp", "-g")
    addresses, original = instructions(program, 300), program.read_bytes()
    listing = output_of("readelf", "-SW", program)
    pattern = r"\] \.(?:debug_|sym|str|eh_|rela|dyns)\S* +\S+ +\w+ (\w+) (\w+)"
    sections = re.findall(pattern, listing)
    headers = [("0", "400"), (f"{len(original) - 2500:x}", f"{2500:x}")]
    chance = random.Random(2)
    for start, size in (sections + headers) * 8:
        damaged = bytearray(original)
        for _ in range(chance.choice([1, 5, 50])):
            at = int(start, 16) + chance.randrange(int(size, 16))
            damaged[at] = chance.choice([0, 255, 128, 7])
        Path("damaged").write_bytes(damaged)
        result = run(WICK, "symbolize", "damaged", *addresses, timeout=20)
        assert result.stdout.count("\n\n") == len(addresses) or "not an ELF file" in result.stderr
