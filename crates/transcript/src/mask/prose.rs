//! Finds the places of secrets in free text, such as a log line or an error's message.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::names::{is_credential, is_secret_name};

/// A shorter value after a colon is more likely a word, as in `bad token: expired`.
const MIN_PROSE_BYTES: usize = 12;

/// The values of key-like names, the passwords of URLs, bearer tokens, and keys of well-known forms.
/// The text may be JSON, or JSON inside a JSON string.
pub(super) fn secrets(text: &[u8]) -> Vec<Range<usize>> {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?i)([\w.-]*(?:key|token|secret|pass|credential|auth|cookie|sig|jwt|pat|pw)[\w.-]*)",
            r#"(\\*["']?\s*(?:=>|[:=])\s*b?\\*["']?)(?:(?:bearer|basic) )?"#,
        ))
    });
    static VALUE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^[^\s"'\\&,;{}\[\]()<>]+"#));
    static SHAPED: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r#"://[^\s/:@"'?]*:([^\s/"'?]+)@|[Bb]earer ([\w.~+/=-]{12,})|"#,
            r"\b(sk-[\w-]{20,}|AIza[\w-]{35}|gh[pousr]_\w{30,}|github_pat_\w{30,}|xox[abp]-[\w-]{20,})",
        ))
    });
    let mut done = 0;
    let named = NAMED.captures_iter(text).filter_map(|found| {
        let start = Some(found.get(0)?.end()).filter(|start| *start >= done)?;
        let (name, joint) = (str::from_utf8(&found[1]).ok()?, &found[2]);
        is_credential(name, b"0").then_some(())?;
        let value = VALUE.find(&text[start..])?.as_bytes();
        let is_literal = value.len() < 8 && value.iter().all(u8::is_ascii_digit)
            || [&b"null"[..], b"true", b"false", b"None", b"undefined"].contains(&value);
        let is_setting = joint == b"=" || is_secret_name(name) && joint.ends_with(b"\"");
        let is_secret =
            is_credential(name, value) && (is_setting || value.len() >= MIN_PROSE_BYTES);
        done = start + value.len();
        (is_secret && !is_literal).then_some(start..done)
    });
    let shaped =
        SHAPED.captures_iter(text).filter_map(|found| found.iter().skip(1).flatten().next());
    named.chain(shaped.map(|found| found.range())).collect()
}

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?-u){source}")).expect("the pattern is fixed")
}
