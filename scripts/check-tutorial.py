#!/usr/bin/env python3
"""Runs the commands of docs/tutorial.md, and fails unless they print what the page shows.

Usage: scripts/check-tutorial.py LH

The commands of the page's `console` blocks run in order in one shell, with a temporary HOME, no keys
and no agent on the PATH. Each must succeed, and each line shown under it must be a line of its output,
in the same order. `...` stands for any text. Ids, times and durations may differ.
"""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/tutorial.md"
TIMEOUT_SECONDS = 600

# The PATH has only these, since any of the machine's own folders may hold a real agent.
TOOLS = ["cat", "cp", "cut", "git", "grep", "gzip", "head", "mkdir", "sh", "tail", "tar", "tr", "uname"]

# Beside PIP_*, what pip needs to reach its index.
NETWORK_VARIABLES = {"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"}

# `lh doctor` exits with 1 when it finds no agent. Expecting that proves that none is within reach.
EXIT_CODES = {"lh doctor": 1}

VARYING = {
    "<id>": r"\b[0-9a-f]{12}\b",
    "<time>": r"\b\d+:\d\d:\d\d\b",
    "<duration>": r"\b\d+\.\d+s\b",
}


@dataclass
class Command:
    line_number: int
    text: str
    shown: list[str] = field(default_factory=list)

    def is_unfinished(self) -> bool:
        """Whether the page's next line is more of the command, after a backslash or in a here-document."""
        here_document = re.search(r"<<'(\w+)'", self.text)
        if here_document:
            return not self.text.endswith("\n" + here_document[1])
        return self.text.endswith("\\")


def read_commands(page: Path) -> list[Command]:
    commands: list[Command] = []
    in_console = False
    current = None
    for number, line in enumerate(page.read_text(encoding="utf-8").splitlines(), start=1):
        if line.startswith("```"):
            if current and current.is_unfinished():
                sys.exit(f"{page}:{current.line_number}: the block ends in the middle of this command")
            in_console = line.strip() == "```console"
            current = None
        elif not in_console:
            continue
        elif current and current.is_unfinished():
            current.text += "\n" + line
        elif line.startswith("$ "):
            current = Command(number, line.removeprefix("$ "))
            commands.append(current)
        elif current:
            current.shown.append(line)
        else:
            sys.exit(f"{page}:{number}: output with no command before it")
    if not commands:
        sys.exit(f"{page}: no commands found")
    return commands


def find_program(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        sys.exit(f"cannot find the program {name}")
    return os.path.abspath(path)


def make_path(folder: Path, lh: str) -> None:
    folder.mkdir()
    (folder / "lh").symlink_to(find_program(lh))
    for tool in TOOLS:
        (folder / tool).symlink_to(find_program(tool))
    # Through a link, a virtual environment's Python would not find its pip.
    python = folder / "python3"
    python.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
    python.chmod(0o755)


def pip_environment() -> dict[str, str]:
    environment = {
        name: value
        for name, value in os.environ.items()
        if name.startswith("PIP_") or name.upper() in NETWORK_VARIABLES
    }
    # The temporary HOME hides the user's own pip.conf.
    config_home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    for config in (config_home / "pip/pip.conf", Path.home() / ".pip/pip.conf"):
        if config.is_file():
            environment.setdefault("PIP_CONFIG_FILE", str(config))
    return environment


def shell_script(commands: list[Command], results: Path) -> str:
    """Saves each command's output and exit code, and stops at the first code that is not expected."""
    lines = []
    for command in commands:
        result = shlex.quote(str(results / str(command.line_number)))
        lines += [
            f"{{ {command.text}\n}} >{result}.out 2>&1",
            "exit_code=$?",
            f"echo $exit_code >{result}.code",
            f"[ $exit_code = {EXIT_CODES.get(command.text, 0)} ] || exit",
        ]
    return "\n".join(lines)


def run_commands(commands: list[Command], lh: str, folder: Path) -> None:
    home = folder / "home"
    home.mkdir()
    (home / ".gitconfig").write_text("[user]\nname = Tutorial\nemail = tutorial@example.com\n")
    make_path(folder / "bin", lh)
    # The reader starts in a checkout, and needs only this much of it.
    checkout = folder / "checkout"
    shutil.copytree(ROOT / "examples/tutorial", checkout / "examples/tutorial")

    shell = subprocess.Popen(
        [find_program("sh"), "-c", shell_script(commands, folder)],
        cwd=checkout,
        env={**pip_environment(), "HOME": str(home), "PATH": str(folder / "bin"), "LANG": "C.UTF-8"},
        stdin=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        shell.wait(TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        print(f"the tutorial took more than {TIMEOUT_SECONDS} seconds", file=sys.stderr)
    finally:
        if shell.poll() is None:
            os.killpg(shell.pid, signal.SIGKILL)
            shell.wait()


def normalize(line: str) -> str:
    for placeholder, pattern in VARYING.items():
        line = re.sub(pattern, placeholder, line)
    return line.rstrip()


def first_missing(shown: list[str], output: str) -> str | None:
    # Every search uses the same iterator, so each starts after the line that the last one found.
    remaining = (normalize(line) for line in output.splitlines())
    for line in shown:
        if line.strip() == "...":
            continue
        pattern = ".*".join(re.escape(part) for part in normalize(line).split("..."))
        if not any(re.fullmatch(pattern, printed) for printed in remaining):
            return line
    return None


def check(command: Command, folder: Path) -> None:
    output_file = folder / f"{command.line_number}.out"
    code_file = folder / f"{command.line_number}.code"
    output = output_file.read_text(encoding="utf-8", errors="replace") if output_file.exists() else ""
    output = output.replace(str(folder / "home"), "~")
    expected_code = EXIT_CODES.get(command.text, 0)

    if not code_file.exists():
        fault = "did not finish"
    elif (code := int(code_file.read_text())) != expected_code:
        fault = f"exited with {code}, and {expected_code} was expected"
    elif (missing := first_missing(command.shown, output)) is not None:
        fault = f"did not print this line, or not in the order shown:\n{missing}"
    else:
        return
    sys.exit(f"{PAGE}:{command.line_number}: `{command.text}` {fault}\n\nIts output was:\n{output}")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    commands = read_commands(PAGE)
    with tempfile.TemporaryDirectory(prefix="lh-tutorial-") as name:
        folder = Path(name).resolve()
        run_commands(commands, sys.argv[1], folder)
        for command in commands:
            check(command, folder)
    print(f"All {len(commands)} commands of the tutorial print what it shows.")


if __name__ == "__main__":
    main()
