"""Small files that would take all memory or time."""

import gzip
import struct
from pathlib import Path

import pytest
from harness import RECORDING, WICK, output_of, run

pytestmark = pytest.mark.needs_plain_build


def packed(data):
    Path("plain").write_bytes(data)
    return output_of("zstd", "-c", "plain", text=False)


def uleb(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + uleb(number >> 7)


def recording_of(rows, size, copies):
    chunk = packed(b"\x08\0" + uleb(rows) + b"\1" + uleb(size) + bytes(size))
    header = RECORDING.read_bytes()[:12]
    return header + (b"\xc5wck" + struct.pack("I", len(chunk)) + chunk) * copies


def perf_data_with_packed_records():
    chunk = packed(struct.pack("IHH", 9, 2, 8) * (4 << 20))
    attributes = struct.pack("IHHII", 64, 0, 72, 1, 64).ljust(72, b"\0")
    records = (struct.pack("IHH", 81, 0, 8 + len(chunk)) + chunk) * 100
    return b"PERFILE2" + struct.pack("Q", 16) + attributes + records


BOMBS = {
    "recording": lambda: recording_of(60 << 20, 60 << 20, 100),
    "perf script": lambda: packed(b"a 1 1.0: e:\n" * (4 << 20)) * 100,
    "comments": lambda: packed((b"#" * 65535 + b"\n") * 512) * 1000,
    "pprof": lambda: gzip.compress(b"\x0a\x02\x08\x01" + b"\x12\x00" * (32 << 20)),
    "perf.data": perf_data_with_packed_records,
}


@pytest.mark.parametrize("kind", BOMBS)
def test_a_bomb_is_refused_within_a_cap(kind):
    Path("in").write_bytes(BOMBS[kind]())
    result = run("/usr/bin/time", "-qf%M", "-omemory", WICK, "report", "in")
    assert result.returncode == 1 and "over 1000 times its size" in result.stderr, result.stderr
    assert int(Path("memory").read_text()) < 1 << 20


def test_an_absurd_count_is_damage():
    Path("in").write_bytes(recording_of(1 << 60, 10, 1))
    assert "bytes that are damaged" in run(WICK, "info", "in").stderr


def test_folded_lines_beyond_a_million_take_no_memory():
    Path("in").write_bytes(b"a;b 1\na;c 2\n" * 5_000_000)
    result = run("/usr/bin/time", "-qf%M", "-omemory", WICK, "export", "-ffolded", "in")
    assert result.stdout == "a;b 5000000\na;c 10000000\n"
    assert int(Path("memory").read_text()) < 200_000
