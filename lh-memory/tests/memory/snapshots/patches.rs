//! Unified diffs.

use lh_core::Workspace;

use super::project::Project;

async fn patch_of(project: &Project, max_bytes: usize, edit: impl FnOnce()) -> String {
    let start = project.save().await;
    edit();
    project.workspace.patch(&start, &project.save().await, max_bytes).await.unwrap()
}

#[tokio::test]
async fn a_patch_shows_text_and_names_everything_else() {
    let project = Project::with(&[("binary", "\0a"), ("run", ""), ("text", "one\ntwo\n")]).await;
    project.chmod("run", 0o644);
    let patch = patch_of(&project, usize::MAX, || {
        project.write("binary", "\0b");
        project.link("odd\nname", "target");
        project.chmod("run", 0o755);
        project.write("text", b"one\ncaf\xe9\n");
    });
    let expected = [
        "--- a/binary\n+++ b/binary\n[binary file]\n",
        "--- /dev/null\n+++ \"b/odd\\nname\"\n[link]\n",
        "@@ -0,0 +1 @@\n+target\n\\ No newline at end of file\n",
        "--- a/run\n+++ b/run\n[file 644 became file 755]\n",
        "--- a/text\n+++ b/text\n@@ -1,2 +1,2 @@\n one\n-two\n+caf\\xe9\n",
    ];
    assert_eq!(patch.await, expected.concat());
}

#[tokio::test]
async fn a_diff_does_not_depend_on_the_one_before_it() {
    let project = Project::with(&[]).await;
    let mut snapshots = vec![project.save().await];
    for name in ["a", "b"] {
        project.write(name, "");
        snapshots.push(project.save().await);
    }
    for (from, to) in [(0, 1), (0, 1), (1, 0), (2, 0), (2, 1), (0, 1), (0, 2), (2, 2)] {
        let (from, to) = (&snapshots[from], &snapshots[to]);
        let stored = project.snapshots().diff(from, to).await.unwrap();
        assert_eq!(stored.is_empty(), from == to);
        assert_eq!(project.workspace.diff(from, to).await.unwrap(), stored);
    }
}

#[tokio::test]
async fn huge_changes_do_not_crowd_out_a_small_one() {
    let project = Project::with(&[]).await;
    let patch = patch_of(&project, 2000, || {
        project.write("a", "many lines\n".repeat(10_000));
        project.write("b", "é".repeat(50_000));
        project.write("z", "the small change\n");
    })
    .await;
    assert!((1800..=2000).contains(&patch.len()), "{}", patch.len());
    assert_eq!(patch.matches("more bytes cut").count(), 2);
    assert!(patch.contains("+many lines\n") && patch.contains("+éé"), "{patch}");
    assert!(patch.ends_with("+the small change\n"), "{patch}");
}

#[tokio::test]
async fn paths_that_do_not_fit_are_counted() {
    let project = Project::with(&[]).await;
    let edit = || (0..300).for_each(|number| project.write(number.to_string(), "line\n"));
    let patch = patch_of(&project, 1000, edit).await;
    let hidden = 300 - patch.matches("+++ ").count();
    assert!(patch.len() <= 1000 && patch.contains("+line\n"), "{patch}");
    assert!(patch.ends_with(&format!("[… {hidden} more changed paths are not shown …]\n")));
}
