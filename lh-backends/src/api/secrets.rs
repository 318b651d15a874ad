//! Keeps keys and passwords out of the server's words that errors quote.

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use reqwest::Url;
use secrecy::{ExposeSecret, SecretString};

const MAX_QUOTED_BYTES: usize = 600;
/// Servers echo keys masked, cut or escaped, so any piece of this length is hidden.
const PIECE_BYTES: usize = 8;

/// All that a request carries and no message may.
pub(super) struct Secrets(Vec<SecretString>);

impl Secrets {
    pub(super) fn new(key: Option<&str>, url: &Url) -> Self {
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let (user, password) = (url.username(), url.password().unwrap_or_default());
        let query = url.query().unwrap_or_default().split('&');
        let values = query.filter_map(|pair| pair.splitn(2, '=').last());
        let written = values.chain([user, password]);
        let mut all: Vec<_> = written.flat_map(|text| [text.to_owned(), decode(text)]).collect();
        if !(user.is_empty() && password.is_empty()) {
            all.push(BASE64_STANDARD.encode(format!("{}:{}", decode(user), decode(password))));
        }
        all.extend(key.map(str::to_owned));
        Self(all.into_iter().filter(|secret| !secret.is_empty()).map(Into::into).collect())
    }

    pub(super) fn add(&mut self, secret: &SecretString) {
        if !secret.expose_secret().is_empty() {
            self.0.push(secret.clone());
        }
    }

    /// The start of `text`, on one line and with every secret hidden.
    pub(super) fn quote(&self, text: &str) -> String {
        // A secret that straddles the cut is still seen, since the search looks further.
        let searched = &text[..text.ceil_char_boundary(MAX_QUOTED_BYTES + PIECE_BYTES)];
        let mut hidden = vec![false; searched.len()];
        for secret in &self.0 {
            hide(searched.as_bytes(), secret.expose_secret().as_bytes(), &mut hidden);
        }
        let mut quoted = String::new();
        for (at, character) in searched.char_indices().take_while(|(at, _)| *at < MAX_QUOTED_BYTES)
        {
            if !hidden[at] {
                quoted.push(if character.is_control() { ' ' } else { character });
            } else if at == 0 || !hidden[at - 1] {
                quoted.push_str("[hidden]");
            }
        }
        if text.len() > MAX_QUOTED_BYTES {
            quoted.push('…');
        }
        quoted.split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

fn hide(text: &[u8], secret: &[u8], hidden: &mut [bool]) {
    let width = secret.len().min(PIECE_BYTES);
    let is_word = |at: Option<usize>| {
        at.and_then(|at| text.get(at)).is_some_and(|byte| byte.is_ascii_alphanumeric())
    };
    for (at, piece) in text.windows(width).enumerate() {
        // A stand-in key such as `x` must not blot out a letter of every word.
        let by_chance =
            width < PIECE_BYTES && (is_word(at.checked_sub(1)) || is_word(Some(at + width)));
        if !by_chance && secret.windows(width).any(|known| known == piece) {
            hidden[at..at + width].fill(true);
        }
    }
}
