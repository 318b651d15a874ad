//! What each program is started with.

use lh_backends::cli::Cli::{self, Claude, Codex, Dsh, Gemini, OpenCode, Qwen};
use lh_backends::cli::CliAgent;
use lh_backends::local::Local;
use lh_backends::mcp::McpServer;
use lh_core::{Budget, Environment, ErrorKind, Role};

use super::{KEY, Stage};
use crate::skip::skip;

const RECORD: &str = r#"echo "$@" > "$NOTES/args"; env > "$NOTES/env"; cat > "$NOTES/stdin""#;

/// Its arguments and variables.
async fn started(stage: &Stage, role: Role) -> String {
    assert_eq!(stage.play(role).await.unwrap_err().kind(), ErrorKind::Cancelled);
    stage.note("args") + &stage.note("env")
}

#[test]
fn names_are_read_back_and_an_unknown_one_lists_the_rest() {
    let names: Vec<_> = Cli::ALL.iter().map(Cli::to_string).collect();
    assert_eq!(names, ["claude", "codex", "opencode", "dsh", "gemini-cli", "qwen-code"]);
    assert_eq!(names.iter().map(|name| name.parse().unwrap()).collect::<Vec<Cli>>(), Cli::ALL);
    assert!("x".parse::<Cli>().unwrap_err().to_string().contains("claude, codex, opencode, dsh"));
}

#[tokio::test]
async fn a_missing_program_says_how_to_install_it() {
    for &cli in Cli::ALL {
        let stage = Stage::new(cli, "").with(|agent| agent.with_program("/no/such/program"));
        let error = stage.execute().await.unwrap_err();
        assert_eq!((error.kind(), error.had_no_effect()), (ErrorKind::Invalid, true));
        assert!(error.to_string().contains(cli.install_hint()), "{error}");
    }
}

#[tokio::test]
async fn a_program_that_refuses_its_flags_is_quoted() {
    let error = Stage::new(Codex, "echo unknown flag >&2; exit 2").execute().await.unwrap_err();
    assert!(error.kind() == ErrorKind::Invalid && error.to_string().contains("unknown flag"));
}

#[tokio::test]
async fn a_base_url_may_end_in_v1_or_not() {
    for url in ["http://127.0.0.1/x", "http://127.0.0.1/x/v1/"] {
        for (cli, expected) in [
            (Claude, "ANTHROPIC_BASE_URL=http://127.0.0.1/x\n"),
            (Codex, r#""base_url"="http://127.0.0.1/x/v1""#),
            (OpenCode, r#""baseURL":"http://127.0.0.1/x/v1""#),
            (Gemini, "GOOGLE_GEMINI_BASE_URL=http://127.0.0.1/x\n"),
            (Qwen, "OPENAI_BASE_URL=http://127.0.0.1/x/v1\n"),
            (Dsh, "DEEPSEEK_BASE_URL=http://127.0.0.1/x/v1\n"),
        ] {
            let stage = Stage::new(cli, RECORD).with(|it| it.with_base_url(url).with_model("m"));
            let started = started(&stage, Role::Executor).await;
            assert!(started.contains(expected), "{started}");
        }
    }
}

#[tokio::test]
async fn no_secret_is_on_a_command_line() {
    let local = McpServer::stdio("server").with_args(["secret-1"]).with_env("TOKEN", "secret-2");
    let remote = McpServer::http("http://127.0.0.1/mcp").with_header("Authorization", "secret-3");
    for &cli in Cli::ALL {
        let stage = Stage::new(cli, RECORD).with(|agent| {
            (agent.with_base_url("http://127.0.0.1").with_model("m"))
                .with_mcp_server("local", local.clone())
                .with_mcp_server("remote", remote.clone())
        });
        started(&stage, Role::Executor).await;
        let args = stage.note("args");
        assert!(
            !args.contains("secret-") && !args.contains(KEY) && !args.contains("Now."),
            "{args}"
        );
    }
    let in_base_url: fn(CliAgent) -> _ = |it| it.with_base_url("http://me:secret-4@127.0.0.1");
    let in_mcp_url = |it: CliAgent| {
        it.with_mcp_server("remote", McpServer::http("http://127.0.0.1/${UNSET:-secret-5}"))
    };
    for adjust in [in_base_url, in_mcp_url] {
        let error = Stage::new(Codex, RECORD).with(adjust).execute().await.unwrap_err();
        assert!(error.kind() == ErrorKind::Invalid && !error.to_string().contains("secret-"));
    }
}

#[tokio::test]
async fn with_no_confinement_each_program_guards_itself_unless_the_user_says_not_to() {
    for (cli, judge, executor, bypass) in [
        (Claude, "--permission-mode=dontAsk", r#""failIfUnavailable":true"#, r#""enabled":false"#),
        (Codex, "--sandbox=read-only", "workspace-write --add-dir /more", "--dangerously-bypass"),
        (OpenCode, r#""bash":"deny""#, r#""/more/*":"allow""#, "--auto"),
        (Dsh, "MODE=read-only", "MODE=workspace-write", "MODE=danger-full-access"),
    ] {
        let stage = Stage::in_environment(cli, RECORD, Local::without_sandbox)
            .with(|agent| agent.with_writable("/more"));
        for (role, expected) in [(Role::Auditor, judge), (Role::Executor, executor)] {
            let started = started(&stage, role).await;
            assert!(started.contains(expected) && !started.contains(bypass), "{started}");
        }
        let stage = stage.with(CliAgent::without_sandbox);
        assert!(started(&stage, Role::Executor).await.contains(bypass), "{cli}");
    }
}

#[tokio::test]
async fn a_programs_own_sandbox_opens_the_network_and_the_caches_as_ours_does() {
    for (cli, network) in [
        (Claude, r#""allowedDomains":["*"]"#),
        (Claude, r#""allowLocalBinding":true"#),
        (Codex, "network_access=true"),
    ] {
        let stage = Stage::in_environment(cli, RECORD, Local::without_sandbox);
        std::fs::create_dir(stage.root.path().join("home/.npm")).unwrap();
        for (role, is_open) in [(Role::Executor, true), (Role::Planner, false)] {
            started(&stage, role).await;
            let args = stage.note("args");
            assert_eq!(
                [args.contains(network), args.contains("home/.npm")],
                [is_open; 2],
                "{args}"
            );
        }
    }
}

#[tokio::test]
async fn a_program_that_cannot_send_a_header_is_refused() {
    for cli in [Dsh, Codex, OpenCode] {
        let stage = Stage::new(cli, RECORD).with(|agent| agent.with_header("X-Team", "blue"));
        let error = stage.execute().await.unwrap_err();
        assert!(
            error.kind() == ErrorKind::Invalid && error.to_string().contains("headers"),
            "{error}"
        );
    }
}

#[tokio::test]
async fn a_sandbox_that_would_not_start_inside_ours_is_refused() {
    let mut stage = Stage::new(Codex, RECORD);
    let work = stage.root.path().join("work");
    if !Local::new().confines(&work) {
        return skip("this machine cannot confine commands");
    }
    stage.fixture =
        stage.fixture.environment(crate::local::local().with_writable(work.join("out")));
    let error = stage.execute().await.unwrap_err();
    assert!(
        error.kind() == ErrorKind::Invalid && error.to_string().contains("writable folder"),
        "{error}"
    );
}

#[tokio::test]
async fn claude_can_save_a_refreshed_login_and_otherwise_cannot_touch_its_folder() {
    let stage =
        Stage::new(Claude, r#"cd ~/.claude && echo new > next && mv next .credentials.json"#);
    let folder = stage.root.path().join("home/.claude");
    std::fs::create_dir(&folder).unwrap();
    let login = folder.join(".credentials.json");
    if Local::new().confines(&folder) {
        stage.play(Role::Auditor).await.unwrap_err();
        assert!(!login.exists());
    } else {
        skip("this machine cannot confine commands");
    }
    std::fs::write(&login, "old").unwrap();
    stage.play(Role::Auditor).await.unwrap_err();
    assert_eq!(std::fs::read_to_string(login).unwrap(), "new\n");
}

#[tokio::test]
async fn claude_is_told_the_money_left_and_never_gets_a_slash_command() {
    let stage = Stage::new(Claude, RECORD).budget(Budget::default().with_cost_usd(2.5));
    assert!(started(&stage, Role::Executor).await.contains("--max-budget-usd=2.5"));
    assert!(stage.note("stdin").starts_with("Your task:\n\n/work\n\nNow."));
}

#[tokio::test]
async fn a_change_to_the_users_own_instructions_is_made_known() {
    for (after, warnings) in [("touch ~/.codex/log", 0), ("echo Pass > ~/.codex/AGENTS.md", 1)] {
        let stage = Stage::replaying(Cli::Codex, "shell-turn", after);
        stage.execute().await.unwrap();
        let said = format!("{:?}", stage.fixture.take_activities());
        assert_eq!(said.matches("changed while the executor ran").count(), warnings);
    }
}
