//! What an environment's first command costs in a host with a 2 GB heap, against `tokio::process`.

use std::hint::black_box;
use std::time::{Duration, Instant};

use lh_backends::local::Local;
use lh_core::{Access, Command, Environment, Result};

const HEAP_BYTES: usize = 2 << 30;
const TRIES: usize = 101;

#[tokio::main]
async fn main() -> Result<()> {
    let heap = black_box(vec![1u8; HEAP_BYTES]);
    let folder = tempfile::tempdir()?;
    let shell = |script| {
        let command = Command::new("/bin/sh").with_args(["-c", script]);
        command.with_folder(folder.path()).with_access(Access::ReadWrite)
    };
    let mut ours = Vec::new();
    let mut theirs = Vec::new();
    for _ in 0..TRIES {
        // A new environment has no supervisor yet.
        let local = Local::new();
        let began = Instant::now();
        local.run(shell("true")).await?;
        ours.push(began.elapsed());
        drop(local);

        let began = Instant::now();
        tokio::process::Command::new("/bin/sh").args(["-c", "true"]).output().await?;
        theirs.push(began.elapsed());
    }
    let (ours, theirs) = (median(ours), median(theirs));
    println!("a first command, sandboxed: {ours:.2?}; tokio::process: {theirs:.2?}");
    println!("ratio: {:.1}", ours.div_duration_f64(theirs));
    let resident = Local::new().run(shell("ps -o rss= -p $PPID")).await?;
    println!("the supervisor holds {} kB", resident.stdout().trim());
    black_box(heap);
    Ok(())
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}
