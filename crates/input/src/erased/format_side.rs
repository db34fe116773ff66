//! What a format's `Deserialize` calls. This is the only part that is compiled for each format.

use std::fmt;

use serde::Deserializer;
use serde::de::{DeserializeSeed, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor};

use super::{
    AnyVisitor, Error, Hint, Items, MemberPart, Members, Reader, Seed, Token, USED_ONCE, Variant,
    VariantPart, Visit,
};

/// Gives `read` the erased form of `seed`. Returns the value, if `read` used the seed.
pub fn with_seed<'de, S: DeserializeSeed<'de>, E>(
    seed: S,
    read: impl FnOnce(Seed<'_, 'de>) -> Result<(), E>,
) -> Result<Option<S::Value>, E> {
    let (mut seed, mut value) = (Some(seed), None);
    read(Seed(&mut |reader| {
        value = Some(seed.take().expect(USED_ONCE).deserialize(reader)?);
        Ok(())
    }))?;
    Ok(value)
}

fn with_visitor<'de, V: Visitor<'de>>(
    visitor: V,
    read: impl FnOnce(AnyVisitor<'_, 'de>) -> Result<(), Error>,
) -> Result<V::Value, Error> {
    let mut typed = Typed { visitor: Some(visitor), value: None };
    read(AnyVisitor(&mut typed))?;
    Ok(typed.value.expect(USED_ONCE))
}

/// A format's visitor, and then the value that it made.
struct Typed<'de, V: Visitor<'de>> {
    visitor: Option<V>,
    value: Option<V::Value>,
}

impl<'de, V: Visitor<'de>> Visit<'de> for Typed<'de, V> {
    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.visitor.as_ref().expect(USED_ONCE).expecting(f)
    }

    fn visit(&mut self, token: Token<'_, 'de>) -> Result<(), Error> {
        let visitor = self.visitor.take().expect(USED_ONCE);
        let value = match token {
            Token::Bool(value) => visitor.visit_bool(value),
            Token::I64(value) => visitor.visit_i64(value),
            Token::I128(value) => visitor.visit_i128(value),
            Token::U64(value) => visitor.visit_u64(value),
            Token::U128(value) => visitor.visit_u128(value),
            Token::F64(value) => visitor.visit_f64(value),
            Token::Str(value) => visitor.visit_str(value),
            Token::BorrowedStr(value) => visitor.visit_borrowed_str(value),
            Token::Bytes(value) => visitor.visit_bytes(value),
            Token::Unit => visitor.visit_unit(),
            Token::None => visitor.visit_none(),
            Token::Some(reader) => visitor.visit_some(reader),
            Token::Newtype(reader) => visitor.visit_newtype_struct(reader),
            Token::Seq(items) => visitor.visit_seq(items),
            Token::Map(members) => visitor.visit_map(members),
            Token::Enum(variant) => visitor.visit_enum(variant),
        };
        self.value = Some(value?);
        Ok(())
    }
}

macro_rules! forward_as_hints {
    ($($method:ident($($argument:ident: $type:ty),*) => $hint:ident,)*) => {$(
        fn $method<V: Visitor<'de>>(
            self,
            $($argument: $type,)*
            visitor: V,
        ) -> Result<V::Value, Error> {
            forward_as_hints!(@call self, visitor, $hint $(, $argument)*)
        }
    )*};
    (@call $reader:ident, $visitor:ident, $hint:ident $(, $($argument:ident),+)?) => {
        with_visitor($visitor, |visitor| ($reader.0)(Hint::$hint $(($($argument),+))?, visitor))
    };
}

impl<'de> Deserializer<'de> for Reader<'_, 'de> {
    type Error = Error;

    forward_as_hints! {
        deserialize_any() => Any,
        deserialize_bool() => Bool,
        deserialize_i8() => I8,
        deserialize_i16() => I16,
        deserialize_i32() => I32,
        deserialize_i64() => I64,
        deserialize_i128() => I128,
        deserialize_u8() => U8,
        deserialize_u16() => U16,
        deserialize_u32() => U32,
        deserialize_u64() => U64,
        deserialize_u128() => U128,
        deserialize_f32() => F32,
        deserialize_f64() => F64,
        deserialize_char() => Char,
        deserialize_str() => Str,
        deserialize_string() => String,
        deserialize_bytes() => Bytes,
        deserialize_byte_buf() => ByteBuf,
        deserialize_option() => Option,
        deserialize_unit() => Unit,
        deserialize_seq() => Seq,
        deserialize_map() => Map,
        deserialize_identifier() => Identifier,
        deserialize_ignored_any() => IgnoredAny,
        deserialize_unit_struct(name: &'static str) => UnitStruct,
        deserialize_newtype_struct(name: &'static str) => NewtypeStruct,
        deserialize_tuple(length: usize) => Tuple,
        deserialize_tuple_struct(name: &'static str, length: usize) => TupleStruct,
        deserialize_struct(name: &'static str, fields: &'static [&'static str]) => Struct,
        deserialize_enum(name: &'static str, variants: &'static [&'static str]) => Enum,
    }
}

impl<'de> SeqAccess<'de> for Items<'_, 'de> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        with_seed(seed, |seed| (self.0)(seed))
    }
}

impl<'de> MapAccess<'de> for Members<'_, 'de> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        with_seed(seed, |seed| (self.0)(MemberPart::Key, seed))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        Ok(with_seed(seed, |seed| (self.0)(MemberPart::Value, seed))?.expect(USED_ONCE))
    }
}

impl<'de> EnumAccess<'de> for Variant<'_, 'de> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        let name = with_seed(seed, |seed| (self.0)(VariantPart::Name(seed)))?;
        Ok((name.expect(USED_ONCE), self))
    }
}

impl<'de> VariantAccess<'de> for Variant<'_, 'de> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        (self.0)(VariantPart::Unit)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        Ok(with_seed(seed, |seed| (self.0)(VariantPart::Newtype(seed)))?.expect(USED_ONCE))
    }

    fn tuple_variant<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value, Error> {
        with_visitor(visitor, |visitor| (self.0)(VariantPart::Tuple(length, visitor)))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        with_visitor(visitor, |visitor| (self.0)(VariantPart::Struct(fields, visitor)))
    }
}
