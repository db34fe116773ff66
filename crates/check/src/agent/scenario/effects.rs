//! What a turn of a scenario is expected to leave in files, and to send to the model.

use std::path::Path;

use interop_engine::Stop;
use interop_input::{Place, ShortOr, fill_text};
use interop_mock_model::Cue;
use interop_protocol::code;
use interop_report::shortened;
use interop_transcript::ModelRole;
use serde_json::{Value, json};

use super::at;
use super::format::{FileExpectation, ModelExpectation, ScenarioTurn};
use crate::agent::files;

pub fn verify(
    turn: &ScenarioTurn,
    place: &Place,
    cwd: &Path,
    cue: Option<&Cue>,
    scope: &Value,
) -> Result<(), Stop> {
    for (name, wanted) in &turn.expect_files {
        let place = place.key("expectFiles").key(name);
        let text = match files::bytes(cwd, &json!({"path": cwd.join(name)})) {
            Ok(bytes) => Some(String::from_utf8_lossy(&bytes).into_owned()),
            Err(error) if error.0["code"] == code::NOT_FOUND => None,
            Err(error) => {
                return Err(at(
                    &place,
                    Stop::wrong(format!("it cannot be read: {}", error.0["message"])),
                ));
            }
        };
        file(wanted, text.as_deref(), &place, scope)?;
    }
    turn.expect_model
        .as_ref()
        .zip(cue)
        .map_or(Ok(()), |(wanted, cue)| model(wanted, cue, &place.key("expectModel"), scope))
}

fn file(
    wanted: &ShortOr<String, FileExpectation>,
    text: Option<&str>,
    place: &Place,
    scope: &Value,
) -> Result<(), Stop> {
    let is_wanted = !matches!(wanted, ShortOr::Full(FileExpectation { exists: Some(false), .. }));
    match (wanted, text) {
        (_, None) => require(!is_wanted, place, || "the file does not exist".to_owned()),
        (ShortOr::Short(whole), Some(text)) => {
            require(fill_text(whole, scope) == text, place, || {
                format!("the file holds {:?}", shortened(text, 120))
            })
        }
        (ShortOr::Full(FileExpectation { contains, lacks, .. }), Some(text)) => {
            require(is_wanted, place, || "the file exists".to_owned())?;
            texts("the file", text, [contains, lacks], place, scope)
        }
    }
}

fn model(wanted: &ModelExpectation, cue: &Cue, place: &Place, scope: &Value) -> Result<(), Stop> {
    let heard = cue.heard().ok_or_else(|| at(place, Stop::wrong("the model was not asked")))?;
    let request = &heard.request;
    let is_named = wanted.name.as_ref().is_none_or(|name| *name == request.model);
    require(is_named, &place.key("name"), || {
        format!("the request names the model {:?}", request.model)
    })?;
    for (index, tool) in wanted.tools.iter().enumerate() {
        require(request.tools.contains(tool), &place.key("tools").index(index), || {
            format!("the request offers no tool {tool:?}")
        })?;
    }
    let attachments = request.latest().iter().filter(|it| it.role == ModelRole::Attachment).count();
    require(
        wanted.attachments.is_none_or(|it| it == attachments),
        &place.key("attachments"),
        || format!("the request has {attachments} attachments"),
    )?;
    let all: Vec<_> = [&*request.instructions]
        .into_iter()
        .chain(request.history.iter().map(|it| &*it.text))
        .collect();
    texts("the request", &all.join("\n"), [&wanted.contains, &wanted.lacks], place, scope)
}

fn texts(
    what: &str,
    text: &str,
    [contains, lacks]: [&[String]; 2],
    place: &Place,
    scope: &Value,
) -> Result<(), Stop> {
    for (key, list, is_wanted) in [("contains", contains, true), ("lacks", lacks, false)] {
        for (index, part) in list.iter().map(|it| fill_text(it, scope)).enumerate() {
            let verb = if is_wanted { "lacks" } else { "holds" };
            require(text.contains(&*part) == is_wanted, &place.key(key).index(index), || {
                format!("{what} {verb} {part:?}")
            })?;
        }
    }
    Ok(())
}

fn require(holds: bool, place: &Place, seen: impl FnOnce() -> String) -> Result<(), Stop> {
    if holds { Ok(()) } else { Err(at(place, Stop::wrong(seen()))) }
}
