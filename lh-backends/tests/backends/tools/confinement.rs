use lh_backends::tools::{EditFile, ReadFile, Search, WriteFile};
use lh_core::Role;
use lh_core::ToolErrorKind::{Denied, Failed};
use lh_core::testing::Fixture;
use lh_core::{Tool, ToolContext};
use serde_json::{Value, json};

use super::{Site, call, kind, message};

fn write(path: &str) -> Value {
    json!({ "path": path, "content": "changed" })
}

fn edit(path: &str) -> Value {
    json!({ "path": path, "old": "kept", "new": "changed" })
}

#[tokio::test]
async fn an_invented_folder_before_a_real_file_is_denied_with_that_files_path() {
    let site = Site::new();
    site.put("src/stats.py", "kept");
    let error = site.call(EditFile::new(), edit("/path/to/src/stats.py")).await.unwrap_err();
    assert!(format!("{error:?}").contains("did you mean `src/stats.py`?"), "{error:?}");
}

#[tokio::test]
async fn every_path_that_leads_outside_is_denied() {
    let site = Site::new();
    site.put("../outside/file", "kept");
    site.put("../work-too/file", "kept");
    site.link("to-folder", "../outside");
    site.link("to-file", site.path("../outside/file"));
    site.link("dangling", "../outside/new");
    let absolute = site.top.path().join("outside/file");
    for path in [
        "../outside/file",
        "../work-too/file",
        "missing/../../outside/file",
        "to-folder/file",
        "to-folder/new/deep",
        "to-file",
        "dangling",
        absolute.to_str().unwrap(),
    ] {
        let kinds = [
            kind(site.call(ReadFile::new(), json!({ "path": path })).await),
            kind(site.call(WriteFile::new(), write(path)).await),
            kind(site.call(EditFile::new(), edit(path)).await),
            kind(site.call(Search::new(), json!({ "pattern": "kept", "path": path })).await),
        ];
        assert_eq!(kinds, [Denied; 4], "{path}");
    }
    let found = site.call(Search::new(), json!({ "pattern": "kept" })).await;
    assert_eq!(found.unwrap(), "[no matches]");
    assert_eq!(site.names("../outside"), ["file"]);
    assert_eq!(site.read("../outside/file"), "kept");
}

#[tokio::test]
async fn paths_and_links_that_stay_inside_work_and_links_stay_links() {
    let site = Site::new();
    site.link("relative", "src/file");
    site.link("absolute", site.path("src/file"));
    for path in ["relative", "absolute", "src/../src/file", site.path("src/file").to_str().unwrap()]
    {
        site.put("src/file", "kept");
        site.call(EditFile::new(), edit(path)).await.unwrap();
        assert_eq!(site.read("src/file"), "changed", "{path}");
    }
    assert!(site.path("relative").is_symlink() && site.path("absolute").is_symlink());
}

#[tokio::test]
async fn a_workspace_may_be_reached_through_a_link() {
    let site = Site::new();
    site.link("../alias", "work");
    let fixture = Fixture::new("goal").folder(site.top.path().join("alias"));
    call(&fixture, Role::Executor, WriteFile::new(), write("file")).await.unwrap();
    assert_eq!(site.read("file"), "changed");
}

#[tokio::test]
async fn a_loop_of_links_is_an_error() {
    let site = Site::new();
    site.link("a", "b");
    site.link("b", "a");
    assert_eq!(kind(site.call(ReadFile::new(), json!({ "path": "a" })).await), Failed);
}

#[tokio::test]
async fn a_given_folder_is_in_reach_and_its_neighbours_are_not() {
    let site = Site::new();
    let (tool, folders) = (WriteFile::new(), [site.path("../outside")]);
    let cx = ToolContext::new(site.fixture.call(Role::Executor)).with_writable(&folders);
    tool.call(write("../outside/new"), &cx).await.unwrap();
    assert_eq!(site.read("../outside/new"), "changed");
    for path in ["../new", "../outside/.git/config"] {
        assert_eq!(tool.call(write(path), &cx).await.unwrap_err().kind(), Denied);
    }
}

#[tokio::test]
async fn an_attachment_is_read_and_never_written_and_its_neighbours_are_out_of_reach() {
    let site = Site::new();
    site.put("../outside/given", "kept");
    site.put("../outside/other", "secret");
    let goal = lh_core::Goal::new("goal").attach(site.path("../outside/given"));
    let site = Site { fixture: Fixture::new(goal).folder(site.path("")), ..site };
    let read = |path| site.call(ReadFile::new(), json!({ "path": path }));
    assert_eq!(read("../outside/given").await.unwrap(), "kept");
    assert_eq!(kind(read("../outside/other").await), Denied);
    assert_eq!(kind(site.call(WriteFile::new(), write("../outside/given")).await), Denied);
}

#[tokio::test]
async fn a_git_folder_is_read_and_never_written() {
    let site = Site::new();
    site.put(".git/config", "kept");
    site.link("alias", ".git");
    for path in [".git/config", "alias/config", "nested/.git/config", "nested/.git", ".GIT/config"]
    {
        assert_eq!(kind(site.call(WriteFile::new(), write(path)).await), Denied, "{path}");
        assert_eq!(kind(site.call(EditFile::new(), edit(path)).await), Denied, "{path}");
    }
    assert_eq!(site.names("."), [".git", "alias"]);
    let read = site.call(ReadFile::new(), json!({ "path": ".git/config" })).await;
    assert_eq!(read.unwrap(), "kept");
    site.call(WriteFile::new(), write(".gitignore")).await.unwrap();
}

#[tokio::test]
async fn a_protected_path_is_not_written() {
    let site = Site::new();
    site.put("tests/kept", "kept");
    site.link("alias", "tests");
    let fixture =
        Fixture::new(lh_core::Goal::new("goal").protect("tests/**")).folder(site.path(""));
    for path in ["tests/kept", "tests/new", "alias/kept"] {
        assert_eq!(
            kind(call(&fixture, Role::Executor, WriteFile::new(), write(path)).await),
            Denied,
            "{path}"
        );
    }
    call(&fixture, Role::Executor, WriteFile::new(), write("other")).await.unwrap();
    assert_eq!(
        (site.names("tests"), site.read("tests/kept")),
        (vec!["kept".into()], "kept".into())
    );
}

#[tokio::test]
async fn only_an_executor_writes() {
    let site = Site::new();
    site.put("file", "kept");
    for role in [Role::Contract, Role::Planner, Role::Auditor, Role::Reply] {
        assert_eq!(kind(call(&site.fixture, role, WriteFile::new(), write("file")).await), Denied);
        assert_eq!(kind(call(&site.fixture, role, EditFile::new(), edit("file")).await), Denied);
    }
    assert_eq!(site.read("file"), "kept");
}

#[tokio::test]
async fn a_harness_without_a_workspace_says_so() {
    let answer = call(&Fixture::new("goal"), Role::Executor, WriteFile::new(), write("file")).await;
    assert_eq!(message(answer), "this harness has no workspace: give its builder one");
}
