//! Snapshots that move between machines through a store's blobs.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use lh_core::*;
use lh_memory::snapshots::Directory;

#[tokio::test]
async fn another_machine_rebuilds_what_a_snapshot_held_and_goes_on_holding_it() {
    let (root, shared, run) = (tempfile::tempdir().unwrap(), MemoryStore::new(), RunId::random());
    let machine = |name: &str| {
        let folder = root.path().join(name);
        fs::create_dir(&folder).unwrap();
        Directory::open(&folder, folder.with_extension("snapshots"))
            .unwrap()
            .with_shared(shared.clone())
    };
    let (first, second, tenancy) = (machine("first"), machine("second"), Tenancy::new(&run, &[]));
    let _guards = (first.acquire(&tenancy).await.unwrap(), second.acquire(&tenancy).await.unwrap());
    let path = |name| first.root().join(name);
    fs::create_dir_all(path("src/empty")).unwrap();
    fs::write(path("src/held.log"), "held before it was ignored").unwrap();
    fs::set_permissions(path("src/held.log"), fs::Permissions::from_mode(0o751)).unwrap();
    symlink("src/held.log", path("link")).unwrap();
    let start = [first.snapshot(&ScanRequest::default()).await.unwrap().snapshot().clone()];
    fs::write(path(".gitignore"), "*.log").unwrap();
    fs::write(path("ignored.log"), "stays behind").unwrap();
    let request = ScanRequest::default().needing(&start);
    let latest = first.snapshot(&request).await.unwrap().snapshot().clone();

    let empty = second.snapshot(&request).await.unwrap();
    assert_eq!(
        second.restore(&RestoreRequest::new(empty.snapshot(), &latest)).await,
        Ok(Vec::new())
    );
    assert_eq!(second.snapshot(&request).await.unwrap().snapshot(), &latest);
    assert_eq!(
        fs::read_to_string(second.root().join("link")).unwrap(),
        "held before it was ignored"
    );
    assert!(!second.root().join("ignored.log").exists());
}
