//! What each role is allowed, and what a confined agent may write.

use std::fs;

use lh_backends::cli::AcpAgent;
use lh_backends::local::Local;
use lh_core::{Hook, HookContext, Moment, Result, Role, Ruling, async_trait};

use super::{Stage, assert_says, scripted};

const KINDS: [&str; 9] =
    ["read", "search", "execute", "fetch", "other", "edit", "delete", "move", "switch_mode"];

/// The kinds that are allowed once. All the others must be rejected once.
async fn allowed(stage: &Stage, role: Role) -> Vec<&'static str> {
    let script =
        format!("begin; for kind in {}; do ask $kind; done; say ok; finish", KINDS.join(" "));
    stage.play(role, &scripted(&script)).await.unwrap();
    let heard = stage.heard();
    let is_allowed = |kind: &&str| {
        let answer = heard.iter().find(|it| it["id"] == *kind).unwrap();
        let option = answer["result"]["outcome"]["optionId"].as_str().unwrap();
        assert!(["allow_once", "reject_once"].contains(&option), "{option}");
        option == "allow_once"
    };
    KINDS.into_iter().filter(is_allowed).collect()
}

#[tokio::test]
async fn an_executor_is_allowed_everything_once() {
    assert_eq!(allowed(&Stage::new(), Role::Executor).await, KINDS);
}

#[tokio::test]
async fn a_confined_judge_may_execute_but_not_edit() {
    let stage = Stage::new();
    if stage.is_confined() {
        assert_eq!(allowed(&stage, Role::Auditor).await, KINDS[..5]);
    }
}

#[tokio::test]
async fn a_judge_that_is_not_confined_may_only_read() {
    let stage = Stage::with(Local::without_sandbox, |fixture| fixture);
    assert_eq!(allowed(&stage, Role::Planner).await, ["read", "search"]);
    assert_eq!(stage.notices()[0], "refused execute `execute`: this role only reads the workspace");
}

#[tokio::test]
async fn a_hook_can_refuse_what_the_role_allows() {
    struct NoDeleting;
    #[async_trait]
    impl Hook for NoDeleting {
        async fn review(&self, cx: &HookContext<'_>) -> Result<Ruling> {
            let deletes =
                matches!(cx.moment(), Moment::BeforeTool { call, .. } if call.name() == "delete");
            Ok(if deletes { Ruling::Deny("keep it".into()) } else { Ruling::Allow })
        }
    }
    let stage = Stage::with(|local| local, |fixture| fixture.hook(NoDeleting));
    assert_eq!(allowed(&stage, Role::Executor).await, [&KINDS[..6], &KINDS[7..]].concat());
}

#[tokio::test]
async fn a_lasting_permission_is_never_given() {
    let stage = Stage::new();
    stage.execute("begin; ask edit allow_always; say ok; finish").await.unwrap();
    assert_eq!(stage.heard()[3]["result"]["outcome"]["optionId"], "reject_once");
}

#[tokio::test]
async fn an_agent_that_stops_at_a_refusal_is_asked_to_go_on_but_not_for_ever() {
    let stage = Stage::new();
    let agent = scripted("begin; ask edit; finish; request; say verdict; finish");
    assert_eq!(stage.play(Role::Auditor, &agent).await.unwrap(), "verdict");
    assert_says(&stage.heard()[4]["params"]["prompt"], "this role only reads the workspace");

    let stubborn = scripted("begin; while :; do ask edit; finish; request; done");
    assert_eq!(stage.play(Role::Auditor, &stubborn).await.unwrap(), "");
}

#[tokio::test]
async fn confined_opencode_can_write_its_state_and_another_program_is_told_the_flag() {
    let stage = Stage::new();
    if !stage.is_confined() {
        return;
    }
    let script = r#"for folder in .local/share .local/state .cache .config; do
            echo x > "$HOME/$folder/opencode/file" || exit 1
        done
        begin; touch forged "$HOME/forged"; say started; finish"#;
    let agent = |name| {
        let program = stage.root.path().join(name);
        fs::write(&program, format!("{}\n{script}", include_str!("agent.sh"))).unwrap();
        AcpAgent::new(format!("sh '{}' acp", program.display()))
    };
    assert_eq!(stage.play(Role::Auditor, &agent("opencode")).await.unwrap(), "started");
    assert!(["work/forged", "home/forged"].iter().all(|it| !stage.root.path().join(it).exists()));

    let error = stage.play(Role::Auditor, &agent("stranger")).await.unwrap_err();
    assert_says(&error, "Permission denied");
    assert_says(&error, "own state writable");
}
