//! The messages that a peer is expected to send, as users write them in files.
//!
//! A protocol says what each message is by making a [`Seen`] of it. All else is the same for any.

mod search;
#[cfg(test)]
mod tests;

use std::fmt;

use interop_input::{InputError, Place, ShortOr};
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

pub use self::search::verify;
use crate::Message;

/// A message, as its protocol reads it.
#[derive(Debug, Clone, Copy)]
pub struct Seen<'a> {
    /// The whole of it, for evidence.
    pub message: &'a Message,
    /// What an expectation calls it.
    pub kind: &'a str,
    /// The part in which `fields` and texts are looked for.
    pub body: &'a Value,
    /// Its text, if that is a piece of one which all messages of its kind spell together.
    pub piece: Option<&'a str>,
}

/// Describes a message.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Expectation {
    /// The kind of update, or the method of a request or notification.
    pub kind: String,
    /// Members that it has. Objects may have more members, and lists more items.
    #[serde(default)]
    pub fields: Map<String, Value>,
    /// Text that it holds. In streamed text this may span several messages.
    pub contains: Option<String>,
    /// A regular expression, in place of `contains`.
    pub pattern: Option<Pattern>,
    /// How often it occurs in all: a number, or `min` and `max`. By default, at least once.
    pub count: Option<ShortOr<usize, Bounds>>,
    /// It must not occur at all.
    #[serde(default)]
    pub never: bool,
}

/// A range of counts.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bounds {
    /// At least so many.
    #[serde(default)]
    pub min: usize,
    /// At most so many.
    pub max: Option<usize>,
}

/// A regular expression.
#[derive(Debug, Clone, JsonSchema)]
#[schemars(inline)]
pub struct Pattern(#[schemars(with = "String")] Regex);

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Regex::new(&String::deserialize(input)?).map(Self).map_err(|error| {
            // The lines before the last one draw the pattern.
            let text = error.to_string();
            let cause = text.lines().last().unwrap_or_default().trim_start_matches("error: ");
            serde::de::Error::custom(format_args!("not a valid pattern: {cause}"))
        })
    }
}

impl Expectation {
    /// Refuses one that contradicts itself or could never fail. It is written at `place`.
    pub fn validate(&self, place: &Place) -> Result<(), InputError> {
        let Bounds { min, max } = self.bounds();
        let (key, fault) = match (&self.contains, &self.pattern) {
            (Some(_), Some(_)) => ("pattern", "give `contains` or `pattern`, not both"),
            (Some(text), _) if text.is_empty() => ("contains", "the text is empty"),
            (_, Some(Pattern(regex))) if regex.is_match("") => {
                ("pattern", "this matches even where there is no text")
            }
            _ if self.never && self.count.is_some() => {
                ("count", "give `count` or `never`, not both")
            }
            _ if max.is_some_and(|max| max < min) => ("count", "`max` is below `min`"),
            _ if min == 0 && max.is_none() => ("count", "any number would do; give `min` or `max`"),
            _ => return Ok(()),
        };
        Err(place.key(key).error(fault))
    }

    /// As [`validate`](Self::validate), for one that is only used with [`fits`](Self::fits).
    pub fn validate_single(&self, place: &Place) -> Result<(), InputError> {
        if self.never || self.count.is_some() {
            return Err(place.error("this picks one message, so it takes no `count` or `never`"));
        }
        self.validate(place)
    }

    /// Whether it describes this message, taken alone.
    pub fn fits(&self, seen: &Seen<'_>) -> bool {
        self.is_met_by(std::slice::from_ref(seen))
    }

    /// Whether it has occurred often enough among these.
    pub fn is_met_by(&self, seen: &[Seen<'_>]) -> bool {
        search::Hits::of(self, seen).count() >= self.bounds().min
    }

    /// The same, with the variables in its `fields` and `contains` replaced.
    #[must_use]
    pub fn filled(&self, scope: &Value) -> Self {
        let fields = self.fields.iter();
        Self {
            fields: fields.map(|(key, it)| (key.clone(), interop_input::fill(it, scope))).collect(),
            contains: self.contains.as_ref().map(|text| interop_input::fill_text(text, scope)),
            ..self.clone()
        }
    }

    fn bounds(&self) -> Bounds {
        match self.count {
            _ if self.never => Bounds { min: 0, max: Some(0) },
            Some(ShortOr::Short(count)) => Bounds { min: count, max: Some(count) },
            Some(ShortOr::Full(bounds)) => bounds,
            None => Bounds { min: 1, max: None },
        }
    }
}

/// What it describes, without how often.
impl fmt::Display for Expectation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.kind)?;
        if !self.fields.is_empty() {
            write!(f, " with {}", Value::Object(self.fields.clone()))?;
        }
        match (&self.contains, &self.pattern) {
            (Some(text), _) => write!(f, " containing {text:?}"),
            (_, Some(Pattern(regex))) => write!(f, " matching /{regex}/"),
            (None, None) => Ok(()),
        }
    }
}

impl fmt::Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.min, self.max) {
            (_, Some(0)) => f.write_str("no"),
            (min, Some(max)) if min == max => write!(f, "exactly {min}"),
            (0, Some(max)) => write!(f, "at most {max}"),
            (min, Some(max)) => write!(f, "{min} to {max}"),
            (min, None) => write!(f, "at least {min}"),
        }
    }
}
