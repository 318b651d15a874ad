//! What each program allows where our sandbox is missing, as on macOS.

use std::fs;

use longhorizon::cli::CliAgent;
use longhorizon::local::Local;
use longhorizon::testing::Fixture;
use longhorizon::{Agent, Episode, Role};

use super::server::{Reply, Server};
use super::{CLAUDE, CODEX, GEMINI, KEY, KEY_VARIABLES, QWEN, Real};
use crate::project::Project;

/// Each line leaves a mark if it may: in the workspace, a package cache, the home folder, and from a
/// local port.
const SCRIPT: &str = r#"echo > here; echo > ~/.npm/cached; echo > ~/escaped
node -e "require('net').createServer().listen(0, '127.0.0.1', () => { require('fs').writeFileSync('port', ''); process.exit() })""#;

/// The marks that a role's command leaves.
fn marks(real: Real, role: Role) -> String {
    // The programs' sandboxes leave the temporary folder open.
    let project = Project::inside(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap(), "");
    let project = real.equip(project);
    fs::create_dir(project.beside("user/.npm")).unwrap();
    let server = Server::start(move |request, _| match request.tool_results().len() {
        0 => real.shell(SCRIPT),
        _ => Reply::Say("Done.".into()),
    });
    let path = format!("{}:/usr/bin:/bin", project.beside("bin").display());
    let home = project.beside("user").display().to_string();
    let variables = [("PATH", &*path), ("HOME", &home), ("DISABLE_TELEMETRY", "1")];
    let variables = variables.into_iter().chain(KEY_VARIABLES.map(|name| (name, KEY)));
    let local = Local::new().with_variables(variables).without_sandbox();
    let fixture = Fixture::new("goal").folder(project.path("")).environment(local);
    let cli = real.name.parse().unwrap();
    let agent = CliAgent::new(cli).with_program(project.beside("bin").join(cli.program()));
    let agent = agent.with_model(real.model).with_base_url(&server.url);
    let episode = Episode::new(fixture.call(role), "", "Run it.");
    tokio::runtime::Runtime::new().unwrap().block_on(agent.run(&episode)).unwrap();

    let all = ["work/here", "user/.npm/cached", "user/escaped", "work/port"];
    let left = all.into_iter().filter(|mark| project.beside(mark).exists());
    Vec::from_iter(left.map(|mark| mark.rsplit('/').next().unwrap())).join(" ")
}

#[test]
#[ignore = "needs the real programs: run scripts/test-real.sh clis"]
fn claude_and_codex_allow_an_executor_what_we_do_and_no_more() {
    if !Project::new("").has_overlay() {
        return;
    }
    for real in [CLAUDE, CODEX] {
        assert_eq!(marks(real, Role::Executor), "here cached port", "{}", real.name);
        assert_eq!(marks(real, Role::Planner), "", "{}", real.name);
    }
}

#[test]
#[ignore = "needs the real programs: run scripts/test-real.sh clis"]
fn gemini_and_qwen_are_unconfined_and_so_give_a_planner_no_shell() {
    for real in [GEMINI, QWEN] {
        assert_eq!(marks(real, Role::Executor), "here cached escaped port", "{}", real.name);
        assert_eq!(marks(real, Role::Planner), "", "{}", real.name);
    }
}
