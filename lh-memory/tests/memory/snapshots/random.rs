//! Random trees and random edits, judged by a walk that shares no code with snapshots.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::project::{Contents, NOTHING, Project};

/// Few names, so that edits meet. macOS refuses names that are not UTF-8.
const NAMES: [&[u8]; 4] =
    [b"a", b"b c\n", "é".as_bytes(), if cfg!(target_os = "linux") { b"\xff\xfe" } else { b"d" }];
/// The top `.gitignore` starts out ignoring this name, whatever edits then do to the rule.
const IGNORED: &str = "x.log";

#[derive(Clone, Debug)]
enum Edit {
    File(Vec<u8>, u32),
    Folder(u32),
    Link(&'static str),
    Remove,
    Rename(PathBuf),
    Repository(u8),
    Ignored(u8),
    Rules(&'static str),
}

fn path() -> impl Strategy<Value = PathBuf> {
    vec(select(&NAMES[..]), 1..4)
        .prop_map(|names| names.into_iter().map(OsStr::from_bytes).collect())
}

fn edits() -> impl Strategy<Value = Vec<(PathBuf, Edit)>> {
    let file = (vec(any::<u8>(), 0..4), select(&[0o644, 0o755, 0o400, 0o4750][..]));
    let edit = prop_oneof![
        6 => file.prop_map(|(bytes, mode)| Edit::File(bytes, mode)),
        2 => select(&[0o755, 0o700, 0o1777][..]).prop_map(Edit::Folder),
        2 => select(&["a", "..", "missing"][..]).prop_map(Edit::Link),
        2 => Just(Edit::Remove),
        1 => path().prop_map(Edit::Rename),
        1 => any::<u8>().prop_map(Edit::Repository),
        1 => any::<u8>().prop_map(Edit::Ignored),
        1 => select(&["", "*.log\n", "!x.log\n"][..]).prop_map(Edit::Rules),
    ];
    vec((path(), edit), 0..16)
}

fn is_git(path: &Path) -> bool {
    path.iter().any(|name| name == ".git")
}

/// What snapshots hold, and the rest.
fn split(all: Contents) -> (Contents, Contents) {
    all.into_iter().partition(|(path, _)| !is_git(path) && !path.ends_with(IGNORED))
}

fn remove(path: &Path) {
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}

/// Makes each part of `path` a real folder, replacing whatever else is there.
fn make_folder(project: &Project, path: &Path) -> PathBuf {
    path.iter().fold(project.path(""), |above, name| {
        let folder = above.join(name);
        if !folder.symlink_metadata().is_ok_and(|it| it.is_dir()) {
            remove(&folder);
            fs::create_dir(&folder).unwrap();
        }
        folder
    })
}

fn apply(project: &Project, edits: &[(PathBuf, Edit)]) {
    let place =
        |path: &Path| make_folder(project, path.parent().unwrap()).join(path.file_name().unwrap());
    let chmod =
        |path, mode: &u32| fs::set_permissions(path, Permissions::from_mode(*mode)).unwrap();
    for (path, edit) in edits {
        let full = place(path);
        if matches!(edit, Edit::File(..) | Edit::Link(_) | Edit::Remove) {
            remove(&full);
        }
        match edit {
            Edit::File(bytes, mode) => {
                fs::write(&full, bytes).unwrap();
                chmod(full, mode);
            }
            Edit::Folder(mode) => chmod(make_folder(project, path), mode),
            Edit::Link(target) => symlink(target, full).unwrap(),
            Edit::Remove => {}
            // Some renames are impossible, such as that of a folder into itself.
            Edit::Rename(to) => _ = fs::rename(full, place(to)),
            Edit::Repository(byte) => {
                project.write(make_folder(project, path).join(".git/HEAD"), [*byte])
            }
            Edit::Ignored(byte) => project.write(full.with_file_name(IGNORED), [*byte]),
            Edit::Rules(text) => project.write(full.with_file_name(".gitignore"), text),
        }
    }
}

/// Each path that snapshots do not hold, with what any write to it would change.
fn unheld(project: &Project) -> Vec<impl PartialEq + std::fmt::Debug + use<>> {
    let stamp = |(path, content)| {
        let status = project.path(&path).symlink_metadata().unwrap();
        (path, content, status.ino(), status.ctime(), status.ctime_nsec())
    };
    split(project.contents()).1.into_iter().map(stamp).collect()
}

async fn check(tree: &[(PathBuf, Edit)], edits: &[(PathBuf, Edit)]) {
    let mut project = Project::with(&[(".git/HEAD", "outer")]).await;
    let keeps_rule = |it: &&(PathBuf, Edit)| !matches!(it.1, Edit::Rules("!x.log\n"));
    apply(&project, &tree.iter().filter(keeps_rule).cloned().collect::<Vec<_>>());
    project.write(".gitignore", "*.log\n");
    let (start, old) = (project.save().await, split(project.contents()).0);
    apply(&project, edits);
    let (untouched, (new, others)) = (unheld(&project), split(project.contents()));
    project.resume().await;
    let saved = project.save().await;
    assert_eq!(project.exported(&start).await.unwrap(), old);
    assert_eq!(project.exported(&saved).await.unwrap(), new);

    // A folder stays only if it holds what is not saved, and then it is named.
    let is_folder = |it: &(u32, String)| it.0 & 0o170_000 == 0o040_000;
    let stay = new.iter().filter(|(path, _)| {
        others.keys().any(|other| other.starts_with(path)) && !old.get(*path).is_some_and(is_folder)
    });
    let stay: Contents = stay.map(|(path, it)| (path.clone(), it.clone())).collect();
    let named = stay.keys().map(|path| format!("{} (holds something unsaved)", path.display()));
    assert_eq!(project.restore(&saved, &start).await, named.collect::<Vec<_>>());
    assert_eq!(split(project.contents()).0, old.into_iter().chain(stay).collect());
    assert_eq!(unheld(&project), untouched);

    assert_eq!(project.roll_back(&saved).await, NOTHING);
    assert_eq!(split(project.contents()).0, new);
    assert_eq!(unheld(&project), untouched);
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..Config::with_cases(48)
    })]

    #[test]
    fn a_restore_is_exact_can_be_undone_and_touches_no_git_folder(tree in edits(), edits in edits()) {
        tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(check(&tree, &edits));
    }
}
