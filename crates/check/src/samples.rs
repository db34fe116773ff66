//! Makes the shapes of the schema into messages that also keep the spec's prose: ids are unique,
//! paths are absolute, and a setting's value is among its choices.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use interop_judge::shapes::{self, Advice, Choice, Shape, Way};
use interop_protocol::Version;
use serde_json::{Value, json};

/// Stands for a number that differs each time a message is sent.
pub const SENDING: &str = "{{sending}}";
/// Stands for the folder that all paths are in.
pub const FOLDER: &str = "{{folder}}";
/// Stands for a number that differs at each place.
const NUMBER: &str = "{{n}}";
/// A black PNG of 32 by 32 pixels.
const IMAGE: &str =
    "iVBORw0KGgoAAAANSUhEUgAAACAAAAAgAQAAAABbAUdZAAAADElEQVR42mNgGNwAAACgAAGO+7G0AAAAAElFTkSuQmCC";
/// A WAV file with no samples.
const AUDIO: &str = "UklGRiQAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQAAAAA=";

/// The shapes of a definition. `own` may advise first, on a member or arm of a definition.
pub fn of(
    version: Version,
    definition: &str,
    own: impl Fn(&str, &str) -> Option<Advice>,
) -> Vec<Shape> {
    let advise = |owner: &str, key: &str| own(owner, key).unwrap_or_else(|| advise(owner, key));
    let mut count = 0;
    let mut shapes = shapes::of(version, definition, &advise);
    shapes.retain_mut(|shape| {
        edit_texts(&mut shape.value, &mut |text| {
            count += 1;
            text.replace(NUMBER, &count.to_string())
        });
        fit(version, &mut shape.value).is_some()
    });
    shapes
}

/// Makes samples ready to be sent once, with ids that have not been used and paths in `folder`.
pub fn ready(mut samples: Value, folder: &str) -> Value {
    static SENDINGS: AtomicU64 = AtomicU64::new(1);
    let sending = SENDINGS.fetch_add(1, Ordering::Relaxed).to_string();
    edit_texts(&mut samples, &mut |text| text.replace(SENDING, &sending).replace(FOLDER, folder));
    samples
}

/// What a failure on this choice is put down to. A peer that fails on one odd value of a member, or
/// on one `_meta`, fails on the others for the same reason.
pub fn cause(choice: &Choice) -> Choice {
    let member = choice.place.rsplit('.').next().unwrap_or_default();
    match &choice.way {
        Way::Value(_) => Choice { place: member.to_owned(), way: Way::Value(String::new()) },
        way if member == "_meta" => Choice { place: member.to_owned(), way: way.clone() },
        _ => choice.clone(),
    }
}

/// The first of `count` items that fails, if some set of them does. Items that fail only together
/// lead to any one, so try the result alone.
pub async fn bisect<E, F>(count: usize, fails: impl Fn(Range<usize>) -> F) -> Result<usize, E>
where
    F: Future<Output = Result<bool, E>>,
{
    let mut left = 0..count;
    while left.len() > 1 {
        let middle = left.start + left.len() / 2;
        left = if fails(left.start..middle).await? { left.start..middle } else { middle..left.end };
    }
    Ok(left.start)
}

fn advise(owner: &str, key: &str) -> Advice {
    let id = format!("id-{SENDING}-{NUMBER}");
    let values = match (owner, key) {
        (_, "sessionId") => return Advice::Omit,
        (
            _,
            "toolCallId" | "messageId" | "optionId" | "planId" | "terminalId" | "id" | "configId"
            | "value",
        ) => {
            json!([id, format!("{NUMBER}/é [a].b:c {SENDING}")])
        }
        (_, "compactionId" | "methodId" | "group" | "groupId" | "const") => json!([id]),
        ("AvailableCommand" | "Command", "name") => json!([id, format!("a:b/{NUMBER}")]),
        ("DiffPathChange" | "DiffPathPairChange", _) => json!([format!("{FOLDER}/{NUMBER}.txt")]),
        (_, "path") => {
            json!([format!("{FOLDER}/sample.txt"), format!("{FOLDER}/no such é [1].txt")])
        }
        (_, "cwd") => json!([FOLDER]),
        (_, "additionalDirectories") => json!([[FOLDER], []]),
        (_, "uri" | "src") => json!(["file:///acp-run/sample.txt", "acp-run:sample%20%C3%A9#L1"]),
        (_, "line") => json!([1, u32::MAX]),
        (_, "lastModified" | "updatedAt") => {
            json!(["2026-01-01T00:00:00Z", "2026-01-01T09:00:00.123456789+09:00"])
        }
        ("ImageContent", "data") | (_, "blob") => json!([IMAGE]),
        ("AudioContent", "data") => json!([AUDIO]),
        ("TerminalOutput" | "TerminalOutputChunk", "data") => json!(["b2sK", "", "/+KC"]),
        ("AudioContent", "mimeType") => json!(["audio/wav"]),
        ("ImageContent" | "BlobResourceContents" | "Icon", "mimeType") => json!(["image/png"]),
        (_, "mimeType") => json!(["text/plain"]),
        (_, "sizes") => json!([["32x32"], []]),
        (_, "currency") => json!(["USD", "JPY"]),
        (_, "command") => json!(["true"]),
        ("SessionConfigSelect", "currentValue") | ("DiffPatch", "text") => json!([""]),
        _ => return Advice::Any,
    };
    only(values)
}

/// The advice to use only the items of this list.
pub fn only(values: Value) -> Advice {
    Advice::Only(if let Value::Array(values) = values { values } else { vec![values] })
}

/// Makes the members of each object agree. `None` if they cannot.
pub fn fit(version: Version, value: &mut Value) -> Option<()> {
    if value["type"] == "select" {
        let first = &value["options"][0];
        value["currentValue"] = first.get("value").or(first["options"][0].get("value"))?.clone();
    } else if value["type"] == "diff" && value["patch"].is_object() {
        let whole = version.new_file_diff(&format!("{FOLDER}/new.txt"), "text");
        value["changes"] = whole["changes"].clone();
        value["patch"]["text"] = whole["patch"]["text"].clone();
    }
    match value {
        Value::Array(items) => items.iter_mut().try_for_each(|item| fit(version, item)),
        Value::Object(members) => members.values_mut().try_for_each(|it| fit(version, it)),
        _ => Some(()),
    }
}

/// Edits each text that holds a placeholder.
fn edit_texts(value: &mut Value, edit: &mut impl FnMut(&str) -> String) {
    match value {
        Value::String(text) if text.contains("{{") => *text = edit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| edit_texts(item, edit)),
        Value::Object(members) => members.values_mut().for_each(|it| edit_texts(it, edit)),
        _ => {}
    }
}
