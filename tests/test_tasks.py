"""Threads, processes, libraries and namespaces that come and go."""

import shutil

import pytest
from harness import MAIN, STOP_WICK, THREAD, WAKE_WICK, WICK, Recording
from harness import needs_root, output_of, record, run

pytestmark = needs_root


def test_short_threads(build):
    recording = record(build("tasks.c"), "short_threads")
    recording.assert_chain(f"{THREAD};thread_body;burn", at_least=400)
    recording.assert_whole()
    assert recording.info["threads"] >= 190


def test_both_sides_of_clone(build):
    recording = record(build("tasks.c"), "thread_storm", options=["-F", 10000])
    assert recording.count(f"{MAIN};thread_storm;pthread_create;.*;clone3?;entry_SYSCALL") > 20
    assert recording.count("^tasks;clone3?;ret_from_fork") > 0
    assert recording.count(";pthread_create;.*;ret_from_fork") == 0
    recording.assert_whole()


def test_short_processes_from_their_first_sample(build):
    recording = record(build("tasks.c"), "short_processes")
    recording.assert_chain(f"{MAIN};short_life;burn", at_least=600)
    recording.assert_whole(0.999)
    assert recording.info["processes"] >= 195


def test_vfork(build):
    recording = record(build("tasks.c"), "vforks", options=["-F", 5000])
    recording.assert_chain(f"{MAIN};vforks;vfork_child;burn")
    recording.assert_chain(f"{MAIN};vforks;vfork", at_least=10)
    recording.assert_whole()


def test_samples_match_the_cpu_time_of_tiny_processes(build):
    timed = ["bash", "-c", 'TIMEFORMAT="%U %S"; time "$@"', "-"]
    recording = record(*timed, build("tasks.c"), "spawns")
    seconds = sum(map(float, recording.stderr.splitlines()[0].split()))
    assert recording.info["samples"] / 999 == pytest.approx(seconds, rel=0.15)
    assert recording.count("^true;") > 100
    recording.assert_whole(0.999)


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_two_libraries_in_turn_at_one_address(build, plugins, build_id):
    env = dict(zip(["FIRST", "SECOND"], plugins(build_id)))
    recording = record(build("tasks.c"), "plugins", env=env)
    for name in "first", "second":
        recording.assert_chain(f"{MAIN};plugins;call_plugin;{name}_entry;{name}_work", at_least=150)
    recording.assert_whole()


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_program_rewritten_in_place(build, build_id):
    first, second = (build(name, f"-Wl,--build-id={build_id}") for name in ("frames.c", "tasks.c"))
    script = f"cp {first} p; ./p plain; sleep .3; cp {second} p; ./p short_threads"
    recording = record("sh", "-c", script)
    recording.assert_chain(f"{MAIN};plain;middle")
    recording.assert_chain(f"{THREAD};thread_body")
    recording.assert_whole(0.999)


def test_program_deleted_before_it_starts(build):
    shutil.copy(build("frames.c"), "doomed")
    recording = record("sh", "-c", "exec 3<doomed; rm doomed; exec /proc/self/fd/3 plain")
    recording.assert_chain(f"{MAIN};plain;middle;burn")


def test_setuid_program_for_which_perf_sends_no_mappings(build):
    program = build("frames.c", "-DSETUID")
    program.chmod(0o4755)
    recording = record("sh", "-c", f"{program} plain", options=["--user", "nobody"])
    recording.assert_chain(f"{MAIN};plain;middle;burn")


@pytest.mark.parametrize("proc", [["--mount-proc"], []])
def test_wick_inside_a_pid_namespace(build, proc):
    recording = record(build("tasks.c"), "short_processes", prefix=["unshare", "-pf", *proc])
    recording.assert_chain(f"{MAIN};short_life;burn", at_least=600)
    folded = output_of(WICK, "export", "-ffolded", "--tid")
    labels = [line.split(";")[0] for line in folded.splitlines()]
    assert all(1 < int(label.rsplit("/", 1)[1]) < 300 for label in labels)


def test_target_inside_a_pid_namespace(build):
    recording = record("unshare", "-pf", "--mount-proc", build("tasks.c"), "short_threads")
    recording.assert_chain(f"{THREAD};thread_body;burn", at_least=400)


def test_other_processes_are_not_sampled(build):
    script = f"{build('frames.c')} deep & {WICK} record -- {build('frames.c')} plain; wait"
    assert run("sh", "-c", script).returncode == 0
    recording = Recording.read("profile.wick")
    assert recording.info["processes"] == 1 and recording.count("recurse") == 0


def test_lost_mappings_give_no_wrong_stack(build):
    """wick is stopped while more mappings are made than its rings hold."""
    tasks, frames = build("tasks.c"), build("frames.c")
    script = f"{STOP_WICK}; {tasks} spawns; {tasks} spawns; {WAKE_WICK}; sleep 2; {frames} plain"
    recording = record("sh", "-c", script)
    assert recording.info["truncated"]["unknown mapping"] > 0
    assert recording.through("burn")[f"{MAIN};plain;middle;burn"] > 100


def test_samples_that_find_no_room_are_counted(build):
    script = f"{STOP_WICK}; {build('frames.c')} very_deep; {WAKE_WICK}"
    warm_up = f"{build('frames.c')} very_deep; "
    recording = record("sh", "-c", warm_up + script, options=["-F", 2000])
    seconds = recording.info["cpu_time_ns"] / 1e9
    taken = recording.info["samples"] + recording.info["lost"]
    assert taken / 2000 == pytest.approx(seconds, rel=0.15)
    assert recording.info["truncated"]["buffer full"] > 0
