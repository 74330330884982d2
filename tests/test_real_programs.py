"""Programs as Debian ships them."""

import re

import pytest
from harness import ROOT, needs_root, record

pytestmark = needs_root

SOURCE = ROOT / "bench" / "workloads" / "templates.cpp"

WORKLOADS = {
    "clang": ["clang++-22", "-std=c++23", "-O1", "-DCOPIES=1", "-c", SOURCE],
    "gcc": ["g++", "-std=c++23", "-O1", "-DCOPIES=1", "-c", SOURCE],
    "gcc-loop": ["sh", "-c", "echo 'int main(){}' >a.c; for i in $(seq 40); do gcc -O2 a.c; done"],
    "python": ["/usr/bin/python3", "-c", "import json; json.dumps([{1: .5}] * 999999)"],
    "perl": ["perl", "-e", "my %h; $h{$_} = $_ for 1..500000; my @a = sort keys %h"],
    "pipeline": ["bash", "-c", "seq 700000 | sort -R | gzip -9 | sha512sum"],
}


@pytest.mark.parametrize("name", WORKLOADS)
@pytest.mark.needs_plain_build
def test_whole_stacks_that_both_walkers_agree_on(name):
    recording = record(*WORKLOADS[name], options=["-F", 2000, "--cross-check"])
    recording.assert_whole(0.999)
    differing, compared = re.search(r"cross-check: (\d+) of (\d+)", recording.stderr).groups()
    assert int(differing) == 0 and int(compared) > 200
    assert recording.count(r"\[unknown\]|;_Z") == 0
