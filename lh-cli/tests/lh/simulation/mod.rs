//! A seeded simulation on real files and processes, with scripted agents.
//!
//! `story` draws what happens, `stage` plays it against the `lh` program, and `oracle` judges the
//! outcome from files and printed text alone. None of them uses the library.
//!
//! `LH_SIM_SEEDS=FROM..TO` chooses the seeds, and `LH_SIM_PROGRAM` another `lh`.

mod oracle;
mod stage;
mod story;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;

use story::Story;

const SAMPLE: Range<u64> = 0..24;

fn chosen_seeds() -> Range<u64> {
    let Ok(text) = std::env::var("LH_SIM_SEEDS") else { return SAMPLE };
    let (from, to) = text.split_once("..").expect("LH_SIM_SEEDS is FROM..TO");
    from.parse().unwrap()..to.parse().unwrap()
}

#[test]
fn no_story_ends_in_a_false_completion_or_loses_a_persons_work() {
    let seeds = Mutex::new(chosen_seeds());
    let endings = Mutex::new(BTreeMap::<String, u32>::new());
    let faults = Mutex::new(Vec::new());
    let next_seed = || seeds.lock().unwrap().next();
    let play_on = || {
        while let Some(seed) = next_seed() {
            let story = Story::draw(seed);
            let outcome = stage::play(&story);
            *endings.lock().unwrap().entry(outcome.status.clone()).or_default() += 1;
            if let Some(fault) = oracle::find_fault(&story, &outcome) {
                eprintln!("seed {seed}: {fault}");
                let account = format!("seed {seed}: {fault}\n{story:#?}\n{}", outcome.printed);
                faults.lock().unwrap().push(account);
            }
        }
    };
    // A story mostly waits for processes.
    let players = std::thread::available_parallelism().unwrap().get() * 2;
    std::thread::scope(|scope| (0..players).for_each(|_| _ = scope.spawn(play_on)));

    let endings = endings.into_inner().unwrap();
    let faults = faults.into_inner().unwrap();
    eprintln!("endings: {endings:?}; faults: {}", faults.len());
    assert!(faults.is_empty(), "{}", faults[0]);
    // An engine that never said `complete` would have no fault of that kind either.
    assert!(endings.contains_key("complete") || chosen_seeds().count() < SAMPLE.count());
}
