//! The faults of a scenario that its types cannot rule out.
//!
//! Names are looked up in the protocol's schema: a misspelt one under `never` or `requires` would
//! otherwise pass or skip for ever.

use std::path::{Component, Path};

use interop_engine::Expectation;
use interop_input::{InputError, Place, ShortOr, unknown};
use interop_judge::vocabulary::{self, Misfit};
use interop_mock_model::Scripts;
use interop_protocol::{Version, method};
use interop_transcript::Side;

use super::format::{Answer, Cancel, File, Opening, ScenarioTurn};

type Verdict = Result<(), InputError>;

pub fn scenario(version: Version, file: &File, name: &str, root: &Place) -> Verdict {
    // Other characters mean something to `--only`.
    let is_plain = |letter: char| letter.is_alphanumeric() || "-_. ".contains(letter);
    let rule = "a name may have only letters, digits, spaces, `-`, `_` and `.`";
    require(!name.is_empty() && name.chars().all(is_plain), &root.key("name"), rule)?;
    for (index, path) in file.requires.iter().enumerate() {
        if !path.split('.').any(|key| key == "_meta") {
            let known = vocabulary::agent_capabilities(version);
            one_of("capability", path, &known, &root.key("requires").index(index))?;
        }
    }
    file.files.keys().try_for_each(|path| inner_path(path, &root.key("files")))?;
    let turns = root.key("turns");
    require(!file.turns.is_empty(), &turns, "a scenario needs a turn")?;
    file.turns
        .iter()
        .enumerate()
        .try_for_each(|(index, it)| turn(version, it, index, &turns.index(index)))
}

fn turn(version: Version, turn: &ScenarioTurn, index: usize, place: &Place) -> Verdict {
    let goes_back = matches!(turn.session, Some(Opening::Load | Opening::Resume));
    let rule = "the first turn has no earlier session or connection to go back to";
    require(index > 0 || !(goes_back || turn.reconnect), place, rule)?;
    let rule = "after reconnecting, `session` must be `new`, `load` or `resume`";
    require(!turn.reconnect || turn.session.is_some(), &place.key("reconnect"), rule)?;
    let rule = "this needs `session: load` or `session: resume`";
    require(goes_back || turn.replay.is_empty(), &place.key("replay"), rule)?;
    for (key, list) in [("replay", &turn.replay), ("expect", &turn.expect)] {
        for (index, it) in list.iter().enumerate() {
            expectation(version, it, &place.key(key).index(index))?;
        }
    }
    for (path, wanted) in &turn.expect_files {
        inner_path(path, &place.key("expectFiles"))?;
        let is_absurd = matches!(wanted, ShortOr::Full(it) if it.exists == Some(false) && !(it.contains.is_empty() && it.lacks.is_empty()));
        require(
            !is_absurd,
            &place.key("expectFiles").key(path),
            "a file that does not exist has no text",
        )?;
    }
    if let Some(ShortOr::Short(name)) = &turn.mock {
        Scripts::default().get(name).map_err(|unknown| place.key("mock").error(unknown))?;
    }
    for (index, it) in turn.answers.iter().enumerate() {
        let place = place.key("answers").index(index);
        answer(version, it, &place)?;
        require(!it.hold || turn.cancel.is_some(), &place.key("hold"), "this needs `cancel`")?;
    }
    if let Some(Cancel { after: Some(after), .. }) = &turn.cancel {
        let place = place.key("cancel").key("after");
        expectation(version, after, &place)?;
        require(!after.is_met_by(&[]), &place, "this must be something that happens")?;
    }
    let rule = "give `error` or `mayFail`, not both";
    require(!turn.may_fail || turn.error.is_none(), &place.key("mayFail"), rule)?;
    let Some(reason) = &turn.stop_reason else { return Ok(()) };
    let place = place.key("stopReason");
    require(turn.error.is_none(), &place, "give `stopReason` or `error`, not both")?;
    one_of("stop reason", reason, &vocabulary::stop_reasons(version), &place)
}

fn inner_path(path: &str, holder: &Place) -> Verdict {
    let is_inside = Path::new(path).components().all(|it| matches!(it, Component::Normal(_)));
    require(
        is_inside && !path.is_empty(),
        &holder.key(path),
        "a path must be relative, without `.` or `..`",
    )
}

fn answer(version: Version, answer: &Answer, place: &Place) -> Verdict {
    let Answer { when, choose, result, error, hold } = answer;
    when.validate_single(&place.key("when"))?;
    let requests = vocabulary::requests(version, Side::Client);
    one_of("request", &when.kind, &requests, &place.key("when").key("kind"))?;
    fields(version, when, &place.key("when"))?;
    let given = [choose.is_some(), result.is_some(), error.is_some(), *hold];
    let rule = "give one of `choose`, `result`, `error` and `hold`";
    require(given.into_iter().filter(|&is_given| is_given).count() == 1, place, rule)?;
    let Some(kind) = choose else { return Ok(()) };
    let place = place.key("choose");
    require(
        when.kind == method::REQUEST_PERMISSION,
        &place,
        "this is only for `session/request_permission`",
    )?;
    one_of("kind of option", kind, &vocabulary::values(version, "PermissionOptionKind"), &place)
}

fn expectation(version: Version, expectation: &Expectation, place: &Place) -> Verdict {
    let mut kinds = vocabulary::values(version, "SessionUpdate");
    kinds.extend(vocabulary::methods(version, Side::Client));
    if expectation.kind == method::UPDATE {
        let rule = "name the kind of update, such as `agent_message_chunk`";
        return Err(place.key("kind").error(rule));
    }
    one_of("kind", &expectation.kind, &kinds, &place.key("kind"))?;
    fields(version, expectation, place)?;
    expectation.validate(place)
}

/// A field that no message has would never match, and so pass for ever under `never`.
fn fields(version: Version, expectation: &Expectation, place: &Place) -> Verdict {
    let given = expectation.fields.clone().into();
    let Some(Misfit { keys, name, known }) = vocabulary::misfit(version, &expectation.kind, &given)
    else {
        return Ok(());
    };
    let place = keys.iter().fold(place.key("fields"), |place, key| place.key(key));
    Err(place.error(match name {
        Some(name) if keys.last() == Some(&name) => unknown("field", &name, known),
        Some(name) => unknown("value", &name, known),
        None => format!("expected a value of the type {}", known.join(" or ")),
    }))
}

/// A name that begins with `_` belongs to an extension.
fn one_of(what: &str, name: &str, known: &[String], place: &Place) -> Verdict {
    if name.starts_with('_') || known.iter().any(|it| it == name) {
        return Ok(());
    }
    Err(place.error(unknown(what, name, known)))
}

fn require(holds: bool, place: &Place, rule: &str) -> Verdict {
    if holds { Ok(()) } else { Err(place.error(rule)) }
}
