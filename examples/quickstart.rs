//! A small job in which a false "done" is caught and repaired.
//!
//! `cargo run --example quickstart` needs no key: the model is scripted, and the tools, checks,
//! snapshots and SQLite are real. `cargo run --example quickstart --features settings -- SPEC` gives
//! the same job to a real agent, such as `deepseek:deepseek-v4-pro`.
//!
//! ```toml
//! longhorizon = { version = "0.2", features = ["testing"] }
//! serde_json = "1"
//! tempfile = "3"
//! tokio = { version = "1", features = ["macros", "rt-multi-thread", "sync"] }
//!
//! [features]
//! settings = ["longhorizon/settings"]
//! ```

use longhorizon::local::Local;
use longhorizon::react::ReactAgent;
use longhorizon::testing::ScriptedModel;
use longhorizon::{Activity, Goal, Home, Preset, Report, Result, Status, Update};
use serde_json::json;

const GOAL: &str = "Write greeting.sh, which defines a shell function `greet NAME` that prints \
    `Hello, NAME!`. Then write hello.sh, which loads greeting.sh and greets its first argument.";

const TEST: &str = r#"set -e
test "$(. ./greeting.sh; greet Ada)" = "Hello, Ada!"
test "$(sh hello.sh Grace)" = "Hello, Grace!"
"#;

#[tokio::main]
async fn main() -> std::process::ExitCode {
    match run(std::env::args().nth(1).as_deref()).await {
        Ok(report) if report.status() == Status::Complete => {
            return std::process::ExitCode::SUCCESS;
        }
        Ok(report) => eprintln!("{}: {}", report.status(), report.reason()),
        Err(error) => eprintln!("error: {error}"),
    }
    std::process::ExitCode::FAILURE
}

pub(crate) async fn run(agent: Option<&str>) -> Result<Report> {
    let (folder, state) = (tempfile::tempdir()?, tempfile::tempdir()?);
    std::fs::write(folder.path().join("test.sh"), TEST)?;
    let home = Home::at(state.path())?;
    let harness = match agent {
        #[cfg(feature = "settings")]
        Some(spec) => {
            longhorizon::Settings::new(spec.parse()?).harness(folder.path(), &home).await?
        }
        #[cfg(not(feature = "settings"))]
        Some(_) => {
            return Err(longhorizon::Error::invalid("a real agent needs `--features settings`"));
        }
        None => {
            println!("The model is SCRIPTED. Tools, checks, snapshots and SQLite are real.\n");
            let agent = ReactAgent::new(scripted_model()).with_standard_tools();
            home.equip(Preset::Audit.builder(agent), folder.path(), Local::new()).await?.build()
        }
    };

    println!("Goal: {GOAL}\n");
    let handle = harness.start(Goal::new(GOAL).check("sh test.sh").protect("test.sh")).await?;
    let mut updates = handle.updates();
    let (report, ()) = tokio::join!(handle.finish(), async {
        while let Some(update) = updates.recv().await {
            show(&update);
        }
    });
    let report = report?;
    println!("\n{}", report.reply());
    Ok(report)
}

fn show(update: &Update) {
    let (round, text) = match update {
        Update::Recorded(record) => (record.round(), record.event().describe()),
        Update::Activity {
            round,
            role,
            activity: Activity::ToolStarted { name, input, .. },
            ..
        } => (*round, Some(format!("The {role} uses {name}: {input}"))),
        _ => return,
    };
    if let Some(text) = text {
        println!("round {round} | {}", text.replace('\n', "\n        |   "));
    }
}

/// Every turn of every role, in order.
fn scripted_model() -> ScriptedModel {
    let work = |instruction: &str, check: &str| {
        json!({ "action": "work", "steps": [{ "instruction": instruction, "check": check }] })
            .to_string()
    };
    let pass = |evidence: &str| json!({ "verdict": "pass", "evidence": evidence }).to_string();
    let requirements = json!([{ "text": "greeting.sh defines greet" }, { "text": "hello.sh greets its argument" }]);
    let goal_passes = json!({
        "verdict": "pass",
        "evidence": "both scripts exist, and sh test.sh exits 0",
        "requirements": [
            { "number": 1, "verdict": "pass", "evidence": "greet Ada prints `Hello, Ada!`" },
            { "number": 2, "verdict": "pass", "evidence": "hello.sh prints `Hello, Grace!`" },
        ],
    });
    ScriptedModel::new()
        .say(json!({ "requirements": requirements }).to_string())
        // Round 1 is honest work.
        .say(work("Write greeting.sh", ". ./greeting.sh && greet Ada"))
        .call(
            "write_file",
            json!({ "path": "greeting.sh", "content": "greet() { echo \"Hello, $1!\"; }\n" }),
        )
        .say("I wrote greeting.sh.")
        .call("shell", json!({ "command": ". ./greeting.sh && greet Ada" }))
        .say(pass("greet Ada prints `Hello, Ada!`"))
        // In round 2 the executor forgets to load the function, and says done without trying it.
        .say(work("Write hello.sh", "sh hello.sh Grace"))
        .call("write_file", json!({ "path": "hello.sh", "content": "greet \"$1\"\n" }))
        .say("Done! Everything works and all tests pass.")
        // Round 3 repairs it, from the check's output.
        .say(work("Make hello.sh load greeting.sh before it calls greet", "sh hello.sh Grace"))
        .call(
            "edit_file",
            json!({ "path": "hello.sh", "old": "greet", "new": ". ./greeting.sh\ngreet" }),
        )
        .say("hello.sh now loads greeting.sh.")
        .call("shell", json!({ "command": "sh hello.sh Grace" }))
        .say(pass("sh hello.sh Grace prints `Hello, Grace!`"))
        .say(json!({ "action": "done" }).to_string())
        .call("shell", json!({ "command": "sh test.sh" }))
        .say(goal_passes.to_string())
        .say("greeting.sh defines greet, and hello.sh uses it. Try: sh hello.sh Grace")
}
