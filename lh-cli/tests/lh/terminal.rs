//! `lh` under a real pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Command;
use std::sync::{Arc, Mutex};

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::project::*;

const ASKING: &str = r#"planner-1) if once ask; then printf '%s' '{"action":"ask","question":"Which \u001b[2Jcolour?"}'
    else echo '{"action":"work","steps":[{"instruction":"Paint","irreversible":"paint dries"}]}'; fi ;;"#;
const PROMPT: &str = "Your answer";

struct Terminal {
    keyboard: File,
    screen: Arc<Mutex<Vec<u8>>>,
    running: Running,
}

impl Terminal {
    fn run(mut command: Command) -> Self {
        #[cfg(target_os = "linux")]
        let master =
            openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        // Other systems have no such flag, so it is set a moment later.
        #[cfg(not(target_os = "linux"))]
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        let name = ptsname(&master, Vec::new()).unwrap().into_string().unwrap();
        let open = || File::options().read(true).write(true).open(&name).unwrap();
        let running = Running::of(command.stdin(open()).stderr(open()));
        let (keyboard, screen) = (File::from(master), Arc::<Mutex<Vec<u8>>>::default());
        let (mut output, shown) = (keyboard.try_clone().unwrap(), screen.clone());
        std::thread::spawn(move || {
            let mut piece = [0; 4096];
            while let Ok(read @ 1..) = output.read(&mut piece) {
                shown.lock().unwrap().extend(&piece[..read]);
            }
        });
        Self { keyboard, screen, running }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.screen.lock().unwrap()).into_owned()
    }

    fn wait_for(&self, text: &str, times: usize) {
        wait_until(text, || self.text().matches(text).count() >= times);
    }

    fn type_line(&mut self, line: &str) {
        writeln!(self.keyboard, "{line}").unwrap();
    }
}

#[test]
fn questions_and_approvals_are_asked_in_place_in_colour_without_an_agents_escapes() {
    let project = Project::new(ASKING);
    let mut terminal = Terminal::run(project.run_command("Paint it", &[]));
    terminal.wait_for(PROMPT, 1);
    terminal.type_line("蓝色\nyes");
    terminal.wait_for(PROMPT, 2);
    assert!(project.calls("executor").is_empty(), "what was typed ahead approved the step");
    terminal.type_line("yes");
    terminal.wait_for("\x1b[32mcomplete: ", 1);
    let screen = terminal.text();
    terminal.running.finish().assert_ended("complete", 0);
    assert!(
        screen.contains("% of the budget")
            && screen.contains("paint dries")
            && !screen.contains("\x1b[2J")
    );
    assert_contains(&project.prompt("executor-1"), "Answer: 蓝色");
}

#[test]
fn a_question_can_be_answered_from_elsewhere_or_left_for_later_and_colour_can_be_off() {
    let project = Project::new(ASKING);
    let mut command = project.run_command("Paint it", &[]);
    command.env("NO_COLOR", "1");
    let mut terminal = Terminal::run(command);
    terminal.wait_for(PROMPT, 1);
    assert_contains(&project.lh(&["answer", "Red"]).stdout, "Sent to run");
    terminal.wait_for(PROMPT, 2);
    terminal.type_line("");
    terminal.wait_for("Answer with: lh resume", 1);
    assert!(!terminal.text().replace("\x1b[K", "").contains('\x1b'));
    terminal.running.finish().assert_ended("waiting", 4);
}

#[test]
fn ctrl_c_or_a_stop_at_a_question_leaves_the_run_waiting() {
    for by_ctrl_c in [true, false] {
        let project = Project::new(ASKING);
        let terminal = Terminal::run(project.run_command("Paint it", &[]));
        terminal.wait_for(PROMPT, 1);
        if by_ctrl_c {
            terminal.running.press_ctrl_c()
        } else {
            drop(project.lh(&["stop"]))
        }
        terminal.running.finish().assert_ended("waiting", 4);
    }
}

#[test]
fn a_folder_is_trusted_by_one_answer() {
    let project = Project::new("");
    project.write("lh.toml", "check = 'touch $NOTES/checked'");
    let mut terminal = Terminal::run(project.run_command("Go", &[]));
    terminal.wait_for("Trust this folder?", 1);
    terminal.type_line("y");
    terminal.running.finish().assert_ended("complete", 0);
    assert!(project.note("checked").is_some());
    project.run(&[]).assert_never_says("not trusted");
}

#[test]
fn pasted_lines_are_one_answer_and_one_that_is_not_utf8_is_asked_for_again() {
    let project = Project::new(ASKING);
    let mut terminal = Terminal::run(project.run_command("Paint it", &["--no-approvals"]));
    terminal.wait_for(PROMPT, 1);
    terminal.keyboard.write_all(b"\xc0\xb6\n").unwrap();
    terminal.wait_for("not UTF-8", 1);
    terminal.keyboard.write_all(b"Blue\nand only the door\n").unwrap();
    terminal.running.finish().assert_ended("complete", 0);
    assert_contains(&project.prompt("executor-1"), "and only the door");
}
