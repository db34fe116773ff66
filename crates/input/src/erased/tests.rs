use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::num::NonZeroU8;

use serde::de::DeserializeSeed;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::with_seed;
use crate::ShortOr;

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Sample {
    text: Option<String>,
    count: Option<NonZeroU8>,
    list: Vec<Kind>,
    map: BTreeMap<String, (f32, bool)>,
    short: Option<ShortOr<String, Vec<Kind>>>,
    tagged: Option<Tagged>,
    any: Value,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Unit,
    Newtype(i8),
    Tuple(char, u64),
    Struct { id: String },
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(tag = "type")]
enum Tagged {
    A { id: u8 },
}

const VALUES: &str = r#"null 0 -1 300 1.5 true "a" "42" 0x1F word [] {} [1 {"a":} ["unit"] ["unti"]
    [null] [{"newtype":-3}] [{"newtype":"a"}] [{"tuple":["a",1]}] [{"tuple":["a"]}] [{"struct":{}}]
    [{"struct":{"id":1}}] [{"unit":null,"newtype":1}] {"a":[0.1,true]} {"a":[1,2]} {"type":"B"}
    {"type":"A"} {"type":"A","id":1} {"type":"A","id":null} {"type":"A","id":[]} 1,"text":"again""#;

fn read<'de, D: Deserializer<'de>>(parser: D, is_erased: bool) -> Result<Sample, D::Error> {
    if is_erased {
        with_seed(PhantomData, |seed| seed.deserialize(parser)).map(Option::unwrap)
    } else {
        Sample::deserialize(parser)
    }
}

#[test]
fn each_parser_gives_the_same_values_and_errors_as_it_does_directly() {
    for key in ["text", "count", "list", "map", "short", "tagged", "any", "other"] {
        for value in VALUES.split_whitespace() {
            let text = format!("{{\n\"{key}\": {value}\n}}");
            let json = |is_erased| {
                read(&mut serde_json::Deserializer::from_str(&text), is_erased)
                    .map_err(|error| (error.classify(), error.to_string()))
            };
            assert_eq!(json(true), json(false), "{text}");
            let yaml = |is_erased| {
                serde_saphyr::with_deserializer_from_str(&text, |parser| read(parser, is_erased))
                    .map_err(|error| format!("{error:?}"))
            };
            assert_eq!(yaml(true), yaml(false), "{text}");
        }
    }
}
