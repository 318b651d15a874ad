use std::collections::VecDeque;
use std::fmt::Write;

use super::{Recent, RunContext};
use crate::{BlobId, ContextStore, Error, ErrorKind, Event, Record, Result, RunId, excerpt};

const PAGE_RECORDS: usize = 512;
const MAX_MATCHES: usize = 20;
const MAX_MATCH_BYTES: usize = 300;
const MESSAGES: &str = "messages";

/// The whole of what briefs fold away, opened by reference.
///
/// | Reference | Opens |
/// |---|---|
/// | `round-N` | the plan, checks and verdicts of round N |
/// | `messages` | every message from the user |
/// | `blob-ID` | a long text, of which a brief showed the two ends |
#[derive(Clone, Copy)]
pub struct History<'a> {
    store: &'a dyn ContextStore,
    run: &'a RunId,
    recent: &'a Recent,
    end: u64,
}

/// Text that belongs under one reference.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HistoryPage {
    reference: String,
    text: String,
    whole: bool,
}

impl HistoryPage {
    /// The reference, which is safe as a file name.
    pub fn reference(&self) -> &str {
        &self.reference
    }

    /// The text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether this is all of the reference's text. Otherwise it continues the earlier pages.
    pub fn is_whole(&self) -> bool {
        self.whole
    }
}

impl<'a> History<'a> {
    pub(super) fn new(shared: &'a RunContext, end: u64) -> Self {
        Self { store: &*shared.store, run: &shared.run, recent: &shared.recent, end }
    }

    /// The text under a reference.
    ///
    /// # Errors
    /// With [`ErrorKind::NotFound`] if there is none.
    pub async fn open(&self, reference: &str) -> Result<String> {
        let mut text = String::new();
        if let Some(id) = reference.strip_prefix("blob-") {
            return self.blob(&id.parse()?).await;
        } else if let Some(Ok(round)) = reference.strip_prefix("round-").map(str::parse::<u32>) {
            let range = self.start_of(round).await?..self.start_of(round.saturating_add(1)).await?;
            self.visit(range, |record| text.extend(entry(record))).await?;
        } else if reference == MESSAGES {
            self.visit(0..self.end, |record| text.extend(message(record))).await?;
        }
        if text.is_empty() {
            let known = "references look like `round-3`, `messages` or `blob-…`";
            return Err(Error::new(
                ErrorKind::NotFound,
                format!("nothing is stored under `{reference}`: {known}"),
            ));
        }
        Ok(text)
    }

    /// The latest lines that hold all the words of `query`, each with its reference.
    pub async fn search(&self, query: &str) -> Result<Vec<HistoryPage>> {
        let query = query.to_lowercase();
        let mut matches = VecDeque::new();
        self.visit(0..self.end, |record| {
            for line in entry(record).iter().flat_map(|entry| entry.lines()) {
                let lowered = line.to_lowercase();
                if query.split_whitespace().all(|word| lowered.contains(word)) {
                    if matches.len() == MAX_MATCHES {
                        matches.pop_front();
                    }
                    matches.push_back(part(
                        round_of(record),
                        excerpt(line, MAX_MATCH_BYTES).into_owned(),
                    ));
                }
            }
        })
        .await?;
        Ok(matches.into())
    }

    /// The next pages after `cursor`, which it moves on. `None` means that there are no more.
    ///
    /// Starting from 0 and keeping the cursor, a copy of the history stays current at a cost
    /// that does not grow with the run.
    pub async fn pages_after(&self, cursor: &mut u64) -> Result<Option<Vec<HistoryPage>>> {
        let end = self.end.min(cursor.saturating_add(PAGE_RECORDS as u64));
        if *cursor >= end {
            return Ok(None);
        }
        let mut pages = Vec::new();
        let mut blobs = Vec::new();
        let mut take = |record: &Record| {
            pages.extend(entry(record).map(|text| part(round_of(record), text)));
            pages.extend(message(record).map(|text| part(MESSAGES.to_owned(), text)));
            blobs.extend(record.event().text_blobs().into_iter().cloned());
        };
        let range = *cursor..end;
        match self.recent.get(&range) {
            Some(records) => records.iter().for_each(|record| take(record)),
            None => self.visit(range, take).await?,
        }
        for id in blobs {
            pages.push(HistoryPage {
                reference: format!("blob-{id}"),
                text: self.blob(&id).await?,
                whole: true,
            });
        }
        *cursor = end;
        Ok(Some(pages))
    }

    async fn blob(&self, id: &BlobId) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.store.blob(id).await?).into_owned())
    }

    /// Finds a round's first position by bisection, as rounds never decrease along a ledger.
    async fn start_of(&self, round: u32) -> Result<u64> {
        let mut low = 0;
        let mut high = self.end;
        while low < high {
            let middle = low.midpoint(high);
            let records = self.store.read(self.run, middle, 1).await?;
            if records.first().is_some_and(|record| record.round() < round) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        Ok(low)
    }

    async fn visit(
        &self,
        range: std::ops::Range<u64>,
        mut visit: impl FnMut(&Record),
    ) -> Result<()> {
        for from in range.clone().step_by(PAGE_RECORDS) {
            let limit = usize::try_from(range.end - from)
                .map_or(PAGE_RECORDS, |left| left.min(PAGE_RECORDS));
            self.store.read(self.run, from, limit).await?.iter().for_each(&mut visit);
        }
        Ok(())
    }
}

fn part(reference: String, text: String) -> HistoryPage {
    HistoryPage { reference, text, whole: false }
}

fn round_of(record: &Record) -> String {
    format!("round-{}", record.round())
}

fn message(record: &Record) -> Option<String> {
    matches!(record.event(), Event::Message { .. }).then(|| entry(record)).flatten()
}

fn entry(record: &Record) -> Option<String> {
    let mut text = record.event().describe()?;
    // Writing to a string cannot fail.
    let _ = writeln!(text, "\n");
    Some(text)
}
