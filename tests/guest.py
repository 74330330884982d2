"""Runs a shell script as root in a Debian kernel under QEMU."""

import re
import shutil
from pathlib import Path

import pytest
from harness import ROOT, WICK, Recording, output_of, run

KERNELS = ROOT / "build" / "kernels"

INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs devtmpfs /dev
mount -t cgroup2 cgroup2 /sys/fs/cgroup; chmod 777 /tmp
stty -F /dev/ttyS1 raw
cd /tmp; sh /script >/dev/ttyS1 2>&1
poweroff -f
"""

# `case_ NAME COMMAND...` runs a command, and shows it with what it has recorded.
PRELUDE = """
case_() {
    echo "#### $1"; shift; rm -f profile.wick*
    "$@"; echo "status $?"
    [ -e profile.wick ] || return 0
    echo "##"; wick info --json 2>/dev/null
    echo "##"; wick export -f folded --kernel --weight samples 2>/dev/null
}
second_cpu() { echo 1 >/sys/devices/system/cpu/cpu1/online; }
"""


def fetch_kernel(series):
    """A folder with Debian's cloud kernel and its RAM disk module, which are never installed."""
    folder = KERNELS / series
    if not (folder / "vmlinuz").exists():
        pattern = rf"^linux-image-{re.escape(series)}\.[0-9].*-cloud-amd64$"
        packages = output_of("apt-cache", "search", "--names-only", pattern).splitlines()
        names = [line.split()[0] for line in packages]
        if not names:
            pytest.skip(f"apt knows no Debian kernel {series}")
        newest = max(names, key=lambda name: [int(number) for number in re.findall(r"\d+", name)])
        output_of("apt-get", "download", newest)
        unpack = "dpkg --fsys-tarfile linux-image*.deb | tar x --wildcards ./boot '*/brd.ko*'"
        output_of("sh", "-c", unpack + " && find . -name brd.ko.xz -exec unxz {} +")
        folder.mkdir(parents=True, exist_ok=True)
        shutil.move(next(Path().rglob("brd.ko")), folder / "brd.ko")
        shutil.move(next(Path("boot").glob("vmlinuz-*")), folder / "vmlinuz")
    return folder


def install(root, path, name=None):
    target = root / str(name or path).lstrip("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(path, target)


def install_program(root, path):
    install(root, path, f"/bin/{Path(path).name}")
    for library in re.findall(r"(/\S+) \(0x", run("ldd", path).stdout):
        install(root, library)
        build_id = re.search(r"Build ID: (..)(\w+)", output_of("readelf", "-n", library))
        debug = build_id and Path("/usr/lib/debug/.build-id/{}/{}.debug".format(*build_id.groups()))
        if debug and debug.exists():
            install(root, debug)


def run_in_guest(series, script, programs):
    """Gives what the script printed. wick and the programs are on its PATH."""
    fetched, root = fetch_kernel(series), Path("root")
    kernel = fetched / "vmlinuz"
    install(root, fetched / "brd.ko", "/brd.ko")
    install(root, "/etc/ld.so.cache")
    for program in [WICK, shutil.which("busybox"), *programs]:
        install_program(root, program)
    for folder in "proc", "sys", "dev", "tmp":
        (root / folder).mkdir()
    (root / "script").write_text(PRELUDE + script)
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)
    output_of("sh", "-c", "find . | cpio -o -H newc >../initramfs", cwd=root)
    console = output_of(
        *"qemu-system-x86_64 -nic none -m 1024 -smp 2 -display none -no-reboot".split(),
        # With a host thread for each CPU, QEMU can run the breakpoint with which the kernel patches
        # a tracepoint for ever. With one, the CPUs take long turns: so the second starts offline.
        *["-accel", "tcg,thread=single"],
        *["-serial", "stdio", "-serial", "file:printed", "-kernel", kernel, "-initrd", "initramfs"],
        *["-append", "console=ttyS0 quiet panic=-1 maxcpus=1"],
        input="",
        timeout=600,
    )
    assert not re.search("BUG|Oops|WARNING:|panic", console), console
    return Path("printed").read_text()


def cases_in_guest(series, script, programs):
    """The recording of each case. That of a case which made none has only what it printed."""
    cases = {}
    for case in run_in_guest(series, script, programs).split("#### ")[1:]:
        head, *parts = case.split("##\n")
        name = head.splitlines()[0]
        cases[name] = Recording.parse(*parts, head) if parts else Recording({}, None, head)
    return cases
