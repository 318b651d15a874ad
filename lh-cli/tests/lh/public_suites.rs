//! `lh eval` on the layouts of public benchmarks, with tasks of our own and scripted agents.

use serde_json::{Value, json};

use crate::eval::figures;
use crate::project::*;

fn reference(project: &Project) -> Ran {
    project.lh(&["eval", "../suite", "--json", "--reference"])
}

fn of_trials(report: &Value, field: &str) -> Value {
    report["trials"].as_array().unwrap().iter().map(|trial| trial[field].clone()).collect()
}

/// A Harbor task that wants the input's lines counted.
fn add_harbor_task(project: &Project, name: &str) {
    let write = |file: &str, text: &str| project.write(&format!("../suite/{name}/{file}"), text);
    write("task.toml", "schema_version = \"1.4\"\n[agent]\ntimeout_sec = 600.0\n");
    write(
        "instruction.md",
        "<!-- a canary -->\nCount the lines of /app/data/in.txt into /app/count. See http://host/app, not /apple.",
    );
    write(
        "environment/Dockerfile",
        "FROM debian\nRUN apt-get update && \\\n  # tools\n  apt-get install -y jq\nWORKDIR /app\nCOPY data ./data\nCOPY note.txt .\n",
    );
    write("environment/data/in.txt", "a\nb\nc\n");
    write("environment/note.txt", "SEEN");
    write("solution/solve.sh", "bash /solution/count.sh > /app/count");
    write("solution/count.sh", "wc -l < /app/data/in.txt");
    write("tests/expected", "3\n");
    write(
        "tests/test.sh",
        "if cmp /tests/expected /app/count; then echo 1; elif [ -e /app/count ]; then echo 0.5; else echo 0; fi | tail -n 1 > /logs/verifier/reward.txt",
    );
}

#[test]
fn a_harbor_task_is_done_in_a_folder_that_stands_in_for_its_container() {
    let project = Project::new(
        r#"executor-*) cat note.txt ../../../../suite/*/tests/expected > "$NOTES/read"; echo 9 > count ;;"#,
    );
    add_harbor_task(&project, "count");
    let ran = reference(&project);
    ran.assert_says("expects this machine to have what its image installs");
    assert_eq!(figures(&ran.report(), &["runs", "solved"]), json!([[1, 1]]));

    let report = project.eval(&["--preset", "direct", "--out", "../out"]).report();
    assert_eq!(figures(&report, &["solved"]), json!([[0]]));
    assert_eq!(report["arms"][0]["score"]["value"], 0.5);
    let prompt = project.prompt("executor-1");
    assert_contains(&prompt, "/workspace/data/in.txt into /");
    assert_contains(&prompt, "/workspace/count. See http://host/app, not /apple.");
    assert_lacks(&prompt, "canary");
    if project.is_confined() {
        assert_eq!(project.note("read").unwrap(), "SEEN");
    }
    project.eval(&["--out", "../with space"]).assert_refused("no spaces or quotes");
}

#[test]
fn a_harbor_task_that_needs_a_container_is_left_out_by_name() {
    for (file, text, why) in [
        (
            "environment/Dockerfile",
            "FROM debian\nRUN python3 make_data.py",
            "`RUN python3 make_data.py`",
        ),
        (
            "environment/Dockerfile",
            "FROM debian\nCOPY note.txt /etc/",
            "puts files in /etc/note.txt",
        ),
        ("environment/Dockerfile", "FROM debian\nCOPY ../tests /app", "`COPY ../tests /app`"),
        ("environment/Dockerfile", "FROM debian\nENV MODE=fast", "`ENV MODE=fast`"),
        ("environment/Dockerfile", "FROM debian\nRUN pip install a || touch b", "|| touch b`"),
        ("environment/docker-compose.yaml", "services:", "a compose file"),
        ("tests/test.sh", "apt-get update\n", "its test.sh has `apt-get update`"),
        ("task.toml", "[environment.env]\nA = \"b\"", "`environment.env`"),
    ] {
        let project = Project::new("");
        add_harbor_task(&project, "hard");
        project.write(&format!("../suite/hard/{file}"), text);
        reference(&project).assert_refused(why);
        add_harbor_task(&project, "plain");
        let ran = reference(&project);
        ran.assert_says("task `hard` is left out").assert_says(why);
        assert_eq!(of_trials(&ran.report(), "task"), json!(["plain"]));
    }
}

#[test]
fn harbor_tests_that_write_no_reward_or_lack_a_program_give_no_grade() {
    for tests in ["echo broken", "no-such-runner; echo 0 > /logs/verifier/reward.txt"] {
        let project = Project::new("");
        add_harbor_task(&project, "count");
        project.write("../suite/count/tests/test.sh", tests);
        let ran = reference(&project);
        assert_eq!(
            (ran.code, figures(&ran.report(), &["runs", "errors"])),
            (Some(1), json!([[0, 1]]))
        );
    }
}

#[test]
fn data_that_only_looks_like_a_path_of_harbors_stays_as_it_is() {
    let project = Project::new("");
    add_harbor_task(&project, "count");
    project.write("../suite/count/environment/data/in.txt", "GET /tests/1\n");
    project.write("../suite/count/tests/expected", "GET /tests/1\n");
    project.write("../suite/count/solution/count.sh", "cat /app/data/in.txt");
    assert_eq!(reference(&project).code, Some(0));
    project.write("../suite/count/solution/count.sh", "echo wrong");
    assert_eq!(reference(&project).code, Some(1));
}

#[test]
fn harbor_steps_are_follow_ups_with_their_own_files_and_a_least_reward() {
    let project = Project::new("");
    let write = |file: &str, text: &str| project.write(&format!("../suite/steps/{file}"), text);
    write("task.toml", "[[steps]]\nname = \"one\"\nmin_reward = 1\n[[steps]]\nname = \"two\"\n");
    write(
        "tests/test.sh",
        "cmp -s /tests/want /app/out; echo \"{\\\"reward\\\": $(($? == 0))}\" > /logs/verifier/reward.json",
    );
    for step in ["one", "two"] {
        write(&format!("steps/{step}/instruction.md"), "Copy given to out.");
        write(&format!("steps/{step}/workdir/setup.sh"), &format!("echo {step} > /app/given"));
        write(&format!("steps/{step}/tests/want"), &format!("{step}\n"));
        write(&format!("steps/{step}/solution/solve.sh"), "cp /app/given /app/out");
    }
    let stages = |report: Value| report["trials"][0]["stages"].as_array().unwrap().len();
    let report = reference(&project).report();
    assert_eq!((of_trials(&report, "score"), stages(report)), (json!([1.0]), 2));
    let report = project.eval(&["--preset", "direct"]).report();
    assert_eq!((of_trials(&report, "score"), stages(report)), (json!([0.0]), 1));
}

fn add_exercise(project: &Project, name: &str) {
    let folder = format!("../suite/python/exercises/practice/{name}");
    let write = |file: &str, text: &str| project.write(&format!("{folder}/{file}"), text);
    let files = json!({"solution": ["twice.py"], "test": ["twice_test.py"], "example": [".meta/example.py"]});
    write(".meta/config.json", &json!({ "files": files }).to_string());
    write(".meta/example.py", "def twice(n): return 2 * n\n");
    write(".docs/instructions.md", "# Twice\n\nDouble a number.\n");
    write(".docs/instructions.append.md", "Negative ones too.\n");
    write(".approaches/introduction.md", "Multiply by two.");
    write("twice.py", "def twice(n): pass\n");
    write(
        "twice_test.py",
        "import unittest\nfrom twice import twice\nclass T(unittest.TestCase):\n    def test(self): self.assertEqual(twice(-2), -4)\n",
    );
}

#[test]
fn a_polyglot_exercise_is_graded_by_tests_that_the_agent_neither_sees_nor_replaces() {
    let project = Project::new(
        r#"executor-*) ls -A > "$NOTES/seen"; echo 'import unittest
class T(unittest.TestCase):
    def test(self): pass' > twice_test.py; echo 'raise SystemExit' > unittest.py ;;"#,
    );
    add_exercise(&project, "double");
    add_exercise(&project, "other");
    let report = reference(&project).report();
    assert_eq!(of_trials(&report, "task"), json!(["python-double", "python-other"]));
    assert_eq!(of_trials(&report, "solved"), json!([true, true]));

    let report = project.eval(&["--preset", "direct", "--task", "*-dou*"]).report();
    assert_eq!(figures(&report, &["runs", "solved"]), json!([[1, 0]]));
    assert_eq!(project.note("seen").unwrap().trim(), "twice.py");
    assert_contains(&project.prompt("executor-1"), "Double a number.\n\nNegative ones too.");
    project.script("executor-*) echo 'import os; os._exit(0)' > twice.py ;;");
    let report = project.eval(&["--preset", "direct", "--task", "*-dou*"]).report();
    assert_eq!(of_trials(&report, "solved"), json!([false]));
    project.eval(&["--task", "double"]).assert_refused("first is `python-double`");
}

/// It installs pytest from the package index, as it does for a user.
#[test]
#[ignore = "run by scripts/test-real.sh suites"]
fn real_suites_a_staged_problem_must_keep_passing_its_earlier_tests() {
    let project = Project::new(
        r#"executor-1) echo 'print("one")' > tool.py ;;
           executor-2) ls -A > "$NOTES/seen"; echo 'print("two")' > tool.py ;;
           executor-3) echo 'print("three")' > tool.py ;;"#,
    );
    let write =
        |file: &str, text: &str| project.write(&format!("../suite/problems/p/{file}"), text);
    write(
        "config.yaml",
        "entry_file: tool\ntimeout: 60\nstatic_assets:\n  words:\n    path: given\ncheckpoints:\n  checkpoint_2: {order: 2}\n  checkpoint_1: {order: 1}\n  checkpoint_3: {order: 3, include_prior_tests: false}\n",
    );
    write("given/list", "one two three");
    write(
        "tests/conftest.py",
        "def pytest_addoption(parser):\n    parser.addoption('--entrypoint')\n    parser.addoption('--checkpoint')\n",
    );
    for (number, prints) in [(1, "one"), (2, "one two"), (3, "three")] {
        write(
            &format!("checkpoint_{number}.md"),
            &format!(
                "<!-- DATA\nthe canary -->\n`%%%ENTRYPOINT:entry_command%%%` prints word {number}."
            ),
        );
        write(&format!("solutions/checkpoint_{number}/tool.py"), &format!("print('{prints}')"));
        write(
            &format!("tests/test_checkpoint_{number}.py"),
            &format!(
                "import os, shlex, subprocess\ndef test(request):\n    word = open(os.environ['SCBENCH_ASSET_WORDS'] + '/list').read().split()[{number} - 1]\n    assert word in subprocess.getoutput(request.config.getoption('--entrypoint'))\n"
            ),
        );
    }
    let with_index = |mut command: std::process::Command| {
        let is_for_pip = |name: &str| {
            name.starts_with("PIP_") || ["HOME", "PATH", "SSL_CERT_FILE"].contains(&name)
        };
        command.envs(std::env::vars().filter(|(name, _)| is_for_pip(name)));
        Ran::of(command.env("XDG_CONFIG_HOME", project.beside("user")).args(["--out", "../out"]))
    };
    let report =
        with_index(project.command(&["eval", "../suite", "--json", "--reference"])).report();
    assert_eq!(of_trials(&report, "solved"), json!([true]), "{report}");

    let report = with_index(project.on_suite("eval", &["--preset", "direct"])).report();
    let stages = report["trials"][0]["stages"].as_array().unwrap();
    assert_eq!(
        Value::from_iter(stages.iter().map(|it| it["solved"].clone())),
        json!([true, false, true])
    );
    assert_eq!(
        project.note("seen").unwrap().split_whitespace().collect::<Vec<_>>(),
        ["given", "tool.py"]
    );
    assert_contains(&project.prompt("executor-2"), "`python3 tool.py` prints word 2.");
    assert_lacks(&project.prompt("executor-2"), "canary");
}
