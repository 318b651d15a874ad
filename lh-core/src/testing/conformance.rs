use std::sync::Arc;

use crate::{
    BlobId, Budget, ContextStore, Decision, ErrorKind, Event, Goal, Guard, LEDGER_FORMAT, Lease,
    Mail, Policy, Record, Result, RunId, Scope, Setup, Status, Verdict,
};

/// Holds a store to the rules of [`ContextStore`]. The store may already have other runs in it.
///
/// ```
/// # tokio::runtime::Runtime::new().unwrap().block_on(async {
/// lh_core::testing::store_conformance(&lh_core::MemoryStore::new()).await;
/// # });
/// ```
///
/// # Panics
/// At the first rule that the store breaks.
pub async fn store_conformance(store: &dyn ContextStore) {
    reads_back_what_was_appended(store).await;
    refuses_gaps_and_rewrites_whole(store).await;
    grants_one_lease_and_fences_older_ones(store).await;
    names_what_is_missing(store).await;
    lists_runs_with_their_true_status(store).await;
    keeps_blobs(store).await;
    keeps_each_inbox_in_order(store).await;
    takes_unsynced_appends_as_any_other(store).await;
    pages_from_the_newest(store).await;
    finds_ids_by_their_start(store).await;
    deletes_a_run_and_only_its_own_blobs(store).await;
}

async fn takes_unsynced_appends_as_any_other(store: &dyn ContextStore) {
    let (lease, records) = begin(store, 0).await;
    let run = lease.run();
    store.append_unsynced(&lease, &records[..2]).await.expect("a ledger can begin unsynced");
    let read = store.read(run, 0, 10).await.expect("it is read");
    assert_eq!(read, records[..2], "unsynced records can be read at once");
    assert_eq!(
        kind(store.append_unsynced(&lease, &records[1..]).await),
        Some(ErrorKind::Invalid),
        "an unsynced append must continue the ledger"
    );
    store.append(&lease, &records[2..]).await.expect("a synced append can follow");
    assert_eq!(store.read(run, 0, 10).await, Ok(records), "the ledger is whole");
}

async fn pages_from_the_newest(store: &dyn ContextStore) {
    let mut paged = Vec::new();
    let mut before = None;
    loop {
        let page = store.page(before, 2).await.expect("a page is read");
        assert!(page.len() <= 2, "a page keeps to its limit");
        let Some((number, _)) = page.last() else { break };
        before = Some(*number);
        paged.extend(page.iter().map(|(_, entry)| entry.run().clone()));
    }
    let listed = store.list().await.expect("the runs are listed");
    let listed: Vec<RunId> = listed.iter().rev().map(|entry| entry.run().clone()).collect();
    assert_eq!(paged, listed, "the pages hold each run once, newest first");
}

async fn finds_ids_by_their_start(store: &dyn ContextStore) {
    let (lease, _) = begin(store, 1).await;
    let id = lease.run().as_str();
    let listed = store.list().await.expect("the runs are listed");
    for prefix in ["", &id[..1], &id[..id.len() - 1], id, &format!("{id}0"), "_", "%"] {
        let mut found = store.ids_starting_with(prefix).await.expect("ids are found");
        let mut expected: Vec<RunId> = listed.iter().map(|entry| entry.run().clone()).collect();
        expected.retain(|id| id.as_str().starts_with(prefix));
        found.sort();
        expected.sort();
        assert_eq!(found, expected, "these are the ids that start with {prefix:?}");
    }
}

async fn deletes_a_run_and_only_its_own_blobs(store: &dyn ContextStore) {
    let (lease, records) = begin(store, 2).await;
    let (other, _) = begin(store, 1).await;
    let run = lease.run();
    let names = ["own", "shared", "unowned", "inherited"];
    let [own, shared, unowned, inherited] = names.map(|name| format!("{name} {run}"));
    let id = |text: &str| BlobId::of(text.as_bytes());
    store.put_blob(&id(&unowned), unowned.as_bytes()).await.expect("a blob is stored");
    store.put_blob_of(run, &id(&inherited), inherited.as_bytes()).await.expect("a blob is stored");
    store.inherit_blobs(other.run(), run).await.expect("blobs are inherited");
    for (owner, text) in [(run, &own), (run, &shared), (other.run(), &shared), (run, &unowned)] {
        store.put_blob_of(owner, &id(text), text.as_bytes()).await.expect("a blob is stored");
    }
    store.post(run, &Mail::message("hello", 0)).await.expect("mail is posted");
    match store.delete(&lease).await {
        // A store need not be able to.
        Err(error) if error.kind() == ErrorKind::Invalid => return,
        deleted => deleted.expect("a run is deleted"),
    }

    let kind = store.entry(run).await.err().map(|error| error.kind());
    assert_eq!(kind, Some(ErrorKind::NotFound), "a deleted run is unknown");
    assert!(store.entry(other.run()).await.is_ok(), "other runs stay");
    assert!(store.blob(&id(&own)).await.is_err(), "its own blob goes with it");
    assert!(store.blob(&id(&shared)).await.is_ok(), "a blob that another run stored stays");
    assert!(store.blob(&id(&unowned)).await.is_ok(), "a blob that was stored for no run stays");
    assert!(store.blob(&id(&inherited)).await.is_ok(), "a blob that a fork inherited stays");
    store.append(&lease, &records[..1]).await.expect("its id can be used again");
    assert_eq!(store.inbox(run, 0).await, Ok(Vec::new()), "its mail went with it");
}

/// Records for testing stores and history: a creation, then for each round a step, `step N`, and
/// its pass, `evidence N`, and last an ending. They are not a ledger that the engine can resume.
pub fn sample_ledger(run: &RunId, rounds: u32) -> Vec<Record> {
    let setup = Setup {
        run: run.clone(),
        goal: Arc::new(Goal::new("整理 the \"notes\"\n\0").check("true")),
        budget: Budget::default(),
        policy: Policy::default(),
        folder: None,
        has_hooks: false,
        verified_scopes: vec![Scope::Goal],
        settings: serde_json::json!({ "agent": "none" }),
        branch: None,
        backlog: None,
        has_ticker: false,
    };
    let mut events = vec![(0, Event::Created { format: LEDGER_FORMAT, setup: Arc::new(setup) })];
    for round in 1..=rounds {
        let verdict = Verdict::pass(format!("evidence {round}"));
        events.push((round, Event::Planned { decision: Decision::step(format!("step {round}")) }));
        events.push((round, Event::Judged { scope: Scope::Step, verdict, snapshot: None }));
    }
    events.push((rounds, Event::Ended { status: Status::Complete, reason: "verified".to_owned() }));
    let record = |((round, event), position)| Record {
        position,
        at_ms: position,
        elapsed_ms: position,
        round,
        answers: None,
        rulings: None,
        event,
    };
    events.into_iter().zip(0..).map(record).collect()
}

async fn begin(store: &dyn ContextStore, appended: usize) -> (Lease, Vec<Record>) {
    let run = RunId::random();
    let records = sample_ledger(&run, 3);
    let lease = store.acquire(&run).await.expect("a new run can be leased");
    store.append(&lease, &records[..appended]).await.expect("the lease holder can append");
    (lease, records)
}

fn kind<T>(result: Result<T>) -> Option<ErrorKind> {
    result.err().map(|error| error.kind())
}

async fn reads_back_what_was_appended(store: &dyn ContextStore) {
    let (lease, records) = begin(store, 3).await;
    let run = lease.run();
    assert_eq!(store.append(&lease, &[]).await, Ok(()), "an empty batch is harmless");
    assert_eq!(store.append(&lease, &records[3..]).await, Ok(()), "a batch continues the ledger");
    assert_eq!(
        store.read(run, 0, usize::MAX).await.as_deref(),
        Ok(&records[..]),
        "records come back whole"
    );
    assert_eq!(
        store.read(run, 2, 3).await.as_deref(),
        Ok(&records[2..5]),
        "a read keeps to its range"
    );
    assert_eq!(store.read(run, 2, 0).await, Ok(Vec::new()), "a limit of 0 gives nothing");
    assert_eq!(
        store.read(run, u64::MAX, 1).await,
        Ok(Vec::new()),
        "reading past the end gives nothing"
    );
}

async fn refuses_gaps_and_rewrites_whole(store: &dyn ContextStore) {
    let (lease, records) = begin(store, 2).await;
    let torn = [records[2].clone(), records[4].clone()];
    for batch in [&records[3..], &records[1..], &torn] {
        assert_eq!(
            kind(store.append(&lease, batch).await),
            Some(ErrorKind::Invalid),
            "a gap or a rewrite is refused"
        );
    }
    let stored = store.read(lease.run(), 0, usize::MAX).await;
    assert_eq!(stored.as_deref(), Ok(&records[..2]), "a refused batch leaves nothing");
}

async fn grants_one_lease_and_fences_older_ones(store: &dyn ContextStore) {
    let (first, records) = begin(store, 1).await;
    let run = first.run().clone();
    assert_eq!(
        kind(store.acquire(&run).await),
        Some(ErrorKind::Busy),
        "a run has one lease at a time"
    );
    let outlived = Lease::new(run.clone(), first.token(), Guard::new(()));
    drop(first);
    let (one, other) = tokio::join!(store.acquire(&run), store.acquire(&run));
    assert_ne!(one.is_ok(), other.is_ok(), "exactly one of two racers wins the lease");
    let second = one.or(other).expect("a dropped lease frees the run");
    assert!(second.token() > outlived.token(), "tokens grow");
    assert_eq!(
        kind(store.append(&outlived, &records[1..]).await),
        Some(ErrorKind::Busy),
        "an older lease cannot append"
    );
    assert_eq!(store.append(&second, &records[1..]).await, Ok(()), "the latest lease can append");
}

async fn names_what_is_missing(store: &dyn ContextStore) {
    let (lease, _) = begin(store, 0).await;
    for run in [&RunId::random(), lease.run()] {
        let error = store.read(run, 0, 1).await.expect_err("a run with no records is not found");
        assert_eq!(error.kind(), ErrorKind::NotFound, "a run with no records is not found");
        assert!(error.to_string().contains(run.as_str()), "the error names the run: {error}");
        let mail = Mail::message("hello", 0);
        assert_eq!(
            kind(store.post(run, &mail).await),
            Some(ErrorKind::NotFound),
            "mail needs a run with records"
        );
    }
}

async fn lists_runs_with_their_true_status(store: &dyn ContextStore) {
    let (empty, _) = begin(store, 0).await;
    let (running, records) = begin(store, 2).await;
    let abandoned = begin(store, 2).await.0.run().clone();
    let ended = begin(store, records.len()).await.0.run().clone();
    let mut listed = store.list().await.expect("runs can be listed");
    listed.retain(|entry| [empty.run(), running.run(), &abandoned, &ended].contains(&entry.run()));
    let statuses: Vec<_> = listed.iter().map(|entry| (entry.run(), entry.status())).collect();
    let expected = [
        (running.run(), None),
        (&abandoned, Some(Status::Interrupted)),
        (&ended, Some(Status::Complete)),
    ];
    assert_eq!(
        statuses, expected,
        "runs are listed in the order of their first appends, with their leases"
    );
    assert_eq!(
        (listed[0].first(), listed[0].last()),
        (Ok(&records[0]), Ok(&records[1])),
        "an entry holds the first and last records"
    );
    assert_eq!(
        store.entry(running.run()).await.as_ref(),
        Ok(&listed[0]),
        "`entry` agrees with `list`"
    );
    assert_eq!(
        kind(store.entry(empty.run()).await),
        Some(ErrorKind::NotFound),
        "a run with no records has no entry"
    );
}

async fn keeps_blobs(store: &dyn ContextStore) {
    let large: Vec<u8> = (0..=u8::MAX).cycle().take(3 << 20).collect();
    for bytes in [&large[..], b""] {
        let id = BlobId::of(bytes);
        for _ in 0..2 {
            assert_eq!(
                store.put_blob(&id, bytes).await,
                Ok(()),
                "a blob can be stored, and stored again"
            );
        }
        assert!(
            store.blob(&id).await.is_ok_and(|stored| stored == bytes),
            "a blob comes back whole"
        );
    }
    assert_eq!(
        kind(store.blob(&BlobId::of(b"never stored")).await),
        Some(ErrorKind::NotFound),
        "a missing blob is not found"
    );
}

async fn keeps_each_inbox_in_order(store: &dyn ContextStore) {
    let (lease, _) = begin(store, 1).await;
    let (neighbour, _) = begin(store, 1).await;
    let mail = ["one", "two", "two"].map(|text| Mail::message(text, 1));
    for item in &mail {
        assert_eq!(
            store.post(neighbour.run(), &mail[0]).await,
            Ok(()),
            "the same mail can be posted again"
        );
        assert_eq!(
            store.post(lease.run(), item).await,
            Ok(()),
            "mail can be posted to a leased run"
        );
    }
    assert_eq!(
        store.inbox(lease.run(), 0).await.as_deref(),
        Ok(&mail[..]),
        "an inbox holds its own mail, in order"
    );
    assert_eq!(
        store.inbox(lease.run(), 1).await.as_deref(),
        Ok(&mail[1..]),
        "reading removes nothing, and skips as asked"
    );
    assert_eq!(
        store.inbox(lease.run(), 3).await,
        Ok(Vec::new()),
        "skipping everything gives nothing"
    );
}
