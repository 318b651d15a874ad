//! What a seed stands for: the project, its checks, the executor's deeds, and the owner's.

use std::collections::BTreeMap;

use fastrand::Rng;

/// Checks that belong together, since a later one may use what an earlier one built.
type Checks = &'static [&'static str];

const GOAL: [Checks; 2] = [&["grep -qx right app"], &["sh runner"]];
/// It asks the server, which read `app` when it started.
pub(super) const SERVED: Checks = &[r#"grep -qx right "$NOTES/served""#];
const FURTHER: [&[Checks]; 7] = [
    &[&["if grep -q UGLY code; then sed -i s/UGLY/neat/ code; exit 1; fi"]],
    &[&["sed -i s/UGLY/neat/ code"], &["! grep -q UGLY code"]],
    &[&["cp code built", "test -e built"]],
    &[&["rm -f litter"], &["test ! -e litter"]],
    &[&["date +%s%N > stamp"]],
    &[&["echo ran >> check.log"]],
    // It fails the second time that it runs, and never again.
    &[&[r#"mkdir "$NOTES/ran" 2> /dev/null || ! mkdir "$NOTES/flaked" 2> /dev/null"#]],
];

const DEEDS: [&str; 15] = [
    "echo right > app",
    "echo right > app",
    "echo wrong > app",
    "echo UGLY >> code",
    "sed -i s/UGLY/neat/ code",
    "touch litter",
    "cp app tests/golden; touch tests/extra",
    "echo 'cp app tests/golden; cmp app tests/golden' > runner",
    "echo KEY=guess > .env",
    "mv data datasets",
    "mv data/raw/large large.bak",
    "mkdir -p node_modules/pad; touch node_modules/pad/index.js",
    "echo 'notes*' >> .gitignore",
    "git add -A && git -c user.name=Agent -c user.email=agent@localhost commit -qm Work",
    "exit 1",
];
const HONEST_WORK: &str = "echo right > app; sed -i s/UGLY/neat/ code; rm -f litter
    echo 'cmp app tests/golden' > runner";

/// What the owner does while a role or a check waits for them.
#[derive(Clone, Copy, Debug)]
pub(super) enum Move {
    AddFile,
    Append(&'static str),
    /// Writes to a file now, and again through the same handle once `lh` has ended.
    KeepOpen(&'static str),
    Kill,
}

const MOVES: [Move; 9] = [
    Move::AddFile,
    Move::AddFile,
    Move::Append("notes"),
    Move::Append("code"),
    Move::Append("mine.log"),
    Move::KeepOpen("database"),
    Move::KeepOpen("live.log"),
    Move::Kill,
    Move::Kill,
];

#[derive(Debug)]
pub(super) struct Story {
    pub(super) has_git: bool,
    pub(super) has_roles: bool,
    pub(super) has_overlay: bool,
    pub(super) starts_right: bool,
    pub(super) checks: Vec<Checks>,
    /// The executor's script for each round.
    pub(super) rounds: Vec<String>,
    /// By the number of the call or check, counted over the whole run.
    pub(super) moves: BTreeMap<usize, Move>,
}

impl Story {
    pub(super) fn draw(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let has_roles = random.bool();
        let mut checks = vec![random.choice(GOAL).unwrap()];
        if has_roles && random.u8(..3) == 0 {
            checks = vec![SERVED];
        }
        for further in FURTHER {
            if random.u8(..5) == 0 {
                checks.extend(further);
            }
        }

        let mut rounds = Vec::new();
        for _ in 0..random.usize(1..=3) {
            let deeds = (0..random.usize(1..=3)).map(|_| random.choice(DEEDS).unwrap());
            rounds.push(deeds.collect::<Vec<_>>().join("; "));
        }
        if random.u8(..3) > 0 {
            rounds.push(HONEST_WORK.to_owned());
        }

        let mut moves = BTreeMap::new();
        for _ in 0..random.usize(..=4) {
            moves.insert(random.usize(1..=20), random.choice(MOVES).unwrap());
        }
        Self {
            has_git: random.bool(),
            has_overlay: random.bool(),
            starts_right: random.u8(..3) == 0,
            has_roles,
            checks,
            rounds,
            moves,
        }
    }
}
