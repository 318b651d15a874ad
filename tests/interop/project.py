"""A workspace with scripted roles, and an `lh` that sees nothing of the caller's environment."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

LH = os.environ["LH_BINARY"]
CHECK = "test -s hello.txt"
# Only a test that is failing waits this many seconds.
PATIENCE = 60

# The goals that roles.sh knows.
GREET = "Write a greeting"
ASK = "Write my favourite colour"
IRREVERSIBLE = "Write a greeting in stone"
FOLLOW_UP = "Add a farewell"


def wait_until(condition):
    """Gives the condition's first true value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return value


class Project:
    def __init__(self, root: Path):
        self.root = root
        self.folder = root / "app"
        self.config = root / "lh.toml"
        self.env = {
            "PATH": "/usr/bin:/bin",
            "HOME": str(root / "user"),
            "LH_HOME": str(root / "state"),
        }
        self.flags = ["-C", str(self.folder), "--config", str(self.config)]
        self._processes = []
        self.folder.mkdir()
        (root / "user").mkdir()
        shutil.copy(Path(__file__).with_name("roles.sh"), root)
        self.configure("")

    def configure(self, more: str):
        self.config.write_text(
            f'agent = "command:bash ../roles.sh"\ncheck = ["{CHECK}"]\nmax_rounds = 6\n{more}'
        )

    def read(self, name: str) -> str | None:
        file = self.folder / name
        return file.read_text() if file.exists() else None

    def hold(self):
        """Keeps the executor in its step until `release`."""
        (self.root / "hold").touch()

    def release(self):
        (self.root / "hold").unlink(missing_ok=True)

    def has_begun(self) -> bool:
        """Whether the executor has been called."""
        return self.read("began.txt") is not None

    def spawn(self, *command: str, **options) -> subprocess.Popen:
        """Starts a program, which `close` ends."""
        process = subprocess.Popen(
            command,
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
            **options,
        )
        self._processes.append(process)
        return process

    def lh(self, *arguments: str) -> str:
        return self.spawn(LH, *arguments).communicate(timeout=PATIENCE)[0]

    def runs(self) -> list[dict]:
        return json.loads(self.lh("runs", "--json"))

    def close(self):
        """Detached runs are no children of ours, so `lh` is asked to end them."""
        self.lh("stop")
        self.release()
        for process in self._processes:
            with process:
                process.kill()
