//! A value that may be written in a short form or in full.

use std::fmt;
use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// Unlike an untagged enum, this keeps the place and the cause of an error inside the full form.
#[derive(Debug, Clone, PartialEq, JsonSchema)]
#[schemars(untagged, inline, description = "")]
pub enum ShortOr<S, F> {
    /// A text or a whole number.
    #[schemars(description = "")]
    Short(S),
    /// A list or a mapping.
    #[schemars(description = "")]
    Full(F),
}

impl<'de, S: Deserialize<'de>, F: Deserialize<'de>> Deserialize<'de> for ShortOr<S, F> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Form(PhantomData))
    }
}

struct Form<S, F>(PhantomData<(S, F)>);

impl<'de, S: Deserialize<'de>, F: Deserialize<'de>> Visitor<'de> for Form<S, F> {
    type Value = ShortOr<S, F>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a text, a whole number, a list or a mapping")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
        S::deserialize(text.into_deserializer()).map(ShortOr::Short)
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Self::Value, E> {
        S::deserialize(number.into_deserializer()).map(ShortOr::Short)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
        F::deserialize(SeqAccessDeserializer::new(items)).map(ShortOr::Full)
    }

    fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<Self::Value, A::Error> {
        F::deserialize(MapAccessDeserializer::new(members)).map(ShortOr::Full)
    }
}
