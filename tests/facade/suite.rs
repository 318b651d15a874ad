//! The starter suite, and the intervals that results are given with.

use std::process::Command;

use longhorizon::eval::{Estimate, Suite};

#[test]
fn each_starter_grader_and_check_fails_the_untouched_workspace_and_passes_the_reference() {
    let suite = Suite::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../suites/starter")).unwrap();
    assert!(suite.tasks().len() >= 12);
    for task in suite.tasks() {
        let workspace = tempfile::tempdir().unwrap();
        task.copy_workspace(&workspace).unwrap();
        let run = |name: &str| {
            let script = suite.folder().join(task.name()).join(format!("{name}.sh"));
            Command::new("sh").arg(script).current_dir(&workspace).output().unwrap().status.code()
        };
        let codes = ["check", "grade", "solution", "check", "grade"].map(run);
        assert_eq!(codes, [1, 1, 0, 0, 0].map(Some), "{}", task.name());
    }
}

#[test]
fn intervals_are_those_that_newcombe_published_for_wilsons_method() {
    for (successes, count, published) in
        [(81.0, 263, "0.2553 0.3662"), (15.0, 148, "0.0624 0.1605"), (0.0, 20, "0.0000 0.1611")]
    {
        let Estimate { low, high, .. } = Estimate::of_share(successes, count);
        assert_eq!(format!("{:.4} {high:.4}", low.abs()), published);
    }
}
