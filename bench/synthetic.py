"""Writes recordings whose every sample is known, as docs/recording-format.md lays them out."""

import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Iterable, Iterator, Sequence

FILE, GENERATED, KERNEL, CUT, WAIT = 1, 3, 4, 6, 7
STRINGS, MODULES, LOCATIONS, FRAMES, NAMINGS, STACKS, THREADS, EVENTS, SAMPLES, FACTS = range(10)
CODINGS = ["", "ppp", "pp", "fpdb", "dd", "bf", "ddpp", "pp", "ddfppp", "pppppppp"]

Row = tuple[int, ...]


@dataclass(frozen=True)
class Frame:
    name: str
    module: str = "/bin/program"
    kind: int = FILE
    file: str = ""
    line: int = 0
    inlined_into: "Frame | None" = None


def leb128(numbers: Iterable[int]) -> bytes:
    result = bytearray()
    for number in numbers:
        while number > 0x7F:
            result.append(number & 0x7F | 0x80)
            number >>= 7
        result.append(number)
    return bytes(result)


def coded(coding: str, numbers: Iterable[int]) -> Iterator[int]:
    last, greatest = 0, 0
    for row, number in enumerate(numbers, 1):
        if coding == "d":
            yield 2 * (number - last) if number >= last else 2 * (last - number) - 1
        elif coding == "f":
            yield 0 if number == greatest + 1 else number + 1
        else:
            yield row - number if coding == "b" and number else number
        last, greatest = number, max(greatest, number)


def section(table: int, count: int, columns: Sequence[bytes]) -> bytes:
    sized = (leb128([len(column)]) + column for column in columns)
    return leb128([table, 1, count, len(columns)]) + b"".join(sized)


class Recorder:
    def __init__(self) -> None:
        self.strings = {"": 0}
        self.tables: dict[int, dict[Row, int]] = {table: {} for table in range(MODULES, SAMPLES)}
        self.locations: dict[Frame, int] = {}
        self.samples: list[Row] = []

    def string(self, text: str) -> int:
        return self.strings.setdefault(text, len(self.strings))

    def add(self, table: int, *row: int) -> int:
        return self.tables[table].setdefault(row, len(self.tables[table]) + 1)

    def frame(self, frame: Frame) -> int:
        outer = self.frame(frame.inlined_into) if frame.inlined_into else 0
        return self.add(FRAMES, self.string(frame.name), self.string(frame.file), frame.line, outer)

    def stack(self, frames: Iterable[Frame], caller: int = 0) -> int:
        for frame in frames:
            if frame not in self.locations:
                module = self.add(MODULES, frame.kind, self.string(frame.module), 0)
                self.locations[frame] = self.add(LOCATIONS, module, len(self.locations))
                self.add(NAMINGS, self.locations[frame], self.frame(frame))
            caller = self.add(STACKS, caller, self.locations[frame])
        return caller

    def thread(self, pid: int, tid: int, name: str, process_name: str) -> int:
        return self.add(THREADS, pid, tid, self.string(name), self.string(process_name))

    def event(self, name: str, unit: str = "nanoseconds") -> int:
        return self.add(EVENTS, self.string(name), self.string(unit))

    def sample(self, time: int, weight: int, stack: int, thread: int, event: int) -> None:
        self.samples.append((time, weight, stack, thread, event, 0))

    def write(self, path: str, command: str, duration: int, lost: int = 0) -> None:
        facts: Row = (self.string(command), self.string("bpf"), 0, duration, 1000, 0, lost, 1)
        texts = [text.encode(errors="surrogateescape") + b"\0" for text in self.strings if text]
        content = section(STRINGS, len(texts), [b"".join(texts)])
        tables = {table: list(rows) for table, rows in self.tables.items()}
        for table, rows in {**tables, SAMPLES: self.samples, FACTS: [facts]}.items():
            columns = [leb128(coded(*column)) for column in zip(CODINGS[table], zip(*rows))]
            content += section(table, len(rows), columns)
        zstd = ["zstd", f"--stream-size={len(content)}"]
        frame = subprocess.run(zstd, input=content, capture_output=True, check=True).stdout
        header = b"\x89WICK\r\n\x1a" + struct.pack("<I4sI", 1, b"\xc5wck", len(frame))
        Path(path).write_bytes(header + frame)
