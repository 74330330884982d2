"""What `make install` and `make deb` deliver, and the help that the manual is made from."""

import re
import shlex
from pathlib import Path

import pytest
from harness import ROOT, WICK, output_of, run

pytestmark = pytest.mark.needs_plain_build

COMMANDS = "flame record report diff top stack trace export info doctor symbolize".split()


@pytest.fixture(scope="module")
def share(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    output_of("make", "-C", ROOT, "install", f"DESTDIR={folder}", "PREFIX=/opt/x")
    assert output_of(folder / "opt/x/bin/wick", "--version").startswith("wick ")
    return folder / "opt/x/share"


@pytest.mark.parametrize("typed, meant", [("recrod", "record"), ("sym", "symbolize")])
def test_a_mistyped_command(typed, meant):
    result = run(WICK, typed)
    assert result.returncode == 2 and f"did you mean '{meant}'" in result.stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_a_man_page_has_every_option_and_example(share, command):
    pages = share / "man/man1"
    shown = run("man", "--warnings", "-l", pages / f"wick-{command}.1", env={"MANWIDTH": "200"})
    help = output_of(WICK, "help", command)
    assert shown.stderr == "" and rf"wick\-{command}" in (pages / "wick.1").read_text()
    for text in re.findall(r"--[a-z-]+", help) + help.split("Examples:\n")[1].strip().split("\n  "):
        assert text in shown.stdout


def complete_in_bash(share, line):
    words = line.split(" ")
    script = f"""source {share}/bash-completion/completions/wick
        COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        _wick wick {shlex.join(words[:-3:-1])}; echo "${{COMPREPLY[@]}}" """
    return output_of("bash", "-c", script).split()


def complete_in_fish(share, line):
    script = f"source {share}/fish/vendor_completions.d/wick.fish; complete -C '{line}'"
    return [each.split("\t")[0] for each in output_of("fish", "-c", script).splitlines()]


def complete_in_zsh(share, line):
    script = f"""zmodload zsh/zpty; zpty shell zsh -f
        zpty -w shell 'fpath+={share}/zsh/site-functions; autoload compinit; compinit -uD'
        zpty -w shell 'wick() {{ echo "$@" >typed; exit }}'
        zpty -w shell $'{line}\\t'; zpty -r shell >/dev/null"""
    run("zsh", "-fc", script)
    return [Path("typed").read_text().split()[-1]]


@pytest.mark.parametrize("complete", [complete_in_bash, complete_in_fish, complete_in_zsh])
def test_completions(share, complete):
    assert complete(share, "wick repo") == ["report"]
    assert complete(share, "wick record --cross") == ["--cross-check"]
    assert complete(share, "wick record --engine pt") == ["ptrace"]
    assert complete(share, "wick export -f spe") == ["speedscope"]


def test_debian_package():
    output_of(ROOT / "packaging/deb", Path.cwd())
    [package] = Path().glob("wick_*.deb")
    assert "libbpf1" in output_of("dpkg-deb", "--field", package, "Depends")
    output_of("dpkg-deb", "--extract", package, "root")
    assert Path("root/usr/share/zsh/vendor-completions/_wick").exists()
    output_of("root/usr/bin/wick", "flame", "--", "sh", "-c", "seq 1000000 | sort >/dev/null")
    assert Path("flame.html").stat().st_size > 10_000
