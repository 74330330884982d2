"""Files that other profilers wrote, against the answers that came with them."""

import functools
import re
from collections import Counter

import pytest
from harness import CORPUS, WICK, Recording, needs_corpus, output_of, values

pytestmark = needs_corpus


def each_file(folder, pattern):
    return pytest.mark.parametrize("path", sorted(CORPUS.glob(f"{folder}/{pattern}")), ids=str)


def tidy(name):
    """The answers have names that are cut short, cleaned of some signs, or half demangled."""
    if name.startswith("[") or name in ("swapper-0", "swapper-?"):
        return ""
    mark = "".join(re.findall(r"_\[[kj]\]$", name)) * ("vdso" not in name)
    name = re.sub(r"_\[[kji]\]$|::h[0-9a-f]{16}$|\$u\w\w\$|^L(?=.*/)", "", name)
    return re.sub(r"\W|_", "", re.split(r"[(<]|\$LT\$", name)[0]) + mark


@functools.cache
def demangled(symbol):
    return output_of("c++filt", symbol).strip()


def shapes(folded):
    folded = re.sub(r"\b_Z\w+?(?=[; ]|_\[)", lambda symbol: demangled(symbol[0]), folded)
    stacks = Counter()
    for stack, count in (line.rsplit(" ", 1) for line in folded.splitlines()):
        stacks[tuple(map(tidy, stack.split(";")))] += int(count)
    return stacks


@pytest.mark.parametrize("option", ["all", "pid"])
@each_file("perf-script", "*.txt")
def test_perf_script(path, option):
    expected = (path.parent / "expected" / f"{path.stem}.{option}.folded").read_text()
    folded = output_of(WICK, "export", "-ffolded", "--weight=value", f"--{option}", path)
    assert shapes(folded) == shapes(expected)


@each_file("[dp]*", "*.txt")
def test_a_recording_holds_any_of_them(path):
    output_of(WICK, "export", "-fwick", "-o", "copy", path)
    assert values("copy").stacks == values(path).stacks


@each_file("dtrace", "*.txt")
def test_dtrace(path):
    expected = (path.parent / "expected" / f"{path.stem}.folded").read_text()
    assert shapes(output_of(WICK, "export", "-ffolded", path)) == shapes(expected)


@each_file("perf-data", "perf.data.*")
def test_perf_data_of_other_machines(path):
    lines = (path.parent / "sample-counts.tsv").read_text().splitlines()
    info = Recording.info_of(path)
    events = [["--event", event, "--weight=samples", "--kernel"] for event in info["events"]]
    folded = [output_of(WICK, "export", "-ffolded", *event, path) for event in events]
    total = sum(Recording.fold(text).total() for text in folded)
    assert not re.search(r";\w+_\[k\]", "".join(folded))
    assert total == info["samples"] == int(dict(map(str.split, lines))[path.name])


@pytest.mark.parametrize("name, seconds", [("sample.cpu", 1.76), ("large.cpu", 240.29)])
def test_pprof(name, seconds):
    assert values(CORPUS / "pprof" / name).stacks.total() == round(seconds * 1e9)
