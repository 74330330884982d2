"""The command runs as it would without wick, and the files come out right whatever happens."""

import fcntl
import os
import pwd
import select
import signal
import stat
import subprocess
import time
from pathlib import Path

import pytest
from harness import MAIN, PARANOID, WICK, Recording, needs_root, output_of, record, run, wait_until

pytestmark = needs_root


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 42", 42), ("kill -SEGV $$", 139)])
def test_exit_status(script, status):
    result = run(WICK, "flame", "--", "sh", "-c", script)
    assert result.returncode == status
    assert "<script" in Path("flame.html").read_text()
    assert Recording.read("profile.wick").info["finished"]


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        (["--", "no-such-program"], 127, "no-such-program: command not found"),
        (["--", "/etc/passwd"], 126, "/etc/passwd: Permission denied"),
        (["--user", "no-such-user", "--", "true"], 125, "there is no user no-such-user"),
        (["-o", "missing/out.svg", "--", "touch", "ran"], 125, "cannot write missing/out.svg"),
    ],
)
@pytest.mark.parametrize("command", ["record", "flame"])
def test_failed_start_leaves_earlier_files(command, arguments, status, message):
    for name in "profile.wick", "flame.html":
        Path(name).write_text("earlier")
    result = run(WICK, command, *arguments)
    assert (result.returncode, message in result.stderr) == (status, True), result.stderr
    files = {path.name: path.read_text() for path in Path().iterdir()}
    assert files == {"profile.wick": "earlier", "flame.html": "earlier"}


def test_two_capabilities_are_enough(build):
    if PARANOID > 2:
        pytest.skip("with perf_event_paranoid over 2, Debian's kernels ask for CAP_SYS_ADMIN")
    only = ["setpriv", "--bounding-set=-all,+bpf,+perfmon", "--inh-caps=-all"]
    recording = record(build("frames.c"), "in_kernel", prefix=only)
    assert recording.info["engine"] == "bpf"
    recording.assert_chain(f"{MAIN};in_kernel;read")
    recording.assert_whole()


def test_earlier_recording_is_kept():
    Path("profile.wick").write_text("earlier")
    record("true")
    assert Path("profile.wick.old").read_text() == "earlier"
    assert stat.S_IMODE(Path("profile.wick").stat().st_mode) == 0o600


def test_streams():
    result = run(WICK, "record", "-q", "--", "sh", "-c", "cat; echo err >&2", input="in")
    assert (result.stdout, result.stderr) == ("in", "err\n")


def test_closing_a_stream_shows_at_its_other_end():
    command = [WICK, "flame", "--", "sh", "-c", "exec >&-; read word; exit $word"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as wick:
        assert select.select([wick.stdout], [], [], 30)[0] and wick.stdout.read() == b""
        wick.communicate(b"5\n")
    assert wick.returncode == 5


def test_signals_get_through_while_nothing_reads_the_recording(build):
    unread, full = os.pipe()
    fcntl.fcntl(full, fcntl.F_SETPIPE_SZ, 4096)
    os.write(full, bytes(4096))
    command = [WICK, "record", "-o", "-", "--", build("signals.c")]
    with subprocess.Popen(command, stdout=full, stderr=subprocess.PIPE, text=True) as wick:
        assert wick.stderr.readline().startswith("ready")
        time.sleep(0.2)
        wick.terminate()
        assert wick.stderr.readline() == "15\n"
        os.close(unread)
    os.close(full)
    assert wick.returncode == 125


def test_what_the_command_inherits():
    show = "grep -E '^(Sig[BIP]|Umask|Cpus_allowed:)' /proc/self/status"
    show += "; ls /proc/$$/fd; ulimit -Sn; env"
    prepare = "trap '' INT CHLD; ulimit -Sn 500; exec 7</dev/null <&-; exec env -u _ \"$@\""
    alone = output_of("bash", "-c", prepare, "-", "sh", "-c", show)
    assert output_of("bash", "-c", prepare, "-", WICK, "record", "--", "sh", "-c", show) == alone


def test_no_system_call_is_interrupted(build):
    record(build("tasks.c"), "sleeps", options=["-F", 10000]).assert_whole()


def test_recording_to_stdout(build):
    script = f"echo hello; {build('frames.c')} plain"
    result = run(WICK, "record", "-qo", "-", "--", "sh", "-c", script, text=False)
    assert result.stderr == b"hello\n"
    folded = output_of(WICK, "export", "-ffolded", "-", input=result.stdout, text=False)
    assert b";plain;middle;burn" in folded


def test_fifo_and_link_are_written_in_place():
    os.mkfifo("fifo")
    os.symlink("target", "link")
    output_of("sh", "-c", f"cat fifo >copy & {WICK} record -o fifo -- true; wait")
    output_of(WICK, "record", "-o", "link", "--", "true")
    assert Path("fifo").is_fifo() and Path("link").is_symlink()
    assert Recording.read("copy").info["finished"] and Recording.read("target").info["finished"]


def test_command_runs_on_when_the_disk_is_full():
    result = run(WICK, "record", "-o", "/dev/full", "--", "sh", "-c", "sleep .2; echo done")
    assert (result.returncode, result.stdout) == (125, "done\n")
    assert "No space left on device" in result.stderr


def test_no_stack_bytes_reach_the_disk(build):
    recording = record(build("frames.c"), "secret", options=["--cross-check"])
    recording.assert_chain(f"{MAIN};secret;middle;burn")
    chunks = Path("profile.wick").read_bytes().split(b"\xc5wck")[1:]
    content = run("zstd", "-d", input=b"".join(chunk[4:] for chunk in chunks), text=False).stdout
    assert b"middle" in content and b"HUNTER2" not in content


def test_under_sudo_the_files_belong_to_the_invoking_user():
    nobody = pwd.getpwnam("nobody")
    env = {**os.environ, "SUDO_UID": str(nobody.pw_uid), "SUDO_GID": str(nobody.pw_gid)}
    output_of(WICK, "flame", "--", "true", env=env)
    owners = {path.name: path.owner() for path in Path().iterdir()}
    assert owners == {"profile.wick": "nobody", "flame.html": "nobody"}


def test_user():
    shown = output_of(WICK, "record", "--user", "nobody", "--", "sh", "-c", "id; echo $USER")
    assert shown == output_of("id", "nobody") + "nobody\n"


class Job:
    """wick, in a process group of its own, running the program that prints its signals."""

    def __init__(self, program):
        self.wick = subprocess.Popen(
            [WICK, "flame", "--", program], stdout=subprocess.PIPE, text=True, process_group=0
        )
        self.pid = int(self.wick.stdout.readline().split()[1])
        self.pidfd = os.pidfd_open(self.pid)

    def next_signal(self):
        return int(self.wick.stdout.readline())

    def finish(self):
        """Ends the program, and gives the signals that it had not yet been seen to get."""
        time.sleep(0.2)
        os.kill(self.pid, signal.SIGTERM)
        rest = [int(line) for line in self.wick.stdout]
        assert rest.pop() == signal.SIGTERM and self.wick.wait(30) == 7
        return rest


@pytest.fixture
def job(build):
    started = Job(build("signals.c"))
    yield started
    try:
        signal.pidfd_send_signal(started.pidfd, signal.SIGKILL)
    except ProcessLookupError:
        pass
    started.wick.kill()
    started.wick.wait()


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_each_signal_arrives_once(job, send):
    for number in signal.SIGINT, signal.SIGHUP, signal.SIGQUIT, signal.SIGABRT, signal.SIGUSR2:
        send(job.wick.pid, number)
        assert job.next_signal() == number
    assert job.finish() == []
    Recording.read("profile.wick").assert_chain(f"{MAIN};burn")


def test_sigterm_to_wick_ends_the_command_and_writes_the_graph(job):
    job.wick.terminate()
    assert job.wick.wait(30) == 7 and Path("flame.html").exists()


def test_sigusr1_pauses(job):
    for _ in range(2):
        time.sleep(0.5)
        job.wick.send_signal(signal.SIGUSR1)
    assert job.finish() == []
    info = Recording.read("profile.wick").info
    assert info["cpu_time_ns"] < info["duration_ns"] - 0.3e9
    assert info["samples"] / 999 == pytest.approx(info["cpu_time_ns"] / 1e9, rel=0.15)


@pytest.mark.parametrize("whom", ["group", "command"])
def test_job_stops_and_goes_on(job, whom):
    os.killpg(job.wick.pid, signal.SIGTSTP)
    assert os.WSTOPSIG(os.waitpid(job.wick.pid, os.WUNTRACED)[1]) == signal.SIGTSTP
    os.kill(-job.wick.pid if whom == "group" else job.pid, signal.SIGCONT)
    assert job.next_signal() == signal.SIGCONT
    assert job.finish() == []


def bpf_programs_of(pid):
    lines = "".join(path.read_text() for path in Path(f"/proc/{pid}/fdinfo").iterdir()).splitlines()
    return {line.split()[1] for line in lines if line.startswith("prog_id:")}


def cpu_seconds(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def test_after_kill_9_the_command_runs_on_and_the_file_opens(job):
    wait_until(lambda: cpu_seconds(job.pid) > 2)
    programs, used = bpf_programs_of(job.wick.pid), cpu_seconds(job.pid)
    job.wick.kill()
    job.wick.wait()
    wait_until(lambda: cpu_seconds(job.pid) > used + 0.2)

    recording = Recording.read("profile.wick")
    assert not recording.info["finished"]
    recording.assert_chain(f"{MAIN};burn", at_least=(used - 1) * 999)
    assert recording.count(r"\+0x|\[kernel\]") == recording.count(r"\[vdso\]\+0x")
    assert len(programs) == 6
    bpftool = "/usr/sbin/bpftool"
    wait_until(lambda: all(run(bpftool, "prog", "show", "id", id).returncode for id in programs))
