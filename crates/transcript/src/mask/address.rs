//! Finds the places of secrets in a URL or a command line: the password of a URL, and the values of
//! key-like parameters, flags and headers.

use std::ops::Range;

use memchr::memchr;

use super::names::{is_credential, is_key_like, looks_random};
use super::{SCHEMES, prose};

/// Reads a command line, whole or one argument at a time.
///
/// Nothing says whether a text with spaces is one value or a script, so a value is given both up to
/// its first space and up to the end of its quotes or its argument.
#[derive(Default)]
pub(super) struct Words {
    /// The last word was the name of a flag or header whose value is a secret.
    announced: bool,
    /// That word.
    announcer: String,
}

impl Words {
    /// The secrets in a whole command line, which may have a shell's quotes.
    pub fn of_line(text: &[u8]) -> Vec<Range<usize>> {
        Self::default().scan(text, None)
    }

    /// The secrets in the next argument.
    pub fn of_argument(&mut self, text: &[u8]) -> Vec<Range<usize>> {
        self.scan(text, Some(text.len()))
    }

    /// `value_end` is where a value that begins in the first word ends, if that is known.
    fn scan(&mut self, text: &[u8], mut value_end: Option<usize>) -> Vec<Range<usize>> {
        let (mut found, mut next, mut closing_quote) = (Vec::new(), 0, text.len());
        for word in text.split(|&byte| byte == b' ') {
            let mut span = next..next + word.len();
            next = span.end + 1;
            let quotes = quotes_from(text, span.clone());
            if let Some((opening, closing)) = quotes {
                (value_end, closing_quote) = (Some(closing), closing);
                span.start += usize::from(opening == span.start);
            }
            // A word that goes on after its quotes, as in `'it'\''s'`, is read whole.
            if span.clone().next_back() == Some(closing_quote) {
                span.end = closing_quote;
            }
            let word = str::from_utf8(&text[span.clone()]).ok().filter(|word| !word.is_empty());
            let Some(word) = word else { continue };
            let inner = in_url(word).map(|it| span.start + it.start..span.start + it.end);
            if let Some(start) = self.value_in(word).map(|start| span.start + start) {
                let start = start + usize::from(quotes.is_some_and(|(at, _)| at == start));
                found.push(start..span.end);
                found.extend(value_end.filter(|&end| end > span.end).map(|end| start..end));
                // The value may also end sooner, as in `KEY=k&&agent`, and come back alone.
                found.extend(inner.filter(|it| it.start >= start));
            } else {
                found.extend(inner);
            }
            value_end = value_end.filter(|_| self.announced);
        }
        // An argument may be a JSON document, whose punctuation is no part of a secret.
        let is_apart = |span: &Range<usize>| {
            found.iter().all(|it| it.end <= span.start || span.end <= it.start)
        };
        let in_prose: Vec<_> = prose::secrets(text).into_iter().filter(is_apart).collect();
        [found, in_prose].concat()
    }

    /// Where the value of a key-like flag, variable or header begins in this word.
    fn value_in(&mut self, word: &str) -> Option<usize> {
        if self.announced && is_scheme(word) {
            return None;
        }
        let header = word.split_once(':').filter(|(name, _)| is_secret_header(name));
        let announces = match header {
            Some((_, value)) => value.is_empty() || is_scheme(value),
            None => word.starts_with('-') && !word.contains('=') && is_key_like(word),
        };
        let flag = std::mem::replace(&mut self.announcer, word.to_owned());
        if std::mem::replace(&mut self.announced, announces) && !word.starts_with('-') {
            return (!is_key_like(&flag) || is_credential(&flag, word.as_bytes())).then_some(0);
        }
        let setting = word.split_once('=').filter(|(name, _)| !name.contains('?'));
        let named =
            header.or(setting.filter(|(name, value)| is_credential(name, value.as_bytes())));
        named.filter(|_| !announces).map(|(name, _)| name.len() + 1)
    }
}

/// The places of a quote that opens this word or its value, and of the one that closes it.
fn quotes_from(text: &[u8], word: Range<usize>) -> Option<(usize, usize)> {
    let opens =
        |&at: &usize| b"'\"".contains(&text[at]) && (at == word.start || text[at - 1] == b'=');
    let opening = word.clone().find(opens)?;
    Some((opening, opening + 1 + memchr(text[opening], &text[opening + 1..])?))
}

fn is_scheme(word: &str) -> bool {
    SCHEMES.iter().any(|scheme| word.eq_ignore_ascii_case(scheme.trim_end()))
}

/// Stricter than for a flag, since prose has colons too, as in `bad token: expired`.
fn is_secret_header(name: &str) -> bool {
    let header = name.rsplit('=').next().unwrap_or(name).trim_start_matches(['\'', '"']);
    let is_value_of_other_flag = name.split_once('=').is_none_or(|(flag, _)| !is_key_like(flag));
    header.eq_ignore_ascii_case("authorization")
        || is_value_of_other_flag
            && header.contains('-')
            && !name.contains(['/', '?', '{'])
            && is_key_like(header)
}

/// A parameter may hold a header, or a further URL.
fn in_url(word: &str) -> impl Iterator<Item = Range<usize>> {
    let mut next = 0;
    let values = word.split(['?', '&']).filter_map(move |part| {
        let start = next;
        next += part.len() + 1;
        let header = part.split_once(':').filter(|(name, _)| start > 0 && is_secret_header(name));
        let (name, _) = header.or(part.split_once('=').filter(|(name, value)| {
            let is_one_time = ["code", "ticket"].contains(name) || looks_random(value.as_bytes());
            is_credential(name, value.as_bytes()) || start > 0 && is_one_time
        }))?;
        Some(start + name.len() + 1..start + part.len())
    });
    let passwords = word.match_indices("://").filter_map(|(at, mark)| {
        let start = at + mark.len();
        let user = word[start..].split(['/', '?']).next()?.rsplit_once('@')?.0;
        Some(start + user.find(':').map_or(0, |colon| colon + 1)..start + user.len())
    });
    // Some services put the key into the path.
    let path = word.find("://").map(|at| at + 3).and_then(|at| Some(at + word[at..].find('/')?));
    let mut next = path.unwrap_or(word.len());
    let path = word[next..].split(['?', '"', '\\']).next().unwrap_or_default();
    let segments = path.split('/').filter_map(move |segment| {
        let start = next;
        next += segment.len() + 1;
        looks_random(segment.as_bytes()).then_some(start..start + segment.len())
    });
    values.chain(passwords).chain(segments)
}
