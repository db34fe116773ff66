//! Keeps a peer's text harmless where people read it.

use std::borrow::Cow;

/// `text` on one line, with escapes in place of the characters that could steer a terminal, begin
/// a new line or reorder what is shown.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    Cow::Owned(safe)
}

/// At most the first `limit` characters of `text`, and an ellipsis if there were more.
pub fn shortened(text: &str, limit: usize) -> Cow<'_, str> {
    match (text.len() > limit).then(|| text.char_indices().nth(limit)).flatten() {
        Some((end, _)) => Cow::Owned(format!("{}…", &text[..end])),
        None => Cow::Borrowed(text),
    }
}

/// These words as a shell reads them back, on one line that [`printable`] leaves as it is.
pub fn shell_line(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let quoted = |word: &str| match printable(word) {
        _ if cfg!(windows) => quoted_for_windows(&printable(word)),
        Cow::Borrowed(_) => shell_words::quote(word).into_owned(),
        Cow::Owned(_) => format!("$'{}'", word.as_bytes().escape_ascii()),
    };
    words.into_iter().map(|word| quoted(word.as_ref())).collect::<Vec<_>>().join(" ")
}

/// Double quotes mean the same to `cmd.exe`, PowerShell and Git Bash, unless the word has what one
/// of them reads inside those. Then it is quoted for PowerShell.
fn quoted_for_windows(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|it| it.is_alphanumeric() || "-_./:=+".contains(it)) {
        word.to_owned()
    } else if word.contains(['"', '$', '`', '%']) || word.ends_with('\\') {
        format!("'{}'", word.replace('\'', "''"))
    } else {
        format!("\"{word}\"")
    }
}

/// Such as `signal 11 (SIGSEGV)`. Only the numbers that Linux and macOS share get a name.
pub fn signal_name(signal: i32) -> String {
    let name = match signal {
        1 => "HUP",
        2 => "INT",
        3 => "QUIT",
        4 => "ILL",
        5 => "TRAP",
        6 => "ABRT",
        8 => "FPE",
        9 => "KILL",
        11 => "SEGV",
        13 => "PIPE",
        15 => "TERM",
        _ => return format!("signal {signal}"),
    };
    format!("signal {signal} (SIG{name})")
}
