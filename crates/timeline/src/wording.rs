//! Values and times in few characters.

use interop_transcript::shortened;
use serde_json::Value;

/// The length of an entry's detail, and of a name or id within one.
pub const DETAIL_CHARS: usize = 240;
pub const NAME_CHARS: usize = 80;

/// Microseconds in the unit that suits them, such as `12 ms`, `3.4 s` or `2 min 5 s`.
pub fn duration(us: u64) -> String {
    match us {
        0..9_950 => format!("{:.1} ms", us as f64 / 1e3),
        9_950..999_500 => format!("{:.0} ms", us as f64 / 1e3),
        999_500..60_000_000 => format!("{:.1} s", us as f64 / 1e6),
        _ => format!("{} min {} s", us / 60_000_000, us / 1_000_000 % 60),
    }
}

pub fn cut(text: &str, limit: usize) -> String {
    shortened(text, limit).into_owned()
}

/// A text as it is, nothing for null, and any other value as JSON.
pub fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => cut(text, DETAIL_CHARS),
        other => cut(&other.to_string(), DETAIL_CHARS),
    }
}

/// The members of an object as `key: value`, without those that every message has.
pub fn members(value: &Value) -> String {
    let Some(object) = value.as_object() else { return plain(value) };
    let is_shown = |key: &str| !["sessionId", "sessionUpdate", "_meta"].contains(&key);
    let shown = object.iter().filter(|(key, value)| is_shown(key) && !value.is_null());
    joined(shown.map(|(key, value)| format!("{}: {}", cut(key, NAME_CHARS), plain(value))), ", ")
}

/// The parts that are not empty, as far as a detail has room for them.
pub fn joined(parts: impl IntoIterator<Item = String>, separator: &str) -> String {
    let mut text = String::new();
    for part in parts.into_iter().filter(|part| !part.is_empty()) {
        if text.len() > 4 * DETAIL_CHARS {
            break;
        }
        text.extend([if text.is_empty() { "" } else { separator }, &part]);
    }
    cut(&text, DETAIL_CHARS)
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
