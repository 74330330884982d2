"""Usage: manual.py WICK SHARE

Writes man pages and completions under the folder SHARE, from what `WICK COMMAND --help` prints.
A description that ends as in ": a, b or c" lists its option's values.
"""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from shlex import quote

OPTION = re.compile(r"^  (?:-(\w), )?--([\w-]+)(?:=(\S+))?  +(.*)$", re.MULTILINE)
FILES = {"FILE", "OUT", "BINARY", "DIR", "PATH"}


@dataclass
class Option:
    letter: str
    name: str
    value: str
    description: str

    @property
    def spellings(self) -> list[str]:
        return [f"-{self.letter}"] * bool(self.letter) + [f"--{self.name}"]

    @property
    def choices(self) -> str:
        listed = re.search(r": ([\w-]+(?:, [\w-]+)*(?: or [\w-]+)?)(?:\.\.\.)?$", self.description)
        return re.sub(", | or ", " ", listed[1]) if listed and self.value else ""


@dataclass
class Command:
    name: str
    summary: str
    usage: str
    options: list[Option]
    examples: list[str]


def ask(*words: str) -> str:
    return subprocess.check_output(words, text=True, env={"LC_ALL": "C.UTF-8"})


def describe(wick: str, name: str, summary: str) -> Command:
    text, _, examples = ask(wick, name, "--help").partition("Examples:\n")
    options = [Option(*parts) for parts in OPTION.findall(text)]
    lines = [line.strip() for line in examples.strip().splitlines()]
    return Command(name, summary, text.splitlines()[1].strip().replace("…", "..."), options, lines)


def roff(text: str) -> str:
    return r"\&" + text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")


def page(title: str, version: str, summary: str, usage: str, body: list[str]) -> list[str]:
    head = [f'.TH {title.upper()} 1 "" "{version}"', ".SH NAME", rf"{title} \- {summary}"]
    manual = "The manual is in the folder share/doc/wick, under wick's prefix."
    return [*head, ".SH SYNOPSIS", roff(usage), *body, ".SH SEE ALSO", roff(manual)]


def main_page(commands: list[Command], version: str) -> list[str]:
    body = [".SH COMMANDS"]
    for command in commands:
        body += [".TP", rf".BR wick\-{command.name} (1)", roff(command.summary)]
    summary = "profile and trace programs as they ship, with whole call stacks"
    return page("wick", version, summary, "wick COMMAND [OPTION...]", body)


def command_page(command: Command, version: str) -> list[str]:
    body = [".SH OPTIONS"]
    for option in command.options:
        spelled = rf"\fB{roff(', '.join(option.spellings))}\fR \fI{roff(option.value)}\fR"
        body += [".TP", spelled, roff(option.description)]
    body += [".SH EXAMPLES", ".nf", *map(roff, command.examples), ".fi"]
    return page(f"wick-{command.name}", version, command.summary, command.usage, body)


def for_bash(commands: list[Command]) -> list[str]:
    lines = [
        "_wick() {",
        "    local word=$2 before=$3 words= i",
        "    for ((i = 2; i < COMP_CWORD; i++)); do",
        "        [[ ${COMP_WORDS[i]} == -- ]] || continue",
        '        ((i + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$word")',
        "        return",
        "    done",
        "    [[ $before != = ]] || before=${COMP_WORDS[COMP_CWORD - 2]}",
        '    case "${COMP_WORDS[1]} $before $word" in',
    ]
    for command in commands:
        for option in (each for each in command.options if each.choices):
            patterns = "|".join(f"'{command.name} {each} '*" for each in option.spellings)
            lines.append(f"    {patterns}) words='{option.choices}' ;;")
        names = " ".join(f"--{option.name}" for option in command.options)
        lines.append(f"    '{command.name} '*' -'*) words='{names}' ;;")
    return lines + [
        "    esac",
        f"    ((COMP_CWORD > 1)) || words='{' '.join(command.name for command in commands)}'",
        '    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")',
        "}",
        "complete -o default -F _wick wick",
    ]


def zsh_option(option: Option, spelling: str) -> str:
    description = re.sub(r"([][:\\])", r"\\\1", option.description)
    if not option.value:
        return quote(f"{spelling}[{description}]")
    action = {"PID[,PID...]": "_pids", "USER": "_users"}.get(option.value, " ")
    action = f"({option.choices})" if option.choices else action
    action = "_files" if option.value in FILES else action
    joint = "=" if spelling.startswith("--") else "+"
    return quote(f"*{spelling}{joint}[{description}]:{option.value.lower()}:{action}")


def for_zsh(commands: list[Command]) -> list[str]:
    listed = " ".join(quote(f"{command.name}:{command.summary}") for command in commands)
    lines = [
        "#compdef wick",
        f"local -a subcommands=({listed})",
        "local dashes=$words[(i)--]",
        "(( CURRENT > 2 )) || { _describe command subcommands; return }",
        "if (( dashes < CURRENT )); then",
        "    shift $dashes words; (( CURRENT -= dashes )); _normal; return",
        "fi",
        "shift words; (( CURRENT-- ))",
        "case $words[1] in",
    ]
    for command in commands:
        options = [zsh_option(each, way) for each in command.options for way in each.spellings]
        lines.append(f"{command.name}) _arguments {' '.join(options)} '*:file:_files' ;;")
    return lines + ["esac"]


def for_fish(commands: list[Command]) -> list[str]:
    lines = []
    for command in commands:
        summary = quote(command.summary)
        lines.append(f"complete -c wick -n __fish_use_subcommand -xa {command.name} -d {summary}")
        for option in command.options:
            words = ["complete -c wick -n", quote(f"__fish_seen_subcommand_from {command.name}")]
            words += ["-l", option.name, *["-s", option.letter] * bool(option.letter)]
            if option.value:
                words.append("-r" if option.value in FILES else f"-xa {quote(option.choices)}")
            lines.append(" ".join([*words, "-d", quote(option.description)]))
    return lines


def main(wick: str, share: str) -> None:
    listed = re.findall(r"^  (\w+) +(.*)$", ask(wick, "--help"), re.MULTILINE)
    commands = [describe(wick, name, summary) for name, summary in listed]
    version = ask(wick, "--version").strip()
    files = {
        "man/man1/wick.1": main_page(commands, version),
        **{f"man/man1/wick-{each.name}.1": command_page(each, version) for each in commands},
        "bash-completion/completions/wick": for_bash(commands),
        f"zsh/{'vendor-completions' if share.endswith('/usr/share') else 'site-functions'}/_wick":
            for_zsh(commands),
        "fish/vendor_completions.d/wick.fish": for_fish(commands),
    }
    for name, lines in files.items():
        Path(share, name).parent.mkdir(parents=True, exist_ok=True)
        Path(share, name).write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
