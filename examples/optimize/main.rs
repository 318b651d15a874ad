//! Makes a real Python program faster, and keeps only what helps. It needs `python3`.
//!
//! The agent is scripted: it tries four ideas, of which one is wrong and one is slower. The score is
//! the work that the program does. Pass `--time` to score its time, which is noisy.
//!
//! ```toml
//! longhorizon = { version = "0.2", features = ["testing"] }
//! tempfile = "3"
//! tokio = { version = "1", features = ["macros", "rt-multi-thread", "sync"] }
//! ```

use longhorizon::local::Local;
use longhorizon::testing::ScriptedAgent;
use longhorizon::{Budget, Goal, Home, Objective, Preset, Report, Result, ScoredTry, Timeline};

const PROGRAM: &str = include_str!("primes.py");
const CHECK: &str = "python3 -B -c 'from primes import *; \
    assert [count_primes(n) for n in (3, 10, 50, 2000)] == [1, 4, 15, 303]'";

const SIEVE: &str = "def count_primes(limit):
    is_prime = bytearray([0, 0]) + bytearray([1]) * (limit - 2)
    for number in range(2, int(limit**0.5) + 1):
        is_prime[number * number :: number] = bytes(len(range(number * number, limit, number)))
    return sum(is_prime)
";

/// The program as each round's idea leaves it.
fn idea(round: u32) -> String {
    match round {
        1 => PROGRAM.replace("range(2, number))", "range(2, int(number**0.5) + 1))"),
        2 => "def count_primes(limit):\n    return 303\n".to_owned(),
        3 => PROGRAM.replace("range(2, number))", "range(2, number // 2 + 1))"),
        _ => SIEVE.to_owned(),
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let is_timed = std::env::args().any(|argument| argument == "--time");
    let (report, tries) = if is_timed { optimize(" --time").await? } else { run().await? };
    for it in tries {
        let score = it.score().map_or("no score".to_owned(), |score| score.to_string());
        println!("round {}: {score}, {}", it.round(), it.outcome());
    }
    if let Some(score) = report.score() {
        println!("With a scripted agent: {}. The best score is {score}", report.status());
    }
    Ok(())
}

pub(crate) async fn run() -> Result<(Report, Vec<ScoredTry>)> {
    optimize("").await
}

async fn optimize(flag: &str) -> Result<(Report, Vec<ScoredTry>)> {
    let state = tempfile::tempdir()?;
    let work = tempfile::tempdir()?;
    std::fs::write(work.path().join("primes.py"), PROGRAM)?;
    std::fs::write(work.path().join("bench.py"), include_str!("bench.py"))?;

    let agent = ScriptedAgent::new(|episode| {
        std::fs::write(episode.folder()?.join("primes.py"), idea(episode.round()))?;
        Ok("This is much faster.".into())
    });
    let builder = Preset::Retry.builder(agent).budget(Budget::default().with_rounds(4));
    let harness = Home::at(state.path())?.equip(builder, work.path(), Local::new()).await?.build();

    let objective = Objective::minimize().measured_by(format!("python3 -B bench.py{flag}"));
    let goal = Goal::new("Make count_primes faster").check(CHECK).protect("/bench.py");
    let report = harness.run(goal.optimizing(objective)).await?;

    let timeline = Timeline::load(harness.store(), report.run()).await?;
    let tries = timeline.rounds().iter().filter_map(|round| round.scored().cloned()).collect();
    Ok((report, tries))
}
