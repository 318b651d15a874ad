//! A night's backlog on a real project, while its owner goes on working.

use std::time::Duration;

use super::checkout::{Checkout, Layout, Machine};
use super::upstream::PYTEST;
use crate::project::{Ran, Running};

const PLAN: &str = "# Backlog

- [ ] Fix typedkey, which forgets the type of its first argument
- [ ] Add keys.nullkey, which gives every call the same key
- [ ] Make hashkey ignore its first argument, with the tests as they are
- [ ] Add keys.firstkey, which keys on the first argument alone
- [ ] Describe the new keys in the README
";

/// The third task breaks the project's tests, however it is done. The auditor tries each function.
const AGENT: &str = r#"
prompt=$(cat)
keys=src/cachetools/keys.py
judge() { if "$@" >&2; then echo '{"verdict":"pass","evidence":"tried it"}'; else echo '{"verdict":"fail","evidence":"it does not work"}'; fi; }
case $LH_ROLE-$LH_SCOPE in
executor-*) case ${prompt##*'# Your step'} in
    *typedkey*) FIX; git commit -qam 'My own commit' ;;
    *nullkey*) printf '\n\ndef nullkey(*args, **kwargs):\n    return ()\n' >> $keys ;;
    *hashkey*) sed -i 's/return _HashedTuple(args)$/return _HashedTuple(args[1:])/' $keys; git commit -qam Broken ;;
    *firstkey*) printf '\n\ndef firstkey(first, *args, **kwargs):\n    return hashkey(first)\n' >> $keys ;;
    *README*) printf '\nSee also nullkey and firstkey.\n' >> README.rst ;;
    esac; echo Done. ;;
auditor-*) case ${prompt##*'# To judge'} in
    *'Add keys.nullkey'*) judge .venv/bin/python -c 'from cachetools.keys import nullkey; assert nullkey(1) == nullkey(2)' ;;
    *'Add keys.firstkey'*) judge .venv/bin/python -c 'from cachetools.keys import firstkey as k; assert k(1, 2) == k(1, 3) != k(2)' ;;
    *) judge .venv/bin/pytest -q tests/test_keys.py ;;
    esac ;;
esac
"#;

/// The backlog's tests need no coverage, and uv makes an environment in a moment.
const SETUP: &str = "uv venv -q --python /usr/bin/python3 && uv pip install -q --editable . pytest";
const CHECK: &str = ".venv/bin/pytest -q tests/test_keys.py tests/test_cached.py";

#[test]
#[ignore = "needs real projects: run scripts/test-real.sh projects"]
fn five_tasks_of_which_one_cannot_be_done_give_four_commits_that_each_pass() {
    let checkout = Checkout::new(&PYTEST, Layout::Whole, Machine::WithOverlay);
    checkout.write_beside("plan.md", PLAN);
    checkout.write_beside("agent.sh", &AGENT.replace("FIX", &checkout.make("right")));
    let base = checkout.succeed("git rev-parse HEAD");
    let agent = format!("command:sh {}", checkout.beside("agent.sh").display());
    let mut lh = checkout.lh(&["run", "Work through the backlog", "--json", "--agent", &agent]);
    lh.args(["--plan", "../plan.md", "--keep-going", "--branch", "night", "--setup", SETUP]);
    lh.args(["--check", CHECK, "--protect", PYTEST.protected, "--max-rounds", "9"]);
    let piped = std::process::Stdio::piped;
    let mut running = Running::of(lh.stdout(piped()).stderr(piped()));

    // The owner edits the very file that the run does, and stages and commits as they go.
    checkout.succeed("until git rev-parse -q --verify night; do [ $((tries += 1)) -lt 1200 ] || exit; sleep 0.1; done");
    let mut edits = 0;
    while !running.has_exited() {
        edits += 1;
        let file = PYTEST.bug.file;
        checkout.succeed(&format!(
            "echo '# mine' >> {file}; git commit -qam Mine; echo {edits} > draft"
        ));
        std::thread::sleep(Duration::from_millis(300));
    }
    let ran: Ran = running.finish();
    ran.assert_ended("blocked", 3).assert_says("Failed: “Make hashkey ignore its first argument");
    let statuses: Vec<String> =
        ran.tasks().iter().map(|it| it.rsplit('=').next().unwrap().to_owned()).collect();
    assert_eq!(statuses, ["done", "done", "failed", "done", "done"]);

    assert!(edits > 0);
    assert_eq!(
        checkout.succeed("git status --porcelain; cat draft"),
        format!("?? draft\n{edits}\n")
    );
    assert_eq!(
        checkout.succeed(&format!("grep -c mine {}", PYTEST.bug.file)),
        format!("{edits}\n")
    );
    let commits = checkout.succeed(&format!("git rev-list {}..night", base.trim()));
    assert_eq!(commits.lines().count(), 4, "{}", ran.stderr);
    for commit in commits.lines() {
        checkout.succeed(&format!(
            "git clone -q . ../{commit} && cd ../{commit} && git checkout -q {commit} && {SETUP} && .venv/bin/pytest -q"
        ));
    }
}
