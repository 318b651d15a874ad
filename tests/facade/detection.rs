//! Looking for agents, among made-up programs and keys alone.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use longhorizon::{Detector, ErrorKind, Notice, Readiness, Role, Settings, usual_check};

fn install(folder: &Path, name: &str, script: &str) {
    let path = folder.join(name);
    fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

#[tokio::test]
async fn a_working_cli_comes_before_a_key_and_sees_only_the_given_variables() {
    let bin = tempfile::tempdir().unwrap();
    install(bin.path(), "claude", "echo damaged >&2; exit 1");
    install(bin.path(), "codex", "echo \"$GIVEN${CARGO_MANIFEST_DIR}\"");
    let detector = Detector::with_variables([
        ("PATH", bin.path().to_str().unwrap()),
        ("GIVEN", "9.9"),
        ("DEEPSEEK_API_KEY", "made-up"),
        ("OPENAI_API_KEY", " "),
    ]);

    let all = detector.all().await;
    let named = |name: &str| all.iter().find(|it| it.name() == name).unwrap();
    assert_eq!(*named("claude").readiness(), Readiness::Broken);
    assert!(named("claude").detail().contains("damaged"));
    assert!(named("codex").detail().starts_with("9.9 at "), "{:?}", named("codex"));
    assert_eq!(*named("opencode").readiness(), Readiness::Absent);
    assert_eq!(*named("openai").readiness(), Readiness::Absent);
    assert_eq!(named("deepseek").detail(), "DEEPSEEK_API_KEY is set");
    assert_eq!(detector.first().await.as_ref(), Some(named("codex")));
    assert!(!format!("{detector:?}{all:?}").contains("made-up"));
}

#[tokio::test]
async fn only_a_role_without_an_agent_is_filled_and_finding_none_is_an_error() {
    let mut settings = Settings::default();
    let nothing = Detector::with_variables([("PATH", "")]);
    let error = nothing.fill(&mut settings).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Invalid);
    assert!(!error.to_string().contains("--agent"), "{error}");

    let with_key = Detector::with_variables([("DEEPSEEK_API_KEY", "made-up")]);
    let notice = with_key.fill(&mut settings).await.unwrap();
    assert!(matches!(notice, Some(Notice::AgentDetected { role: Role::Planner, .. })));
    assert!(settings.agents_for(Role::Executor)[0].to_string().starts_with("deepseek:"));
    assert_eq!(nothing.fill(&mut settings).await.unwrap(), None);
}

#[test]
fn the_usual_check_is_suggested_only_for_a_project_that_has_tests() {
    for (file, text, check) in [
        ("Cargo.toml", "", Some("cargo test")),
        ("package.json", r#"{"scripts": {"test": "jest"}}"#, Some("npm test")),
        ("package.json", r#"{"scripts": {"test": "echo no test specified"}}"#, None),
        ("pyproject.toml", "[project]", None),
    ] {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(file), text).unwrap();
        assert_eq!(usual_check(&folder), check, "{file}: {text}");
    }
}
