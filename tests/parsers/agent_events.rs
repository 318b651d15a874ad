//! What agent CLIs print, played by a script from captures of the real programs.

use std::fs;

use longhorizon::cli::{Cli, CliAgent};
use longhorizon::local::Local;
use longhorizon::testing::Fixture;
use longhorizon::{Agent, Episode, Role};

use crate::damage::{alone, withstands};

const CAPTURES: &str = "../lh-backends/tests/backends/cli/known/captures";

#[test]
fn agent_events() {
    for &cli in Cli::ALL {
        alone(|runtime| {
            let (home, work) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
            let (program, events) = (home.path().join("program"), home.path().join("events"));
            let pipe = if cli == Cli::Dsh { ">&2; echo Done." } else { "" };
            fs::write(&program, format!("#!/bin/sh\ncat '{}' {pipe}\n", events.display())).unwrap();
            fs::set_permissions(&program, std::os::unix::fs::PermissionsExt::from_mode(0o755))
                .unwrap();
            let agent = CliAgent::new(cli).with_program(program);
            let variables = [("PATH", "/usr/bin:/bin"), ("HOME", home.path().to_str().unwrap())];
            let local = Local::new().with_variables(variables);

            withstands(
                64,
                fs::read(format!("{CAPTURES}/{cli}-shell-turn.jsonl")).unwrap(),
                |bytes| {
                    fs::write(&events, bytes).unwrap();
                    let fixture =
                        Fixture::new("goal").folder(work.path()).environment(local.clone());
                    let episode = Episode::new(fixture.call(Role::Executor), "", "Now.");
                    runtime.block_on(agent.run(&episode)).is_ok()
                },
            );
        });
    }
}
