use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;

#[tokio::test]
async fn creates_its_folders_and_files_private_to_the_owner() {
    let scene = Scene::new();
    let store = SqliteStore::open(scene.folder.path().join("a/b/runs.db")).await.unwrap();
    begin(&store, "run", 1).await;
    for path in ["a", "a/b", "a/b/runs.db", "a/b/runs.db-wal", "a/b/runs.db-locks"] {
        let mode = fs::metadata(scene.folder.path().join(path)).unwrap().permissions().mode();
        assert_eq!(mode & 0o077, 0, "{path}");
    }
}

async fn assert_refused_untouched(scene: &Scene, kind: ErrorKind, words: &str) {
    let before = fs::read(&scene.path).unwrap();
    assert_fails(SqliteStore::open(&scene.path).await, kind, words);
    assert!(fs::read(&scene.path).unwrap() == before, "the file changed");
}

#[tokio::test]
async fn a_file_that_is_no_database_is_refused_untouched() {
    for text in ["\n".to_owned(), "notes".to_owned(), "notes\n".repeat(2000)] {
        let scene = Scene::new();
        fs::write(&scene.path, text).unwrap();
        assert_refused_untouched(&scene, ErrorKind::Invalid, "runs.db is not a SQLite").await;
    }
}

#[tokio::test]
async fn another_programs_database_is_refused_untouched() {
    let logged = "PRAGMA journal_mode = WAL; CREATE TABLE t (x)";
    for sql in ["CREATE TABLE t (x)", "PRAGMA application_id = 7", logged] {
        let scene = Scene::new();
        scene.edit(sql);
        assert_refused_untouched(&scene, ErrorKind::Invalid, "another program's").await;
    }
}

#[tokio::test]
async fn a_newer_store_is_refused_untouched() {
    let scene = Scene::new();
    let _keeps_the_log_open = scene.open().await;
    scene.edit("PRAGMA user_version = 2");
    assert_refused_untouched(&scene, ErrorKind::Corrupt, "has format 2").await;
}

#[tokio::test]
async fn a_path_that_cannot_be_a_file_is_named() {
    let scene = Scene::new();
    assert_fails(SqliteStore::open(scene.folder.path()).await, ErrorKind::Invalid, "not a SQLite");
    fs::write(&scene.path, "").unwrap();
    let below_a_file = SqliteStore::open(scene.path.join("inner.db")).await;
    assert_fails(below_a_file, ErrorKind::Invalid, "inner.db cannot be opened");
}

#[tokio::test]
async fn a_store_reached_by_a_link_shares_its_leases() {
    let scene = Scene::new();
    let _held = begin(&scene.open().await, "run", 1).await;
    let link = scene.folder.path().join("link.db");
    symlink(&scene.path, &link).unwrap();
    let linked = SqliteStore::open(link).await.unwrap();
    assert_fails(linked.acquire(&id("run")).await, ErrorKind::Busy, "already running");
}
