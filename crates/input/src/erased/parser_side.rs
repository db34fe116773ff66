//! What a parser calls. It is compiled once for each parser.

use std::fmt;

use serde::Deserializer;
use serde::de::{self, DeserializeSeed, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor};

use super::error::keeping_errors;
use super::{
    AnyVisitor, Error, Hint, Items, MemberPart, Members, Reader, Seed, Token, USED_ONCE, Variant,
    VariantPart,
};

impl<'de> DeserializeSeed<'de> for Seed<'_, 'de> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        with_reader(parser, self.0)
    }
}

/// Gives `read` the erased form of `parser`.
fn with_reader<'de, D: Deserializer<'de>>(
    parser: D,
    read: &mut dyn FnMut(Reader<'_, 'de>) -> Result<(), Error>,
) -> Result<(), D::Error> {
    let mut parser = Some(parser);
    keeping_errors(|keep| {
        read(Reader(&mut |hint, visitor| {
            request(parser.take().expect(USED_ONCE), hint, visitor).map_err(&mut *keep)
        }))
    })
}

fn request<'de, D: Deserializer<'de>>(
    parser: D,
    hint: Hint,
    visitor: AnyVisitor<'_, 'de>,
) -> Result<(), D::Error> {
    match hint {
        Hint::Any => parser.deserialize_any(visitor),
        Hint::Bool => parser.deserialize_bool(visitor),
        Hint::I8 => parser.deserialize_i8(visitor),
        Hint::I16 => parser.deserialize_i16(visitor),
        Hint::I32 => parser.deserialize_i32(visitor),
        Hint::I64 => parser.deserialize_i64(visitor),
        Hint::I128 => parser.deserialize_i128(visitor),
        Hint::U8 => parser.deserialize_u8(visitor),
        Hint::U16 => parser.deserialize_u16(visitor),
        Hint::U32 => parser.deserialize_u32(visitor),
        Hint::U64 => parser.deserialize_u64(visitor),
        Hint::U128 => parser.deserialize_u128(visitor),
        Hint::F32 => parser.deserialize_f32(visitor),
        Hint::F64 => parser.deserialize_f64(visitor),
        Hint::Char => parser.deserialize_char(visitor),
        Hint::Str => parser.deserialize_str(visitor),
        Hint::String => parser.deserialize_string(visitor),
        Hint::Bytes => parser.deserialize_bytes(visitor),
        Hint::ByteBuf => parser.deserialize_byte_buf(visitor),
        Hint::Option => parser.deserialize_option(visitor),
        Hint::Unit => parser.deserialize_unit(visitor),
        Hint::Seq => parser.deserialize_seq(visitor),
        Hint::Map => parser.deserialize_map(visitor),
        Hint::Identifier => parser.deserialize_identifier(visitor),
        Hint::IgnoredAny => parser.deserialize_ignored_any(visitor),
        Hint::UnitStruct(name) => parser.deserialize_unit_struct(name, visitor),
        Hint::NewtypeStruct(name) => parser.deserialize_newtype_struct(name, visitor),
        Hint::Tuple(length) => parser.deserialize_tuple(length, visitor),
        Hint::TupleStruct(name, length) => parser.deserialize_tuple_struct(name, length, visitor),
        Hint::Struct(name, fields) => parser.deserialize_struct(name, fields, visitor),
        Hint::Enum(name, variants) => parser.deserialize_enum(name, variants, visitor),
    }
}

macro_rules! forward_as_tokens {
    ($($method:ident($($value:ident: $type:ty)?) => $token:ident,)*) => {$(
        fn $method<E: de::Error>(self $(, $value: $type)?) -> Result<(), E> {
            self.0.visit(Token::$token $(($value))?).map_err(|error| error.convert())
        }
    )*};
}

impl<'de> Visitor<'de> for AnyVisitor<'_, 'de> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.expecting(f)
    }

    // Serde's defaults lead the remaining scalar methods to these.
    forward_as_tokens! {
        visit_bool(value: bool) => Bool,
        visit_i64(value: i64) => I64,
        visit_i128(value: i128) => I128,
        visit_u64(value: u64) => U64,
        visit_u128(value: u128) => U128,
        visit_f64(value: f64) => F64,
        visit_str(value: &str) => Str,
        visit_borrowed_str(value: &'de str) => BorrowedStr,
        visit_bytes(value: &[u8]) => Bytes,
        visit_unit() => Unit,
        visit_none() => None,
    }

    fn visit_some<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        with_reader(parser, &mut |reader| self.0.visit(Token::Some(reader)))
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        with_reader(parser, &mut |reader| self.0.visit(Token::Newtype(reader)))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        keeping_errors(|keep| {
            self.0.visit(Token::Seq(Items(&mut |seed| {
                items.next_element_seed(seed).map(drop).map_err(&mut *keep)
            })))
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        keeping_errors(|keep| {
            self.0.visit(Token::Map(Members(&mut |part, seed| {
                let outcome = match part {
                    MemberPart::Key => members.next_key_seed(seed).map(drop),
                    MemberPart::Value => members.next_value_seed(seed),
                };
                outcome.map_err(&mut *keep)
            })))
        })
    }

    fn visit_enum<A: EnumAccess<'de>>(self, variant: A) -> Result<(), A::Error> {
        let (mut variant, mut content) = (Some(variant), None::<A::Variant>);
        keeping_errors(|keep| {
            self.0.visit(Token::Enum(Variant(&mut |part| {
                let mut take = || content.take().expect(USED_ONCE);
                let outcome = match part {
                    VariantPart::Name(seed) => {
                        let named = variant.take().expect(USED_ONCE).variant_seed(seed);
                        named.map(|((), rest)| content = Some(rest))
                    }
                    VariantPart::Unit => take().unit_variant(),
                    VariantPart::Newtype(seed) => take().newtype_variant_seed(seed),
                    VariantPart::Tuple(length, visitor) => take().tuple_variant(length, visitor),
                    VariantPart::Struct(fields, visitor) => take().struct_variant(fields, visitor),
                };
                outcome.map_err(&mut *keep)
            })))
        })
    }
}
