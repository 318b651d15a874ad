//! Guarantee 7: briefs are bounded, and what they fold can be opened.

use std::sync::{Arc, Mutex};

use lh_core::*;

use crate::support::*;

fn long_run(rounds: u32, step: impl Fn(u32) -> String + Send + Sync + 'static) -> Cast {
    Cast::new().judging(STEP_AND_GOAL).obeys().plans(move |cx, _| {
        Ok(if cx.round() > rounds { Decision::Done } else { Decision::step(step(cx.round())) })
    })
}

async fn finish(cast: &Cast) -> Report {
    let report = cast
        .builder()
        .budget(Budget::default().with_rounds(1000))
        .build()
        .run("Port the shop")
        .await
        .unwrap();
    assert_eq!(report.status(), Status::Complete);
    report
}

#[tokio::test(start_paused = true)]
async fn a_fact_from_round_3_reaches_the_executor_of_round_200_if_it_bears_on_the_step() {
    for (early, evidence, late) in [
        (
            "Set up storage",
            "Invoices are kept in cents, in the table ledger_entries",
            "Export each invoice as CSV",
        ),
        ("建立存储", "发票金额以分为单位", "导出发票"),
    ] {
        let cast = long_run(200, move |round| match round {
            3 => early.to_owned(),
            200 => late.to_owned(),
            _ => format!("Port the page, write page{round}"),
        })
        .verifies(move |cx, _| {
            Ok(Verdict::pass(if cx.round() == 3 { evidence } else { "The page renders" }))
        });
        finish(&cast).await;
        let seen = cast.seen(Role::Executor);
        let rounds = |seen: &Seen| seen.brief.facts().iter().map(Fact::round).collect::<Vec<_>>();
        assert_eq!(
            (rounds(&seen[199]), rounds(&seen[198])),
            (vec![3, 196, 197, 198, 199], vec![196, 197, 198])
        );
        assert_contains(&seen[199].brief.to_string(), evidence);
    }
}

#[tokio::test(start_paused = true)]
async fn briefs_stop_growing_and_keep_the_goal_the_contract_and_the_open_failure() {
    let cast = long_run(400, |round| format!("write file{round}, {}", "and more ".repeat(200)))
        .requires(Requirement::new("Keep every URL"))
        .verifies(|cx, _| {
            let words = format!("Audit {}. {}", cx.round(), "Long evidence. ".repeat(1000));
            Ok(if cx.round() % 7 == 0 { Verdict::fail(words) } else { Verdict::pass(words) })
        });
    finish(&cast).await;
    for role in [Role::Planner, Role::Executor, Role::Auditor] {
        let of_rounds = cast.seen(role).into_iter().filter(|seen| seen.scope != Some(Scope::Goal));
        let briefs: Vec<String> = of_rounds.map(|seen| seen.brief.to_string()).collect();
        let largest = |briefs: &[String]| briefs.iter().map(String::len).max().unwrap();
        assert!(
            largest(&briefs[300..]) < largest(&briefs[..100]) * 102 / 100,
            "the {role}'s brief grows"
        );
        assert!(largest(&briefs) < 20_000, "the {role}'s brief has {} bytes", largest(&briefs));
        for part in ["Port the shop", "Keep every URL", "Latest step failure", "Audit 392."] {
            assert_contains(&briefs[392], part);
        }
        assert!(!briefs[393].contains("Audit 392."), "a repaired failure stays");
    }
}

#[tokio::test(start_paused = true)]
async fn a_fact_whose_file_changed_later_is_stale() {
    let cast = Cast::new()
        .judging(STEP_AND_GOAL)
        .obeys()
        .decides([steps(&["write a", "write b", "write a"])]);
    cast.run("goal").await;
    let brief = cast.seen(Role::Planner).pop().unwrap().brief;
    assert_eq!(brief.facts().iter().map(Fact::is_stale).collect::<Vec<_>>(), [true, false, false]);
}

/// Opens references from inside a run, as the `recall` tool does.
struct Reader(Vec<&'static str>, Arc<Mutex<Vec<String>>>);

#[async_trait]
impl Executor for Reader {
    async fn execute(&self, cx: &StepContext<'_>) -> Result<Claim> {
        let brief = cx.brief().to_string();
        let named = brief.split('`').filter(|word| word.starts_with("blob-"));
        let mut opened = Vec::new();
        for reference in named.chain(self.0.iter().copied()).collect::<Vec<_>>() {
            opened
                .push(cx.history().open(reference).await.unwrap_or_else(|error| error.to_string()));
        }
        let found = cx.history().search("NEEDLE round").await?;
        opened.extend(found.iter().map(|page| page.reference().to_owned()));
        *self.1.lock().unwrap() = opened;
        Ok(Claim::new(format!("round {}", cx.round())))
    }
}

#[tokio::test(start_paused = true)]
async fn folded_output_and_rounds_open_by_reference() {
    let long = format!("{}the middle{}", "a".repeat(50_000), "z".repeat(50_000));
    let evidence = long.clone();
    let cast = long_run(30, |round| format!("step {round}")).verifies(move |cx, _| {
        Ok(match cx.round() {
            2 => Verdict::pass("a needle in round two"),
            29 => Verdict::fail(evidence.as_str()),
            _ => Verdict::pass("fine"),
        })
    });
    let opened = Arc::default();
    cast.builder()
        .executor(Reader(vec!["round-2", "round-99"], Arc::clone(&opened)))
        .build()
        .run("goal")
        .await
        .unwrap();
    let opened = opened.lock().unwrap();
    assert!(opened[0] == long, "the folded evidence opens whole");
    assert_eq!(
        opened[1],
        "Step: step 2\n\nClaim (untrusted): round 2\n\nVerdict on the step: pass. a needle in round two\n\n"
    );
    assert_contains(&opened[2], "nothing is stored under `round-99`");
    assert_eq!(opened[3..], ["round-2"]);
}

#[tokio::test(start_paused = true)]
async fn old_messages_fold_and_an_oversized_one_is_refused() {
    let cast = Cast::new().lingers(only(Role::Contract, std::time::Duration::from_secs(60)));
    let opened = Arc::default();
    let handle = cast
        .builder()
        .executor(Reader(vec!["messages"], Arc::clone(&opened)))
        .build()
        .start("goal")
        .await
        .unwrap();
    for number in 0..100 {
        handle.tell(format!("message {number}: {}", "x".repeat(1000))).await.unwrap();
    }
    assert_eq!(
        handle.tell("x".repeat(Goal::MAX_MESSAGE_BYTES + 1)).await.unwrap_err().kind(),
        ErrorKind::Invalid
    );
    handle.finish().await.unwrap();
    let brief = cast.last_brief(Role::Planner);
    assert!(brief.len() < 15_000 && !brief.contains("message 0:"));
    assert_contains(&brief, "message 99:");
    assert_contains(&brief, "reference `messages`");
    assert_eq!(opened.lock().unwrap()[0].matches("The user said").count(), 100);
}
