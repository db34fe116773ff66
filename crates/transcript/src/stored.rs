//! Reads a stored event. The derived code would copy every frame twice before it knew it for one.

use std::borrow::Cow;
use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use crate::{Event, Frame, What};

#[derive(Deserialize)]
struct Word<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Deserialize<'de> for Event {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(EventVisitor)
    }
}

struct EventVisitor;

impl<'de> Visitor<'de> for EventVisitor {
    type Value = Event;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an event")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Event, A::Error> {
        let (mut seq, mut us, mut conn, mut rest) = (None, None, None, None::<Map<_, _>>);
        while let Some(Word(key)) = map.next_key()? {
            let value = match (&*key, seq, us, conn) {
                ("seq", ..) => {
                    seq = Some(map.next_value()?);
                    continue;
                }
                ("us", ..) => {
                    us = Some(map.next_value()?);
                    continue;
                }
                ("conn", ..) => {
                    conn = Some(map.next_value()?);
                    continue;
                }
                // In the order in which we write them, only the frame's own members follow.
                ("event", Some(seq), Some(us), Some(conn)) if rest.is_none() => {
                    let Word(kind) = map.next_value()?;
                    if kind == "frame" {
                        let frame = Frame::deserialize(MapAccessDeserializer::new(map))?;
                        return Ok(Event { seq, us, conn, what: What::Frame(frame) });
                    }
                    Value::from(kind)
                }
                _ => map.next_value()?,
            };
            rest.get_or_insert_default().insert(key.into_owned(), value);
        }
        let required =
            |name, number: Option<u64>| number.ok_or_else(|| A::Error::missing_field(name));
        Ok(Event {
            seq: required("seq", seq)?,
            us: required("us", us)?,
            conn: required("conn", conn)?,
            what: What::deserialize(Value::Object(rest.unwrap_or_default()))
                .map_err(A::Error::custom)?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Side;

    #[test]
    fn the_members_may_come_in_any_order() {
        let mut members = [
            r#""seq":1"#,
            r#""us":2"#,
            r#""conn":3"#,
            r#""event":"frame""#,
            r#""from":"agent""#,
            r#""text":"a\n""#,
            r#""later":[]"#,
        ];
        let event =
            Event { seq: 1, us: 2, conn: 3, what: What::Frame(Frame::new(Side::Agent, "a\n")) };
        for _ in 0..members.len() {
            let line = format!("{{{}}}", members.join(","));
            assert_eq!(serde_json::from_str::<Event>(&line).unwrap(), event);
            members.rotate_left(1);
        }
    }
}
