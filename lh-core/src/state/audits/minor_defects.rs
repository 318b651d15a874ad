//! The faults that failed nothing, and that no verifier has called mended.

use crate::{MinorDefect, Verdict};

const MAX_OPEN: usize = 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct MinorDefects {
    open: Vec<MinorDefect>,
    dropped: u32,
}

impl MinorDefects {
    pub(super) fn open(&self) -> &[MinorDefect] {
        &self.open
    }

    pub(super) fn dropped(&self) -> u32 {
        self.dropped
    }

    pub(super) fn note_verdict(&mut self, verdict: &Verdict, round: u32, numbered: &mut u32) {
        self.open.retain(|open| !verdict.mended().contains(&open.number));
        for defect in verdict.defects().iter().filter(|defect| !defect.is_blocking()) {
            self.add(defect.text(), round, numbered);
        }
    }

    pub(super) fn add(&mut self, text: &str, round: u32, numbered: &mut u32) {
        if self.open.iter().any(|open| *open.text == *text) {
            return;
        }
        if self.open.len() == MAX_OPEN {
            self.open.remove(0);
            self.dropped += 1;
        }
        *numbered += 1;
        self.open.push(MinorDefect { number: *numbered, round, text: text.into() });
    }

    pub(super) fn rewind(&mut self, round: u32) {
        self.open.retain(|open| open.round <= round);
    }
}
