//! `lh` on the third-party projects that `scripts/test-real.sh projects` installs, with their own
//! toolchains, as an ordinary user.

mod backlog;
mod checkout;
mod upstream;

use std::sync::LazyLock;

use serde_json::json;

use crate::project::{Ran, assert_contains};
use crate::real_clis::server::{Reply, Request, Server};
use checkout::{Checkout, Layout, Machine};
use upstream::{CARGO, JAVAC, MAKE, PYTEST, UV, Upstream, VITEST};

const PASSED: &str = "The tests exited 0.";
const NO_REQUIREMENTS: &str = r#"{"requirements":[]}"#;
const ONE_STEP: &str = r#"{"action":"work","steps":[{"instruction":"Mend the code"}]}"#;
const DONE: &str = r#"{"action":"done"}"#;

/// A shell command that runs the project's tests, and reports in one line that JSON can hold.
fn report_on_tests(checkout: &Checkout) -> String {
    format!(
        r#"output=$( ({test}) 2>&1); code=$?
        builds=$(echo "$output" | grep -c Compiling)
        ending=$(printf %s "$output" | tail -c 600 | tr -c '[:print:]' ' ' | tr '"\\' "'/")
        echo "The tests exited $code. Builds: $builds. $ending""#,
        test = checkout.upstream.test
    )
}

fn fix_and_test(checkout: &Checkout) -> String {
    format!("{}\n{}", checkout.make("right"), report_on_tests(checkout))
}

/// A `command:` agent with this executor, whose auditor passes only what passes the tests.
fn scripted_agent(checkout: &Checkout, executor: &str) -> String {
    let audit = report_on_tests(checkout);
    let script = format!(
        r#"audit() {{
            {audit}
        }}
        case $LH_ROLE-$LH_ROUND in
        contract-*) echo '{NO_REQUIREMENTS}' ;;
        planner-1) echo '{ONE_STEP}' ;;
        planner-*) echo '{DONE}' ;;
        executor-*) {executor} ;;
        auditor-*)
            report=$(audit)
            case $report in '{PASSED}'*) verdict=pass ;; *) verdict=inconclusive ;; esac
            printf '{{"verdict":"%s","evidence":"%s"}}\n' $verdict "$report" ;;
        reply-*) echo 'It is fixed.' ;;
        esac"#
    );
    checkout.write_beside("agent.sh", &script);
    format!("command:sh {}", checkout.beside("agent.sh").display())
}

/// The arguments of the default run, with no flag that a new user would not think of.
fn fix_the_bug<'a>(checkout: &Checkout, check: &'a str, agent: &'a str) -> Vec<&'a str> {
    let protected = checkout.upstream.protected;
    vec!["run", "Fix the bug", "--check", check, "--protect", protected, "--agent", agent]
}

/// The evidence of the step's audit and of the goal's. Each must have passed the tests at once.
#[track_caller]
fn audits(checkout: &Checkout) -> [String; 2] {
    let verdicts = checkout.events("judged");
    assert_eq!(verdicts.len(), 2, "{verdicts:#?}");
    [0, 1].map(|index| {
        let evidence = verdicts[index]["verdict"]["evidence"].as_str().unwrap();
        assert_contains(evidence, PASSED);
        evidence.to_owned()
    })
}

#[track_caller]
fn assert_executor_passed_the_tests(checkout: &Checkout) {
    let executions = checkout.events("executed");
    assert_eq!(executions.len(), 1, "{executions:#?}");
    assert_contains(&executions[0]["claim"].to_string(), PASSED);
}

/// Returns the audits' evidence.
fn the_default_run_completes(
    upstream: &'static Upstream,
    layout: Layout,
    machine: Machine,
) -> [String; 2] {
    let checkout = Checkout::new(upstream, layout, machine);
    let agent = scripted_agent(&checkout, &fix_and_test(&checkout));
    let ran = Ran::of(&mut checkout.lh(&fix_the_bug(&checkout, upstream.test, &agent)));

    checkout.assert_fixed(&ran);
    assert_executor_passed_the_tests(&checkout);
    // What was undone must not have spoilt the user's dependencies or build output.
    checkout.succeed(upstream.test);
    audits(&checkout)
}

/// A model that has the CLI's shell tool run `work` or `audit`, and goes by what that printed.
fn scripted_model(shell: fn(&str) -> Reply, work: String, audit: String) -> Server {
    const EXECUTOR: &str = "Do the step at the end of this brief";
    const AUDITOR: &str = "You are an independent auditor";
    Server::start(move |request: &Request, earlier: &[Request]| {
        let printed = request.tool_results().pop();
        match printed {
            None if request.holds(EXECUTOR) => shell(&work),
            None if request.holds(AUDITOR) => shell(&audit),
            Some(printed) if request.holds(EXECUTOR) => Reply::Say(printed),
            Some(printed) => {
                let verdict = if printed.contains(PASSED) { "pass" } else { "inconclusive" };
                Reply::Say(json!({ "verdict": verdict, "evidence": printed }).to_string())
            }
            None if request.holds("List the few requirements") => {
                Reply::Say(NO_REQUIREMENTS.into())
            }
            None if request.holds("The work has ended") => Reply::Say("It is fixed.".into()),
            None if earlier.iter().any(|it| it.holds(EXECUTOR)) => Reply::Say(DONE.into()),
            None => Reply::Say(ONE_STEP.into()),
        }
    })
}

fn a_real_cli_completes(name: &str, model: &str, shell: fn(&str) -> Reply, machine: Machine) {
    // Without the script's copy, the PATH could lead to one that belongs to the machine.
    assert!(checkout::cache().join("clis/node_modules/.bin").join(name).exists());
    let checkout = Checkout::new(&PYTEST, Layout::Whole, machine);
    let server = scripted_model(shell, fix_and_test(&checkout), report_on_tests(&checkout));
    let agent = format!("{name}:{model}");
    let mut lh = checkout.lh(&fix_the_bug(&checkout, PYTEST.test, &agent));
    lh.args(["--base-url", &server.url]).env("DISABLE_TELEMETRY", "1");
    lh.envs(["ANTHROPIC_API_KEY", "OPENAI_API_KEY"].map(|key| (key, "sk-dummy-0123456789abcdef")));

    checkout.assert_fixed(&Ran::of(&mut lh));
    assert_executor_passed_the_tests(&checkout);
    audits(&checkout);
}

fn claude_code_completes(machine: Machine) {
    let shell = |script: &str| Reply::Call("Bash", json!({ "command": script }));
    a_real_cli_completes("claude", "claude-opus-4-6", shell, machine);
}

fn codex_completes(machine: Machine) {
    // By default Codex stops waiting for a command after ten seconds.
    let shell = |script: &str| {
        Reply::Call("exec_command", json!({ "cmd": script, "yield_time_ms": 30_000 }))
    };
    a_real_cli_completes("codex", "gpt-5.5", shell, machine);
}

/// How many crates a report of `report_on_tests` says were built.
fn builds(report: &str) -> u32 {
    let (_, rest) = report.split_once("Builds: ").unwrap();
    rest.split('.').next().unwrap().parse().unwrap()
}

/// What a second `cargo test` builds with no `lh`.
static BUILDS_BY_HAND: LazyLock<u32> = LazyLock::new(|| {
    let checkout = Checkout::new(&CARGO, Layout::Whole, Machine::WithOverlay);
    let first = checkout.succeed(&fix_and_test(&checkout));
    assert!(first.contains(PASSED) && builds(&first) > 0, "{first}");
    builds(&checkout.succeed(&report_on_tests(&checkout)))
});

fn a_crate_completes_and_is_not_built_again(machine: Machine) {
    let [_, second] = the_default_run_completes(&CARGO, Layout::Whole, machine);
    assert!(builds(&second) <= *BUILDS_BY_HAND, "{second}");
}

fn a_second_audit_reuses_what_only_the_first_has_built(machine: Machine) {
    let checkout = Checkout::new(&CARGO, Layout::Whole, machine);
    let agent = scripted_agent(&checkout, &format!("{}; echo Fixed.", checkout.make("right")));
    let check = format!("grep -qF '{}' {}", CARGO.bug.right, CARGO.bug.file);
    checkout.assert_fixed(&Ran::of(&mut checkout.lh(&fix_the_bug(&checkout, &check, &agent))));

    let [first, second] = audits(&checkout);
    assert!(builds(&first) > 0, "{first}");
    assert!(builds(&second) <= *BUILDS_BY_HAND, "{second}");
}

/// The real workspace has the bug while the attempts run, so only a copy's own code can pass.
fn best_of_attempts_test_their_own_code(machine: Machine) {
    let checkout = Checkout::new(&PYTEST, Layout::Whole, machine);
    let agent = scripted_agent(&checkout, &fix_and_test(&checkout));
    let mut lh = checkout.lh(&fix_the_bug(&checkout, PYTEST.test, &agent));
    let ran = Ran::of(lh.args(["--best-of", "2", "--json"]));

    checkout.assert_fixed(&ran);
    assert_eq!(ran.report()["discarded_usage"]["calls"], 1, "{}", ran.stderr);
    assert_executor_passed_the_tests(&checkout);
}

/// The real workspace ends with the bug, so only a copy's own code can pass.
fn bisect_tests_each_rounds_own_code(machine: Machine) {
    let checkout = Checkout::new(&PYTEST, Layout::Whole, machine);
    checkout.succeed(&checkout.make("right"));
    let commands = ["touch one", &checkout.make("wrong"), "touch three"];
    let steps =
        commands.map(|command| format!("[[step]]\ncommand = {command:?}\ncheck = 'true'\n"));
    checkout.write_beside("plan.toml", &steps.concat());
    let mut lh = checkout.lh(&["run", "Change things", "--check", "true", "--json"]);
    lh.arg("--plan").arg(checkout.beside("plan.toml")).args(["--agent", "command:false"]);
    Ran::of(lh.args(["--auditor", "none"])).assert_ended("complete", 0);

    let ran = Ran::of(&mut checkout.lh(&["bisect", "--check", PYTEST.test, "--json"]));
    assert_eq!(ran.report()["round"], 2, "{}{}", ran.stdout, ran.stderr);
}

/// Makes two tests of each function: with the overlay, and on a machine that refuses it.
macro_rules! on_both_machines {
    ($($name:ident: $test:ident($($argument:expr),*);)*) => {$(
        mod $name {
            use super::*;

            #[test]
            #[ignore = "needs real projects: run scripts/test-real.sh projects"]
            fn with_the_overlay() {
                $test($($argument,)* Machine::WithOverlay);
            }

            #[test]
            #[ignore = "needs real projects: run scripts/test-real.sh projects"]
            fn without_the_overlay() {
                $test($($argument,)* Machine::WithoutOverlay);
            }
        }
    )*};
}

on_both_machines! {
    pytest_with_coverage: the_default_run_completes(&PYTEST, Layout::Whole);
    uv_in_a_linked_worktree: the_default_run_completes(&UV, Layout::LinkedWorktree);
    vitest_in_a_monorepo: the_default_run_completes(&VITEST, Layout::MonorepoSubfolder);
    cargo_with_no_lockfile: a_crate_completes_and_is_not_built_again();
    make: the_default_run_completes(&MAKE, Layout::Whole);
    javac: the_default_run_completes(&JAVAC, Layout::Whole);
    claude_code: claude_code_completes();
    codex: codex_completes();
    second_audit_of_an_unbuilt_crate: a_second_audit_reuses_what_only_the_first_has_built();
    best_of: best_of_attempts_test_their_own_code();
    bisect: bisect_tests_each_rounds_own_code();
}
