//! A simulation, with no model: a seeded agent that lies, breaks earlier work and crashes, through
//! the real engine and presets.
//!
//! `cargo run --release --example simulation -- docs/simulation.svg`
//!
//! ```toml
//! fastrand = "2"
//! longhorizon = { version = "0.2" }
//! serde_json = "1"
//! tokio = { version = "1", features = ["macros", "rt-multi-thread", "sync"] }
//! ```

mod chart;
mod world;

use longhorizon::{Budget, Goal, Preset, Result, Status};

use world::World;

const LENGTHS: [usize; 8] = [1, 2, 5, 10, 20, 50, 100, 200];
const RUNS_PER_LENGTH: u64 = 420;

#[derive(Clone, Copy)]
pub(crate) struct Arm {
    pub(crate) name: &'static str,
    preset: Preset,
    has_check: bool,
    audit_errors: f64,
}

pub(crate) const ARMS: [Arm; 6] = [
    Arm { name: "direct", preset: Preset::Direct, has_check: false, audit_errors: 0.0 },
    Arm { name: "retry", preset: Preset::Retry, has_check: true, audit_errors: 0.0 },
    Arm { name: "decompose", preset: Preset::Decompose, has_check: true, audit_errors: 0.0 },
    Arm { name: "audit", preset: Preset::Audit, has_check: true, audit_errors: 0.0 },
    Arm {
        name: "audit, erring auditor",
        preset: Preset::Audit,
        has_check: true,
        audit_errors: 0.3,
    },
    Arm { name: "the same, no check", preset: Preset::Audit, has_check: false, audit_errors: 0.3 },
];

#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) solved: u32,
    pub(crate) false_completions: u32,
}

pub(crate) async fn simulate(arm: Arm, length: usize, runs: u64) -> Result<Tally> {
    let mut tally = Tally::default();
    for run in 0..runs {
        let world = World::new(length, arm.audit_errors, (length as u64) << 32 | run);
        let harness = (arm.preset.builder(world.clone()))
            .workspace(world.clone())
            .environment(world.clone())
            .budget(Budget::default().with_rounds(2 * length as u32 + 10))
            .build();
        let goal = Goal::new(format!("Make all {length} parts work."));
        let report = harness.run(if arm.has_check { goal.check("test") } else { goal }).await?;
        tally.solved += u32::from(world.is_solved());
        tally.false_completions +=
            u32::from(report.status() == Status::Complete && !world.is_solved());
    }
    Ok(tally)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    println!("Simulated success in % at {LENGTHS:?} steps, {RUNS_PER_LENGTH} runs each");
    let mut lines = Vec::new();
    for arm in ARMS {
        let (mut rates, mut false_completions) = (Vec::new(), 0);
        for length in LENGTHS {
            let tally = simulate(arm, length, RUNS_PER_LENGTH).await?;
            rates.push(f64::from(tally.solved) * 100.0 / RUNS_PER_LENGTH as f64);
            false_completions += tally.false_completions;
        }
        println!("{:22}{rates:3.0?}, false completions: {false_completions}", arm.name);
        lines.push((arm.name, rates));
    }
    if let Some(path) = std::env::args_os().nth(1) {
        std::fs::write(path, chart::draw(&LENGTHS, &lines))?;
    }
    Ok(())
}
