//! Reads the entries that acp.el saves: Emacs Lisp data, printed with `print-circle`.
//!
//! An outgoing object is what `json-serialize` was given, where `nil` is `{}`. An incoming one is what
//! `json-parse-string` gave, where `nil` is null, false or `{}`.

use std::collections::HashMap;
use std::rc::Rc;

use interop_transcript::Side;
use serde_json::{Map, Value, json};

use crate::scan::Fault;
use crate::{Body, Item, Shape};

/// A level of JSON takes two of Lisp.
const MAX_DEPTH: usize = 256;
/// A few labels can stand for more data than any machine holds. What they stand for may be this many
/// times the size of the file.
const MAX_GROWTH: usize = 8;

#[derive(Debug, Clone)]
enum Form {
    Symbol(Rc<str>),
    Text(Rc<str>),
    /// Its items, and what follows a dot, which is never a list.
    List(Rc<[Form]>, Option<Rc<Form>>),
    Vector(Rc<[Form]>),
}

/// The forms that `#1=` has named for a later `#1#`, each with its size and depth.
pub struct Labels {
    forms: HashMap<String, (Form, usize, usize)>,
    /// How many more bytes they may stand for.
    room: usize,
}

impl Labels {
    pub fn new(file_bytes: usize) -> Self {
        Self { forms: HashMap::new(), room: MAX_GROWTH * file_bytes }
    }
}

/// The entry at the start of `text`, unless it holds no message, and its length.
pub fn entry(text: &str, labels: &mut Labels) -> Result<(Option<Item>, usize), Fault> {
    let mut reader = Reader { text, at: 0, labels, has_lost_label: false, deepest: 0 };
    let Some(form) = reader.form(0) else {
        return Err(Fault(reader.at, "the entry is cut short, too deep or too large".to_owned()));
    };
    let members = members(&form).unwrap_or_default();
    let member = |name| members.iter().find(|(key, _)| *key == name).map(|(_, form)| form);
    let item = member("direction").zip(member("object")).map(|(direction, object)| {
        let is_outgoing = matches!(direction, Form::Symbol(name) if &**name == "outgoing");
        let mut converter = Converter { is_outgoing, is_unsure: reader.has_lost_label };
        let message = converter.json(object, "").unwrap_or_default();
        let from = if is_outgoing { Side::Client } else { Side::Agent };
        let item = Item::new(Shape::Emacs, Some(from), Body::Message(message));
        Item { is_unsure: converter.is_unsure, ..item }
    });
    Ok((item.filter(|item| item.message().is_object()), reader.at))
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    labels: &'a mut Labels,
    /// An excerpt has used a label whose form it lacks.
    has_lost_label: bool,
    deepest: usize,
}

impl<'a> Reader<'a> {
    fn rest(&mut self) -> &'a str {
        let rest = self.text[self.at..].trim_start();
        self.at = self.text.len() - rest.len();
        rest
    }

    fn eat(&mut self, sign: &str) -> bool {
        let is_there = self.rest().starts_with(sign);
        self.at += if is_there { sign.len() } else { 0 };
        is_there
    }

    fn form(&mut self, depth: usize) -> Option<Form> {
        self.deepest = self.deepest.max(depth);
        if depth > MAX_DEPTH {
            None
        } else if self.eat("\"") {
            self.string()
        } else if self.eat("[") {
            Some(Form::Vector(self.forms("]", depth)?.into()))
        } else if self.eat("#s(") {
            // A hash table has its keys and values after `data`.
            let mut parts = self.forms(")", depth)?.into_iter();
            parts.find(|part| matches!(part, Form::Symbol(name) if &**name == "data"));
            Some(parts.next().unwrap_or(Form::List([].into(), None)))
        } else if self.eat("#(") {
            // A string with text properties.
            self.forms(")", depth)?.into_iter().next()
        } else if self.eat("(") {
            Some(list(self.forms(")", depth)?))
        } else {
            self.atom(depth)
        }
    }

    fn forms(&mut self, close: &str, depth: usize) -> Option<Vec<Form>> {
        let mut forms = Vec::new();
        while !self.eat(close) {
            forms.push(self.form(depth + 1)?);
        }
        Some(forms)
    }

    fn atom(&mut self, depth: usize) -> Option<Form> {
        let rest = self.rest();
        let digits =
            rest.strip_prefix('#').map(|it| it.bytes().take_while(u8::is_ascii_digit).count());
        if let Some(digits) = digits.filter(|&digits| digits > 0) {
            let (label, sign) = (rest[1..=digits].to_owned(), rest.get(digits + 1..digits + 2)?);
            self.at += digits + 2;
            return if sign == "=" {
                self.define(label, depth)
            } else {
                self.recall(&label, depth)
            };
        }
        let (mut name, mut chars) = (String::new(), rest.chars());
        let ends = |c: char| c.is_whitespace() || "()[]\"".contains(c);
        while let Some(c) = chars.clone().next().filter(|&c| !ends(c)) {
            chars.next();
            name.push(if c == '\\' { chars.next()? } else { c });
        }
        self.at = self.text.len() - chars.as_str().len();
        (!name.is_empty()).then(|| Form::Symbol(name.into()))
    }

    fn define(&mut self, label: String, depth: usize) -> Option<Form> {
        let (start, room) = (self.at, self.labels.room);
        let outer = std::mem::replace(&mut self.deepest, depth);
        let form = self.form(depth + 1)?;
        let size = self.at - start + room - self.labels.room;
        self.labels.forms.insert(label, (form.clone(), size, self.deepest - depth));
        self.deepest = self.deepest.max(outer);
        Some(form)
    }

    fn recall(&mut self, label: &str, depth: usize) -> Option<Form> {
        let Some((form, size, height)) = self.labels.forms.get(label) else {
            self.has_lost_label = true;
            return Some(Form::Symbol(":null".into()));
        };
        self.labels.room = self.labels.room.checked_sub(*size)?;
        self.deepest = self.deepest.max(depth + height);
        (depth + height <= MAX_DEPTH).then(|| form.clone())
    }

    fn string(&mut self) -> Option<Form> {
        let (mut text, mut chars) = (String::new(), self.text[self.at..].chars());
        self.at = self.text.len();
        loop {
            match chars.next()? {
                '"' => break,
                '\\' => match chars.next()? {
                    'n' => text.push('\n'),
                    't' => text.push('\t'),
                    'r' => text.push('\r'),
                    'f' => text.push('\x0c'),
                    '\n' | ' ' => {}
                    first @ '0'..='7' => {
                        let more = chars.clone().take(2).take_while(|c| c.is_digit(8));
                        let digits: String = [first].into_iter().chain(more).collect();
                        chars = chars.as_str()[digits.len() - 1..].chars();
                        text.extend(char::from_u32(u32::from_str_radix(&digits, 8).ok()?));
                    }
                    c => text.push(c),
                },

                c => text.push(c),
            }
        }
        self.at -= chars.as_str().len();
        Some(Form::Text(text.into()))
    }
}

/// The list of these forms, where `(a . (b))` is `(a b)`.
fn list(mut forms: Vec<Form>) -> Form {
    let [.., Form::Symbol(dot), last] = &forms[..] else { return Form::List(forms.into(), None) };
    if &**dot != "." {
        return Form::List(forms.into(), None);
    }
    let last = last.clone();
    forms.truncate(forms.len() - 2);
    match last {
        Form::List(more, tail) => Form::List([&forms[..], &more].concat().into(), tail),
        tail => Form::List(forms.into(), Some(tail.into())),
    }
}

/// The keys and values of an association list or a property list.
fn members(form: &Form) -> Option<Vec<(&str, Form)>> {
    fn key(form: &Form) -> Option<&str> {
        let (Form::Symbol(name) | Form::Text(name)) = form else { return None };
        Some(name.strip_prefix(':').unwrap_or(name))
    }
    let Form::List(items, None) = form else { return None };
    if items.first().and_then(key).is_some() {
        return items.chunks(2).map(|pair| Some((key(&pair[0])?, pair.get(1)?.clone()))).collect();
    }
    let pairs = items.iter().map(|item| {
        let Form::List(pair, tail) = item else { return None };
        let value = match (pair.get(1..)?, tail) {
            ([], Some(tail)) => (**tail).clone(),
            (rest, tail) => Form::List(rest.into(), tail.clone()),
        };
        Some((key(&pair[0])?, value))
    });
    pairs.collect()
}

struct Converter {
    is_outgoing: bool,
    is_unsure: bool,
}

impl Converter {
    /// `None` for a member that is best left out. `path` has the keys that lead to the form.
    fn json(&mut self, form: &Form, path: &str) -> Option<Value> {
        Some(match form {
            Form::Text(text) => json!(**text),
            Form::Symbol(name) => match &**name {
                "t" => json!(true),
                ":false" | ":json-false" => json!(false),
                ":null" => Value::Null,
                "nil" => return self.nil(path),
                name => name.parse().map_or_else(|_| json!(name), Value::Number),
            },
            Form::List(items, None) if items.is_empty() => return self.nil(path),
            Form::Vector(items) => {
                items.iter().map(|item| self.json(item, "[]").unwrap_or_default()).collect()
            }
            Form::List(..) => {
                let Some(members) = members(form) else {
                    self.is_unsure = true;
                    return None;
                };
                let member = |(key, value): (&str, Form)| {
                    // Only the start of a path matters.
                    let path =
                        if path.len() < 64 { format!("{path}/{key:.32}") } else { "[]".into() };
                    Some((key.to_owned(), self.json(&value, &path)?))
                };
                members.into_iter().filter_map(member).collect::<Map<_, _>>().into()
            }
        })
    }

    /// An incoming `nil` is taken in the way that blames nobody: as `{}` where that is a result or
    /// advertises something, and else as absent.
    fn nil(&mut self, path: &str) -> Option<Value> {
        self.is_unsure |= !self.is_outgoing;
        let advertises =
            ["agentCapabilities/sessionCapabilities/", "agentCapabilities/auth/", "capabilities/"];
        let in_result = path.strip_prefix("/result/").unwrap_or_default();
        let is_object = path == "/result" || advertises.iter().any(|it| in_result.starts_with(it));
        match path {
            "/id" => Some(Value::Null),
            _ => (self.is_outgoing || is_object).then(|| json!({})),
        }
    }
}
