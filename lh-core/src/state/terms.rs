//! The words by which facts are found.

const MAX_TERMS: usize = 256;
const FNV_OFFSET: u64 = 0xCBF2_9CE4_8422_2325;
const FNV_PRIME: u64 = 0x100_0000_01B3;

/// A word in lower case, hashed by FNV-1a, which gives the same value in every process.
#[derive(Clone, Copy)]
struct Word {
    hash: u64,
    /// The hash without a final `s`, so that a plural finds its singular.
    stem: u64,
    bytes: usize,
}

impl Word {
    const EMPTY: Self = Self { hash: FNV_OFFSET, stem: FNV_OFFSET, bytes: 0 };

    const fn then(self, letter: char) -> Self {
        let hash = (self.hash ^ letter as u64).wrapping_mul(FNV_PRIME);
        let stem = if letter == 's' { self.hash } else { hash };
        Self { hash, stem, bytes: self.bytes + letter.len_utf8() }
    }

    const fn of_ascii(text: &str) -> Self {
        let mut word = Self::EMPTY;
        let mut rest = text.as_bytes();
        while let [first, others @ ..] = rest {
            word = word.then(*first as char);
            rest = others;
        }
        word
    }

    fn term(self) -> Option<u64> {
        (self.bytes >= 3 && !FILLER.contains(&self.hash)).then_some(self.stem)
    }
}

macro_rules! hashes {
    ($($word:literal)*) => { [$(Word::of_ascii($word).hash),*] };
}

const FILLER: [u64; 24] = hashes![
    "the" "and" "for" "with" "that" "this" "from" "into" "are" "was" "has" "have"
    "not" "its" "all" "add" "use" "make" "file" "check" "pass" "then" "when" "must"
];

/// The distinct words of `texts`, hashed. Scripts that put no space between words give letter pairs.
pub(super) fn terms<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<u64> {
    let mut terms = Vec::with_capacity(16);
    texts.for_each(|text| add_terms(text, &mut terms));
    terms.sort_unstable();
    terms.dedup();
    terms
}

fn add_terms(text: &str, terms: &mut Vec<u64>) {
    let limit = terms.len() + MAX_TERMS;
    let mut word = Word::EMPTY;
    let mut previous = ' ';
    for letter in text.chars() {
        if letter.is_ascii_alphanumeric() {
            word = word.then(letter.to_ascii_lowercase());
        } else if letter.is_alphanumeric() && !is_unspaced(letter) {
            word = letter.to_lowercase().fold(word, Word::then);
        } else {
            terms.extend(std::mem::replace(&mut word, Word::EMPTY).term());
            if is_unspaced(previous) && is_unspaced(letter) {
                terms.push(Word::EMPTY.then(previous).then(letter).hash);
            }
            if terms.len() >= limit {
                return;
            }
        }
        previous = letter;
    }
    terms.extend(word.term());
}

fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{0E00}'..='\u{0E7F}' | '\u{3040}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}')
}
