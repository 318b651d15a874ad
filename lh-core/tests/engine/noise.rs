//! Noise is not progress. Every measurement here is simulated, from a seed.

use std::sync::{Arc, Mutex};

use lh_core::*;

use crate::lab::{Lab, lower, scoring};
use crate::support::*;

const SEEDS: u64 = 200;

/// Normal noise whose standard deviation is a tenth of the score.
fn noisy(seed: u64) -> impl FnMut(f64) -> f64 {
    let mut rng = fastrand::Rng::with_seed(seed);
    move |score| {
        let radius = (-2.0 * (1.0 - rng.f64()).ln()).sqrt();
        score * (1.0 + 0.1 * radius * (std::f64::consts::TAU * rng.f64()).cos())
    }
}

/// How many of the seeded runs keep a step, of five tries or more that each leave the score `then`.
async fn gains(then: &'static [&'static str], lab: impl Fn(&Cast, u64) -> Lab) -> u64 {
    let mut count = 0;
    for seed in 0..SEEDS {
        let cast = scoring(then);
        let engine = lab(&cast, seed).engine(&cast);
        let report = engine.run(Goal::new("Faster").optimizing(lower(5))).await.unwrap();
        let has_improved = report.score().unwrap().has_improved();
        assert_eq!(report.status() == Status::Complete, has_improved, "{}", report.reason());
        assert_eq!(cast.world.has("round"), has_improved);
        // The real gain is offered only once.
        count +=
            u64::from(has_improved && (then == ["100"] || cast.world.files()["score"] == "80"));
    }
    count
}

#[tokio::test]
async fn noise_seldom_passes_for_a_gain_and_a_real_gain_is_seldom_lost() {
    let lab = |cast: &Cast, seed| Lab::new(cast).measuring_with(noisy(seed));
    let (false_gains, real_gains) = (gains(&["100"], lab).await, gains(&["80", "100"], lab).await);
    println!("of {SEEDS} runs, {false_gains} reported noise and {real_gains} kept the real gain");
    assert!(false_gains * 100 < 5 * SEEDS, "{false_gains}");
    assert!(real_gains * 100 > 90 * SEEDS, "{real_gains}");
}

#[tokio::test]
async fn the_same_holds_where_the_workspace_cannot_be_copied() {
    let lab = |cast: &Cast, seed| Lab::new(cast).measuring_with(noisy(seed)).without_copies();
    let (false_gains, real_gains) = (gains(&["100"], lab).await, gains(&["80", "100"], lab).await);
    println!("with no copies, {false_gains} reported noise and {real_gains} kept the real gain");
    assert!(false_gains * 100 < 5 * SEEDS, "{false_gains}");
    assert!(real_gains * 100 > 90 * SEEDS, "{real_gains}");
}

#[tokio::test]
async fn a_machine_that_gets_steadily_quicker_makes_no_gain() {
    let lab = |cast: &Cast, seed| {
        let (mut noise, mut speed) = (noisy(seed), 1.0);
        Lab::new(cast).measuring_with(move |score| {
            speed *= 0.99;
            noise(score * speed)
        })
    };
    assert!(gains(&["100"], lab).await * 100 < 5 * SEEDS);
}

#[tokio::test]
async fn the_two_states_take_turns_and_the_interval_is_reported() {
    let cast = scoring(&["50"]);
    let lab = Lab::new(&cast).measuring_with(noisy(1));
    let goal = Goal::new("Faster").optimizing(lower(1).with_target(70.0));
    let report = lab.engine(&cast).run(goal).await.unwrap();

    let measured = lab.measured.lock().unwrap().join(" ");
    assert!(measured.starts_with(&"100 ".repeat(10)), "{measured}");
    assert_contains(&measured, "50 100 100 50 50 100 100 50 50 100");
    let (low, high) = report.score().unwrap().gain_interval().unwrap();
    assert!(0.0 < low && low < 50.0 && 50.0 < high, "{low} to {high}");
    assert_contains(&report.score().unwrap().to_string(), &format!("{low} to {high}"));
}

#[tokio::test]
async fn one_lucky_run_of_a_score_that_seemed_exact_is_no_gain() {
    let (cast, mut runs) = (scoring(&["100"]), 0);
    let lab = Lab::new(&cast).measuring_with(move |score| {
        runs += 1;
        if runs == 6 { score - 1.0 } else { score }
    });
    let report = lab.engine(&cast).run(Goal::new("Faster").optimizing(lower(1))).await.unwrap();
    assert_eq!((report.status(), report.score().unwrap().best()), (Status::Stalled, Some(100.0)));
}

#[tokio::test]
async fn neither_luck_nor_a_quicker_machine_meets_a_target() {
    for seed in 0..40 {
        let cast = scoring(&["100"]);
        let (mut noise, speed) = (noisy(seed), Arc::new(Mutex::new(1.0)));
        let machine = speed.clone();
        let lab =
            Lab::new(&cast).measuring_with(move |score| noise(score * *machine.lock().unwrap()));
        let engine = lab.engine(&cast);
        let goal = Goal::new("Faster").optimizing(lower(1).with_target(98.0));
        let report = engine.run(goal).await.unwrap();
        assert_eq!(report.status(), Status::Stalled, "{seed}: {}", report.reason());

        *speed.lock().unwrap() = 0.5;
        cast.world.write("README", "An edit has the files measured again.");
        let report = engine.resume(report.run()).await.unwrap().finish().await.unwrap();
        assert_eq!(report.status(), Status::Stalled, "{seed}: {}", report.reason());
    }
}

#[tokio::test]
async fn a_gain_on_a_machine_that_has_slowed_down_still_reads_as_one() {
    let (cast, mut noise, mut runs) = (scoring(&["50"]), noisy(1), 0);
    let lab = Lab::new(&cast).measuring_with(move |score| {
        runs += 1;
        noise(if runs > 10 { 3.0 * score } else { score })
    });
    let report = lab.engine(&cast).run(Goal::new("Faster").optimizing(lower(1))).await.unwrap();
    let best = report.score().unwrap().best().unwrap();
    assert!((40.0..60.0).contains(&best), "{best}");
}
