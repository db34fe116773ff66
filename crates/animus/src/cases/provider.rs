//! Plays a scenario against a provider.

use std::sync::Arc;
use std::time::{Duration, Instant};

use interop_engine::{CaseResult, Message, Pending, Seen, Stop, Watch, verify};
use serde_json::json;
use tokio::time::{sleep, timeout};

use super::{Case, PATIENCE, Subject};
use crate::mocks::known;
use crate::plugin::Plugin;
use crate::protocol::{CANCELLED, INTEGER, OBJECT, TEXT, require};
use crate::scenario::{Response, Scenario};

pub(crate) fn case(scenario: Scenario) -> Case {
    Case::new(scenario.name.clone(), move |subject: Arc<Subject>| {
        let scenario = scenario.clone();
        async move {
            subject.visit(&scenario.name, scenario.script(), |plugin| play(plugin, &scenario)).await
        }
    })
}

async fn play(plugin: Arc<Plugin>, scenario: &Scenario) -> CaseResult {
    plugin.initialized().await?;
    scenario.requires_capabilities.iter().try_for_each(|method| plugin.needs(method))?;
    if let Some(method) = scenario.skip_if_capabilities.iter().find(|it| plugin.offers(it)) {
        return Err(Stop::skipped(format!("the plugin advertises {method}")));
    }
    let limit = scenario.limit();
    let outcome = timeout(limit, run(&plugin, scenario)).await;
    outcome.unwrap_or_else(|_| Err(Stop::timeout("the run to end", limit))).map_err(|mut stop| {
        if !plugin.mocks.were_used() {
            stop.detail += "; the plugin called no mock";
        } else if let played = known(scenario.script())
            && played != scenario.script()
        {
            stop.detail +=
                &format!("; no mock script is named {}, so {played} was played", scenario.script());
        }
        stop
    })
}

async fn run(plugin: &Plugin, scenario: &Scenario) -> CaseResult {
    let peer = plugin.peer.within(scenario.limit());
    let (mut stream, first) = (peer.watch(), peer.watch());
    let (method, params) = scenario.call(&plugin.mocks.folder());
    let mut running = peer.request(method, params).await?;
    let cancel = match scenario.cancel_after_ms {
        Some(ms) => {
            Some(cancel(plugin, &mut running, first, Duration::from_millis(ms.into())).await?)
        }
        None => None,
    };
    let answer = running.response().await?;
    let mut sent = stream.drain();
    sent.truncate(sent.iter().position(|it| Arc::ptr_eq(it, &answer)).unwrap_or(sent.len()));

    let detail = match cancel {
        Some(since) => {
            let detail = was_cancelled(&answer, &sent, since)?;
            let took = answer.at.saturating_duration_since(since);
            if took > plugin.stretched(PATIENCE) {
                let detail = format!("the run went on for {took:.1?} after agent/cancel");
                return Err(Stop::wrong(detail).showing(&answer));
            }
            detail
        }
        None => has_result(&answer, &scenario.expected_response)?,
    };
    let expected = scenario.expectations();
    verify(&expected, &seen(&sent, expected.len())).map_err(|(_, stop)| stop)?;
    Ok(detail)
}

/// Cancels the run `delay` after it has named its session, and tells when that was.
async fn cancel(
    plugin: &Plugin,
    running: &mut Pending,
    mut watch: Watch,
    delay: Duration,
) -> Result<Instant, Stop> {
    let due = async {
        let has_session =
            |it: &Message| it["params"]["session_id"].as_str().is_some_and(|id| !id.is_empty());
        let first = watch.expect("a notification with a session_id", has_session).await?;
        sleep(delay).await;
        Ok::<_, Stop>(first)
    };
    let first = tokio::select! {
        biased;
        answer = running.response() => return Err(Stop::wanted("a run that can be cancelled", &*answer?)),
        first = due => first?,
    };
    let since = Instant::now();
    plugin.peer.call("agent/cancel", json!({"session_id": first["params"]["session_id"]})).await?;
    Ok(since)
}

fn was_cancelled(answer: &Message, sent: &[Arc<Message>], since: Instant) -> CaseResult {
    let words = answer["error"]["message"].as_str().unwrap_or_default().to_lowercase();
    let is_fatal = |it: &Arc<Message>| {
        it.at >= since && it.method() == Some("agent/error") && it["params"]["recoverable"] != true
    };
    if answer.error_code() == Some(CANCELLED)
        || words.contains("cancel")
        || sent.iter().any(is_fatal)
    {
        return Ok("the run ended as cancelled".to_owned());
    }
    Err(Stop::wanted(format_args!("error {CANCELLED} or an unrecoverable agent/error"), answer))
}

/// Requires a sound result of a run, and one that is as expected.
pub(crate) fn has_result(answer: &Message, expected: &Response) -> CaseResult {
    let members = [
        ("result", OBJECT),
        ("result.session_id", TEXT),
        ("result.exit_code", INTEGER),
        ("result.output", TEXT),
        ("result.duration_ms", INTEGER),
        ("result.backend", TEXT),
    ];
    require(answer, &members)?;
    let output = answer["result"]["output"].as_str().unwrap_or_default();
    let wrong = |member, wanted: String| Err(Stop::wanted(wanted, answer).at(member));
    if let Some(code) = expected.exit_code.filter(|code| answer["result"]["exit_code"] != *code) {
        return wrong("exit_code", format!("exit code {code}"));
    }
    if let Some(text) = expected.output_contains.as_ref().filter(|text| !output.contains(*text)) {
        return wrong("output", format!("an output containing {text:?}"));
    }
    if let Some(least) = expected.min_output_len.filter(|least| output.len() < *least) {
        return wrong("output", format!("an output of at least {least} bytes"));
    }
    Ok(format!("the run gave {} bytes of output", output.len()))
}

/// A final output may hold the whole text, so it stands for as many outputs as can be expected.
fn seen(sent: &[Arc<Message>], expected: usize) -> Vec<Seen<'_>> {
    let mut seen = Vec::new();
    for message in sent {
        let (Some(kind), body) = (message.method(), &message["params"]) else { continue };
        if kind == "agent/output" && body["final"] == true {
            let whole = Seen { message, kind, body: &body["text"], piece: None };
            seen.extend(std::iter::repeat_n(whole, expected));
        } else {
            seen.push(Seen { message, kind, body, piece: body["text"].as_str() });
        }
    }
    seen
}
