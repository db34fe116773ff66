//! Finds the places of secrets in a frame.
//!
//! This walks tokens instead of parsing. A transcript keeps the raw text (spacing, repeated keys,
//! ids beyond 2^53), and a frame that is cut off or malformed still must not leak.

use std::collections::BTreeSet;
use std::ops::Range;

use memchr::{memchr2, memmem};

use super::address::Words;
use super::is_key_like;

/// The contents of a string that holds a secret, without the quotes.
pub(super) struct Secret {
    pub span: Range<usize>,
    pub key_like: bool,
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
    /// The `name` of a `{name, value}` entry is key-like.
    key_like: bool,
    /// Its `value`, held until the entry ends because the name may come second.
    value: Option<Range<usize>>,
    /// Its strings so far, as the `args` or `url` of an MCP server.
    words: Words,
}

impl Container {
    fn finish(self) -> Option<Secret> {
        let key_like = self.key_like;
        self.value.filter(|_| self.in_mcp || key_like).map(|span| Secret { span, key_like })
    }
}

/// Every value in an MCP server's `env` or `headers`, and the key-like ones in any other, in a
/// server's `args` or `url`, and in the `_meta` of a login.
pub(super) fn secrets(frame: &[u8]) -> Vec<Secret> {
    let has = |name: &str| memmem::find(frame, name.as_bytes()).is_some();
    let is_login = has("\"authenticate\"");
    if !(is_login || has("\"env\"") || has("\"headers\"") || has("\"mcpServers\"")) {
        return Vec::new();
    }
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
                let (in_mcp, in_list) =
                    open.last().map_or((false, false), |c| (c.in_mcp, c.in_list));
                open.push(Container {
                    in_mcp: in_mcp || key == b"mcpServers",
                    in_list: in_list
                        || key == b"env"
                        || key == b"headers"
                        || is_login && key == b"_meta",
                    ..Container::default()
                });
                key = b"";
            }
            b'}' | b']' => found.extend(open.pop().and_then(Container::finish)),
            b',' => key = b"",
            b'"' => {
                let span = string_from(frame, at);
                at = (span.end + 1).min(frame.len());
                if frame[at..].trim_ascii_start().starts_with(b":") {
                    key = &frame[span];
                } else if let Some(entry) = open.last_mut().filter(|entry| entry.in_list) {
                    let key_like = |name| is_key_like(&String::from_utf8_lossy(name));
                    match key {
                        b"name" => entry.key_like = key_like(&frame[span]),
                        b"value" if entry.value.is_none() => entry.value = Some(span),
                        _ if entry.in_mcp || key_like(key) => {
                            found.push(Secret { span, key_like: key_like(key) });
                        }
                        _ => {}
                    }
                } else if let Some(list) = open.last_mut().filter(|list| list.in_mcp)
                    && matches!(key, b"" | b"url")
                {
                    let inside = list.words.of_argument(&frame[span.clone()]).into_iter();
                    let spans = inside.map(|it| span.start + it.start..span.start + it.end);
                    found.extend(spans.map(|span| Secret { span, key_like: false }));
                }
            }
            _ => {}
        }
    }
    found.extend(open.into_iter().filter_map(Container::finish));
    found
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
