//! Starting, finding, resuming, forking and bisecting runs, as a host does.

use std::fs;
use std::path::Path;

use longhorizon::runs::{self, Bisect, BisectProgress, Bisection, NewRun, Resumption};
use longhorizon::{ErrorKind, Gc, Home, Notice, Preset, Report, Role, Settings, Status};
use tempfile::{TempDir, tempdir};

/// Each round adds its number to a file, and the third is enough.
fn counting(max_rounds: u32) -> Settings {
    let mut settings = Settings::new("command:echo $LH_ROUND >> count".parse().unwrap());
    settings.preset = Preset::Retry;
    settings.check.push("grep -qx 3 count".to_owned());
    settings.max_rounds = Some(max_rounds);
    settings
}

fn new_home() -> (TempDir, Home) {
    let state = tempdir().unwrap();
    let home = Home::at(&state).unwrap();
    (state, home)
}

async fn count(max_rounds: u32, folder: &Path, home: &Home) -> Report {
    let new = NewRun::prepare("Count", counting(max_rounds), folder, home).await.unwrap();
    new.start().await.unwrap().finish().await.unwrap()
}

#[tokio::test]
async fn runs_are_found_by_the_start_of_their_id_or_by_their_folder() {
    let (_state, home) = new_home();
    let [here, there, unused] = [(); 3].map(|()| tempdir().unwrap());
    let mut newest_first = Vec::new();
    for folder in [&here, &here, &there] {
        newest_first.insert(0, count(1, folder.path(), &home).await.run().clone());
    }
    let store = home.store().await.unwrap();
    let ids =
        |all: Vec<longhorizon::RunEntry>| Vec::from_iter(all.iter().map(|it| it.run().clone()));

    assert_eq!(ids(runs::list(&store).await.unwrap()), newest_first);
    assert_eq!(ids(runs::list_in(&store, &here).await.unwrap()), newest_first[1..]);
    assert_eq!(runs::latest_in(&store, &here).await.unwrap(), newest_first[1]);
    assert_eq!(runs::latest_in(&store, &unused).await.unwrap_err().kind(), ErrorKind::NotFound);

    let oldest = &newest_first[2];
    let prefix = &oldest.as_str()[..oldest.as_str().len() - 1];
    assert_eq!(runs::find(&store, prefix).await.unwrap(), *oldest);
    assert_eq!(runs::find(&store, "unknown").await.unwrap_err().kind(), ErrorKind::NotFound);
    assert!(!runs::awaits_worker(&store, oldest).await.unwrap());

    let gc = Gc::named(&store, [prefix]).await.unwrap();
    assert_eq!(home.gc(&gc).await.unwrap().runs(), std::slice::from_ref(oldest));
}

#[tokio::test]
async fn a_run_is_resumed_from_its_stored_settings_with_a_higher_budget() {
    let (_state, home) = new_home();
    let work = tempdir().unwrap();
    let first = count(1, work.path(), &home).await;
    assert_eq!(first.status(), Status::Exhausted);

    let same = Resumption::prepare(&home, first.run(), |budget| budget).await.unwrap();
    let same = same.with_message("Go on");
    assert!(!same.changes_terms());
    assert!(same.with_check("true").changes_terms());

    let more = Resumption::prepare(&home, first.run(), |it| it.with_rounds(5)).await.unwrap();
    assert!(more.changes_terms());
    let report = more.start().await.unwrap().finish().await.unwrap();
    assert_eq!((report.status(), report.rounds()), (Status::Complete, 3));
}

#[tokio::test]
async fn bisect_names_the_round_that_broke_a_check_and_a_fork_starts_before_it() {
    let (_state, home) = new_home();
    let work = tempdir().unwrap();
    let report = count(5, work.path(), &home).await;
    let mut checked = Vec::new();
    let mut bisect = async |check: &str| {
        let note = |progress: BisectProgress<'_>| {
            if let BisectProgress::Checked { milestone, .. } = progress {
                checked.push(milestone.round());
            }
        };
        Bisect::new(check).unwrap().run(&home, report.run(), note).await.unwrap()
    };

    let Bisection::Broke(breakage) = bisect("! grep -x 2 count").await else { panic!() };
    assert_eq!(breakage.milestone().round(), 2);
    assert_eq!(breakage.changes()[0].path(), Path::new("count"));
    assert_eq!(breakage.output().stdout().trim(), "2");
    assert!(matches!(bisect("true").await, Bisection::StillPasses));
    assert!(matches!(bisect("false").await, Bisection::NeverPassed));
    assert_eq!(checked[..4], [3, 0, 1, 2]);
    assert!(Bisect::new(" ").is_err());

    let parent = tempdir().unwrap();
    let into = parent.path().join("fork");
    assert!(runs::fork(&home, report.run(), 9, Some(&into)).await.is_err());
    assert!(!into.exists());
    runs::fork(&home, report.run(), 1, Some(&into)).await.unwrap();
    assert_eq!(fs::read_to_string(into.join("count")).unwrap(), "1\n");
    assert_eq!(fs::read_to_string(work.path().join("count")).unwrap(), "1\n2\n3\n");
}

#[tokio::test]
async fn doubtful_settings_come_back_as_warnings_before_anything_is_recorded() {
    let (_state, home) = new_home();
    let work = tempdir().unwrap();
    fs::write(work.path().join("real"), "").unwrap();
    std::os::unix::fs::symlink("real", work.path().join("link")).unwrap();
    let mut settings = counting(1);
    settings.protect = vec!["misspelt".to_owned(), "/link".to_owned()];
    settings.planner = settings.agent.clone();
    settings.agents.insert("command:other".parse().unwrap(), Default::default());

    let warnings = NewRun::prepare("Count", settings, &work, &home).await.unwrap().warnings();
    assert!(
        matches!(
            &warnings[..],
            [
                Notice::UnusedAgentSettings { .. },
                Notice::UnusedRole { role: Role::Planner, .. },
                Notice::IdleGlob(glob),
                Notice::UnprotectedTarget { target, .. },
            ] if glob == "misspelt" && target == Path::new("real")
        ),
        "{warnings:?}"
    );
    assert!(warnings.iter().all(|it| it.is_warning() && !it.to_string().contains("--")));
    assert_eq!(runs::list(&home.store().await.unwrap()).await.unwrap(), []);
}

#[tokio::test]
async fn the_latest_run_of_a_folder_is_found_however_many_came_after_it() {
    let state = tempfile::tempdir().unwrap();
    let home = Home::at(state.path()).unwrap();
    let folders = [(); 3].map(|()| tempfile::tempdir().unwrap());
    let run_in = async |folder: &tempfile::TempDir| {
        let agent = longhorizon::testing::ScriptedAgent::new(|_| Ok("done".to_owned()));
        let local = longhorizon::local::Local::new();
        let builder = home.equip(longhorizon::Preset::Direct.builder(agent), folder, local).await;
        builder.unwrap().build().run("Do it").await.unwrap().run().clone()
    };
    run_in(&folders[0]).await;
    let wanted = run_in(&folders[0]).await;
    let mut newest = wanted.clone();
    for _ in 0..20 {
        newest = run_in(&folders[1]).await;
    }
    let store = home.store().await.unwrap();
    assert_eq!(runs::latest_in(&store, &folders[0]).await.unwrap(), wanted);
    assert_eq!(runs::latest_in(&store, &folders[1]).await.unwrap(), newest);
    assert!(runs::latest_in(&store, &folders[2]).await.is_err());
    assert_eq!(runs::find(&store, &wanted.as_str()[..11]).await.unwrap(), wanted);
}
