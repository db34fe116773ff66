//! Replaces credentials with masks before an event is stored or judged.
//!
//! A secret is found by its place (an auth header, a cookie, an MCP `env` value), and from then on
//! also by its value, so that a peer which echoes it does not leak it. Equal secrets get equal
//! masks, which lets a judge see that echo. The hash is keyed per process, so a mask cannot be
//! tried against a list of guesses.

mod address;
mod json;
mod names;
mod prose;
mod streams;

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use memchr::memmem;

use self::address::Words;
use self::json::Kind;
use self::names::is_private_header;
pub use self::names::{is_credential, is_key_like, is_secret_name, login_in_url};
use self::streams::Streams;
use crate::{Headers, Payload, What};

/// A shorter value would match by chance all over a conversation.
const MIN_SEARCHED_BYTES: usize = 8;
/// Bounds on what is searched for by value. Masking by place has no bound.
const MAX_SEARCHED_BYTES: usize = 8 * 1024;
const MAX_SEARCHED_SECRETS: usize = 512;
const MAX_FOLDERS: usize = 64 * 1024;

/// What may stand before the credential in a header's value.
const SCHEMES: [&str; 2] = ["bearer ", "basic "];
/// Has every method, key and fixed value of the protocol.
const PROTOCOL_SCHEMA: &[u8] = include_bytes!("../../../../schemas/acp-v1/schema.unstable.json");

/// Masks the credentials in a series of events.
#[derive(Debug, Default)]
pub struct Masker {
    secrets: BTreeSet<Vec<u8>>,
    /// Built from `secrets` when next needed.
    searcher: Option<AhoCorasick>,
    streams: Streams,
    /// The folders that the conversation has named. Any other in a list of sessions is masked.
    folders: HashSet<Vec<u8>>,
}

impl Masker {
    /// One that knows the same secrets, and nothing of the conversation.
    pub(crate) fn of_secrets(&self) -> Self {
        Self { secrets: self.secrets.clone(), searcher: self.searcher.clone(), ..Self::default() }
    }

    /// What every mask begins with. Twelve hexadecimal digits follow.
    pub const PREFIX: &str = "masked-";

    /// The length of a mask.
    pub const MASK_BYTES: usize = Self::PREFIX.len() + 12;

    /// Whether this text is one mask.
    pub fn is_mask(text: &str) -> bool {
        text.len() == Self::MASK_BYTES && text.starts_with(Self::PREFIX)
    }

    /// A text from anywhere, with what looks like a credential masked.
    pub fn prose(text: &str) -> String {
        let spans = prose::secrets(text.as_bytes());
        String::from_utf8_lossy(&replaced(text.as_bytes(), spans)).into_owned()
    }

    /// Whether a variable is a credential, or has one inside.
    pub fn is_private_variable(name: &str, value: &str) -> bool {
        !secrets_in_variable(name, value).is_empty()
    }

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

    /// Masks this variable's value from here on if its name is key-like, and any credential inside it.
    pub fn learn_variable(&mut self, name: &str, value: &str) {
        for span in secrets_in_variable(name, value) {
            self.learn(&value.as_bytes()[span], true);
        }
    }

    /// Masks the value of a header that the user has given from here on, whatever its name.
    pub fn learn_header(&mut self, name: &str, value: &[u8]) {
        if is_private_header(name) {
            self.learn(&value[scheme_length(value)..], true);
        }
    }

    /// `text` with the secrets known so far masked.
    pub fn text(&mut self, text: &str) -> String {
        let spans = with_prose(text.as_bytes(), self.known(text.as_bytes()));
        String::from_utf8_lossy(&replaced(text.as_bytes(), spans)).into_owned()
    }

    pub(crate) fn event(&mut self, what: &mut What) {
        match what {
            What::Frame(frame) => {
                let is_chunk =
                    !self.secrets.is_empty() && memmem::find(&frame.text, b"_chunk\"").is_some();
                if is_chunk {
                    let mut pieces = self.streams.pieces(&frame.text, &self.secrets);
                    json::keep_shape(&frame.text, &mut pieces);
                    if let Cow::Owned(masked) = replaced(&frame.text, pieces) {
                        frame.text = masked.into();
                    }
                }
                self.payload(&mut frame.text);
            }
            What::Stderr { text } => self.mask(text, true),
            What::ModelRequest(request) => request.texts().for_each(|it| *it = self.text(it)),
            What::ModelReply(reply) => reply.texts().for_each(|it| *it = self.text(it)),
            What::HttpRequest(request) => {
                request.path = self.address(&request.path);
                self.headers(&mut request.headers);
                let is_unknown = |name: &str| is_private_header(name) && !is_key_like(name);
                for (_, value) in request.headers.0.iter_mut().filter(|(name, _)| is_unknown(name))
                {
                    if !value.contains(Self::PREFIX) {
                        *value = self.hide(value, false);
                    }
                }
            }
            What::HttpResponse(response) => {
                self.headers(&mut response.headers);
                response.body.iter_mut().for_each(|body| self.mask(body, true));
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
                "location" => self.address(value),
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
        // An error often quotes the request to a model that has failed.
        let is_message = memmem::find(payload, b"\"jsonrpc\"").is_some();
        let is_error = || {
            memmem::find(payload, b"\"error\"").is_some()
                && memmem::find(payload, b"\"method\"").is_none()
        };
        self.mask(payload, !is_message || is_error());
    }

    fn mask(&mut self, payload: &mut Payload, is_prose: bool) {
        let mut spans = Vec::new();
        for json::Secret { mut span, kind } in json::secrets(payload) {
            let value = &payload[span.clone()];
            match kind {
                Kind::Folder if self.folders.len() < MAX_FOLDERS => {
                    self.folders.extend([folder(value)]);
                }
                Kind::Folder => {}
                // The first character stays, and shows that the path is absolute.
                Kind::ListedFolder
                    if value.starts_with(b"/") && !self.folders.contains(&folder(value)) =>
                {
                    spans.push(span.start + 1..span.end)
                }
                Kind::ListedFolder
                    if (value.get(1) == Some(&b':') || value.starts_with(br"\\"))
                        && !self.folders.contains(&folder(value)) =>
                {
                    spans.push(span)
                }
                Kind::ListedFolder => {}
                Kind::Listed => spans.push(span),
                Kind::Named | Kind::Placed => {
                    span.start += scheme_length(value);
                    self.learn(&payload[span.clone()], kind == Kind::Named);
                    prose::secrets(value).into_iter().for_each(|it| self.learn(&value[it], true));
                    spans.push(span);
                }
            }
        }
        let mut echoes = self.known(payload);
        if is_prose {
            echoes = with_prose(payload, echoes);
        }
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
/// word (`production`, `application/json`), or the protocol's own text, as in `--key terminal`.
/// That text is published, so it keeps nothing secret under any name.
fn occurs_in_its_own_right(value: &[u8], key_like: bool) -> bool {
    let is_folder = || str::from_utf8(value).is_ok_and(|path| Path::new(path).is_dir());
    // In JSON, any secret with two escapes that begins with a backslash looks like a UNC path.
    let is_absolute =
        !value.starts_with(b"\\") && crate::path::is_absolute(&String::from_utf8_lossy(value));
    let is_path = is_absolute && (!key_like || value.contains(&b'.') || is_folder());
    let is_word = value.iter().all(|b| matches!(b, b'a'..=b'z' | b'_' | b'/'));
    is_path || is_word && !key_like || memmem::find(PROTOCOL_SCHEMA, value).is_some()
}

fn secrets_in_variable(name: &str, value: &str) -> Vec<Range<usize>> {
    let whole = is_credential(name, value.as_bytes()).then_some(0..value.len());
    whole.into_iter().chain(prose::secrets(value.as_bytes())).collect()
}

/// A folder, in the form in which its spellings agree. macOS resolves `/tmp` to `/private/tmp`.
fn folder(escaped: &[u8]) -> Vec<u8> {
    let plain = serde_json::from_slice::<String>(&[b"\"", escaped, b"\""].concat());
    let path =
        plain.map_or_else(|_| escaped.to_vec(), |path| crate::path::comparable(&path).into());
    path.strip_prefix(b"/private").unwrap_or(&path).to_vec()
}

/// The places of known secrets, and of what else looks like one, in order. A known one keeps its own
/// mask, by which a judge sees the echo.
fn with_prose(text: &[u8], mut known: Vec<Range<usize>>) -> Vec<Range<usize>> {
    let starts: HashSet<_> = known.iter().map(|span| span.start).collect();
    known.extend(prose::secrets(text).into_iter().filter(|span| !starts.contains(&span.start)));
    known.sort_by_key(|span| span.start);
    known
}

fn mask(secret: &[u8]) -> String {
    static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    format!("{}{:012x}", Masker::PREFIX, KEY.hash_one(secret) >> 16)
}

/// Masks each span. Of spans that overlap, the earliest and then the longest counts.
fn replaced(bytes: &[u8], mut spans: Vec<Range<usize>>) -> Cow<'_, [u8]> {
    let is_masked = |span: &Range<usize>| {
        span.len() == Masker::MASK_BYTES
            && bytes[span.clone()].starts_with(Masker::PREFIX.as_bytes())
    };
    spans.retain(|span| !span.is_empty() && !is_masked(span));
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
