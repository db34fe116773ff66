//! The results of `initialize` and `session/new` in every shape that the schema allows.
//!
//! A launch has only one of each, so the shapes that can stand together share a launch.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use interop_engine::{Stop, StopKind};
use interop_judge::shapes::{Shape, Way};
use interop_protocol::method;
use interop_report::Status;
use serde_json::{Value, json};

use super::shapes::shapes_for;
use crate::client::greeting::{Greeting, Opening, overlaid};
use crate::client::lane::Context;
use crate::client::launch::Launch;
use crate::client::start::failed_restart;
use crate::client::subject::ClientUnderTest;
use crate::client::turn::HeldTurn;
use crate::{lock, samples};

/// Each costs about ten launches.
const MAX_FAULTS: usize = 3;
/// How long a client has from its `initialize` to its prompt while a fault is being looked for.
const QUICK: Duration = Duration::from_secs(2);
/// A null that lies deeper needs a parent that would advertise something.
const MAX_NULL_DEPTH: usize = 3;

/// A shape, and the method whose result it is.
type Change = (&'static str, Shape);

pub async fn results(cx: Context) -> Result<(), Stop> {
    let subject = &cx.lane.subject;
    let mut groups = grouped(changes(subject));
    let (mut taken, mut faults, mut failed) = (0, 0, HashSet::new());
    let mut take = |group: Vec<Change>| {
        taken += group.len();
        lock(&subject.sent).extend(group.into_iter().flat_map(|(_, shape)| shape.choices));
    };
    if subject.person.is_some() {
        groups = groups.into_iter().max_by_key(Vec::len).into_iter().collect();
    } else {
        // A sound client takes them all, so they are first tried side by side.
        let tries = groups.iter().map(|group| Box::pin(failure(&cx, group, Some(QUICK)))).collect();
        let mut outcomes = subject.jobs.spread(tries).await.into_iter();
        groups.extract_if(.., |_| matches!(outcomes.next(), Some(Ok(None)))).for_each(&mut take);
    }
    while let Some(mut group) = groups.pop().filter(|_| faults < MAX_FAULTS) {
        group.retain(|(_, shape)| {
            !shape.choices.iter().any(|it| failed.contains(&samples::cause(it)))
        });
        if group.is_empty() {
            continue;
        }
        let fault = match failure(&cx, &group, Some(QUICK)).await? {
            Some(stop) if subject.person.is_some() => Some((None, stop)),
            Some(_) => culprit(&cx, &group).await?,
            None => None,
        };
        let Some((index, stop)) = fault else {
            take(group);
            continue;
        };
        // To insist on a login that is offered is the client's right.
        if let Some((_, shape)) = index
            .map(|index| &group[index])
            .filter(|(_, it)| it.path == "authMethods" && it.choice.way == Way::Present)
        {
            failed.insert(shape.choice.clone());
            groups.push(group);
            continue;
        }
        faults += 1;
        let what = match index.map(|index| group.remove(index)) {
            Some((method, shape)) => {
                failed.insert(samples::cause(&shape.choice));
                groups.push(group);
                format!("a result of `{method}` with {shape}")
            }
            None => "several shapes of the results of `initialize` and `session/new`".to_owned(),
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

/// Why the client does not get as far as its prompt with these changes. With `limit` it has only so
/// long for that after its `initialize`, which is enough to narrow a fault but not to prove one.
async fn failure(
    cx: &Context,
    changes: &[Change],
    limit: Option<Duration>,
) -> Result<Option<Stop>, Stop> {
    let subject = &cx.lane.subject;
    if subject.person.is_some() {
        return cx.turn(opening(changes)).await.map(|_| None).or_else(|stop| match stop.status() {
            Status::Fail => Ok(Some(stop)),
            _ => Err(stop),
        });
    }
    let launch = Arc::new(Launch::start(subject, opening(changes), cx.verdicts.case()).await?);
    let hello =
        launch.receives("its `initialize`", subject.startup, |it| it.initialize.clone()).await;
    hello.map_err(failed_restart)?;
    let prompt = || {
        launch
            .receives("its first prompt", limit.unwrap_or(subject.startup), |it| it.prompt.clone())
    };
    let mut outcome = prompt().await;
    if outcome.is_err() && launch.is_working().await {
        outcome = prompt().await;
    }
    let Err(mut stop) = outcome else {
        HeldTurn::of(subject, &launch).await?.finish().await;
        return Ok(None);
    };
    let said = launch.take_exceptions().pop().or_else(|| launch.last_words().pop());
    stop.detail.extend(said.map(|line| format!("; it said: {line}")));
    launch.stop().await;
    Ok(Some(stop))
}

/// What the client fails on, if it does so again: one of the changes, or else all together.
async fn culprit(cx: &Context, group: &[Change]) -> Result<Option<(Option<usize>, Stop)>, Stop> {
    if let Some(stop) = failure(cx, &[], None).await? {
        return Err(failed_restart(stop));
    }
    let fails = |part: Range<usize>| async {
        Ok::<_, Stop>(failure(cx, &group[part], Some(QUICK)).await?.is_some())
    };
    let index = samples::bisect(group.len(), fails).await?;
    Ok(match failure(cx, &group[index..=index], None).await? {
        Some(stop) => Some((Some(index), stop)),
        None => failure(cx, group, None).await?.map(|stop| (None, stop)),
    })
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
                shape.choice.place.starts_with("SessionModeState.")
            }
            _ => false,
        };
        !is_left_out && shape.value != json!({})
    });
    let (mut logins, mut nulls): (Vec<_>, Vec<_>) = shapes_for(subject, "InitializeResponse")
        .into_iter()
        .partition(|it| it.path.starts_with("authMethods"));
    // A person would be asked to log in.
    logins.retain(|it| subject.person.is_none() && it.choice.way != Way::Value("large".to_owned()));
    logins.retain(|it| {
        it.value.as_object().is_some_and(|members| members.keys().all(|key| key == "authMethods"))
    });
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
    let greetings = logins.into_iter().chain(nulls).map(|shape| (method::INITIALIZE, shape));
    sessions.into_iter().map(|shape| (method::NEW_SESSION, shape)).chain(greetings).collect()
}
