//! Damages a valid sample in seeded ways, and weighs what a parser allocates for it.

use std::sync::{Mutex, PoisonError};

use peak_alloc::PeakAlloc;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use regex::bytes::Regex;
use tokio::runtime::Runtime;

#[global_allocator]
static MEMORY: PeakAlloc = PeakAlloc;
static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

/// For buffers of a fixed size.
const ALLOWANCE: usize = 1 << 20;
/// A tree of JSON or TOML values costs about this much for a byte of brackets.
const BYTES_FOR_A_BYTE: usize = 200;

const ODD_VALUES: [&str; 12] = [
    "null",
    "true",
    "[]",
    "{}",
    "\"\"",
    "-1",
    "1e999",
    "4000000000",
    "18446744073709551615",
    "\"\\ud800\"",
    "\"é世🦀\"",
    "[[{\"a\":null}]]",
];
const ODD_PIECES: [&[u8]; 10] =
    [b"[", b"{\"a\":", b"<a>", b"\"", b"\\", b"\n", b"\0", b"\xff", b"- ", "世".as_bytes()];

#[derive(Clone, Debug)]
enum Damage {
    /// Replaces a number or a quoted text, which mostly leaves the syntax whole.
    Value(Index, &'static str),
    Insert(Index, &'static [u8], usize),
    Flip(Index, u8),
    Remove(Index, usize),
    RepeatLine(Index, usize),
    Cut(Index),
}

fn damage() -> impl Strategy<Value = Damage> {
    let (at, times) = (any::<Index>, || select(&[1, 2, 300][..]));
    prop_oneof![
        8 => (at(), select(&ODD_VALUES[..])).prop_map(|(at, with)| Damage::Value(at, with)),
        2 => (at(), select(&ODD_PIECES[..]), times()).prop_map(|(at, it, n)| Damage::Insert(at, it, n)),
        1 => (at(), 1..=255u8).prop_map(|(at, bits)| Damage::Flip(at, bits)),
        1 => (at(), 1..40usize).prop_map(|(at, length)| Damage::Remove(at, length)),
        2 => (at(), times()).prop_map(|(at, times)| Damage::RepeatLine(at, times)),
        1 => at().prop_map(Damage::Cut),
    ]
}

impl Damage {
    fn apply(&self, bytes: &mut Vec<u8>, values: &Regex) {
        let (length, place) = (bytes.len(), |at: &Index, among: usize| at.index(among.max(1)));
        let (range, with) = match self {
            Self::Value(at, with) => {
                let found: Vec<_> = values.find_iter(bytes).map(|it| it.range()).collect();
                (found.get(place(at, found.len())).cloned().unwrap_or(0..0), with.as_bytes().into())
            }
            Self::Insert(at, piece, times) => (place(at, length)..0, piece.repeat(*times)),
            Self::Flip(at, bits) => {
                let at = place(at, length);
                (at..at + 1, vec![bytes.get(at).unwrap_or(&0) ^ bits])
            }
            Self::Remove(at, count) => (place(at, length)..place(at, length) + count, Vec::new()),
            Self::RepeatLine(at, times) => {
                let lines: Vec<_> = bytes.split_inclusive(|byte| *byte == b'\n').collect();
                let (before, rest) = lines.split_at(place(at, lines.len()));
                let line = rest.first().copied().unwrap_or_default();
                (before.concat().len()..0, line[..line.len().min(2000)].repeat(*times))
            }
            Self::Cut(at) => (place(at, length)..length, Vec::new()),
        };
        bytes.splice(range.start..range.end.clamp(range.start, length), with);
    }
}

/// Runs a test with no other allocating beside it.
pub(crate) fn alone(test: impl FnOnce(&Runtime)) {
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    // A backtrace of a caught panic loads megabytes of debug info, which are not the parser's.
    std::panic::set_hook(Box::new(|panic| eprintln!("{panic}")));
    test(&tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap());
}

/// Fails if `parse` needs more memory than the size of its input explains.
#[track_caller]
pub(crate) fn within_bounds<T>(input_bytes: usize, parse: impl FnOnce() -> T) -> T {
    MEMORY.reset_peak_usage();
    let before = MEMORY.current_usage();
    let parsed = parse();
    let used = MEMORY.peak_usage().saturating_sub(before);
    assert!(used <= ALLOWANCE + BYTES_FOR_A_BYTE * input_bytes, "{used} bytes for {input_bytes}");
    parsed
}

/// `parse` tells whether it accepted its input. It must accept the sample and some damaged copies,
/// or the damage would never reach past its first check.
#[track_caller]
pub(crate) fn withstands(cases: u32, sample: impl AsRef<[u8]>, parse: impl Fn(&[u8]) -> bool) {
    assert!(parse(sample.as_ref()), "the sample itself is refused");
    let (values, accepted) = (Regex::new(r#""[^"\\\n]*"|\d+"#).unwrap(), std::cell::Cell::new(0));
    let seeded = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(seeded).run(&prop::collection::vec(damage(), 1..4), |damages| {
        let mut bytes = sample.as_ref().to_vec();
        damages.iter().for_each(|damage| damage.apply(&mut bytes, &values));
        accepted.update(|count| count + u32::from(within_bounds(bytes.len(), || parse(&bytes))));
        Ok(())
    });
    outcome.unwrap();
    assert_ne!(accepted.get(), 0, "every damaged copy was refused");
}

#[test]
#[should_panic(expected = "bytes for")]
fn a_parser_that_believes_a_stated_size_is_caught() {
    let reserve = |text: &[u8]| {
        let stated = String::from_utf8_lossy(text).parse().unwrap_or(0usize);
        std::hint::black_box(Vec::<u8>::with_capacity(stated.min(1 << 26))).is_empty()
    };
    alone(|_| withstands(256, "12", reserve));
}
