//! Guards the loop's overhead by counting. `cargo bench` measures it in time.

#[path = "../../benches/support/prompts.rs"]
mod prompts;

use longhorizon::Preset;

#[tokio::test]
async fn each_preset_keeps_to_its_calls_and_prompt_bytes() {
    // The preset, its steps and steps a plan; then the calls, bytes a round and cacheable percent.
    let jobs = [
        (Preset::Audit, 40, 1, 124, 10_050, 80),
        (Preset::Audit, 40, 4, 94, 6850, 73),
        (Preset::Audit, 1, 1, 5, 9850, 0),
        (Preset::Decompose, 6, 6, 10, 3000, 42),
        (Preset::Retry, 40, 1, 40, 2400, 52),
        (Preset::Direct, 1, 1, 1, 1150, 0),
    ];
    for (preset, steps, steps_per_plan, calls, bytes, percent) in jobs {
        let tally = prompts::tally(preset, steps, steps_per_plan).await.unwrap();
        println!("{preset}: {tally:?}");
        assert_eq!(tally.calls, calls, "{preset}");
        assert!(tally.bytes / tally.rounds <= bytes, "{preset}: {tally:?}");
        assert!(100 * tally.repeated_bytes / tally.bytes >= percent, "{preset}: {tally:?}");
    }
}
