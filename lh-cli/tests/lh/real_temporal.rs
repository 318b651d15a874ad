//! `lh worker` processes on real servers, which `scripts/test-real.sh temporal` starts.

use longhorizon::RunId;

use crate::project::*;
use crate::real_postgres::store;

/// Three steps that each add a line. The second one holds at its first try, half done.
const THREE_STEPS: &str = r#"
planner-[123]) work "Write line $LH_ROUND" "grep -qx $LH_ROUND lines" ;;
executor-2) if once hold; then echo half >> lines; hold; echo "A late claim."; else echo 2 >> lines; fi ;;
executor-*) echo "$LH_ROUND" >> lines; echo built > ignored.log ;;
"#;

struct Fleet {
    project: Project,
    flags: Vec<String>,
}

impl Fleet {
    fn new(arms: &str) -> Self {
        let temporal =
            std::env::var("LH_TEST_TEMPORAL").expect("run scripts/test-real.sh temporal");
        let flags =
            ["--store", &store(), "--temporal", &temporal, "--queue", RunId::random().as_str()]
                .map(String::from);
        let project = Project::new(arms);
        project.write(".gitignore", "*.log");
        project.write("lines", "0\n");
        Self { project, flags: flags.into() }
    }

    /// It shares no folder with any other.
    fn worker(&self, name: &str) -> Running {
        let mut command = self.project.command(&["worker", "--silence", "5s", "--work"]);
        command.arg(self.project.beside(name).join("work")).args(&self.flags);
        Running::of(command.env("LH_HOME", self.project.beside(name).join("state")))
    }

    fn flags(&self) -> Vec<&str> {
        self.flags.iter().map(String::as_str).collect()
    }

    fn log(&self) -> String {
        self.project.lh(&["log", "--json", "--store", &store()]).stdout
    }

    #[track_caller]
    fn assert_completed_once(&self, client: Running) {
        let ran = client.finish();
        ran.assert_ended("complete", 0).assert_says("Brought the work back");
        assert_eq!(ran.stderr.matches("A worker took the run").count(), 2, "{}", ran.stderr);
        assert_eq!(self.project.read("lines").unwrap(), "0\n1\n2\n3\n");
        assert_eq!(self.project.read("ignored.log"), None);
        assert_eq!(
            self.project.calls("executor"),
            ["executor-1", "executor-2", "executor-2", "executor-3"]
        );
        // Guarantee 5: the step that had started was checked before it was tried again.
        let after_move = ran.stderr.rsplit("A worker took the run").next().unwrap();
        assert!(
            after_move.find("] checks").unwrap() < after_move.find("round 2: executor").unwrap()
        );
    }
}

#[test]
#[ignore = "needs servers"]
fn when_a_worker_is_killed_mid_step_another_rebuilds_the_workspace_and_completes() {
    let fleet = Fleet::new(THREE_STEPS);
    let first = fleet.worker("first");
    let client = fleet.project.run_until("holding", &fleet.flags());
    let _second = fleet.worker("second");
    first.kill();
    std::fs::remove_dir_all(fleet.project.beside("first/work")).unwrap();
    fleet.assert_completed_once(client);
}

#[test]
#[ignore = "needs servers"]
fn a_frozen_worker_that_wakes_up_cannot_write() {
    let late = r#"executor-3) echo 3 >> lines; touch "$NOTES/third"; until [ -e "$NOTES/go" ]; do sleep 0.05; done ;;"#;
    let fleet = Fleet::new(&format!("{late}{THREE_STEPS}"));
    let (project, first) = (&fleet.project, fleet.worker("first"));
    let client = project.run_until("holding", &fleet.flags());
    first.freeze();
    let _second = fleet.worker("second");
    // Its executor is not frozen, so the result is there for it when it wakes.
    project.release();
    wait_until("the second worker's last step", || project.note("third").is_some());
    let before = fleet.log().lines().filter(|line| line.contains("executed")).count();

    first.thaw();
    first.press_ctrl_c();
    assert_eq!(first.finish().code, Some(0));
    assert_eq!(fleet.log().lines().filter(|line| line.contains("executed")).count(), before);
    std::fs::write(project.beside("notes/go"), "").unwrap();
    fleet.assert_completed_once(client);
    assert!(before > 0 && !fleet.log().contains("A late claim"));
}

#[test]
#[ignore = "needs servers"]
fn a_detached_run_asks_is_answered_and_brings_its_work_back() {
    let fleet = Fleet::new(
        r#"planner-1) if once ask; then echo '{"action":"ask","question":"Which colour?"}'; else work "Paint"; fi ;;
        executor-1) echo blue > paint ;;"#,
    );
    let (project, flags) = (&fleet.project, fleet.flags());
    assert_eq!(project.run(&[&flags[..], &["--detach"]].concat()).code, Some(0));
    assert_eq!(project.calls(""), [""; 0], "the client calls no role");
    let _worker = fleet.worker("only");
    wait_until("the question", || fleet.log().contains("\"waiting\""));

    project.resume(&flags).assert_ended("waiting", 4).assert_says("Which colour?");
    project.resume(&[&flags[..], &["--message", "Blue"]].concat()).assert_ended("complete", 0);
    assert_eq!(project.read("paint").unwrap(), "blue\n");
}

#[test]
#[ignore = "needs servers"]
fn lh_answer_reaches_a_run_whose_worker_has_left() {
    let fleet = Fleet::new(
        r#"planner-1) if once ask; then echo '{"action":"ask","question":"Which colour?"}'; else work "Paint"; fi ;;
        executor-1) echo blue > paint ;;"#,
    );
    let first = fleet.worker("first");
    fleet
        .project
        .run(&fleet.flags())
        .assert_ended("waiting", 4)
        .assert_says(&fleet.flags[2..].join(" "));
    first.press_ctrl_c();
    first.finish();
    assert_contains(
        &fleet.project.lh(&["answer", "Blue", "--store", &store()]).stdout,
        "The next worker",
    );
    let _second = fleet.worker("second");
    wait_until("the end", || fleet.log().contains("\"complete\""));
}

#[test]
#[ignore = "needs servers"]
fn a_queued_run_can_be_stopped_and_moved_to_another_queue() {
    let fleet = Fleet::new(r#"planner-1) work "Paint" ;; executor-1) echo blue > paint ;;"#);
    let (project, flags) = (&fleet.project, fleet.flags());
    let deserted = [&flags[..4], &["--queue", "deserted", "--detach"]].concat();
    assert_eq!(project.run(&[&flags[..], &["--detach"]].concat()).code, Some(0));
    assert_contains(&project.lh(&["stop", "--store", &store()]).stdout, "The next worker");
    let _worker = fleet.worker("only");
    wait_until("the stop", || fleet.log().contains("\"ended\""));
    assert_eq!(project.calls(""), [""; 0]);

    wait_until("the worker to let go", || project.resume(&deserted).code == Some(0));
    project.resume(&flags).assert_ended("complete", 0);
}

#[test]
#[ignore = "needs servers"]
fn work_that_comes_back_names_the_edits_that_it_meets() {
    let fleet = Fleet::new(
        r#"planner-1) work "Write" ;; executor-1) : > .gitignore; echo theirs | tee lines same own.log ;;"#,
    );
    let (project, store) = (&fleet.project, store());
    project.write("own.log", "mine");
    assert_eq!(project.run(&[&fleet.flags()[..], &["--detach"]].concat()).code, Some(0));
    for (name, text) in [("lines", "mine"), ("same", "theirs\n"), ("other", "mine")] {
        project.write(name, text);
    }
    let _worker = fleet.worker("only");
    wait_until("the end", || fleet.log().contains("\"complete\""));
    let restore = |args: &[&str]| project.lh(&[&["restore", "--store", &store], args].concat());
    let mut ran = None;
    wait_until("the worker to let go", || ran.insert(restore(&["--round", "0"])).code == Some(0));

    let ran = ran.unwrap();
    ran.assert_says("It replaced changes made here meanwhile: lines (modified).")
        .assert_says("not verified with these changes, which stay: other (added).")
        .assert_says("Not brought back: own.log");
    assert_eq!(restore(&["--undo"]).code, Some(0));
    assert_eq!(project.read("lines").unwrap(), "theirs\n");
    let saved = ran.stderr.split("--snapshot ").nth(1).unwrap().split(' ').next().unwrap();
    assert_eq!(restore(&["--snapshot", saved, "--path", "lines"]).code, Some(0));
    assert_eq!(["lines", "other", "own.log"].map(|it| project.read(it).unwrap()), ["mine"; 3]);
}

#[test]
#[ignore = "needs servers"]
fn a_missing_store_or_server_is_refused_before_a_run_is_made() {
    let (project, store) = (Project::new(""), store());
    let closed =
        std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    project.run(&["--temporal", &closed]).assert_refused("add --store");
    let ran = project.run(&["--temporal", &closed, "--store", &store]);
    ran.assert_says("cannot be reached").assert_never_says("test-password");
    project.resume(&["--store", &store]).assert_refused("there is no run in");
}
