"""A task that never ends. Its test passes if the work began, and is still while it is graded."""

import pytest
from jobs import cases
from scripted_model import TASKS

# Enough for `lh` to begin its step on a loaded machine.
WORK = 15


@pytest.fixture(scope="module")
def job(model, prices, tmp_path_factory):
    def agent(case, preset, **kwargs):
        kwargs |= {"preset": preset, "agent": "compat:scripted", "config": str(prices)}
        return {"base_url": model.url(case), "kwargs": kwargs}

    # The task's 100 seconds are doubled. Most are kept in reserve, so that no test races Harbor.
    reserve = 200 - WORK
    agents = {
        "ends-direct": agent("ends-direct", "direct", reserve=reserve),
        "ends-audit": agent("ends-audit", "audit", reserve=reserve),
        "waiting": agent("waiting", "audit", reserve=reserve),
        "frozen": agent("frozen", "direct", reserve=reserve - 5),
        "outage": agent("outage", "audit", reserve=50 - WORK) | {"max_timeout_sec": 25},
        "cancelled": agent("cancelled", "direct", time_limit=900)
        | {"override_timeout_sec": WORK / 2},
    }
    folder = tmp_path_factory.mktemp("limits")
    return cases(folder, TASKS / "endless", agents, "--timeout-multiplier", 2, "-n", len(agents))


@pytest.mark.parametrize("case", ["ends-direct", "ends-audit"])
def test_lh_ends_itself_before_the_limit(job, case):
    job[case].assert_solved("exhausted")
    assert job[case].metadata["time_limit"] == 200


def test_a_wait_does_not_outlast_the_limit(job):
    assert (job["waiting"].error, job["waiting"].metadata["status"]) == (None, "interrupted")


def test_an_outage_does_not_outlast_the_limit(job):
    assert (job["outage"].error, job["outage"].metadata["time_limit"]) == (None, 50)


def test_an_lh_that_does_not_stop_is_killed_with_its_commands(job):
    job["frozen"].assert_solved("interrupted")


def test_lh_is_stopped_before_grading_when_harbor_cancels_it(job):
    trial = job["cancelled"]
    assert trial.error.startswith("AgentTimeoutError")
    assert (trial.reward, trial.metadata["status"]) == (1, "interrupted")


@pytest.mark.parametrize(
    "case", ["ends-direct", "ends-audit", "waiting", "outage", "frozen", "cancelled"]
)
def test_a_run_that_is_cut_short_reports_what_it_spent(job, model, case):
    job[case].assert_spent(len(model.calls[case]))
    job[case].assert_valid_trajectory()
