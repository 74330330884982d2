"""Runs each example of the docs and of `--help`, among files and processes like those it names."""

import os
import pty
import re
import shutil
import subprocess
from pathlib import Path
from subprocess import PIPE

import pytest
from guest import run_in_guest
from harness import RECORDING, ROOT, WICK, needs_root, output_of, run
from pyroscope import Pyroscope

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples():
    texts = re.findall(r"```sh\n(.*?)```", "".join(map(Path.read_text, PAGES)), re.S)
    for command in re.findall(r"^  (\w+)  ", output_of(WICK, "--help"), re.M):
        texts.append(output_of(WICK, command, "--help").split("Examples:")[1])
    lines = [line.split("  #")[0].strip() for text in texts for line in text.splitlines()]
    return sorted({line for line in lines if re.search(r"\bwick ", line)})


@pytest.fixture(scope="module")
def furnished(tmp_path_factory, build):
    folder = tmp_path_factory.mktemp("examples")
    (folder / "bin").mkdir()
    (folder / "bin/wick").symlink_to(WICK)
    for name in "xdg-open", "make":
        (folder / "bin" / name).symlink_to("/bin/true")
    for name in "server", "test", "backup", "program", "libfoo.so.1":
        shutil.copy(build("example.c", "-g", "-l:libz.so.1"), folder / name)
    for name in "profile.wick.old old.wick test.wick main.wick branch.wick x.out".split():
        shutil.copy(RECORDING, folder / name)
    shutil.copy(RECORDING, folder / "all-20270102T100000.000Z.wick")
    for name in "stacks", "before", "after":
        (folder / f"{name}.folded").write_text("main;parse 3\nmain;malloc 2\n")
    (folder / "addresses").write_text("1100\n")
    output_of(*"perf record -N -e cpu-clock -g -o perf.data ./test".split(), cwd=folder)
    output_of(WICK, "record", "--", "./test", cwd=folder)
    return folder


@needs_root
@pytest.mark.parametrize("example", examples())
def test_example(furnished, example):
    """The whole machine is for guests alone, so one process stands in for it here."""
    shutil.copytree(furnished, ".", symlinks=True, dirs_exist_ok=True)
    env = {**os.environ, "PATH": f"{Path.cwd()}/bin:{os.environ['PATH']}", "TERM": "xterm"}
    env |= {"USER": "root", "no_proxy": "*"}
    keys, terminal = pty.openpty()
    with subprocess.Popen(["./server", "for", "ever", "more"]) as server, Pyroscope() as store:
        line = re.sub(r" -d \d+|sudo |/var/lib/wick/| &$", "", example)
        line = re.sub(r" -a\b| -p 4242", f" -p {server.pid} -d 0.3", line)
        line = re.sub(r"stack (4242|\$\(.*\))", f"stack {server.pid}", line)
        line = re.sub(r"https://\S+", store.url, line)
        is_top = " top " in line
        os.write(keys, b"q")
        streams = {"stdin": terminal, "stdout": terminal if is_top else subprocess.DEVNULL}
        try:
            result = run("sh", "-c", line, env=env, capture_output=False, stderr=PIPE, **streams)
        finally:
            server.kill()
            os.close(keys), os.close(terminal)
    assert result.returncode == 0, result.stderr


@pytest.mark.needs_plain_build
def test_examples_of_the_whole_machine():
    """A guest has no server to push to."""
    chosen = [each for each in examples() if re.search(r" -a\b", each) and "--push" not in each]
    script = "mkdir -p /var/lib/wick /lib/terminfo/v; mv /bin/vt100 /lib/terminfo/v\n"
    for example in chosen:
        line = re.sub(r" -d \d+|sudo | &$", "", example).replace(" -a", " -a -d 1")
        terminal = "</dev/ttyS0 >/dev/ttyS0" if " top " in line else ""
        script += f"TERM=vt100 {line} {terminal}; echo status $?\n"
    printed = run_in_guest("6.1", script, ["/lib/terminfo/v/vt100"])
    assert chosen and re.findall(r"^status (\d+)", printed, re.M) == ["0"] * len(chosen), printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
