//! Picks the messages out of stdio lines that are not JSON.
//!
//! Such a line is a fault, and is reported as one. To lose its messages as well would add a
//! timeout, under whichever rule was being tested.

use serde_json::{Deserializer, Value};

/// A message that is spread over more than this is given up.
const MAX_SPREAD_BYTES: usize = 1024 * 1024;

/// A message that shared its line with something else, or had several.
#[derive(Debug, PartialEq)]
pub(crate) struct Salvaged {
    pub json: Value,
    /// It follows text as in a log line, so it may be one of ours, or be sent again properly.
    pub may_be_quoted: bool,
}

/// Reads the lines of one connection, in order.
#[derive(Debug, Default)]
pub(crate) struct Salvage {
    /// The lines since one that was `{` alone, as a pretty-printer begins an object.
    spread: Option<Vec<u8>>,
}

impl Salvage {
    /// The messages that end on this line, unless it is JSON by itself. Give it every line.
    pub fn line(&mut self, line: &[u8], is_json: bool) -> Vec<Salvaged> {
        self.spread.take_if(|text| text.len() + line.len() > MAX_SPREAD_BYTES);
        self.spread.iter_mut().for_each(|text| text.extend(line));
        match line.trim_ascii_end() {
            _ if is_json => return Vec::new(),
            b"{" => self.spread = Some(line.to_vec()),
            b"}" => return messages_in(&self.spread.take().unwrap_or_default()),
            _ => {}
        }
        messages_in(line)
    }
}

fn messages_in(line: &[u8]) -> Vec<Salvaged> {
    let text = String::from_utf8_lossy(line);
    let (mut found, mut from) = (Vec::new(), 0);
    while let Some(skipped) = text.as_bytes()[from..].iter().position(|&byte| byte == b'{') {
        let start = from + skipped;
        let mut values = Deserializer::from_str(&text[start..]).into_iter::<Value>();
        let length = match values.next() {
            Some(Ok(json)) => {
                let gap = text.get(from..start).unwrap_or_default();
                let may_be_quoted = !gap.trim().is_empty() && gap.ends_with([' ', '\t', ':', '=']);
                found
                    .extend((json["jsonrpc"] == "2.0").then_some(Salvaged { json, may_be_quoted }));
                values.byte_offset()
            }
            // Going on from where it broke keeps the work linear.
            Some(Err(error)) => error.column().saturating_sub(1),
            None => break,
        };
        from = text.len().min(start + length.max(1));
    }
    found
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The id of each message, and whether it may be quoted. `@N` stands for a message.
    fn salvaged(lines: &[u8]) -> Vec<(Value, bool)> {
        let mut salvage = Salvage::default();
        let lines = lines.split(|&byte| byte == b'\n').map(|line| {
            let mut parts = line.split(|&byte| byte == b'@');
            let mut line = parts.next().unwrap().to_vec();
            for part in parts {
                line.extend([br#"{"jsonrpc":"2.0","id":"#, &part[..1], b"}", &part[1..]].concat());
            }
            line
        });
        let found = lines.flat_map(|line| salvage.line(&line, false));
        found.map(|it| (it.json["id"].clone(), it.may_be_quoted)).collect()
    }

    #[test]
    fn messages_are_found_whatever_is_around_them() {
        let (one, two) = ((json!(1), false), (json!(2), false));
        assert_eq!(salvaged(b"@1@2"), [one.clone(), two.clone()]);
        assert_eq!(salvaged(b"\x1b]0;title\x07@1 @2done"), [one.clone(), two]);
        assert_eq!(salvaged(b"\xff{oops{\"level\":1}{@1"), std::slice::from_ref(&one));
        assert_eq!(salvaged(b"{\r\n  \"jsonrpc\": \"2.0\",\r\n  \"id\": 1\r\n}\r\n}"), [one]);
        assert_eq!(salvaged(b"sending @1"), [(json!(1), true)]);
        assert_eq!(salvaged(b"{\"log\":@1,\n{\"jsonrpc\":\"2.0\""), []);
    }

    #[test]
    fn no_bytes_in_front_make_it_panic_or_lose_the_message() {
        let pieces: [&[u8]; 7] = [b"{", b"}", b"x", b"\xff", "é".as_bytes(), b"[", b"{\"a\":1}"];
        for number in 0..pieces.len().pow(4) {
            let digit = |place| pieces[number / pieces.len().pow(place) % pieces.len()];
            let line = [(0..4).flat_map(digit).copied().collect(), b"@1".to_vec()].concat();
            assert_eq!(salvaged(&line), [(json!(1), false)], "{}", line.escape_ascii());
        }
    }
}
