//! Each call's prompts and transcript, as files of JSON lines: `RUN/ROUND/POSITION-FOLDER.jsonl`.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use lh_core::{CallContext, Result, RunId, Scribe, Timeline, TranscriptEntry};
use serde_json::Value;

const MAX_CALL_BYTES: u64 = 16 << 20;

/// A [`Scribe`] that writes into a folder. Past 16 MiB, a call keeps only its prompts and replies.
#[derive(Clone, Debug)]
pub struct Transcripts {
    folder: PathBuf,
}

impl Transcripts {
    /// Transcripts under `folder`, which is made when it is first needed.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    /// Where a run's transcripts are.
    pub fn folder_of(&self, run: &RunId) -> PathBuf {
        self.folder.join(run.as_str())
    }

    /// The [entries](TranscriptEntry) of each call in a round, in order, with streamed text joined up.
    pub fn read(&self, run: &RunId, round: u32) -> Result<Vec<Vec<Value>>> {
        self.files(run, round)?.iter().map(|file| Ok(entries(&fs::read(file)?))).collect()
    }

    /// As [`read`](Self::read), with the calls that a fork has from the runs that it descends from.
    pub fn read_round(&self, timeline: &Timeline, round: u32) -> Result<Vec<Vec<Value>>> {
        self.read_chosen(timeline, round, |_| true)
    }

    /// As [`read_round`](Self::read_round), for the call that began at a ledger position and its
    /// branches.
    pub fn read_at(&self, timeline: &Timeline, round: u32, at: u64) -> Result<Vec<Vec<Value>>> {
        self.read_chosen(timeline, round, |position| position == at)
    }

    fn read_chosen(
        &self,
        timeline: &Timeline,
        round: u32,
        is_chosen: impl Fn(u64) -> bool,
    ) -> Result<Vec<Vec<Value>>> {
        let mut calls = Vec::new();
        for (run, positions) in timeline.authors() {
            for file in self.files(run, round)? {
                let Some(position) = position_of(&file) else { continue };
                if positions.contains(&position) && is_chosen(position) {
                    calls.push(entries(&fs::read(file)?));
                }
            }
        }
        Ok(calls)
    }

    /// The entries of the call that began at a ledger position, or of its first branch.
    pub fn read_call(&self, run: &RunId, round: u32, position: u64) -> Result<Vec<Value>> {
        let (files, start) = (self.files(run, round)?, format!("{position:012}-"));
        let is_own = |file: &&PathBuf| {
            file.file_name().is_some_and(|it| it.to_string_lossy().starts_with(&start))
        };
        files.iter().find(is_own).map_or(Ok(Vec::new()), |file| Ok(entries(&fs::read(file)?)))
    }

    /// The entries of the latest call in a round.
    pub fn read_latest(&self, run: &RunId, round: u32) -> Result<Vec<Value>> {
        self.files(run, round)?.last().map_or(Ok(Vec::new()), |file| Ok(entries(&fs::read(file)?)))
    }

    fn files(&self, run: &RunId, round: u32) -> io::Result<Vec<PathBuf>> {
        let mut files: Vec<_> = match fs::read_dir(self.folder_of(run).join(round.to_string())) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            listing => listing?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?,
        };
        files.sort();
        Ok(files)
    }

    fn append(&self, cx: &CallContext, entry: TranscriptEntry<'_>) -> io::Result<()> {
        let folder = self.folder_of(cx.run()).join(cx.round().to_string());
        // Branches share a position, and differ in their folder.
        let place = blake3::hash(cx.folder().map_or(&[], |it| it.as_os_str().as_encoded_bytes()));
        let path = folder.join(format!("{:012}-{:.8}.jsonl", cx.position(), place.to_hex()));
        let open = || File::options().create(true).append(true).open(&path);
        let mut file = open().or_else(|_| {
            DirBuilder::new().recursive(true).mode(0o700).create(&folder).and_then(|()| open())
        })?;
        let is_vital =
            matches!(entry, TranscriptEntry::Prompt { .. } | TranscriptEntry::Reply { .. });
        if is_vital || file.metadata()?.len() < MAX_CALL_BYTES {
            file.write_all(format!("{}\n", serde_json::to_string(&entry)?).as_bytes())?;
        }
        Ok(())
    }
}

impl Scribe for Transcripts {
    fn write(&self, cx: &CallContext, entry: TranscriptEntry<'_>) {
        if let Err(error) = self.append(cx, entry) {
            tracing::warn!(%error, "a transcript lacks an entry");
        }
    }
}

fn position_of(file: &Path) -> Option<u64> {
    file.file_name()?.to_str()?.split_once('-')?.0.parse().ok()
}

/// A line that a crash or a writer has left unfinished is passed over.
fn entries(bytes: &[u8]) -> Vec<Value> {
    let mut entries: Vec<Value> = Vec::new();
    for line in bytes.split(|byte| *byte == b'\n') {
        let Ok(entry) = serde_json::from_slice::<Value>(line) else { continue };
        let last =
            entries.last_mut().filter(|last| last["kind"] == "text" && entry["kind"] == "text");
        match (last.and_then(|last| last.get_mut("text")), entry["text"].as_str()) {
            (Some(Value::String(said)), Some(more)) => said.push_str(more),
            _ => entries.push(entry),
        }
    }
    entries
}
