"""The comparison that the manual describes, on our tasks."""

import pytest
from jobs import AGENT, trials
from scripted_model import KEY, TASKS

STATUS = {"direct": "unverified", "audit": "complete"}


@pytest.fixture(scope="module", params=STATUS)
def preset(request):
    return request.param


@pytest.fixture(scope="module")
def job(preset, model, prices, tmp_path_factory):
    ran = trials(
        tmp_path_factory.mktemp(preset),
        *["--path", TASKS, "--exclude-task-name", "endless", "--agent", AGENT],
        *["--model", "openai/scripted", "--base-url", model.url(preset), "--ak", "agent=compat"],
        *["--ak", f"preset={preset}", "--ak", f"config={prices}"],
        *["--agent-timeout-multiplier", 20],
    )
    by_name = {trial.result["task_name"]: trial for trial in ran}
    return by_name.pop("stages").steps() | by_name


def test_a_task_is_solved_inside_and_outside_the_workspace(job, preset):
    job["greeting"].assert_solved(STATUS[preset])
    assert job["greeting"].result["agent_info"]["version"][0].isdigit()


def test_a_task_may_work_in_the_root_folder(job, preset):
    job["rooted"].assert_solved(STATUS[preset])


def test_a_server_is_left_running(job, preset):
    """Under `direct` by the start script, and under `audit` as a declared service."""
    job["server"].assert_solved(STATUS[preset])
    assert job["server"].metadata["services_not_ready"] == []


def test_a_later_step_has_its_own_limit_and_restarts_the_server(job, preset):
    for step, limit in [("first", 6000), ("second", 4000)]:
        job[step].assert_solved(STATUS[preset])
        assert job[step].metadata["time_limit"] == limit


def test_only_a_direct_step_may_take_all_of_the_time(job, preset, model):
    call = next(call for call in model.calls_for(preset, "greeting") if call.role == "executor")
    assert {"direct": "have 1h 39m", "audit": "have 30m"}[preset] in call.brief


def test_spending_is_what_the_server_counted(job, preset, model):
    for task, trial in job.items():
        trial.assert_spent(len(model.calls_for(preset, task)))


def test_harbor_accepts_each_trajectory(job):
    for trial in job.values():
        trial.assert_valid_trajectory()


def test_the_key_is_in_no_file_and_no_command(job):
    folder = job["greeting"].folder
    assert "LH_HOME=" in (folder / "agent/trajectory.json").read_text(), "the model ran `env`"
    assert "--id=step-1" in (folder / "commands.jsonl").read_text()
    files = [path for path in folder.parent.rglob("*") if path.is_file()]
    assert [path for path in files if KEY.encode() in path.read_bytes()] == []
