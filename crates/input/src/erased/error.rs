//! An error on its way from a format's `Deserialize` to the parser, which adds the position.

use std::fmt;

use serde::de::{self, Expected, Unexpected};

#[derive(Debug)]
pub struct Error(Box<Kind>);

#[derive(Debug)]
enum Kind {
    /// The text of the parser's own error, which [`keeping_errors`] holds meanwhile.
    Parser(String),
    Custom(String),
    InvalidType(Found, String),
    InvalidValue(Found, String),
    InvalidLength(usize, String),
    UnknownVariant(String, &'static [&'static str]),
    UnknownField(String, &'static [&'static str]),
    MissingField(&'static str),
    DuplicateField(&'static str),
}

/// Runs `work`, which passes each error of the parser through the function that it is given. If it
/// fails with such an error, the original is returned.
pub fn keeping_errors<E: de::Error>(
    work: impl FnOnce(&mut dyn FnMut(E) -> Error) -> Result<(), Error>,
) -> Result<(), E> {
    let mut original = None;
    let outcome = work(&mut |error| Kind::Parser(original.insert(error).to_string()).into());
    outcome.map_err(|error| match (&*error.0, original) {
        (Kind::Parser(_), Some(original)) => original,
        _ => error.convert(),
    })
}

impl Error {
    /// The same error, as the parser would have made it.
    pub fn convert<E: de::Error>(&self) -> E {
        match &*self.0 {
            Kind::Parser(text) | Kind::Custom(text) => E::custom(text),
            Kind::InvalidType(found, wanted) => E::invalid_type(found.borrow(), &&**wanted),
            Kind::InvalidValue(found, wanted) => E::invalid_value(found.borrow(), &&**wanted),
            Kind::InvalidLength(length, wanted) => E::invalid_length(*length, &&**wanted),
            Kind::UnknownVariant(name, valid) => E::unknown_variant(name, valid),
            Kind::UnknownField(name, valid) => E::unknown_field(name, valid),
            Kind::MissingField(name) => E::missing_field(name),
            Kind::DuplicateField(name) => E::duplicate_field(name),
        }
    }
}

impl From<Kind> for Error {
    fn from(kind: Kind) -> Self {
        Self(Box::new(kind))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.convert::<serde_json::Error>().fmt(f)
    }
}

impl std::error::Error for Error {}

impl de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Kind::Custom(message.to_string()).into()
    }

    fn invalid_type(found: Unexpected<'_>, wanted: &dyn Expected) -> Self {
        Kind::InvalidType(found.into(), wanted.to_string()).into()
    }

    fn invalid_value(found: Unexpected<'_>, wanted: &dyn Expected) -> Self {
        Kind::InvalidValue(found.into(), wanted.to_string()).into()
    }

    fn invalid_length(length: usize, wanted: &dyn Expected) -> Self {
        Kind::InvalidLength(length, wanted.to_string()).into()
    }

    fn unknown_variant(name: &str, valid: &'static [&'static str]) -> Self {
        Kind::UnknownVariant(name.to_owned(), valid).into()
    }

    fn unknown_field(name: &str, valid: &'static [&'static str]) -> Self {
        Kind::UnknownField(name.to_owned(), valid).into()
    }

    fn missing_field(name: &'static str) -> Self {
        Kind::MissingField(name).into()
    }

    fn duplicate_field(name: &'static str) -> Self {
        Kind::DuplicateField(name).into()
    }
}

/// An owned [`Unexpected`]. The kinds that a parser may word in its own way stay apart.
#[derive(Debug)]
enum Found {
    Unit,
    Float(f64),
    Str(String),
    Other(String),
}

impl From<Unexpected<'_>> for Found {
    fn from(found: Unexpected<'_>) -> Self {
        match found {
            Unexpected::Unit => Self::Unit,
            Unexpected::Float(number) => Self::Float(number),
            Unexpected::Str(text) => Self::Str(text.to_owned()),
            other => Self::Other(other.to_string()),
        }
    }
}

impl Found {
    fn borrow(&self) -> Unexpected<'_> {
        match self {
            Self::Unit => Unexpected::Unit,
            Self::Float(number) => Unexpected::Float(*number),
            Self::Str(text) => Unexpected::Str(text),
            Self::Other(text) => Unexpected::Other(text),
        }
    }
}
