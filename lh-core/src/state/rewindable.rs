//! A list that follows the user's restores.

use crate::Destination;

/// Entries, each with its round. A restore drops the later ones, and can be undone until a step starts.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Rewindable<T> {
    kept: Vec<(u32, T)>,
    dropped: Vec<(u32, T)>,
}

impl<T> Default for Rewindable<T> {
    fn default() -> Self {
        Self { kept: Vec::new(), dropped: Vec::new() }
    }
}

impl<T> Rewindable<T> {
    /// Oldest first.
    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = &T> {
        self.kept.iter().map(|(_, entry)| entry)
    }

    /// The latest entry up to the end of `round`.
    pub(crate) fn latest_by(&self, round: u32) -> Option<&T> {
        self.kept.iter().rfind(|(made, _)| *made <= round).map(|(_, entry)| entry)
    }

    pub(crate) fn latest_mut(&mut self) -> Option<&mut T> {
        self.kept.last_mut().map(|(_, entry)| entry)
    }

    pub(crate) fn push(&mut self, round: u32, entry: T) {
        // What a restore dropped does not lead up to this.
        self.dropped.clear();
        self.kept.push((round, entry));
    }

    pub(crate) fn retain(&mut self, keeps: impl Fn(&T) -> bool) {
        self.kept.retain(|(_, entry)| keeps(entry));
    }

    /// Drops for good the entries from `round` on that `is_dropped` picks.
    pub(crate) fn drop_since(&mut self, round: u32, is_dropped: impl Fn(&T) -> bool) {
        self.kept.retain(|(made, entry)| *made < round || !is_dropped(entry));
    }

    pub(crate) fn rewind(&mut self, destination: Destination) {
        if destination == Destination::Files {
            return;
        }
        self.kept.append(&mut self.dropped);
        if let Destination::Round(round) = destination {
            let kept = self.kept.partition_point(|(made, _)| *made <= round);
            self.dropped = self.kept.split_off(kept);
        }
    }

    pub(crate) fn begin_step(&mut self) {
        self.dropped.clear();
    }
}
