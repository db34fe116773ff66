//! Reads what Python's `repr` makes of JSON data, by turning it back into JSON.

use std::str::CharIndices;

use serde_json::Value;

use crate::scan::Fault;

/// The dictionary at the start of `text`, and its length. It is on one line.
pub fn literal(text: &str) -> Result<(Value, usize), Fault> {
    let fault = |at, cause: &str| Fault(at, format!("the message is no Python literal: {cause}"));
    let (mut json, mut depth, mut chars) = (String::new(), 0_usize, text.char_indices());
    while let Some((at, c)) = chars.next().filter(|(_, c)| *c != '\n') {
        match c {
            '\'' | '"' => {
                let string =
                    string(&mut chars, c).ok_or_else(|| fault(at, "a string is broken"))?;
                json += &Value::String(string).to_string();
            }
            '{' | '[' | '(' => {
                depth += 1;
                json.push(if c == '(' { '[' } else { c });
            }
            '}' | ']' | ')' => {
                depth = depth.saturating_sub(1);
                json.truncate(json.trim_end_matches([' ', ',']).len());
                json.push(if c == ')' { ']' } else { c });
                if depth == 0 {
                    let value = serde_json::from_str(&json);
                    return Ok((value.map_err(|_| fault(at, "it holds more than data"))?, at + 1));
                }
            }
            'N' if text[at..].starts_with("None") => {
                chars.nth(2);
                json += "null";
            }
            // `True` and `False`.
            _ => json.push(c.to_ascii_lowercase()),
        }
    }
    Err(fault(0, "it is cut short"))
}

/// The rest of a string that `quote` has opened.
fn string(chars: &mut CharIndices, quote: char) -> Option<String> {
    let mut text = String::new();
    loop {
        match chars.next()?.1 {
            '\n' => return None,
            c if c == quote => return Some(text),
            '\\' => text.push(match chars.next()?.1 {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'x' => code_point(chars, 2)?,
                'u' => code_point(chars, 4)?,
                'U' => code_point(chars, 8)?,
                '\n' => return None,
                c => c,
            }),
            c => text.push(c),
        }
    }
}

fn code_point(chars: &mut CharIndices, digits: usize) -> Option<char> {
    let number =
        (0..digits).try_fold(0, |sum, _| Some(sum << 4 | chars.next()?.1.to_digit(16)?))?;
    Some(char::from_u32(number).unwrap_or(char::REPLACEMENT_CHARACTER))
}
