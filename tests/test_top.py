"""wick top, in tmux."""

import os
import re
import signal
import time
from pathlib import Path

import pytest
from harness import THREAD, WICK, Recording, needs_ptrace, output_of, run, task_states, wait_until


class Terminal:
    def __init__(self):
        self.socket = Path("tmux").absolute()
        self.tmux("-f", "/dev/null", "new", "-d", "-x", 100, "-y", 40, "env PS1='$ ' sh -i")

    def tmux(self, *words):
        return output_of("tmux", "-S", self.socket, *words)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def text(self):
        return self.tmux("capture-pane", "-p")

    def expect(self, pattern):
        wait_until(lambda: re.search(pattern, self.text(), re.MULTILINE))

    def start(self, arguments):
        shell = f"""sh -c 'echo $$ >pid; exec "$@"' - {WICK} top {arguments}"""
        self.press(f"stty -g >modes; trap : INT; {shell}; echo status $?", "Enter")
        self.expect(r"%  +waits +burn")
        return int(Path("pid").read_text())

    def expect_restored(self):
        flags = "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}"
        wait_until(lambda: self.tmux("display", "-p", flags) == "0 1 0\n")
        self.press("stty -g | cmp - modes && echo same$?", "Enter")
        self.expect("same0")


@pytest.fixture
def terminal():
    started = Terminal()
    yield started
    started.tmux("kill-server")


@needs_ptrace
def test_zoom_search_pause_and_save(terminal, serve):
    terminal.start(f"-p {serve().pid}")
    terminal.expect("^100% of all, .*: all\nall *\nspinner *\nclone")
    terminal.press("Tab", "Down", "Down", "Down", "Enter")
    terminal.expect(": start_thread\nstart_thread *\nspinner")
    assert not re.search("%.* clone", terminal.text())
    terminal.press("/", "^bur", "Enter")
    terminal.expect(r"^/\^bur  matches (100|9\d\.\d+)% of the zoom")
    assert not re.search("%  .* spinner", terminal.text())
    terminal.press("Escape")
    terminal.expect("q quit")
    terminal.press("Escape")
    terminal.expect(": all$")

    terminal.press("p")
    terminal.expect("paused")
    still = terminal.text()
    time.sleep(1.2)
    assert terminal.text() == still
    terminal.press("p", "s")
    terminal.expect("saved profile.wick")
    recording = Recording.read("profile.wick")
    assert recording.info["finished"]
    recording.assert_chain(f"{THREAD};spinner;burn")

    terminal.tmux("resize-window", "-x", 50, "-y", 12)
    terminal.expect(r"%  burn")
    terminal.press("q")
    terminal.expect("status 0")
    terminal.expect_restored()


@needs_ptrace
@pytest.mark.parametrize("end", ["C-c", signal.SIGTERM, signal.SIGKILL, signal.SIGSEGV, "target"])
@pytest.mark.needs_plain_build
def test_any_exit_restores_the_terminal(terminal, serve, end):
    server = serve()
    wick = terminal.start(f"-p {server.pid}")
    if end == "target":
        server.kill()
    elif end == "C-c":
        terminal.press(end)
    else:
        os.kill(wick, end)
    wait_until(lambda: not Path(f"/proc/{wick}").exists())
    terminal.expect_restored()


@needs_ptrace
def test_ctrl_z_and_back(terminal, serve):
    wick = terminal.start(f"-p {serve().pid}")
    terminal.press("C-z")
    wait_until(lambda: set(task_states(wick)) == {"T"})
    terminal.expect_restored()
    terminal.press("bg", "Enter")
    wait_until(lambda: "T" not in task_states(wick))
    time.sleep(0.3)
    assert "q quit" not in terminal.text()
    terminal.press("fg", "Enter")
    terminal.expect("q quit")
    terminal.press("q")
    terminal.expect_restored()


def test_a_command_keeps_off_the_screen(terminal, build):
    script = f"echo hello$?; SPINNERS=1 SECONDS=60 exec {build('waits.c')} crowd"
    Path("script").write_text(script)
    terminal.start("--ignore clock_gettime -- sh script")
    assert "hello0" not in terminal.text() and "clock_gettime" not in terminal.text()
    terminal.press("q")
    terminal.expect(r"^hello0\n(.*\n)*.*%  +waits +burn\n(.*\n)*status 0")
    terminal.expect_restored()
    assert not Path("profile.wick").exists()


@needs_ptrace
def test_terminal_of_an_unknown_kind(terminal, serve):
    terminal.press("export TERM=dumb", "Enter")
    terminal.start(f"-p {serve().pid}")
    terminal.press("q")
    terminal.expect("status 0")
    terminal.expect_restored()


def test_needs_a_terminal():
    result = run(WICK, "top", "--", "touch", "ran")
    assert result.returncode == 125 and "needs a terminal" in result.stderr
    assert not Path("ran").exists()
