//! Asks a run's questions at the terminal.

use std::io::Write;
use std::time::Duration;

use longhorizon::{Event, RunHandle, Status, Update};
use rustix::termios::{QueueSelector, tcflush};
use tokio::sync::mpsc;

use crate::output::terminal::{self, Tone, note, note_in};
use crate::output::views;

/// Lines that follow one another this closely were pasted together.
const PASTE_GAP: Duration = Duration::from_millis(50);

/// Returns when the run is over, or when the person leaves a question for later.
pub(crate) async fn attend(handle: &RunHandle) {
    if !terminal::is_attended() {
        return;
    }
    let mut updates = handle.updates();
    let mut keyboard = Keyboard::new();
    while let Some(update) = updates.recv().await {
        let Update::Recorded(record) = update else { continue };
        let Event::Ended { status: Status::Waiting, reason, .. } = record.event() else { continue };
        // Lets the progress lines that came before it out first.
        tokio::task::yield_now().await;
        keyboard.forget();
        note_in(Tone::Open, views::reason(Status::Waiting, reason));
        let _ = write!(std::io::stderr(), "Your answer (or Enter to answer later): ");
        tokio::select! {
            line = keyboard.line() => match line {
                Some(line) => _ = handle.answer(line).await.inspect_err(|error| note(error)),
                None => return,
            },
            // It was answered, or stopped, from elsewhere.
            _ = updates.recv() => note(""),
        }
    }
}

/// Reads the terminal only while a question is open, as a background job that reads it is stopped.
struct Keyboard {
    sender: mpsc::UnboundedSender<String>,
    lines: mpsc::UnboundedReceiver<String>,
    is_reading: bool,
}

impl Keyboard {
    fn new() -> Self {
        let (sender, lines) = mpsc::unbounded_channel();
        Self { sender, lines, is_reading: false }
    }

    /// What was typed before a question was shown is no answer to it.
    fn forget(&mut self) {
        let _ = tcflush(std::io::stdin(), QueueSelector::IFlush);
        // A line that is waiting means that its reader has finished.
        if self.lines.try_recv().is_ok() {
            self.is_reading = false;
        }
    }

    /// The next line, unless it is empty.
    async fn line(&mut self) -> Option<String> {
        if !self.is_reading {
            self.is_reading = true;
            let sender = self.sender.clone();
            // Not the runtime's thread, which would keep the process from ending.
            std::thread::spawn(move || sender.send(read_answer()));
        }
        let line = self.lines.recv().await;
        self.is_reading = false;
        line.filter(|line| !line.is_empty())
    }
}

/// Reads a line, and those pasted with it.
fn read_answer() -> String {
    let mut bytes = Vec::new();
    let mut piece = [0; 4096];
    while let Ok(read @ 1..) = rustix::io::read(std::io::stdin(), &mut piece) {
        bytes.extend(&piece[..read]);
        std::thread::sleep(PASTE_GAP);
        if rustix::io::ioctl_fionread(std::io::stdin()).is_ok_and(|waiting| waiting > 0) {
            continue;
        }
        match String::from_utf8(std::mem::take(&mut bytes)) {
            Ok(answer) => return answer.trim().to_owned(),
            Err(_) => note("That is not UTF-8. Set the terminal's encoding, and answer again."),
        }
    }
    String::new()
}
