"""Where the names of a recording come from."""

import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from harness import MAIN, PROGRAMS, STOP_WICK, WAKE_WICK, WICK, Recording
from harness import needs_root, output_of, record, run, wait_until

pytestmark = needs_root

INLINED = rf"{MAIN};app::outermost\(\);app::Worker<long volatile>::work\(long volatile\*\)"


def build_id(path):
    return re.search(r"Build ID: (\w+)", output_of("readelf", "-n", path)).group(1)


def split(program, debug, stripped="program", link=False):
    Path(debug).parent.mkdir(parents=True, exist_ok=True)
    output_of("objcopy", "--only-keep-debug", program, debug)
    output_of("objcopy", "-S", *[f"--add-gnu-debuglink={debug}"] * link, program, stripped)


def by_id(program, folder="debug"):
    return f"{folder}/.build-id/{build_id(program)[:2]}/{build_id(program)[2:]}.debug"


@pytest.fixture
def program(build):
    return build("inlines.cpp", "-g")


def test_inlined_frames_and_lines_need_no_binary(program):
    shutil.copy(program, "program")
    record("./program")
    Path("program").unlink()
    recording = Recording.read("profile.wick")
    assert recording.count(INLINED + r";app::innermost\(") > 150
    assert recording.count(r"linkage\(\);app::\(anonymous namespace\)::Hidden::work;app::inner") > 9
    source = (PROGRAMS / "inlines.cpp").read_text().splitlines()
    hot = next(number for number, line in enumerate(source, 1) if "the hot line" in line)
    shown = output_of(WICK, "report", "--source", "app::innermost")
    assert re.search(rf"inlines.cpp\n(.*\n)?.*% +{hot} .*the hot line", shown)


@pytest.mark.parametrize("mangling", [[], ["-Csymbol-mangling-version=v0"]])
def test_rust(build_rust, mangling):
    recording = record(build_rust("-g", *mangling))
    assert recording.count(";rust::main;rust::outermost;rust::innermost") > 30
    assert recording.count(r"::h[0-9a-f]{16}|;_R|\$LT\$") == 0


@pytest.mark.parametrize("place", ["program.debug", ".debug/program.debug"])
@pytest.mark.parametrize("id_style", ["sha1", "none"])
def test_debuglink(build, place, id_style):
    split(build("inlines.cpp", "-g", f"-Wl,--build-id={id_style}"), place, link=True)
    record("./program").assert_chain(INLINED)


@pytest.mark.parametrize("id_style, what", [("sha1", "build id"), ("none", "checksum")])
def test_debug_file_of_another_build_is_reported_and_not_used(build, id_style, what):
    split(build("inlines.cpp", "-g", f"-Wl,--build-id={id_style}"), "program.debug", link=True)
    split(build("inlines.cpp", "-g", "-O1"), "program.debug", "other")
    recording = record("./program")
    assert f"program.debug was not used for program: its {what} does not match" in recording.stderr
    assert recording.count("app::") == 0


def test_debug_dir(program):
    split(program, by_id(program))
    recording = record("./program", options=["--debug-dir", "debug"])
    recording.assert_chain(INLINED)
    assert "lacks names" not in recording.stderr


@pytest.mark.parametrize("keeps_binary", [True, False])
def test_debug_file_names_an_old_recording(program, keeps_binary):
    split(program, by_id(program))
    recording = record("./program")
    assert re.search(r"program lacks names in \d+.*--debug-dir", recording.stderr)
    assert recording.count("app::") == 0
    if not keeps_binary:
        Path("program").unlink()
    Recording.read("profile.wick", more=["--debug-dir", "debug"]).assert_chain(INLINED)


def test_mini_debug_info(build):
    output_of("objcopy", "--only-keep-debug", build("frames.c"), "mini")
    output_of("xz", "mini")
    output_of("objcopy", "-S", "--add-section", ".gnu_debugdata=mini.xz", build("frames.c"), "p")
    record("./p", "plain").assert_chain(f"{MAIN};plain;middle;burn")


def test_nameless_function_is_not_charged_to_its_exported_neighbour(plugins, build):
    env = dict(zip(["FIRST", "SECOND"], plugins("sha1")))
    output_of("strip", env["FIRST"])
    recording = record(build("tasks.c"), "plugins", env=env)
    callees = {re.search(";first_entry;([^;]*)|$", stack).group(1) for stack in recording.stacks}
    assert len(callees - {None}) == 1 and recording.count(r";first_entry;first\+0x") > 150


def test_nameless_function_without_a_table_is_one_frame(build):
    output_of("strip", "-o", "p", build("frames.c", "-fno-asynchronous-unwind-tables"))
    leaves = record("./p", "plain").stacks
    assert leaves.most_common(1)[0][1] > 0.8 * leaves.total()


def test_several_code_segments_and_a_high_base(build):
    placed = "-Wl,--section-start=.init=0x30000000,--section-start=.text=0x30400000"
    program = build("frames.c", "-g", "-no-pie", "-Wl,-Ttext-segment=0x20000000", placed)
    assert output_of("readelf", "-lW", program).count(" R E ") > 1
    record(program, "stubs").assert_chain(f"{MAIN};stubs;strlen@plt", at_least=20)


def test_pieces_of_a_function_bear_its_name(build):
    recording = record(build("exceptions.cpp"))
    assert recording.count(r";app::thrower\(int\) \[clone \.cold\];__cxa_throw") > 100


def test_program_rewritten_while_wick_still_needs_its_dwarf(program):
    record("sh", "-c", f"cp {program} p; ./p; : >p").assert_chain(INLINED)


def test_program_in_a_memfd(program):
    script = (
        "import os, sys; fd = os.memfd_create('hidden', 0);"
        "os.write(fd, open(sys.argv[1], 'rb').read()); os.execv(f'/proc/self/fd/{fd}', ['p'])"
    )
    record("/usr/bin/python3", "-c", script, program).assert_chain(INLINED)


def test_files_in_another_mount_namespace(program, build):
    """Outside, the same paths hold another program."""
    split(program, "inside/program.debug", "inside/program", link=True)
    split(build("frames.c", "-g"), "mount/program.debug", "mount/program", link=True)
    script = "mount -t tmpfs none mount; cp inside/* mount; mount/program"
    record("unshare", "-mpf", "sh", "-c", script).assert_chain(INLINED)


def test_replaced_file_is_reported_and_not_used(build):
    """wick is stopped until the file that ran is gone."""
    frames, other = build("frames.c"), build("tasks.c")
    script = f"cp {frames} p; {STOP_WICK}; ./p plain; rm p; cp {other} p; {WAKE_WICK}"
    recording = record("sh", "-c", script)
    assert "/p was not used: its build id does not match" in recording.stderr
    assert recording.count(r"^p;\[truncated: unreadable file\];p\+0x\w+$") > 100


def test_special_file_is_never_opened(program):
    split(program, "program.debug", link=True)
    Path("program.debug").unlink()
    os.mkfifo("program.debug")
    assert record("./program").count(r";program\+0x") > 100


def test_bpf_programs(build):
    recording = record(build("tasks.c"), "thread_storm", options=["-F", 20000])
    assert recording.count(r";bpf_prog_[0-9a-f]{16}_wick_\w+_\[k\]") > 0
    assert recording.count(r"\[kernel\]") == 0


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def debuginfod_env(port, **more):
    cache = str(Path("cache").resolve())
    urls = f"http://127.0.0.1:{port}"
    return {"DEBUGINFOD_URLS": urls, "DEBUGINFOD_CACHE_PATH": cache, "no_proxy": "*", **more}


@pytest.fixture
def debuginfod(program):
    """A real server, in a network namespace of its own where loopback is all there is."""
    split(program, "served/program.debug")
    port = free_port()
    script = f"ip link set lo up; exec debuginfod -p {port} -d :memory: -F served"
    command = ["unshare", "-n", "sh", "-c", script]
    url = f"http://127.0.0.1:{port}/buildid/{build_id(program)}/debuginfo"
    ask = ["env", "no_proxy=*", "/usr/bin/python3", "-c"]
    ask.append(f"import urllib.request; urllib.request.urlopen('{url}')")
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        enter = ["nsenter", "-t", server.pid, "-n"]
        wait_until(lambda: run(*enter, *ask).returncode == 0)
        yield enter, debuginfod_env(port)
        server.kill()


def test_debuginfod_while_recording(debuginfod):
    enter, env = debuginfod
    record("./program", env=env, prefix=enter).assert_chain(INLINED)


def test_debuginfod_while_reading(debuginfod):
    enter, env = debuginfod
    assert record("./program").count("app::") == 0
    folded = output_of(*enter, WICK, "export", "-ffolded", env={**os.environ, **env})
    assert re.search(INLINED, folded)


def test_silent_debuginfod_holds_up_no_sample(program):
    output_of("objcopy", "-S", program, "program")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        env = debuginfod_env(silent.getsockname()[1], DEBUGINFOD_TIMEOUT="2")
        recording = record("./program", env=env)
    assert "downloading debug info for" in recording.stderr
    assert "debuginfod timed out" in recording.stderr
    assert recording.info["duration_ns"] < 1.5e9 and recording.count(r";program\+0x") > 150
    recording.assert_whole()
