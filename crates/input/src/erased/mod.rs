//! One deserialiser type in front of both parsers, so that each parser is compiled once, and each
//! file format once.
//!
//! A parsed `Value` would not do: it has no positions, and YAML's `42` is a text or a number
//! according to what the format asks for. `erased-serde` turns a parser's errors into text, and our
//! messages depend on their kind. Here every request reaches the parser, and its errors are kept.

mod error;
mod format_side;
mod parser_side;

use std::fmt;

pub use error::Error;
pub use format_side::with_seed;

/// The deserialiser that a format's `Deserialize` gets.
pub struct Reader<'a, 'de>(&'a mut dyn FnMut(Hint, AnyVisitor<'_, 'de>) -> Result<(), Error>);

/// Reads one value, and stores it for whoever made the seed.
pub struct Seed<'a, 'de>(&'a mut dyn FnMut(Reader<'_, 'de>) -> Result<(), Error>);

/// The visitor that a parser gets.
struct AnyVisitor<'a, 'de>(&'a mut dyn Visit<'de>);

trait Visit<'de> {
    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result;
    fn visit(&mut self, token: Token<'_, 'de>) -> Result<(), Error>;
}

/// Which method of a `Deserializer` was called.
enum Hint {
    Any,
    Bool,
    I8,
    I16,
    I32,
    I64,
    I128,
    U8,
    U16,
    U32,
    U64,
    U128,
    F32,
    F64,
    Char,
    Str,
    String,
    Bytes,
    ByteBuf,
    Option,
    Unit,
    Seq,
    Map,
    Identifier,
    IgnoredAny,
    UnitStruct(&'static str),
    NewtypeStruct(&'static str),
    Tuple(usize),
    TupleStruct(&'static str, usize),
    Struct(&'static str, &'static [&'static str]),
    Enum(&'static str, &'static [&'static str]),
}

/// Which method of a `Visitor` was called.
enum Token<'a, 'de> {
    Bool(bool),
    I64(i64),
    I128(i128),
    U64(u64),
    U128(u128),
    F64(f64),
    Str(&'a str),
    BorrowedStr(&'de str),
    Bytes(&'a [u8]),
    Unit,
    None,
    Some(Reader<'a, 'de>),
    Newtype(Reader<'a, 'de>),
    Seq(Items<'a, 'de>),
    Map(Members<'a, 'de>),
    Enum(Variant<'a, 'de>),
}

/// A sequence. After its last item, the seed is not used.
struct Items<'a, 'de>(&'a mut dyn FnMut(Seed<'_, 'de>) -> Result<(), Error>);

/// A mapping. After its last member, the key's seed is not used.
struct Members<'a, 'de>(&'a mut dyn FnMut(MemberPart, Seed<'_, 'de>) -> Result<(), Error>);

enum MemberPart {
    Key,
    Value,
}

/// An enum's variant: its name is read first, then one kind of content.
struct Variant<'a, 'de>(&'a mut dyn FnMut(VariantPart<'_, 'de>) -> Result<(), Error>);

enum VariantPart<'a, 'de> {
    Name(Seed<'a, 'de>),
    Unit,
    Newtype(Seed<'a, 'de>),
    Tuple(usize, AnyVisitor<'a, 'de>),
    Struct(&'static [&'static str], AnyVisitor<'a, 'de>),
}

const USED_ONCE: &str = "serde uses each of these once";

#[cfg(test)]
mod tests;
