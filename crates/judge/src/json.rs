//! Reading a frame's JSON in place, and finding the text of a value again for a report.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use interop_report::shortened;
use interop_transcript::{closing_quote, without_bulk};
use jsonschema::json::{
    Array as _, JsonText, JsonTextDocument, JsonTextNode, Node as _, Object as _,
};
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Number, Value};

/// The deepest nesting that is judged.
const MAX_DEPTH: usize = 128;

/// Reads a frame. `spare` holds the text if that has to be changed for the parser.
pub fn parse<'a>(
    text: &'a str,
    spare: &'a mut Vec<u8>,
) -> Result<JsonTextDocument<'a>, serde_json::Error> {
    if let Cow::Owned(shorter) = without_bulk(text.as_bytes(), is_free_form)? {
        *spare = without_last_level(&shorter).unwrap_or(shorter);
        return JsonText::parse(spare);
    }
    JsonText::parse(text.as_bytes()).or_else(|error| {
        let Some(flatter) = without_last_level(text.as_bytes()) else { return Err(error) };
        *spare = flatter;
        JsonText::parse(spare)
    })
}

/// Whether the schema allows any data behind this key.
fn is_free_form(_depth: usize, lead: &[u8]) -> bool {
    [r#""rawInput""#, r#""rawOutput""#, r#""_meta""#, r#""data""#]
        .iter()
        .any(|key| lead.starts_with(key.as_bytes()))
}

/// The parser stops one level short of [`MAX_DEPTH`]. Only free-form data lies that deep, so each
/// container of that level becomes a `0` of the same length. `None` if the text is deeper or invalid.
fn without_last_level(text: &[u8]) -> Option<Vec<u8>> {
    serde_json::from_slice::<IgnoredAny>(text).ok()?;
    let mut bytes = text.to_vec();
    let (mut depth, mut opening, mut at) = (0, 0, 0);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'"' => at = closing_quote(&bytes, at)?,
            b'{' | b'[' if depth == MAX_DEPTH => return None,
            b'{' | b'[' => (depth, opening) = (depth + 1, at),
            b'}' | b']' => {
                if depth == MAX_DEPTH {
                    bytes[opening..=at].fill(b' ');
                    bytes[opening] = b'0';
                }
                depth -= 1;
            }
            _ => {}
        }
        at += 1;
    }
    Some(bytes)
}

/// A place in a frame, which may hold no value. Rules can then read a malformed message without
/// a check at every step.
#[derive(Clone, Copy)]
pub struct Json<'a> {
    /// The value, or if there is none, the nearest one that encloses the place.
    nearest: JsonTextNode<'a>,
    exists: bool,
}

impl<'a> Json<'a> {
    pub fn new(node: JsonTextNode<'a>) -> Self {
        Self { nearest: node, exists: true }
    }

    pub fn node(self) -> Option<JsonTextNode<'a>> {
        self.exists.then_some(self.nearest)
    }

    #[inline]
    pub fn get(self, key: &str) -> Self {
        self.members().find(|(name, _)| name == key).map_or(self.absent(), |(_, value)| value)
    }

    /// Several members in one pass, and whether there are others.
    #[inline]
    pub fn pick<const N: usize>(self, keys: [&str; N]) -> ([Self; N], bool) {
        let (mut values, mut has_others) = ([self.absent(); N], false);
        for (name, value) in self.members() {
            match keys.iter().position(|key| *key == name) {
                Some(index) => values[index] = value,
                None => has_others = true,
            }
        }
        (values, has_others)
    }

    /// Follows one step of a path: a key, or the index of an item.
    pub fn step(self, step: &Step) -> Self {
        match step {
            Step::Key(key) => self.get(key),
            Step::Index(index) => self.items().nth(*index).unwrap_or(self.absent()),
        }
    }

    pub fn exists(self) -> bool {
        self.exists
    }

    /// Whether there is a value other than null.
    pub fn is_set(self) -> bool {
        self.exists && !self.nearest.is_null()
    }

    pub fn is_object(self) -> bool {
        self.exists && self.nearest.as_object().is_some()
    }

    pub fn is_array(self) -> bool {
        self.exists && self.nearest.as_array().is_some()
    }

    pub fn is(self, text: &str) -> bool {
        self.str().is_some_and(|own| own == text)
    }

    pub fn str(self) -> Option<Cow<'a, str>> {
        self.node()?.as_string()
    }

    /// The string here, or an empty one.
    pub fn text(self) -> Cow<'a, str> {
        self.str().unwrap_or_default()
    }

    pub fn bool(self) -> Option<bool> {
        self.node()?.as_boolean()
    }

    pub fn number(self) -> Option<Number> {
        self.node()?.as_number()
    }

    /// The integer here. As in JSON Schema, `1.0` is one.
    pub fn int(self) -> Option<i64> {
        let number = self.number()?;
        let whole = |float: &f64| float.fract() == 0.0 && float.abs() < 2_f64.powi(53);
        number.as_i64().or_else(|| number.as_f64().filter(whole).map(|float| float as i64))
    }

    pub fn to_value(self) -> Option<Value> {
        self.node().map(|node| node.to_value().into_owned())
    }

    pub fn members(self) -> impl Iterator<Item = (Cow<'a, str>, Self)> {
        let mut members = self.node().and_then(|node| node.as_object()).map(|o| o.members());
        std::iter::from_fn(move || members.as_mut()?.next().map(|(k, v)| (k, Self::new(v))))
    }

    pub fn items(self) -> impl Iterator<Item = Self> {
        let mut items = self.node().and_then(|node| node.as_array()).map(|a| a.elements());
        std::iter::from_fn(move || items.as_mut()?.next().map(Self::new))
    }

    /// The steps from here down to `target`, or to what encloses it if it holds no value.
    pub fn path_to(self, target: Self) -> Option<Path> {
        if self.nearest.identity() == target.nearest.identity() {
            return Some(Path::default());
        }
        let in_member = |(key, value): (Cow<str>, Self)| {
            value.path_to(target).map(|path| path.below(Step::Key(key.into_owned())))
        };
        let in_item = |(index, item): (usize, Self)| {
            item.path_to(target).map(|path| path.below(Step::Index(index)))
        };
        self.members().find_map(in_member).or_else(|| self.items().enumerate().find_map(in_item))
    }

    /// A place inside this value that holds none.
    pub fn absent(self) -> Self {
        Self { exists: false, ..self }
    }
}

/// The value as JSON, short enough for a sentence.
impl fmt::Display for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.to_value() {
            Some(value) => f.write_str(&shortened(&value.to_string(), 80)),
            None => f.write_str("nothing"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Step {
    Key(String),
    Index(usize),
}

/// The way from a value to one inside it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Path(pub Vec<Step>);

impl Path {
    fn below(mut self, step: Step) -> Self {
        self.0.insert(0, step);
        self
    }

    /// The keys alone, so that a fault in every item of a list has one name.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|step| match step {
            Step::Key(key) => Some(key.as_str()),
            Step::Index(_) => None,
        })
    }

    /// Where the value stands in `text`, with its key if it has one.
    pub fn span(&self, text: &str) -> Option<Range<usize>> {
        let mut value = text.trim();
        for step in &self.0 {
            value = match step {
                Step::Key(key) => member_text(value, key)?,
                Step::Index(index) => {
                    serde_json::from_str::<Vec<&RawValue>>(value).ok()?.get(*index)?.get()
                }
            };
        }
        let start = value.as_ptr().addr() - text.as_ptr().addr();
        let key_start = match self.0.last() {
            Some(Step::Key(key)) => text[..start].rfind(&format!("\"{key}\"")),
            _ => None,
        };
        Some(key_start.unwrap_or(start)..start + value.len())
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("$")?;
        self.0.iter().try_for_each(|step| match step {
            Step::Key(key) => write!(f, ".{}", shortened(key, 80)),
            Step::Index(index) => write!(f, "[{index}]"),
        })
    }
}

/// The value of a member exactly as the object's text has it.
pub fn member_text<'a>(object: &'a str, key: &str) -> Option<&'a str> {
    let members: BTreeMap<String, &RawValue> = serde_json::from_str(object).ok()?;
    Some(members.get(key)?.get())
}

/// A key that its object already has, in valid JSON. Parsers drop one of the two without a word.
pub fn repeated_key(text: &str) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    let mut keys: Vec<Range<usize>> = Vec::with_capacity(16);
    let mut objects = Vec::with_capacity(8);
    let mut string = 0..0;
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'"' => {
                let start = at;
                at = closing_quote(bytes, at)?;
                string = start..at + 1;
            }
            b':' => keys.push(string.clone()),
            b'{' => objects.push(keys.len()),
            b'}' => {
                let first = objects.pop()?;
                let name = |key: &Range<usize>| (key.len(), &bytes[key.clone()]);
                keys[first..].sort_by_key(name);
                if let Some(pair) = keys[first..].windows(2).find(|p| name(&p[0]) == name(&p[1])) {
                    return Some(pair[1].clone());
                }
                keys.truncate(first);
            }
            _ => {}
        }
        at += 1;
    }
    None
}
