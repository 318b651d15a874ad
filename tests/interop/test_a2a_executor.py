"""The official A2A SDK's server as the executor of `lh run`."""

import json
import sys
from pathlib import Path

import pytest

from project import GREET, LH, PATIENCE, wait_until

TOKEN = "dummy-token-0123456789"


class Remote:
    """Runs remote_agent.py as the project's executor. It keeps its port when it is started again."""

    def __init__(self, project):
        self.project = project
        self.log = project.root / "remote.jsonl"
        self.log.touch()
        self.port = "0"

    def start(self, *acts):
        program = Path(__file__).with_name("remote_agent.py")
        self.process = self.project.spawn(sys.executable, program, self.log, self.port, *acts)
        self.port = self.process.stdout.readline().strip()
        spec = f"a2a:http://127.0.0.1:{self.port}"
        self.project.env["AGENT_TOKEN"] = TOKEN
        self.project.configure(
            f'executor = "{spec}"\n[agents."{spec}"]\n'
            'headers = { Authorization = "Bearer ${AGENT_TOKEN}" }\n'
        )

    def kill(self):
        self.process.kill()
        self.process.wait()

    def calls(self):
        return [json.loads(line) for line in self.log.read_text().split("\n")[:-1]]

    def is_followed(self):
        """Whether a task has been asked about, which shows that `lh` has its id."""
        return self.log.with_suffix(".followed").exists()

    def acts(self):
        return [call["act"] for call in self.calls()]


@pytest.fixture
def remote(project):
    return Remote(project)


def start_run(project, *flags, **options):
    return project.spawn(LH, "run", GREET, *project.flags, "--json", *flags, **options)


def status_of(run):
    return json.loads(run.communicate(timeout=PATIENCE)[0])["status"]


def test_it_works_in_the_workspace_and_gets_the_header(project, remote):
    remote.start("work")

    assert status_of(start_run(project)) == "complete"

    assert project.read("hello.txt") == "hello from afar\n"
    [call] = remote.calls()
    assert "Write hello.txt" in call["prompt"]
    assert call["metadata"]["workspace"] == str(project.folder)
    assert (call["metadata"]["role"], call["metadata"]["round"]) == ("executor", 1)
    assert call["authorization"] == f"Bearer {TOKEN}"
    record = project.lh("log", "--json")
    assert "I wrote the file" in record
    assert TOKEN not in record


def test_a_false_claim_is_not_believed(project, remote):
    # This planner takes the executor's word, and the auditor passes anything.
    planner = project.root / "trusting.sh"
    planner.write_text(
        'if [[ $LH_ROUND -gt 1 ]]; then echo \'{"action":"done"}\'; else bash ../roles.sh; fi\n'
    )
    remote.start("lie")

    run = start_run(project, "--planner", f"command:bash {planner}")

    assert status_of(run) in {"stalled", "exhausted"}
    assert remote.acts() == ["lie"]
    assert "every check passes" in project.lh("log", "--json")


def test_a_task_that_hangs_is_cancelled_and_the_run_goes_on(project, remote):
    remote.start("hang", "work")

    assert status_of(start_run(project, "--step-timeout", "4s")) == "complete"

    assert remote.acts() == ["hang", "cancel", "work"]
    hung, cancelled, _ = remote.calls()
    assert cancelled["task"] == hung["task"]
    assert cancelled["authorization"] == f"Bearer {TOKEN}"


def test_stopping_the_run_cancels_its_task(project, remote):
    remote.start("hang")
    run = start_run(project)
    wait_until(remote.is_followed)

    project.lh("stop")

    assert status_of(run) == "interrupted"
    wait_until(lambda: "cancel" in remote.acts())


@pytest.mark.parametrize("is_missed", [False, True], ids=["back at once", "back after an outage"])
def test_a_server_that_dies_in_a_task_is_survived(project, remote, is_missed):
    remote.start("hang")
    progress = project.root / "progress.txt"
    with progress.open("w") as stderr:
        run = start_run(project, stderr=stderr)
    wait_until(remote.is_followed)

    remote.kill()
    if is_missed:
        # Once for the lost task, and once for the next try.
        wait_until(lambda: progress.read_text().count("cannot reach") > 1 or run.poll() is not None)
    remote.start("work")

    assert status_of(run) == "complete", progress.read_text()
    assert remote.acts() == ["hang", "work"]
    assert project.read("hello.txt") == "hello from afar\n"
