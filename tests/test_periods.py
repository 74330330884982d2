"""Recordings that go on for long: files that rotate, and pushes to a profile store."""

import base64
import os
import re
import sys
from pathlib import Path

import pytest
from harness import MAIN, RECORDING, WICK, Recording, each_engine, needs_root, output_of, run
from pyroscope import Pyroscope

PLAIN = f"{MAIN};plain;middle;burn"


@pytest.fixture
def busy(build):
    return ["sh", "-c", f"for i in 1 2 3 4 5 6 7 8; do {build('frames.c')} plain; done"]


def samples_in(summary):
    return int(re.search(r"wick: ([\d,]+) samples", summary)[1].replace(",", ""))


def merged(paths):
    output_of(WICK, "export", "-f", "wick", "-o", "merged", *paths)
    return Recording.read("merged")


def pushed(server):
    paths = [Path(f"{index}.pb.gz") for index in range(len(server.pushes))]
    for path, push in zip(paths, server.pushes):
        path.write_bytes(push.pprof)
    return merged(paths)


def push(server, *words, **settings):
    env = {**os.environ, "no_proxy": "*", **settings}
    return run(WICK, "record", "--push", server.url, *words, env=env)


@each_engine
def test_each_file_stands_alone_and_all_add_up(engine, busy):
    result = run(*engine.command("--rotate", 0.5, "-o", "run.wick"), "--", *busy)
    paths = sorted(Path().glob("run-*Z.wick"))
    assert len(paths) >= 3, result.stderr
    for path in paths[:2]:
        Recording.read(path).assert_chain(PLAIN, at_least=10)
        assert Recording.info_of(path)["finished"]
    whole = merged(paths)
    assert whole.info["samples"] == samples_in(result.stderr)
    durations = [Recording.info_of(path)["duration_ns"] for path in paths]
    assert whole.info["duration_ns"] == pytest.approx(sum(durations), rel=0.01)


def test_keep_deletes_only_its_own_oldest(busy):
    others = {"profile.wick", "profile-notes.wick", "other-20200101T000000.000Z.wick"}
    for name in others | {f"profile-{year}0101T000000.000Z.wick" for year in (2020, 2998, 2999)}:
        Path(name).write_text("older")
    output_of(WICK, "record", "--rotate=0.3", "--keep=2", "--", *busy)
    assert others <= set(os.listdir())
    assert len(os.listdir()) == len(others) + 2
    assert "older" not in [path.read_text("latin-1") for path in Path().glob("profile-2*")]


def test_files_of_different_kinds_merge():
    Path("a").write_text("main;parse 3\n")
    Path("b").write_text("idle 1\nmain;parse 1.5\n")
    assert output_of(WICK, "export", "-ffolded", "a", "b") == "idle 1\nmain;parse 4.5\n"
    output_of(WICK, "export", "-fpprof", "-o", "pprof", RECORDING)
    once = Recording.read(RECORDING).stacks
    assert merged([RECORDING, "pprof"]).stacks == once + once


@pytest.mark.needs_plain_build
def test_merging_takes_time_in_proportion_to_the_files():
    Path("a").write_text("".join(f"main;call{line % 10} 1\n" for line in range(1000)))

    def cpu_time(count):
        before = os.times().children_user
        assert f"{count * 1000:,}" in output_of(WICK, "info", *["a"] * count)
        return os.times().children_user - before

    assert cpu_time(2000) < 24 * cpu_time(250) + 0.5


def test_all_samples_arrive_with_labels_tenant_and_credentials(busy):
    options = ["--label=service_name=shop", "--label=zone=a=b", "--tenant=team", "--rotate=0.5"]
    busy[2] += "; env > seen"
    with Pyroscope() as server:
        result = push(server, *options, "--", *busy, WICK_PUSH_USER="u", WICK_PUSH_PASSWORD="p w")
    assert result.returncode == 0 and len(server.pushes) >= 3, result.stderr
    for each in server.pushes:
        assert each.labels == {"__name__": "process_cpu", "service_name": "shop", "zone": "a=b"}
        assert each.headers["X-Scope-OrgID"] == "team"
        assert each.headers["Authorization"] == "Basic " + base64.b64encode(b"u:p w").decode()
    assert pushed(server).info["samples"] == samples_in(result.stderr)
    assert pushed(server).count(f"^{PLAIN}$") > 100
    assert "WICK_PUSH" not in Path("seen").read_text()


def test_services_go_by_their_programs_and_no_file_is_left(busy):
    with Pyroscope() as server:
        assert push(server, "--", *busy, WICK_PUSH_TOKEN="t").returncode == 0
    assert "frames" in {each.labels["service_name"] for each in server.pushes}
    assert server.pushes[0].headers["Authorization"] == "Bearer t" and os.listdir() == []


def test_credentials_for_this_machine_go_through_no_proxy(busy):
    with Pyroscope() as server, Pyroscope() as proxy:
        settings = {"http_proxy": proxy.url, "no_proxy": "", "NO_PROXY": ""}
        push(server, "--", *busy, WICK_PUSH_TOKEN="t", **settings)
    assert server.pushes and not proxy.attempts


def test_it_backs_off_and_loses_nothing(busy):
    with Pyroscope(429, 503, 500) as server:
        result = push(server, "--", *busy)
    pauses = [after - before for before, after in zip(server.attempts, server.attempts[1:4])]
    assert all(pause >= least for pause, least in zip(pauses, [0.25, 0.5, 1], strict=True))
    assert pushed(server).info["samples"] == samples_in(result.stderr)
    assert result.returncode == 0 and "status 429" in result.stderr


def test_a_refusal_is_not_repeated_and_is_counted(busy):
    with Pyroscope(401) as server:
        result = push(server, "--label=service_name=shop", "--", *busy)
    assert len(server.attempts) == 1 and result.returncode != 0
    assert f"could not push {samples_in(result.stderr):,}" in result.stderr


def test_a_server_that_hangs_does_not_stall_sampling(busy):
    with Pyroscope("hang") as server:
        result = push(server, "--rotate=0.2", "--", *busy)
    whole = merged(sorted(Path().glob("*.wick")))
    whole.assert_chain(PLAIN)
    assert whole.info["lost"] == 0 and "could not push" in result.stderr


@needs_root
def test_a_large_period_is_split():
    wander = "import json, random\nwhile True: json.loads('[' * (n := random.randrange(900)) + "
    wander += "'1' + ']' * n)"
    with Pyroscope() as server:
        options = ["--label=service_name=shop", "-F9000", "--", "timeout", "--preserve-status", "2"]
        result = push(server, *options, sys.executable, "-c", wander)
    assert len(server.pushes) == len(server.attempts) > 1
    assert pushed(server).info["samples"] == samples_in(result.stderr)


@pytest.mark.parametrize(
    "options, message",
    [
        ("--keep 2", "goes with --rotate"),
        ("--rotate 0", "from 0.1"),
        ("--label a=b", "go with --push"),
        ("--push file:///tmp", "http://"),
        ("--push http://u:p@127.0.0.1:1", "WICK_PUSH_USER"),
        ("--push http://127.0.0.1:1 --label 1=2", "NAME=VALUE"),
    ],
)
def test_refusals(options, message):
    result = run(WICK, "record", *options.split(), "--", "touch", "ran")
    assert result.returncode != 0 and message in result.stderr and os.listdir() == []
