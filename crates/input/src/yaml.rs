//! The YAML side of a [`Document`](crate::Document).

use std::fmt;
use std::path::Path;

use serde::Deserialize;
use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_saphyr::{Error, Location, MessageFormatter, Options, Spanned, UserMessageFormatter};

use crate::document::{ONE_KEY, Step, read_with_path};
use crate::erased::Seed;
use crate::{InputError, unknown};

/// How many values the aliases of a file may stand for. The library's limit of a million takes
/// seconds to reach in a debug build. Its limits on depth and size stay as they are.
const MAX_ALIASED: usize = 100_000;

fn options() -> Options {
    let mut options = Options::default();
    // `yes` and `no` are words here, as in YAML 1.2: they are common ids of permission options.
    options.strict_booleans = true;
    options.reject_unsupported_tags = true;
    options.alias_limits.max_total_replayed_events = MAX_ALIASED;
    options.with_snippet = false;
    options
}

pub(crate) fn parse<'de>(
    file: &Path,
    text: &'de str,
    seed: Seed<'_, 'de>,
) -> Result<(), InputError> {
    let mut path = String::new();
    serde_saphyr::with_deserializer_from_str_with_options(text, options(), |parser| {
        read_with_path(parser, seed).map_err(|(error, at)| {
            path = at;
            error
        })
    })
    .map_err(|error| InputError {
        position: error.location().map(position),
        path,
        ..InputError::new(file, cause(error.original_error()))
    })
}

fn cause(error: &Error) -> String {
    match error {
        Error::SerdeUnknownField { field, expected, .. } => unknown("field", field, expected),
        Error::SerdeUnknownVariant { variant, expected, .. } => unknown("value", variant, expected),
        Error::ExpectedMappingEndAfterEnumVariantValue { .. } => ONE_KEY.to_owned(),
        Error::InvalidScalar { ty, .. } if ty.starts_with(['u', 'i']) || ty.contains("zero") => {
            format!("expected a whole number without quotes, in the range of {ty}")
        }
        Error::Eof { .. } => "the file is empty, or ends too soon".to_owned(),
        Error::MultipleDocuments { .. } => "a file may hold only one YAML document".to_owned(),
        Error::ExternalMessage { msg, .. } => format!("not valid YAML: {msg}"),
        Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. } => {
            "too large or too deeply nested, once its aliases are written out".to_owned()
        }
        _ => UserMessageFormatter.format_message(error).into_owned(),
    }
}

/// How many of the steps lead to a value, and where that value begins.
pub(crate) fn locate(text: &str, steps: &[Step]) -> (usize, (usize, usize)) {
    let find = |taken: usize| {
        let seek = Seek(&steps[..taken]);
        let found = serde_saphyr::with_deserializer_from_str_with_options(text, options(), |it| {
            seek.deserialize(it)
        });
        Some((taken, position(found.ok()??)))
    };
    (0..=steps.len()).rev().find_map(find).unwrap_or((0, (1, 1)))
}

fn position(location: Location) -> (usize, usize) {
    (location.line() as usize, location.column() as usize)
}

/// Reads a value, and gives the location of what lies these steps inside it.
#[derive(Clone, Copy)]
struct Seek<'a>(&'a [Step]);

impl<'de> DeserializeSeed<'de> for Seek<'_> {
    type Value = Option<Location>;

    fn deserialize<D: serde::Deserializer<'de>>(self, input: D) -> Result<Self::Value, D::Error> {
        match self.0 {
            [] => Ok(Some(Spanned::<IgnoredAny>::deserialize(input)?.referenced)),
            _ => input.deserialize_any(self),
        }
    }
}

impl<'de> Visitor<'de> for Seek<'_> {
    type Value = Option<Location>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a mapping or a sequence")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut found = None;
        while let Some(key) = map.next_key::<String>()? {
            match self.0 {
                [Step::Key(wanted), rest @ ..] if *wanted == key => {
                    found = map.next_value_seed(Seek(rest))?;
                }
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(found)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let mut found = None;
        if let [Step::Index(index), rest @ ..] = self.0 {
            for _ in 0..*index {
                items.next_element::<IgnoredAny>()?;
            }
            found = items.next_element_seed(Seek(rest))?.flatten();
        }
        while items.next_element::<IgnoredAny>()?.is_some() {}
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::Document;

    #[derive(Debug, Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Sample {
        #[serde(rename = "items")]
        _items: Vec<Kind>,
    }

    #[derive(Debug, Deserialize)]
    #[serde(rename_all = "lowercase")]
    enum Kind {
        Stdio,
        Http,
    }

    fn document(text: &str) -> Document {
        Document::new(Path::new("a.yaml"), text)
    }

    #[test]
    fn words_stay_words_and_line_ends_do_not_matter() {
        let text = "a: &x [no, on, true, 1.5, ~]\nb: *x\nc: |\n  one\n  two\n\n\n";
        let list = json!(["no", "on", true, 1.5, null]);
        for text in [text.to_owned(), text.replace('\n', "\r\n")] {
            let value: Value = document(&text).parse().unwrap();
            assert_eq!(value, json!({"a": list, "b": list, "c": "one\ntwo\n"}));
        }
    }

    #[test]
    fn a_scalar_is_a_text_where_a_text_is_asked_for() {
        let read = document("[42, 1.50, 0x1F, true]").parse::<Vec<String>>();
        assert_eq!(read.unwrap(), ["42", "1.50", "0x1F", "true"]);
    }

    #[test]
    fn errors_name_the_file_the_place_and_the_cause() {
        for (text, place, cause) in [
            ("\nitmes: []", "a.yaml:2:1", "unknown field `itmes`; did you mean `items`?"),
            ("items:\n- htp", "a.yaml:2:3: items[0]", "unknown value `htp`; did you mean `http`?"),
            ("items:\n- http:\n  stdio:", "a.yaml:", ONE_KEY),
            ("items: [http\n", "a.yaml:", "not valid YAML"),
            ("items: []\nitems: []", "a.yaml:2:1", "duplicate"),
            ("items: []\n---\nitems: []", "a.yaml:", "only one YAML document"),
        ] {
            let error = document(text).parse::<Sample>().unwrap_err().to_string();
            assert!(error.starts_with(place) && error.contains(cause), "{error}");
        }
    }

    #[test]
    fn a_file_that_would_explode_is_refused() {
        let level = |n: usize| format!("a{}: &a{0} [{}]\n", n + 1, format!("*a{n},").repeat(9));
        let many = "a0: &a0 [x]\n".to_owned() + &(0..30).map(level).collect::<String>();
        let long = format!("a: &a {}\nb: [{}]", "x".repeat(700_000), "*a,".repeat(99));
        for text in [many, long, "- ".repeat(500)] {
            let error = document(&text).parse::<Value>().unwrap_err();
            assert!(error.message.starts_with("too large"), "{error}");
        }
    }

    #[test]
    fn a_place_finds_its_line_and_column() {
        let item = document("a:\n- 1\n- c: 1\n  b: 2\nd: 3").root().key("a").index(1);
        assert_eq!(item.key("b").error("no").to_string(), "a.yaml:4:6: a[1].b: no");
        assert_eq!(item.key("absent").error("no").to_string(), "a.yaml:3:3: a[1]: no");
    }
}
