//! Replaces credentials with masks before an event is stored or judged.
//!
//! A secret is found by its place (an auth header, a cookie, an MCP `env` value), and from then on
//! also by its value, so that a peer which echoes it does not leak it. Equal secrets get equal
//! masks, which lets a judge see that echo. The hash is keyed per process, so a mask cannot be
//! tried against a list of guesses.

mod address;
mod json;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use memchr::memmem;

use self::address::Words;
use crate::{Headers, Payload, What};

/// A shorter value would match by chance all over a conversation.
const MIN_SEARCHED_BYTES: usize = 8;
/// Bounds on what is searched for by value. Masking by place has no bound.
const MAX_SEARCHED_BYTES: usize = 8 * 1024;
const MAX_SEARCHED_SECRETS: usize = 512;

/// What may stand before the credential in a header's value.
const SCHEMES: [&str; 2] = ["bearer ", "basic "];
/// Has every method, key and fixed value of the protocol.
const PROTOCOL_SCHEMA: &[u8] = include_bytes!("../../../../schemas/acp-v1/schema.unstable.json");

/// Whether a variable, header, flag or query parameter of this name is likely to hold a credential.
pub fn is_key_like(name: &str) -> bool {
    const ENDINGS: [&str; 12] = [
        "key",
        "keys",
        "token",
        "secret",
        "password",
        "passwd",
        "passphrase",
        "credential",
        "credentials",
        "authorization",
        "cookie",
        "signature",
    ];
    const WORDS: [&str; 6] = ["auth", "pass", "pat", "pw", "sig", "jwt"];
    let name = name.to_ascii_lowercase();
    let mut words = name.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty());
    words.clone().next_back().is_some_and(|last| WORDS.contains(&last))
        || words.any(|word| ENDINGS.iter().any(|ending| word.ends_with(ending)))
}

/// Masks the credentials in a series of events.
#[derive(Debug, Default)]
pub struct Masker {
    secrets: BTreeSet<Vec<u8>>,
    /// Built from `secrets` when next needed.
    searcher: Option<AhoCorasick>,
}

impl Masker {
    /// What every mask begins with. Twelve hexadecimal digits follow.
    pub const PREFIX: &str = "masked-";

    /// A masker that knows the key-like variables of this process, which its children inherit.
    pub fn of_environment() -> Self {
        let mut masker = Self::default();
        for (name, value) in std::env::vars_os() {
            masker.learn_variable(&name.to_string_lossy(), &value.to_string_lossy());
        }
        masker
    }

    /// Masks the credentials among a command's arguments from here on. Once they are joined into a
    /// line, nothing shows where one with a space in it ends.
    pub fn learn_arguments(&mut self, arguments: impl IntoIterator<Item = impl AsRef<str>>) {
        let mut words = Words::default();
        for argument in arguments {
            let bytes = argument.as_ref().as_bytes();
            words.of_argument(bytes).into_iter().for_each(|span| self.learn(&bytes[span], true));
        }
    }

    /// Masks this variable's value from here on, if its name is key-like.
    pub fn learn_variable(&mut self, name: &str, value: &str) {
        if is_key_like(name) {
            self.learn(value.as_bytes(), true);
        }
    }

    /// `text` with the secrets known so far masked.
    pub fn text(&mut self, text: &str) -> String {
        let spans = self.known(text.as_bytes());
        String::from_utf8_lossy(&replaced(text.as_bytes(), spans)).into_owned()
    }

    pub(crate) fn event(&mut self, what: &mut What) {
        match what {
            What::Frame(frame) => self.payload(&mut frame.text),
            What::Stderr { text } => self.payload(text),
            What::HttpRequest(request) => {
                request.path = self.address(&request.path);
                self.headers(&mut request.headers);
            }
            What::HttpResponse(response) => {
                self.headers(&mut response.headers);
                response.body.iter_mut().for_each(|body| self.payload(body));
            }
            What::Open { peer: text, .. } | What::Close { reason: Some(text), .. } => {
                *text = self.address(text);
            }
            _ => {}
        }
    }

    /// A URL or a command line with its password, and the values of its key-like parameters, flags
    /// and headers, masked.
    pub fn address(&mut self, text: &str) -> String {
        let bytes = text.as_bytes();
        let mut spans = Words::of_line(bytes);
        for span in &spans {
            self.learn(&bytes[span.clone()], true);
        }
        spans.extend(self.known(bytes));
        String::from_utf8_lossy(&replaced(bytes, spans)).into_owned()
    }

    /// Masks the credentials among these headers, and wherever their values come from here on.
    pub fn headers(&mut self, headers: &mut Headers) {
        for (name, value) in &mut headers.0 {
            *value = match name.as_str() {
                "cookie" => value.split(';').map(|c| self.cookie(c)).collect::<Vec<_>>().join(";"),
                "set-cookie" => {
                    let (cookie, attributes) =
                        value.split_at(value.find(';').unwrap_or(value.len()));
                    self.cookie(cookie) + attributes
                }
                "sec-websocket-key" => continue,
                name if is_key_like(name) => {
                    let (scheme, secret) = value.split_at(scheme_length(value.as_bytes()));
                    scheme.to_owned() + &self.hide(secret, true)
                }
                _ => self.text(value),
            };
        }
    }

    fn cookie(&mut self, pair: &str) -> String {
        let (name, value) = pair.split_at(pair.find('=').map_or(0, |at| at + 1));
        name.to_owned() + &self.hide(value.trim(), false)
    }

    pub(crate) fn payload(&mut self, payload: &mut Payload) {
        let mut spans = Vec::new();
        for secret in json::secrets(payload) {
            let start = secret.span.start + scheme_length(&payload[secret.span.clone()]);
            self.learn(&payload[start..secret.span.end], secret.key_like);
            spans.push(start..secret.span.end);
        }
        let mut echoes = self.known(payload);
        json::keep_shape(payload, &mut echoes);
        spans.append(&mut echoes);
        if let Cow::Owned(masked) = replaced(payload, spans) {
            *payload = masked.into();
        }
    }

    fn hide(&mut self, secret: &str, key_like: bool) -> String {
        self.learn(secret.as_bytes(), key_like);
        if secret.is_empty() { String::new() } else { mask(secret.as_bytes()) }
    }

    fn learn(&mut self, value: &[u8], key_like: bool) {
        if (MIN_SEARCHED_BYTES..=MAX_SEARCHED_BYTES).contains(&value.len())
            && self.secrets.len() < MAX_SEARCHED_SECRETS
            && !self.secrets.contains(value)
            && !occurs_in_its_own_right(value, key_like)
        {
            self.secrets.insert(value.to_vec());
            self.searcher = None;
        }
    }

    fn known(&mut self, bytes: &[u8]) -> Vec<Range<usize>> {
        if self.searcher.is_none() && !self.secrets.is_empty() {
            let mut builder = AhoCorasick::builder();
            let spellings = self.secrets.iter().flat_map(|secret| json::spellings(secret));
            self.searcher = builder.match_kind(MatchKind::LeftmostLongest).build(spellings).ok();
        }
        self.searcher.iter().flat_map(|s| s.find_iter(bytes)).map(|found| found.range()).collect()
    }
}

/// Masking such a value elsewhere would turn a valid message into an invalid one: a folder, a plain
/// word (`production`, `application/json`), or the protocol's own text, as in `--auth terminal`.
/// That text is published, so whatever name it stands under, it keeps nothing secret.
fn occurs_in_its_own_right(value: &[u8], key_like: bool) -> bool {
    let is_folder = || str::from_utf8(value).is_ok_and(|path| Path::new(path).is_dir());
    let is_path = value.starts_with(b"/") && (!key_like || value.contains(&b'.') || is_folder());
    let is_word = value.iter().all(|b| matches!(b, b'a'..=b'z' | b'_' | b'/'));
    is_path || (is_word && !key_like) || memmem::find(PROTOCOL_SCHEMA, value).is_some()
}

fn mask(secret: &[u8]) -> String {
    static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    format!("{}{:012x}", Masker::PREFIX, KEY.hash_one(secret) >> 16)
}

/// Masks each span. Of spans that overlap, the earliest and then the longest counts.
fn replaced(bytes: &[u8], mut spans: Vec<Range<usize>>) -> Cow<'_, [u8]> {
    spans.retain(|span| !span.is_empty());
    if spans.is_empty() {
        return Cow::Borrowed(bytes);
    }
    spans.sort_by_key(|span| (span.start, std::cmp::Reverse(span.end)));
    let mut masked = Vec::with_capacity(bytes.len());
    let mut done = 0;
    for span in spans {
        if span.start >= done {
            masked.extend_from_slice(&bytes[done..span.start]);
            masked.extend_from_slice(mask(&bytes[span.clone()]).as_bytes());
            done = span.end;
        }
    }
    masked.extend_from_slice(&bytes[done..]);
    Cow::Owned(masked)
}

/// The length of a leading `Bearer ` or `Basic `, which is no part of the secret.
fn scheme_length(value: &[u8]) -> usize {
    SCHEMES
        .into_iter()
        .find(|s| value.get(..s.len()).is_some_and(|head| head.eq_ignore_ascii_case(s.as_bytes())))
        .map_or(0, str::len)
}
