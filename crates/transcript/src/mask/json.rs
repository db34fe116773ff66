//! Finds the places of secrets in a frame.
//!
//! This walks tokens instead of parsing. A transcript keeps the raw text (spacing, repeated keys,
//! ids beyond 2^53), and a frame that is cut off or malformed still must not leak.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use memchr::{memchr2, memmem};

use super::address::Words;
use super::names::{is_credential, is_key_like, is_secret_name};

/// The contents of a string that holds a secret, without the quotes.
pub(super) struct Secret {
    pub span: Range<usize>,
    pub kind: Kind,
}

/// Why a string is reported.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// Its name says that it is a credential.
    Named,
    /// It stands where credentials are passed, and may be any other setting.
    Placed,
    /// It tells of a listed session, which may be one of the user's own.
    Listed,
    /// It is a folder of a listed session.
    ListedFolder,
    /// It is no secret, but a folder that the conversation itself has named.
    Folder,
}

/// Deeper containers are counted but not followed.
const MAX_DEPTH: usize = 256;

/// An open object or array.
#[derive(Default)]
struct Container {
    /// Inside `mcpServers`, where every `env` and `headers` value is a secret.
    in_mcp: bool,
    /// Inside an `env` or `headers` member, or the `_meta` of a login.
    in_list: bool,
    /// Inside any `_meta`.
    in_meta: bool,
    /// Inside the `sessions` of a list.
    in_sessions: bool,
    /// The `name` of a `{name, value}` entry.
    name: Range<usize>,
    /// Its `value`, held until the entry ends because the name may come second.
    value: Option<Range<usize>>,
    /// Its strings so far, as the `args` or `url` of an MCP server.
    words: Words,
}

impl Container {
    /// Takes a string that is not a key. `key` is empty for an item of an array.
    fn string(&mut self, frame: &[u8], key: &[u8], span: Range<usize>, found: &mut Vec<Secret>) {
        let kind = match key {
            b"sessionId" | b"updatedAt" if self.in_sessions => return,
            b"cwd" | b"" if self.in_sessions && !self.in_meta => Kind::ListedFolder,
            _ if self.in_sessions => Kind::Listed,
            b"name" if self.in_list => return self.name = span,
            b"value" if self.in_list && self.value.is_none() => return self.value = Some(span),
            _ if self.in_list => return found.extend(self.setting(frame, key, span)),
            b"" | b"url" if self.in_mcp => {
                let text = &frame[span.clone()];
                let inside = self.words.of_argument(text).into_iter();
                let spans = inside.map(|it| span.start + it.start..span.start + it.end);
                return found.extend(spans.map(|span| Secret { span, kind: Kind::Placed }));
            }
            _ if self.in_meta && is_secret_name(&String::from_utf8_lossy(key)) => Kind::Named,
            b"cwd" => Kind::Folder,
            _ => return,
        };
        found.push(Secret { span, kind });
    }

    fn finish(self, frame: &[u8]) -> Option<Secret> {
        self.setting(frame, &frame[self.name.clone()], self.value.clone()?)
    }

    fn setting(&self, frame: &[u8], name: &[u8], span: Range<usize>) -> Option<Secret> {
        let (name, value) = (String::from_utf8_lossy(name), &frame[span.clone()]);
        let kind = if is_credential(&name, value) { Kind::Named } else { Kind::Placed };
        (self.in_mcp || is_key_like(&name)).then_some(Secret { span, kind })
    }
}

/// Every value in an MCP server's `env` or `headers`, and the key-like ones in any other, in a
/// server's `args` or `url`, and in `_meta`. Also what a list of sessions says of each.
pub(super) fn secrets(frame: &[u8]) -> Vec<Secret> {
    static TELLING: LazyLock<AhoCorasick> = LazyLock::new(|| {
        let keys = ["env", "headers", "mcpServers", "_meta", "sessions", "cwd"];
        AhoCorasick::new(keys.map(|key| format!("\"{key}\""))).expect("the keys are fixed")
    });
    if !TELLING.is_match(frame) {
        return Vec::new();
    }
    let has = |name: &str| memmem::find(frame, name.as_bytes()).is_some();
    let is_login = has("\"authenticate\"") || has("\"auth/login\"");
    let is_list = has("\"sessions\"") && has("\"result\"");
    let mut found = Vec::new();
    let mut open: Vec<Container> = Vec::new();
    let mut too_deep = 0_usize;
    let mut key: &[u8] = b"";
    let mut at = 0;
    while let Some(&byte) = frame.get(at) {
        at += 1;
        match byte {
            b'{' | b'[' if open.len() == MAX_DEPTH => too_deep += 1,
            b'}' | b']' if too_deep > 0 => too_deep -= 1,
            b'{' | b'[' => {
                let outer =
                    open.last().map(|it| [it.in_mcp, it.in_list, it.in_meta, it.in_sessions]);
                let [in_mcp, in_list, in_meta, in_sessions] = outer.unwrap_or_default();
                open.push(Container {
                    in_mcp: in_mcp || key == b"mcpServers",
                    in_list: in_list
                        || key == b"env"
                        || key == b"headers"
                        || is_login && key == b"_meta",
                    in_meta: in_meta || key == b"_meta",
                    in_sessions: in_sessions || is_list && key == b"sessions",
                    ..Container::default()
                });
                key = b"";
            }
            b'}' | b']' => found.extend(open.pop().and_then(|it| it.finish(frame))),
            b',' => key = b"",
            b'"' => {
                let span = string_from(frame, at);
                at = (span.end + 1).min(frame.len());
                if frame[at..].trim_ascii_start().starts_with(b":") {
                    key = &frame[span];
                } else if let Some(holder) = open.last_mut() {
                    holder.string(frame, key, span, &mut found);
                }
            }
            _ => {}
        }
    }
    found.extend(open.into_iter().filter_map(|it| it.finish(frame)));
    found
}

/// The contents of the first string under this key.
pub(super) fn member(frame: &[u8], key: &str) -> Option<Range<usize>> {
    memmem::find_iter(frame, format!("\"{key}\"").as_bytes()).find_map(|at| {
        let value = frame[at + key.len() + 2..].trim_ascii_start().strip_prefix(b":")?;
        let text = value.trim_ascii_start().strip_prefix(b"\"")?;
        Some(string_from(frame, frame.len() - text.len()))
    })
}

/// A secret as it is, and as the common JSON writers put it in a string.
pub(super) fn spellings(secret: &[u8]) -> BTreeSet<Vec<u8>> {
    let quoted = serde_json::Value::from(String::from_utf8_lossy(secret)).to_string();
    let escaped = &quoted[1..quoted.len() - 1];
    let ascii = escaped.encode_utf16().map(|unit| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    });
    let written = [escaped.to_owned(), escaped.replace('/', "\\/"), ascii.collect()];
    written.map(String::into_bytes).into_iter().chain([secret.to_vec()]).collect()
}

/// Drops the spans, given in order, whose replacement would break a valid JSON frame: those that
/// are not wholly inside a string, or that cut an escape.
pub(super) fn keep_shape(frame: &[u8], spans: &mut Vec<Range<usize>>) {
    if spans.is_empty() || serde_json::from_slice::<serde::de::IgnoredAny>(frame).is_err() {
        return;
    }
    let mut at = 0;
    let mut in_string = false;
    // Moves to `target`, or just past it if an escape lies across it. True if it passed a quote.
    let mut advance = |target: usize| {
        let mut passed_quote = false;
        while at < target {
            passed_quote |= frame[at] == b'"';
            in_string ^= frame[at] == b'"';
            at += match frame[at..] {
                [b'\\', b'u', ..] => 6,
                [b'\\', ..] => 2,
                _ => 1,
            };
        }
        (at == target && in_string, passed_quote)
    };
    spans.retain(|span| advance(span.start).0 && advance(span.end) == (true, false));
}

/// The contents of the string that begins at `start`, up to the end of the frame if it is cut off.
fn string_from(frame: &[u8], start: usize) -> Range<usize> {
    let mut at = start;
    while let Some(offset) = frame.get(at..).and_then(|rest| memchr2(b'"', b'\\', rest)) {
        if frame[at + offset] == b'"' {
            return start..at + offset;
        }
        at += offset + 2;
    }
    start..frame.len()
}
