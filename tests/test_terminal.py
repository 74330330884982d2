"""The status line and job control, in a real terminal under a real shell."""

from pathlib import Path

import pytest
from harness import WICK, needs_root, output_of, run, wait_until

pytestmark = needs_root


class Terminal:
    def __init__(self):
        self.tmux = ["tmux", "-S", Path("socket").resolve(), "-f", "/dev/null"]
        output_of(*self.tmux, "new", "-d", "-x", 100, "-y", 12, "env PS1='$ ' bash --norc")

    def type(self, *keys):
        output_of(*self.tmux, "send-keys", *keys)

    def lines(self):
        return output_of(*self.tmux, "capture-pane", "-p", "-S", "-").splitlines()

    def wait_for(self, text):
        wait_until(lambda: any(text in line for line in self.lines()))

    def scrolls_whole(self):
        return output_of(*self.tmux, "display", "-p", "#{scroll_region_lower}") == "11\n"


@pytest.fixture
def terminal():
    opened = Terminal()
    yield opened
    run(*opened.tmux, "kill-server")


def test_status_line_leaves_the_output_whole(terminal):
    loop = "for i in $(seq 40); do printf line; sleep .02; echo $i; done; read x; echo got $x"
    terminal.type(f"{WICK} record -- sh -c '{loop}'", "Enter")
    terminal.wait_for("line40")
    assert terminal.lines()[-1].startswith(" wick: ") and "sample" in terminal.lines()[-1]
    terminal.type("input", "Enter")
    terminal.wait_for("wrote profile.wick")
    lines = terminal.lines()
    first = lines.index("line1")
    assert lines[first:first + 42] == [f"line{i}" for i in range(1, 41)] + ["input", "got input"]
    assert not any(line.startswith(" wick: ") for line in lines) and terminal.scrolls_whole()


def test_ctrl_z_fg_and_ctrl_c(terminal, build):
    terminal.type(f"{WICK} flame -- {build('signals.c')}", "Enter")
    terminal.wait_for(" wick: ")
    terminal.type("C-c")
    terminal.wait_for("^C02")
    terminal.type("C-z")
    terminal.wait_for("Stopped")
    assert terminal.scrolls_whole()
    terminal.type("kill %1; fg; echo status $?", "Enter")
    terminal.wait_for("status 7")
    assert "02" not in terminal.lines() and Path("flame.html").exists()


def test_ctrl_c_ends_the_command_and_writes_the_graph(terminal):
    terminal.type(f"{WICK} flame -- timeout 60 sleep 60; echo status $?", "Enter")
    terminal.wait_for(" wick: ")
    terminal.type("C-c")
    terminal.wait_for("status 130")
    assert Path("flame.html").exists()


def test_terminal_is_given_back_after_kill_9(terminal):
    terminal.type(f"{WICK} record -- sh -c 'read x; kill -9 $PPID'", "Enter")
    terminal.wait_for(" wick: ")
    assert not terminal.scrolls_whole()
    terminal.type("Enter")
    wait_until(terminal.scrolls_whole)
