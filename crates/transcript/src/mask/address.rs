//! Finds the places of secrets in a URL or a command line.

use std::ops::Range;

use super::is_key_like;

/// Reads a command line, whole or one argument at a time.
#[derive(Default)]
pub(super) struct Words {
    /// The last word was the name of a flag or header whose value is a secret.
    announced: bool,
}

impl Words {
    /// The password of a URL, and the values of key-like parameters, flags and headers.
    pub fn secrets(&mut self, text: &[u8]) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        let mut start = 0;
        for word in text.split(|byte| b" ?&".contains(byte)) {
            let secret = str::from_utf8(word).ok().and_then(|word| self.secret(word));
            found.extend(secret.map(|span| start + span.start..start + span.end));
            start += word.len() + 1;
        }
        found
    }

    fn secret(&mut self, word: &str) -> Option<Range<usize>> {
        if self.announced && is_scheme(word) {
            return None;
        }
        let header_value = word.split_once(':').filter(|(name, _)| is_secret_header(name));
        let announces = match header_value {
            Some((_, value)) => value.is_empty() || is_scheme(value),
            None => word.starts_with("--") && !word.contains('=') && is_key_like(word),
        };
        if std::mem::replace(&mut self.announced, announces) && !word.starts_with('-') {
            return Some(0..word.len());
        }
        match header_value.or(word.split_once('=').filter(|(name, _)| is_key_like(name))) {
            Some(_) if announces => None,
            Some((name, _)) => Some(name.len() + 1..word.len()),
            None => url_password(word),
        }
    }
}

fn is_scheme(word: &str) -> bool {
    word.eq_ignore_ascii_case("bearer") || word.eq_ignore_ascii_case("basic")
}

/// Stricter than for a flag, since prose has colons too, as in `bad token: expired`.
fn is_secret_header(name: &str) -> bool {
    let header = name.rsplit('=').next().unwrap_or(name);
    header.eq_ignore_ascii_case("authorization")
        || name.contains('-') && !name.contains(['=', '/']) && is_key_like(name)
}

fn url_password(word: &str) -> Option<Range<usize>> {
    let start = word.find("://")? + "://".len();
    let user = word[start..].split('/').next()?.rsplit_once('@')?.0;
    Some(start + user.find(':').map_or(0, |colon| colon + 1)..start + user.len())
}
