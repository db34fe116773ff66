//! The results of `initialize` and `session/new` in every shape that the schema allows.
//!
//! A launch has only one of each, so the shapes that can stand together share a launch.

use std::ops::Range;

use interop_engine::{Stop, StopKind};
use interop_judge::shapes::{Shape, Way};
use interop_protocol::method;
use interop_report::Status;
use serde_json::{Value, json};

use super::shapes::shapes_for;
use crate::client::greeting::{Greeting, Opening, overlaid};
use crate::client::lane::Context;
use crate::client::start::attempt;
use crate::client::subject::ClientUnderTest;
use crate::{lock, samples};

/// Each costs about ten launches.
const MAX_FAULTS: usize = 3;
/// A null that lies deeper needs a parent that would advertise something.
const MAX_NULL_DEPTH: usize = 3;

/// A shape, and the method whose result it is.
type Change = (&'static str, Shape);

pub async fn results(cx: Context) -> Result<(), Stop> {
    let subject = &cx.lane.subject;
    let mut groups = grouped(changes(subject));
    if subject.person.is_some() {
        groups = groups.into_iter().max_by_key(Vec::len).into_iter().collect();
    }
    let (mut taken, mut faults) = (0, 0);
    while let Some(mut group) = groups.pop().filter(|_| faults < MAX_FAULTS) {
        let failed = lock(&subject.failed).clone();
        group.retain(|(_, shape)| !shape.choices.iter().any(|it| failed.contains(it)));
        if group.is_empty() {
            continue;
        }
        let Some(together) = failure(&cx, &group).await? else {
            taken += group.len();
            lock(&subject.sent).extend(group.into_iter().flat_map(|(_, shape)| shape.choices));
            continue;
        };
        faults += 1;
        let (what, stop) = match culprit(&cx, &group).await? {
            Some((index, stop)) => {
                let (method, shape) = group.remove(index);
                lock(&subject.failed).insert(shape.choice.clone());
                groups.push(group);
                (format!("a result of `{method}` with {shape}"), stop)
            }
            None => ("some shapes of those results together".to_owned(), together),
        };
        let detail = format!("the client sent no prompt after {what}: {stop}");
        cx.verdicts
            .give("shape.3", Err(Stop { kind: StopKind::Wrong, detail, ..stop }.because(what)))?;
    }
    match faults {
        0 => cx.verdicts.give("shape.3", Ok(format!("prompted after results in {taken} shapes"))),
        _ => Ok(()),
    }
}

/// Why the client does not get as far as its prompt with these changes. It has had two tries.
async fn failure(cx: &Context, changes: &[Change]) -> Result<Option<Stop>, Stop> {
    match cx.turn(opening(changes)).await {
        Ok(_) => Ok(None),
        Err(stop) if stop.status() == Status::Fail => Ok(Some(stop)),
        Err(stop) => Err(stop),
    }
}

/// The one change that the client fails on.
async fn culprit(cx: &Context, group: &[Change]) -> Result<Option<(usize, Stop)>, Stop> {
    let subject = &cx.lane.subject;
    if subject.person.is_some() {
        return Ok(None);
    }
    let fails = |part: Range<usize>| async {
        match attempt(subject, opening(&group[part]), cx.verdicts.case()).await {
            Ok(turn) => Ok(turn.finish().await).map(|_| false),
            Err(stop) if stop.status() == Status::Fail => Ok(true),
            Err(stop) => Err(stop),
        }
    };
    let index = samples::bisect(group.len(), fails).await?;
    Ok(failure(cx, &group[index..=index]).await?.map(|stop| (index, stop)))
}

fn opening(changes: &[Change]) -> Opening {
    let changes = changes.iter().fold(json!({}), |all, change| with(all, change, &mut false));
    Opening { greeting: Greeting::Shaped, changes: samples::ready(changes, "/acp-run") }
}

fn with(all: Value, (method, shape): &Change, has_replaced: &mut bool) -> Value {
    overlaid(all, &json!({*method: shape.value}), has_replaced)
}

/// Puts each change into the first group that it does not contradict.
fn grouped(changes: Vec<Change>) -> Vec<Vec<Change>> {
    let mut groups: Vec<(Value, Vec<Change>)> = Vec::new();
    for change in changes {
        let joined = groups.iter().enumerate().find_map(|(index, (all, _))| {
            let mut has_replaced = false;
            let all = with(all.clone(), &change, &mut has_replaced);
            (!has_replaced).then_some((index, all))
        });
        match joined {
            Some((index, all)) => {
                groups[index].0 = all;
                groups[index].1.push(change);
            }
            None => groups.push((with(json!({}), &change, &mut false), vec![change])),
        }
    }
    groups.into_iter().rev().map(|(_, group)| group).collect()
}

fn changes(subject: &ClientUnderTest) -> Vec<Change> {
    let mut sessions = shapes_for(subject, "NewSessionResponse");
    sessions.retain(|shape| {
        // A long frame has a rule of its own, and the current mode has to be among the modes.
        let is_left_out = match &shape.choice.way {
            Way::Value(words) if words == "large" => shape.value.to_string().len() > 12 * 1024,
            Way::Value(words) if words == "empty" => {
                shape.path.starts_with("modes") && !shape.path.contains("[]")
            }
            _ => false,
        };
        !is_left_out && shape.value != json!({})
    });
    let mut nulls = shapes_for(subject, "InitializeResponse");
    nulls.retain(|shape| {
        let is_needed = shape.path == "capabilities.session";
        let is_shallow =
            shape.path.split('.').count() <= MAX_NULL_DEPTH && !shape.path.contains('[');
        shape.choice.way == Way::Null && is_shallow && !is_needed
    });
    for shape in &mut nulls {
        shape.value = shape.path.rsplit('.').fold(Value::Null, |inner, key| json!({key: inner}));
        shape.choices = vec![shape.choice.clone()];
    }
    let nulls = nulls.into_iter().map(|shape| (method::INITIALIZE, shape));
    sessions.into_iter().map(|shape| (method::NEW_SESSION, shape)).chain(nulls).collect()
}
