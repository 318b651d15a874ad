//! The real prompts of a long run, in which every role has much to say.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use longhorizon::local::Local;
use longhorizon::snapshots::Directory;
use longhorizon::testing::ScriptedAgent;
use longhorizon::{Budget, Episode, Preset, Role, Scope, Status};
use serde_json::json;

const ROUNDS: u32 = 300;

fn words(topic: &str, round: u32, bytes: usize) -> String {
    let sentence = format!("{topic} of route {round} was looked at with care. ");
    sentence.repeat(bytes / sentence.len())
}

fn answer(episode: &Episode<'_>) -> String {
    let round = episode.round();
    let met = |number| json!({ "number": number, "verdict": "pass", "evidence": words("Proof", round, 500) });
    let reply = match episode.role() {
        Role::Contract => {
            json!({ "requirements": (1..=8).map(|it| json!({ "text": words("A rule", it, 120) })).collect::<Vec<_>>() })
        }
        Role::Planner if round > ROUNDS => json!({ "action": "done" }),
        Role::Planner => {
            let steps = (round..=ROUNDS.min(round + 2))
                .map(|it| json!({ "instruction": words("The handler", it, 300) }));
            json!({ "action": "work", "steps": steps.collect::<Vec<_>>() })
        }
        Role::Executor => {
            let path = format!("service/part{}/route_{round:04}.py", round % 20);
            std::fs::write(episode.folder().unwrap().join(path), "pass\n").unwrap();
            return words("The claim", round, 2000);
        }
        Role::Auditor if episode.judged_scope() == Some(Scope::Goal) => {
            json!({ "verdict": "pass", "evidence": words("All", round, 2000), "requirements": (1..=8).map(met).collect::<Vec<_>>() })
        }
        Role::Auditor => json!({
            "verdict": if round % 7 == 4 { "fail" } else { "pass" },
            "evidence": words("The audit", round, 2000),
            "requirements": [met(round % 8 + 1)],
            "defects": [{ "blocking": false, "text": words("A flaw", round, 150) }],
            "notes": [words("A note", round, 120)],
        }),
        _ => return "Done.".to_owned(),
    };
    reply.to_string()
}

#[tokio::test]
async fn every_prompt_stays_under_12_kb_for_300_rounds_the_patch_aside() {
    let (folder, snapshots) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    for part in 0..20 {
        let part = folder.path().join(format!("service/part{part}"));
        std::fs::create_dir_all(&part).unwrap();
        (0..10).for_each(|it| std::fs::write(part.join(format!("old_{it}.py")), "").unwrap());
    }
    let largest = Arc::new(Mutex::new(BTreeMap::new()));
    let seen = largest.clone();
    let agent = ScriptedAgent::new(move |episode| {
        let mut prompt = episode.whole_prompt();
        if let Some(start) = prompt.find("\n# Patch\n") {
            let length = prompt[start..].find("\n```\n").unwrap();
            prompt.replace_range(start..start + length, "");
        }
        let mut seen = seen.lock().unwrap();
        let known: &mut String = seen.entry(episode.role()).or_default();
        if prompt.len() > known.len() {
            *known = prompt;
        }
        Ok(answer(episode))
    });
    let harness = (Preset::Audit.builder(agent))
        .workspace(Directory::open(&folder, &snapshots).unwrap())
        .environment(Local::new())
        .budget(Budget::default().with_rounds(ROUNDS))
        .build();
    let report = harness.run("Give each route of the service a handler.").await.unwrap();
    assert_eq!((report.status(), report.rounds()), (Status::Complete, ROUNDS));
    for (role, prompt) in &*largest.lock().unwrap() {
        println!("{role}: {} bytes", prompt.len());
        assert!(prompt.len() < 12_000, "the {role}'s has {} bytes:\n{prompt}", prompt.len());
    }
}
