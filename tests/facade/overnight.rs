//! A backlog on a branch, in a harness that a host has assembled itself.

use std::path::Path;

use longhorizon::git::{NewWorktree, pull_request};
use longhorizon::local::Local;
use longhorizon::verify::{VerifierExt, from_fn};
use longhorizon::*;

/// Writes the file that the last word of its step names.
struct Writer;

#[async_trait]
impl Executor for Writer {
    async fn execute(&self, cx: &StepContext<'_>) -> Result<Claim> {
        let name = cx.step().instruction().split_whitespace().last().unwrap();
        std::fs::write(cx.folder()?.join(name), "made")?;
        Ok(Claim::new("Done."))
    }
}

fn sh(folder: &Path, script: &str) -> String {
    let mut command = std::process::Command::new("sh");
    let output = command.args(["-ec", script]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[tokio::test]
async fn a_host_gets_a_commit_and_a_tick_for_each_task_that_passes() {
    let (repository, state) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let repository = repository.path();
    sh(
        repository,
        "git init -q; git config user.name Test; git config user.email test@localhost
         printf '%s\\n' '- [ ] Write a' '- [ ] Write bad' '- [ ] Write c' > TODO.md
         git add .; git commit -qm Plan --no-gpg-sign",
    );
    let home = Home::at(&state).unwrap();
    let worktree = NewWorktree::new("night").create(&home, repository, Local::new()).await.unwrap();
    let folder = worktree.folder().to_owned();
    let plan = Workflow::read(folder.join("TODO.md")).unwrap();
    let bad = folder.join("bad");
    let verifier = from_fn(move |_| {
        Ok(if bad.exists() { Verdict::fail("It is bad.") } else { Verdict::pass("It is good.") })
    });
    let builder = Harness::builder()
        .backlog(plan.backlog().keeping_going())
        .ticker(plan.ticker(&folder).unwrap())
        .committer(worktree)
        .planner(plan)
        .executor(Writer)
        .verifier(verifier.for_scopes([Scope::Step, Scope::Goal]));
    let harness = home.equip(builder, &folder, Local::new()).await.unwrap().build();

    let report = harness.run(Goal::new("Work through the list")).await.unwrap();
    let statuses: Vec<_> = report.tasks().iter().map(TaskStanding::status).collect();
    assert_eq!(statuses, [TaskStatus::Done, TaskStatus::Failed, TaskStatus::Done]);
    assert_eq!(sh(repository, "git log --format=%s HEAD..night"), "Write c\nWrite a\n");
    assert_eq!(
        sh(repository, "git show night:TODO.md"),
        "- [x] Write a\n- [ ] Write bad\n- [x] Write c\n"
    );
    assert_eq!(sh(repository, "git status --short; ls"), "TODO.md\n");
    let timeline = Timeline::load(harness.store(), report.run()).await.unwrap();
    assert!(pull_request(timeline.state()).contains("**failed**: Write bad"));
}

#[tokio::test]
async fn a_backlog_is_never_complete_with_another_plan_than_its_own() {
    let plan = Workflow::new(["a", "b"].map(|name| Step::new(format!("Write {name}"))));
    let rest = Workflow::new([Step::new("Write b")]);
    let (work, state) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let home = Home::at(&state).unwrap();
    let harness = async |backlog: Backlog| {
        let verifier = from_fn(|_| Ok(Verdict::pass("It is good.")));
        let builder = Harness::builder()
            .backlog(backlog)
            .planner(rest.clone())
            .executor(Writer)
            .verifier(verifier);
        home.equip(builder, work.path(), Local::new()).await.unwrap().build()
    };

    let report = harness(plan.backlog()).await.run(Goal::new("Write both")).await.unwrap();
    assert_eq!(report.status(), Status::Blocked, "{}", report.reason());
    let refusal = harness(rest.backlog()).await.resume(report.run()).await.unwrap_err();
    assert!(refusal.to_string().contains("the plan that it began with"), "{refusal}");
}
