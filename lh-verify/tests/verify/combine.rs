use lh_core::Outcome::{Fail, Inconclusive, Pass};
use lh_core::{Defect, DefectKind, Error, ErrorKind, NoVerifier, Result, Scope, Verdict, Verifier};
use lh_verify::{FileVerifier, FnVerifier, Quorum, VerifierExt, from_fn};

use crate::{assert_says, goal, judge};

fn gives(result: Result<Verdict>) -> FnVerifier {
    from_fn(move |_| result.clone())
}

fn pass() -> FnVerifier {
    gives(Ok(Verdict::pass("good")))
}

fn blocker() -> Defect {
    Defect::blocking(DefectKind::Faked, "a stub")
}

/// Fails by its defect alone.
fn fail() -> FnVerifier {
    gives(Ok(Verdict::pass("bad").with_defect(blocker())))
}

fn unsure() -> FnVerifier {
    gives(Ok(Verdict::inconclusive("unsure")))
}

fn error(kind: ErrorKind) -> FnVerifier {
    gives(Err(Error::new(kind, "broke")))
}

fn never() -> FnVerifier {
    from_fn(|_| panic!("this member must not be consulted"))
}

#[tokio::test]
async fn and_keeps_all_evidence_and_stops_at_the_first_non_pass() {
    let minor = Defect::minor(DefectKind::Unfinished, "a typo");
    let noted = || gives(Ok(Verdict::pass("fine").with_defect(minor.clone())));
    let passed = Verdict::pass("fine\ngood").with_defect(minor.clone());
    assert_eq!(judge(noted().and(pass()), &goal()).await, Ok(passed));
    let failed = Verdict::fail("bad\nfine").with_defect(blocker()).with_defect(minor.clone());
    assert_eq!(judge(noted().and(fail()).and(never()), &goal()).await, Ok(failed));
    assert_says(judge(unsure().and(never()), &goal()).await, Inconclusive, "unsure");
    let broken = judge(pass().and(error(ErrorKind::Other)).and(never()), &goal()).await;
    assert_eq!(broken, Err(Error::other("broke")));
}

#[tokio::test]
async fn a_pass_by_or_carries_nothing_of_the_losers() {
    let verifier = fail().or(error(ErrorKind::Auth)).or(pass()).or(never());
    assert_eq!(judge(verifier, &goal()).await, Ok(Verdict::pass("good")));
}

#[tokio::test]
async fn or_keeps_the_evidence_and_defects_when_nobody_passes() {
    let failed = Verdict::fail("bad\nbad").with_defect(blocker()).with_defect(blocker());
    assert_eq!(judge(fail().or(fail()), &goal()).await, Ok(failed));
    let open = Verdict::inconclusive("bad\na verifier gave no verdict: broke")
        .with_defect(Defect::minor(DefectKind::Faked, "a stub"));
    assert_eq!(judge(fail().or(error(ErrorKind::Other)), &goal()).await, Ok(open));
}

#[tokio::test]
async fn errors_that_the_engine_acts_on_come_through_when_they_decide() {
    use ErrorKind::{Auth, Exhausted, Invalid, Limit, Transient, Unreachable, Unreadable};
    for kind in [Auth, Exhausted, Invalid, Limit, Transient, Unreachable, Unreadable] {
        let verifier = error(ErrorKind::Other).or(error(kind)).or(error(Unreadable)).or(fail());
        assert_eq!(judge(verifier, &goal()).await, Err(Error::new(kind, "broke")));
    }
}

#[tokio::test]
async fn every_quorum_of_three_ends_as_its_count_says() {
    let members = [pass(), fail(), unsure(), error(ErrorKind::Limit)];
    for (needed, code) in (1..=3).flat_map(|needed| (0..64).map(move |code| (needed, code))) {
        let picks = [code % 4, code / 4 % 4, code / 16];
        let count = |kind| picks.iter().filter(|pick| **pick == kind).count();
        let expected = match (count(0), count(1), count(3)) {
            (passes, ..) if passes >= needed => Ok(Pass),
            (_, failures, _) if 3 - failures < needed => Ok(Fail),
            (.., 0) => Ok(Inconclusive),
            _ => Err(ErrorKind::Limit),
        };
        let quorum = picks.map(|pick| members[pick].clone()).into_iter();
        let result = judge(quorum.fold(Quorum::new(needed), Quorum::with), &goal()).await;
        let result = result.map(|verdict| verdict.outcome()).map_err(|error| error.kind());
        assert_eq!(result, expected, "{needed} of {picks:?}");
    }
}

#[tokio::test]
async fn a_quorum_stops_once_its_result_is_certain() {
    for (member, outcome, words) in [(pass(), Pass, "good\ngood"), (fail(), Fail, "bad\nbad")] {
        let quorum = Quorum::new(2).with(member.clone()).with(member).with(never());
        assert_says(judge(quorum, &goal()).await, outcome, words);
    }
}

#[tokio::test]
async fn an_impossible_quorum_is_refused_even_inside_a_combination() {
    for needed in [0, 2] {
        let quorum = Quorum::new(needed).with(pass());
        let error = judge(pass().and(quorum.or(pass())), &goal()).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Invalid);
    }
}

#[tokio::test]
async fn only_members_that_apply_are_consulted() {
    let on_steps = || pass().for_scopes([Scope::Step]);
    let combinations: [Box<dyn Verifier>; 4] = [
        Box::new(on_steps()),
        Box::new(never().and(on_steps())),
        Box::new(never().or(on_steps())),
        Box::new(Quorum::new(1).with(never()).with(on_steps())),
    ];
    for verifier in combinations {
        assert!(verifier.applies(Scope::Step) && !verifier.applies(Scope::Amendment));
        assert_eq!(judge(verifier, &goal().step("a")).await, Ok(Verdict::pass("good")));
    }
}

#[tokio::test]
async fn a_scope_that_too_few_members_judge_is_never_a_pass() {
    let combinations: [Box<dyn Verifier>; 4] = [
        Box::new(pass().for_scopes([Scope::Goal])),
        Box::new(pass().and(pass())),
        Box::new(pass().or(NoVerifier)),
        Box::new(Quorum::new(2).with(pass()).with(pass().for_scopes([Scope::Step]))),
    ];
    for verifier in combinations {
        assert!(!verifier.applies(Scope::Step));
        assert_says(judge(verifier, &goal().step("a")).await, Inconclusive, "too few");
    }
}

#[test]
fn a_combination_respects_access_only_if_every_member_does() {
    fn with(other: impl Verifier + Clone + 'static) -> [bool; 4] {
        let file = || FileVerifier::exists("a");
        [
            file().and(other.clone()).respects_access(),
            other.clone().or(file()).respects_access(),
            Quorum::new(1).with(file()).with(other.clone()).respects_access(),
            other.for_scopes([Scope::Step]).respects_access(),
        ]
    }
    assert_eq!((with(NoVerifier), with(pass())), ([true; 4], [false; 4]));
}
