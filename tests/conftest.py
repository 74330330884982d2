import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

pytest.register_assert_rewrite("harness")

from harness import PROGRAMS, RECORDING, UNPRIVILEGED, Recording, output_of  # noqa: E402

C_FLAGS = ["-O2", "-D_GNU_SOURCE", "-Wl,--build-id"]
RUST_FLAGS = ["-O", "-Clink-arg=-Wl,--build-id"]


def pytest_addoption(parser):
    parser.addoption("--sanitized", action="store_true", help="WICK is built with sanitizers")


def pytest_configure():
    os.environ["ASAN_OPTIONS"] = "detect_leaks=0"


def pytest_collection_modifyitems(config, items):
    if config.getoption("sanitized"):
        items[:] = [item for item in items if not item.get_closest_marker("needs_plain_build")]


@pytest.fixture(autouse=True)
def no_sanitizer_objects(request, monkeypatch):
    """Reports go to files, since a test may ignore how wick ends. The fuzzers look for leaks."""
    if not request.config.getoption("sanitized"):
        yield
        return
    with tempfile.TemporaryDirectory(prefix="wick-reports-") as folder:
        os.chmod(folder, 0o777)
        # Stacks on the heap would slow wick until it drops samples. The fuzzers use them.
        options = "detect_leaks=0:detect_stack_use_after_return=0:print_stacktrace=1"
        for name in "ASAN_OPTIONS", "UBSAN_OPTIONS":
            monkeypatch.setenv(name, f"log_path={folder}/report:{options}")
        monkeypatch.setenv("G_SLICE", "always-malloc")
        yield
        for report in Path(folder).iterdir():
            pytest.exit(f"in {request.node.nodeid}:\n{report.read_text()}", returncode=1)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def build():
    """Compiles a file of tests/programs as distributions do, once for each set of flags."""
    folder = Path(tempfile.mkdtemp(prefix="wick-programs-"))
    folder.chmod(0o755)

    @functools.cache
    def compile_once(source, *flags, compiler=None):
        target = Path(tempfile.mkdtemp(dir=folder)) / Path(source).stem
        target.parent.chmod(0o755)
        compiler = compiler or ("g++" if source.endswith(".cpp") else "gcc")
        standard = "-std=gnu++23" if source.endswith(".cpp") else "-std=gnu23"
        common = RUST_FLAGS if compiler == "rustc" else [standard, *C_FLAGS]
        flags = [PROGRAMS / flag if flag.endswith(".S") else flag for flag in flags]
        output_of(compiler, *common, PROGRAMS / source, "-o", target, *flags, cwd=target.parent)
        return target

    yield compile_once
    shutil.rmtree(folder)


@pytest.fixture
def plugins(build, tmp_path):
    """Two libraries, `first` and `second`, that differ in their names and frame sizes."""

    def build_both(build_id):
        flags = ["-shared", "-fPIC", f"-Wl,--build-id={build_id}"]
        second = ["-DENTRY=second_entry", "-DWORK=second_work", "-DFRAME_SIZE=1024"]
        return [
            shutil.copy(build("plugin.c", *flags), tmp_path / "first"),
            shutil.copy(build("plugin.c", *flags, *second), tmp_path / "second"),
        ]

    return build_both


@pytest.fixture(scope="session")
def build_go(tmp_path_factory):
    folder = tmp_path_factory.mktemp("go")
    env = {**os.environ, "GOCACHE": str(folder / "cache"), "CC": "gcc", "CGO_ENABLED": "1"}

    @functools.cache
    def compile_once(go, *words):
        target = Path(tempfile.mkdtemp(dir=folder)) / "gopher"
        output_of(go, "build", "-o", target, *words, cwd=PROGRAMS, env=env)
        return target

    return compile_once


@pytest.fixture
def probed(build):
    return build("probed.c", "awkward.S", "-g")


@pytest.fixture
def build_rust(build):
    if not shutil.which("rustc"):
        pytest.skip("rustc is not installed")
    return functools.partial(build, "rust.rs", compiler="rustc")


@pytest.fixture
def serve(build):
    """Starts a scenario of waits.c that runs until its input ends, and waits until it is ready."""
    started = []

    def start(scenario="server", prefix=UNPRIVILEGED, program=None, **settings):
        command = [*prefix, program or build("waits.c", "-g"), scenario]
        env = {**os.environ, **{name: str(value) for name, value in settings.items()}}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        started.append(subprocess.Popen(command, env=env, **pipes))
        assert started[-1].stdout.readline() == b"ready\n"
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def recording():
    return Recording.read(RECORDING)


def open_browser(graphics):
    """Its sandbox works neither for root nor in a chroot, and it opens only the tests' files."""
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = f"headless {graphics} disable-background-networking disable-component-update"
    for flag in flags.split() + ["window-size=1200,700", "no-sandbox"]:
        options.add_argument("--" + flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


@pytest.fixture(scope="module")
def browser():
    with open_browser("disable-gpu") as driver:
        yield driver


@pytest.fixture
def browser_with_webgl():
    with open_browser("use-angle=swiftshader enable-unsafe-swiftshader") as driver:
        yield driver
