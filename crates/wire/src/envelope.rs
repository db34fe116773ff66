//! The few members of a message that decide its HTTP route. Nothing else is decoded or judged.

use std::borrow::Cow;
use std::fmt;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::de::{IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// A JSON object, seen as a JSON-RPC message. A member of the wrong type counts as absent.
#[derive(Debug, Default)]
pub(crate) struct Envelope<'a> {
    /// As JSON text, so that `1` and `"1"` differ. `null` is an id.
    pub id: Option<Cow<'a, str>>,
    pub method: Option<Cow<'a, str>>,
    /// The `sessionId` of its `params` or `result`.
    pub session: Option<Cow<'a, str>>,
}

#[derive(Deserialize)]
struct Members<'a> {
    #[serde(default, borrow, deserialize_with = "present")]
    id: Option<&'a RawValue>,
    #[serde(default, borrow)]
    method: Option<&'a RawValue>,
    #[serde(default, borrow)]
    params: SessionOf<'a>,
    #[serde(default, borrow)]
    result: SessionOf<'a>,
}

impl<'a> Envelope<'a> {
    /// `None` unless `bytes` are one JSON object in UTF-8.
    pub fn of(bytes: &'a [u8]) -> Option<Self> {
        let text = str::from_utf8(bytes).ok().filter(|text| text.trim_start().starts_with('{'))?;
        let members: Members<'a> = serde_json::from_str(text).ok()?;
        Some(Self {
            id: members.id.map(canonical),
            method: members.method.and_then(string),
            session: members.params.0.or(members.result.0).and_then(string),
        })
    }

    /// Like [`of`](Self::of), but passes over most frames that have no id without parsing them.
    pub fn unless_notification(bytes: &'a [u8]) -> Option<Self> {
        // An escape can spell the member's name in another way.
        static SIGNS: LazyLock<[Finder<'_>; 2]> =
            LazyLock::new(|| [r#""id""#, r"\u006"].map(Finder::new));
        SIGNS.iter().find_map(|sign| sign.find(bytes)).and_then(|_| Self::of(bytes))
    }

    /// Its id, if it is a request.
    pub fn request_id(&self) -> Option<&str> {
        self.id.as_deref().filter(|_| self.method.is_some())
    }

    /// Its id, if it is a response.
    pub fn response_id(&self) -> Option<&str> {
        self.id.as_deref().filter(|_| self.method.is_none())
    }
}

fn present<'de, D: Deserializer<'de>>(member: D) -> Result<Option<&'de RawValue>, D::Error> {
    <&RawValue>::deserialize(member).map(Some)
}

/// An answer may spell the escapes in a string id differently from its request.
fn canonical(id: &RawValue) -> Cow<'_, str> {
    match string(id) {
        Some(Cow::Owned(unescaped)) => serde_json::Value::from(unescaped).to_string().into(),
        _ => id.get().into(),
    }
}

fn string(value: &RawValue) -> Option<Cow<'_, str>> {
    let inside = value.get().strip_prefix('"')?.strip_suffix('"')?;
    if inside.contains('\\') {
        serde_json::from_str(value.get()).ok().map(Cow::Owned)
    } else {
        Some(inside.into())
    }
}

/// The `sessionId` member of a value of any type, found in the same pass that skips the rest.
#[derive(Default)]
struct SessionOf<'a>(Option<&'a RawValue>);

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "camelCase")]
enum Key {
    SessionId,
    #[serde(other)]
    Other,
}

impl<'de: 'a, 'a> Deserialize<'de> for SessionOf<'a> {
    fn deserialize<D: Deserializer<'de>>(value: D) -> Result<Self, D::Error> {
        value.deserialize_any(SessionVisitor).map(SessionOf)
    }
}

struct SessionVisitor;

macro_rules! no_session_in {
    ($($visit:ident($($scalar:ty)?)),*) => {$(
        fn $visit<E>(self $(, _: $scalar)?) -> Result<Self::Value, E> {
            Ok(None)
        }
    )*};
}

impl<'de> Visitor<'de> for SessionVisitor {
    type Value = Option<&'de RawValue>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON value")
    }

    no_session_in!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
        IgnoredAny.visit_seq(items).map(|_| None)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self::Value, A::Error> {
        let mut session = None;
        while let Some((key, value)) = members.next_entry()? {
            if let Key::SessionId = key {
                session = Some(value);
            }
        }
        Ok(session)
    }
}
