//! Snapshots with so many small files that they are packed.

use std::fs;
use std::path::PathBuf;

use lh_core::{ErrorKind, Tenancy};

use super::project::{NOTHING, Project, contents, run};

const FILES: usize = 600;

fn write_many(project: &Project, folder: &str) {
    for number in 0..FILES {
        let path = format!("{folder}/{}/{number}", number % 20);
        project.write(path, format!("file {number} of {folder}\n"));
    }
}

fn packs(project: &Project) -> Vec<PathBuf> {
    let files = fs::read_dir(project.store().join("packs")).unwrap();
    files.map(|file| file.unwrap().path()).collect()
}

fn object_files(project: &Project) -> usize {
    let is_file = |(mode, _): &&(u32, _)| mode & 0o170000 != 0o040000;
    contents(&project.store().join("objects")).values().filter(is_file).count()
}

async fn collect(project: &Project, name: &str) -> u64 {
    project.snapshots().collector().await.unwrap().collect(&[run(name)]).await.unwrap()
}

#[tokio::test]
async fn many_small_files_share_a_pack_and_come_back_whole() {
    let mut project = Project::with(&[("first", "1")]).await;
    project.save().await;
    let format = project.store().join("format");
    assert_eq!(fs::read_to_string(&format).unwrap(), "longhorizon snapshots 1\n");

    write_many(&project, "src");
    project.write("src/empty", "");
    project.write("src/large", "large ".repeat(50_000));
    let before = project.contents();
    let start = project.save().await;
    assert_eq!(packs(&project).len(), 1);
    assert!(object_files(&project) < FILES / 4);
    assert_eq!(fs::read_to_string(&format).unwrap(), "longhorizon snapshots 2\n");

    project.resume().await;
    project.remove("src");
    let emptied = project.save().await;
    let patch = project.snapshots().patch(&start, &emptied, 1 << 20).await.unwrap();
    assert_eq!(patch.matches("\n-file ").count(), FILES);
    assert_eq!(project.restore(&emptied, &start).await, NOTHING);
    assert_eq!(project.contents(), before);

    // The restore has made every stamp useless, and still nothing is stored twice.
    let stored = (packs(&project), object_files(&project));
    assert_eq!(project.save().await, start);
    assert_eq!((packs(&project), object_files(&project)), stored);
}

#[tokio::test]
async fn a_packed_folder_can_become_the_whole_workspace() {
    let project = Project::with(&[]).await;
    write_many(&project, "src");
    project.save().await;
    for group in 0..20 {
        let group = group.to_string();
        fs::rename(project.path("src").join(&group), project.path(group)).unwrap();
    }
    project.remove("src");
    assert_eq!(project.exported(&project.save().await).await.unwrap(), project.contents());
}

#[tokio::test]
async fn a_sweep_takes_garbage_out_of_a_pack_and_a_live_run_stores_it_again() {
    let mut project = Project::with(&[]).await;
    write_many(&project, "kept");
    write_many(&project, "dropped");
    project.save().await;
    let [old] = &packs(&project)[..] else { panic!("there is one pack") };

    project.reopen(Tenancy::new(&run("second"), &[])).await;
    project.remove("dropped");
    let before = project.contents();
    let kept = project.save().await;
    // This process now knows the old pack, which another store's sweep replaces.
    let reader = project.snapshots();
    reader.export(&kept, project.top.path().join("early")).await.unwrap();
    assert!(collect(&project, "first").await > 10_000);
    let [new] = &packs(&project)[..] else { panic!("there is one pack") };
    assert_ne!(new, old);
    assert!(!String::from_utf8_lossy(&fs::read(new).unwrap()).contains("of dropped"));
    reader.export(&kept, project.top.path().join("late")).await.unwrap();
    assert_eq!(contents(&project.top.path().join("late")), before);

    write_many(&project, "dropped");
    assert_eq!(project.exported(&project.save().await).await.unwrap(), project.contents());
    project.guard = None;
    collect(&project, "second").await;
    assert_eq!((packs(&project).len(), object_files(&project)), (0, 0));
}

#[tokio::test]
async fn a_damaged_pack_is_reported_and_a_restore_from_it_changes_nothing() {
    let damages: [fn(&mut Vec<u8>); 4] = [
        |bytes| bytes[3] ^= 1,
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| bytes.clear(),
        |bytes| {
            let table = bytes.len() - 8 - 1024;
            bytes[table - 400..table + 1024].fill(0xff);
        },
    ];
    for damage in damages {
        let project = Project::with(&[]).await;
        write_many(&project, "src");
        let start = project.save().await;
        project.remove("src");
        let emptied = project.save().await;
        let pack = &packs(&project)[0];
        let mut bytes = fs::read(pack).unwrap();
        damage(&mut bytes);
        fs::write(pack, bytes).unwrap();

        let request = lh_core::RestoreRequest::new(&emptied, &start);
        let error = lh_core::Workspace::restore(&project.workspace, &request).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Corrupt, "{error}");
        assert!(project.contents().is_empty());
    }
}
